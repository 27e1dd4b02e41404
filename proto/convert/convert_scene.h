#pragma once

#include <absl/status/statusor.h>

#include "solver/scene/first_fault.h"
#include "tumble/scene.h"
#include "tumble/v1/scene.pb.h"

namespace tumble {

// Turns a message into the solver's structs, with the defaults filled in, and validates it. Fails with
// kInvalidArgument, or with kFailedPrecondition if the scene pins another solver revision. Either has a FieldError.
absl::StatusOr<Scene> ConvertScene(const v1::Scene& message);

// The conversion alone, which leaves the values unchecked.
Scene ConvertUnchecked(const v1::Scene& message, FirstFault& faults);

// Expand() for a valid scene, which does not copy one that is already plain.
absl::StatusOr<Scene> WithPieces(Scene scene, const std::stop_token& stop = {});

}  // namespace tumble
