#pragma once

#include <string>
#include <vector>

#include "client/sdk/bake_assembler.h"

namespace tumble::client {

// "1 body" or "2 bodies".
std::string Count(std::size_t count, const char* one, const char* many);

// A few lines for people.
std::string SummaryText(const BakeOutcome& outcome, const std::vector<std::string>& outputs, bool fetched);

// One object for programs.
std::string SummaryJson(const BakeOutcome& outcome, bool fetched);

}  // namespace tumble::client
