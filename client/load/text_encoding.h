#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace tumble::client {

// A text file's bytes as UTF-8 with LF line ends and no byte-order mark. UTF-16, which PowerShell writes, is known by
// its mark.
absl::StatusOr<std::string> DecodeText(std::string bytes);

}  // namespace tumble::client
