#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace tumble::client {

// A text file's bytes as UTF-8 with LF line ends and no byte-order mark. It also reads UTF-16, which PowerShell writes.
absl::StatusOr<std::string> DecodeText(std::string bytes);

}  // namespace tumble::client
