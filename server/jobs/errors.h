#pragma once

#include <absl/status/status.h>

#include <exception>
#include <new>
#include <type_traits>

namespace tumble::server {

inline absl::Status ShuttingDownError() {
  return absl::UnavailableError("the server is shutting down; try again, or on another server");
}

inline absl::Status OutOfMemoryError() { return absl::ResourceExhaustedError("out of memory"); }

// Returns the status of `work`, if it has one, or its exception as a status.
template <class Work>
absl::Status Guarded(const Work& work) {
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
