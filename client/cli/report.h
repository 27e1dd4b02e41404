#pragma once

#include <string>
#include <vector>

#include "client/sdk/bake_assembler.h"

namespace tumble::client {

// "1 body" or "2 bodies".
std::string Count(std::size_t count, const char* one, const char* many);

// One line for people.
std::string SummaryLine(const BakeOutcome& outcome, const std::vector<std::string>& outputs, bool fetched);

// One object for programs.
std::string SummaryJson(const BakeOutcome& outcome, bool fetched);

// `"a", "b", "c" and 5 more still move`, for a bake that is not settled.
std::string DescribeUnsettled(const BakeOutcome& outcome);

}  // namespace tumble::client
