#pragma once

#include <string_view>

namespace tumble::client {

// A preview is PreviewOpening(), the bake as JSON, and PreviewClosing(). The JSON lands inside a <script> element, so
// it must spell every "<" as an escape. client/io/preview/page/bake.js describes its keys.
std::string_view PreviewOpening();
std::string_view PreviewClosing();

}  // namespace tumble::client
