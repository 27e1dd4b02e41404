// A server's answers, as text for people and as JSON for programs; see docs/reference/cli.md.
#pragma once

#include <string>
#include <vector>

#include "tumble/v1/bake_service.pb.h"

namespace tumble::client {

std::string StateWord(v1::JobState state);

std::string JobText(const v1::Job& job);
std::string JobJson(const v1::Job& job);
std::string SubmissionJson(const v1::Job& job, bool until_settled);  // If so, its frames may turn out fewer.

std::string JobsTable(const std::vector<v1::Job>& jobs);
std::string JobsJson(const std::vector<v1::Job>& jobs);

std::string ValidationLine(const v1::ValidateSceneResponse& answer);
std::string ValidationJson(const v1::ValidateSceneResponse& answer);

std::string InfoText(const v1::ServerInfo& info);
std::string InfoJson(const v1::ServerInfo& info);

}  // namespace tumble::client
