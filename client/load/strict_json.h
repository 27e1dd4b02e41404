#pragma once

#include <string>
#include <string_view>

namespace tumble::client {

// Blanks out comments and trailing commas, and quotes the bare NaN and Infinity that Python writes, so that they reach
// the check that names their field. Every line keeps its number, and what is wrong in any other way stays wrong.
std::string ToStrictJson(std::string_view text);

}  // namespace tumble::client
