#pragma once

#include <absl/status/statusor.h>

#include "tumble/scene.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::server {

// Fills in the defaults and checks everything. Fails with kInvalidArgument, naming the field and the body, or with
// kFailedPrecondition if the scene pins another solver revision.
absl::StatusOr<Scene> Compile(const v1::Scene& message);

}  // namespace tumble::server
