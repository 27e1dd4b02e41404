#pragma once

#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>
#include <string>

namespace tumble::client {

// Returns JSON text that cannot end the <script> element of a page that embeds it.
inline std::string ScriptText(const nlohmann::json& json) {
  return absl::StrReplaceAll(json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace), {{"<", "\\u003c"}});
}

}  // namespace tumble::client
