#pragma once

#include <string_view>

namespace tumble::client {

// A contact sheet is ContactSheetOpening(), then the JSON that main.js describes, then ContactSheetClosing().
std::string_view ContactSheetOpening();
std::string_view ContactSheetClosing();

}  // namespace tumble::client
