#pragma once

#include <string>
#include <vector>

#include "client/sdk/bake_assembler.h"

namespace tumble::client {

// One line for people.
std::string SummaryLine(const BakeOutcome& outcome, const std::vector<std::string>& outputs);

// One object for programs.
std::string SummaryJson(const BakeOutcome& outcome);

// `"a", "b", "c" and 5 more still move`, for a bake that is not settled.
std::string DescribeUnsettled(const BakeOutcome& outcome);

}  // namespace tumble::client
