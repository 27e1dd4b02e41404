// How messages write numbers, ids and faults, so that the solver's and its callers' read alike.
#pragma once

#include <string>
#include <string_view>

#include "tumble/export.h"

namespace tumble {

// To six digits, in any locale.
TUMBLE_EXPORT std::string FormatNumber(double value);

// Spells each control character but the line feed as JSON does, so that the text cannot steer a terminal. JSON stays
// JSON, with the same meaning.
TUMBLE_EXPORT std::string EscapeControls(std::string_view text);

// In double quotes, with control characters escaped, and cut short if it is long.
TUMBLE_EXPORT std::string Quote(std::string_view text);

// `bodies[2].mass (body "crate"): must be ...`. `id` is that of the `noun`, and may be empty.
TUMBLE_EXPORT std::string DescribeFault(std::string_view field_path, std::string_view id, std::string_view problem,
                                        std::string_view noun = "body");

}  // namespace tumble
