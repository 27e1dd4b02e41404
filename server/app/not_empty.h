#pragma once

#include <CLI/Validators.hpp>
#include <string>

namespace tumble::server {

// CLI11 reads an empty value, as from an unset shell variable, as 0 or as absent.
inline CLI::Validator NotEmpty() {
  return {[](const std::string& value) { return std::string(value.empty() ? "needs a value, but is empty" : ""); }, ""};
}

}  // namespace tumble::server
