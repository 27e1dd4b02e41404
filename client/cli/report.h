// Formats results as text for people, and as JSON for programs. See docs/reference/cli.md.
#pragma once

#include <string>
#include <vector>

#include "client/sdk/bake_assembler.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::client {

// Returns text such as "1 body" or "2 bodies".
std::string Count(std::size_t count, const char* one, const char* many);

// The summary of a bake. `fetched` is true for `tumble fetch`.
std::string SummaryText(const BakeOutcome& outcome, const std::vector<std::string>& outputs, bool fetched);
std::string SummaryJson(const BakeOutcome& outcome, bool fetched);

std::string StateWord(v1::JobState state);

std::string JobText(const v1::Job& job);
std::string JobJson(const v1::Job& job);
std::string SubmissionJson(const v1::Job& job, bool until_settled);

std::string JobsTable(const std::vector<v1::Job>& jobs);
std::string JobsJson(const std::vector<v1::Job>& jobs);

std::string ValidationLine(const v1::ValidateSceneResponse& answer);
std::string ValidationJson(const v1::ValidateSceneResponse& answer);

std::string InfoText(const v1::ServerInfo& info);
std::string InfoJson(const v1::ServerInfo& info);

}  // namespace tumble::client
