#include "proto/common/field_error.h"

#include <absl/strings/cord.h>

namespace tumble {
namespace {

constexpr const char* kPayloadUrl = "type.googleapis.com/tumble.v1.FieldError";

// FieldReason has the values of v1::FieldErrorReason in the same order, but without UNSPECIFIED.
static_assert(static_cast<int>(FieldReason::kWrongRevision) + 1 == v1::FIELD_ERROR_REASON_WRONG_REVISION);

absl::StatusCode ToAbslCode(StatusCode code) {
  switch (code) {
    case StatusCode::kOk:
      return absl::StatusCode::kOk;
    case StatusCode::kInvalidScene:
    case StatusCode::kTooCrowded:
      return absl::StatusCode::kInvalidArgument;
    case StatusCode::kDiverged:
      return absl::StatusCode::kAborted;
    case StatusCode::kCancelled:
      return absl::StatusCode::kCancelled;
    case StatusCode::kBadCheckpoint:
      return absl::StatusCode::kDataLoss;
  }
  return absl::StatusCode::kInternal;
}

}  // namespace

absl::Status WithFieldError(absl::Status status, const std::string& field, FieldReason reason) {
  v1::FieldError error;
  error.set_field(field);
  error.set_reason(static_cast<v1::FieldErrorReason>(static_cast<int>(reason) + 1));
  status.SetPayload(kPayloadUrl, absl::Cord(error.SerializeAsString()));
  return status;
}

std::optional<v1::FieldError> FieldErrorOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kPayloadUrl);
  v1::FieldError error;
  return payload && error.ParseFromString(std::string(*payload)) ? std::optional(error) : std::nullopt;
}

absl::Status ToAbslStatus(const Status& status, const std::string& root) {
  absl::Status converted(ToAbslCode(status.code()), status.message());
  if (!status.field_error()) return converted;
  const auto [path, reason] = *status.field_error();
  return WithFieldError(converted, root + (root.empty() || path.empty() ? "" : ".") + path, reason);
}

// gRPC and Abseil use the same numbers for their status codes.
absl::Status FromGrpcStatus(const grpc::Status& status) {
  absl::Status converted(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
  if (v1::StatusDetails details; details.ParseFromString(status.error_details())) {
    for (const auto& detail : details.details()) converted.SetPayload(detail.type_url(), absl::Cord(detail.value()));
  }
  return converted;
}

grpc::Status ToGrpcStatus(const absl::Status& status) {
  v1::StatusDetails details;
  if (const std::optional<v1::FieldError> error = FieldErrorOf(status)) {
    details.set_code(status.raw_code());
    details.set_message(std::string(status.message()));
    details.add_details()->PackFrom(*error);
  }
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message()), details.SerializeAsString()};
}

}  // namespace tumble
