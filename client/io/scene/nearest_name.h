#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tumble::client {

// The name that `word` is most likely a misspelling of, if any is near. Of equals, the first.
std::optional<std::string> NearestName(std::string_view word, std::span<const std::string> names);

}  // namespace tumble::client
