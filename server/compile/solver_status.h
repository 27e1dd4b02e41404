#pragma once

#include <absl/status/status.h>

#include "tumble/status.h"

namespace tumble::server {

inline absl::Status ToAbslStatus(const Status& status) {
  switch (status.code()) {
    case StatusCode::kOk:
      return absl::OkStatus();
    case StatusCode::kInvalidScene:
    case StatusCode::kTooCrowded:
      return absl::InvalidArgumentError(status.message());
    case StatusCode::kDiverged:
      return absl::AbortedError(status.message());
    case StatusCode::kCancelled:
      return absl::CancelledError(status.message());
    case StatusCode::kBadCheckpoint:
      return absl::DataLossError(status.message());
  }
  return absl::InternalError(status.message());
}

}  // namespace tumble::server
