// Carries a v1::FieldError in an absl::Status, and across gRPC in the status details.
#pragma once

#include <absl/status/status.h>
#include <grpcpp/support/status.h>

#include <optional>
#include <string>

#include "tumble/status.h"
#include "tumble/v1/error.pb.h"

namespace tumble {

// `field` is the path from the request, such as `scene.bodies[2].mass` or `run.label`.
absl::Status WithFieldError(absl::Status status, const std::string& field, FieldReason reason);

std::optional<v1::FieldError> FieldErrorOf(const absl::Status& status);

// Converts a solver's status. `root` is prefixed to its field path, and is empty if the path starts at the request.
absl::Status ToAbslStatus(const Status& status, const std::string& root = "scene");

absl::Status FromGrpcStatus(const grpc::Status& status);
grpc::Status ToGrpcStatus(const absl::Status& status);

}  // namespace tumble
