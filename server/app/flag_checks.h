// Checks of command-line flags that tumble and tumble-server share.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace tumble::server {

// Refuses an empty value, such as an unset shell variable. CLI11 would treat it as 0 or as absent.
inline CLI::Validator NotEmpty() {
  return {[](const std::string& value) { return std::string(value.empty() ? "needs a value, but is empty" : ""); }, ""};
}

// Strips leading zeros from every flag whose value is shown as N. Farms pad numbers, and CLI11 reads 010 as octal.
inline void ReadWholeNumbersAsDecimal(CLI::App& app) {
  const auto unpad = [](std::string text) {
    const std::size_t first = text.find_first_of("+-") == 0 ? 1 : 0;
    while (text.size() > first + 1 && text[first] == '0') text.erase(first, 1);
    return text;
  };
  for (CLI::Option* option : app.get_options()) {
    if (option->get_option_text() == "N" || option->get_type_name() == "N") option->transform(unpad);
  }
}

}  // namespace tumble::server
