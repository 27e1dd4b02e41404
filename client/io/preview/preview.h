#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/io/common/formats.h"

namespace tumble::client {

// Returns the JSON that a preview page embeds. page/bake.js describes it.
std::string PreviewData(const FinishedBake& bake);

// Returns that JSON from the text of a page, or nothing if this release did not write the page.
std::optional<std::string> PreviewDataIn(std::string_view page);

}  // namespace tumble::client
