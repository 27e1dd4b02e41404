#pragma once

#include <absl/status/status.h>

#include <new>
#include <type_traits>

namespace tumble::server {

inline absl::Status ShuttingDownError() {
  return absl::UnavailableError("the server is shutting down; try again later, or use another server");
}

inline absl::Status OutOfMemoryError() { return absl::ResourceExhaustedError("out of memory"); }

// Calls `work`, which returns a status or nothing, and converts any exception to a status.
template <class Work>
absl::Status CatchExceptions(const Work& work) {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
      work();
      return absl::OkStatus();
    } else {
      return work();
    }
  } catch (const std::bad_alloc&) {
    return OutOfMemoryError();
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace tumble::server
