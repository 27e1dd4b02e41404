// Formats numbers, ids and errors for messages, so that the solver's messages and its callers' look the same.
#pragma once

#include <string>
#include <string_view>

#include "tumble/export.h"

namespace tumble {

// Writes up to six significant digits, whatever the locale.
TUMBLE_EXPORT std::string FormatNumber(double value);

// Writes each control character except the line feed as a JSON escape, so that the text is safe to print to a terminal.
// If the text is JSON, it stays valid and keeps its meaning.
TUMBLE_EXPORT std::string EscapeControls(std::string_view text);

// Puts the text in double quotes, escapes its control characters, and truncates it if it is long.
TUMBLE_EXPORT std::string Quote(std::string_view text);

// Writes an error such as `bodies[2].mass (body "crate"): must be ...`. Here `noun` is body and `id` is crate. An empty
// `id` leaves out the part in parentheses.
TUMBLE_EXPORT std::string DescribeFault(std::string_view field_path, std::string_view id, std::string_view problem,
                                        std::string_view noun = "body");

}  // namespace tumble
