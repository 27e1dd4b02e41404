#pragma once

#include <string_view>

namespace tumble::client {

// A preview file is PreviewOpening(), then the bake as JSON, then PreviewClosing(). The JSON ends up inside a <script>
// element, so every "<" in it must be escaped. client/io/preview/page/bake.js describes its keys.
std::string_view PreviewOpening();
std::string_view PreviewClosing();

}  // namespace tumble::client
