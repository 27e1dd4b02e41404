#pragma once

#include <absl/status/status.h>

#include <cstdint>

namespace tumble::client {

enum class ExitStatus : std::uint8_t {
  kDone = 0,
  kFailed = 1,
  kBadInput = 2,
  kRetry = 3,
  kGateNotMet = 4,  // Baked and written, but not as required.
};

inline ExitStatus ExitStatusOf(const absl::Status& status) {
  if (status.ok()) return ExitStatus::kDone;
  if (absl::IsInvalidArgument(status) || absl::IsOutOfRange(status) || absl::IsAlreadyExists(status))
    return ExitStatus::kBadInput;
  if (absl::IsUnavailable(status) || absl::IsResourceExhausted(status)) return ExitStatus::kRetry;
  return ExitStatus::kFailed;
}

}  // namespace tumble::client
