#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace tumble {

enum class StatusCode : std::uint8_t {
  kOk,
  kInvalidScene,   // A value is wrong. The message names the field and the body.
  kTooCrowded,     // So many bodies share one place that their contacts would exhaust memory.
  kDiverged,       // A body's motion is no longer finite. The message names the frame and the body.
  kCancelled,      // The caller's stop token requested a stop.
  kBadCheckpoint,  // The bytes are damaged, or come from another scene or solver revision.
};

// What is wrong with a field of a scene. error.proto describes each.
enum class FieldReason : std::uint8_t {
  kInvalidValue,
  kMissing,
  kConflict,
  kListTooShort,
  kListTooLong,
  kUnknownField,
  kOverLimit,
  kWrongRevision,
};

struct FieldError {
  std::string path;  // With the names of the scene format, such as `bodies[2].mass`.
  FieldReason reason;
};

// Either success, or an error with a message for the user.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}

  // A kInvalidScene whose `message` begins with the field's path.
  Status(const FieldError& error, std::string message)
      : code_(StatusCode::kInvalidScene),
        reason_(error.reason),
        path_size_(static_cast<std::uint32_t>(error.path.size())),
        message_(std::move(message)) {}

  bool ok() const { return code_ == StatusCode::kOk; }
  StatusCode code() const { return code_; }
  const std::string& message() const { return message_; }

  // For kInvalidScene: which field is wrong, and how.
  std::optional<FieldError> field_error() const {
    if (code_ != StatusCode::kInvalidScene) return std::nullopt;
    return FieldError{message_.substr(0, path_size_), reason_};
  }

 private:
  StatusCode code_ = StatusCode::kOk;
  FieldReason reason_ = FieldReason::kInvalidValue;
  std::uint32_t path_size_ = 0;
  std::string message_;
};

// A value, or the failure that prevented it. Reading the value of a failure throws std::bad_optional_access.
template <class T>
class [[nodiscard]] Result {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a function can return a value or a Status directly.
  Result(T value) : value_(std::move(value)) {}
  Result(Status failure) : status_(std::move(failure)) {}
  // NOLINTEND(google-explicit-constructor)

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }
  T& operator*() & { return value_.value(); }
  T&& operator*() && { return std::move(value_).value(); }
  T* operator->() { return &value_.value(); }

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace tumble
