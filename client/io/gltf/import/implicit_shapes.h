// KHR_implicit_shapes.
#pragma once

#include <absl/status/statusor.h>

#include "client/io/gltf/json.h"
#include "solver/math/mat3.h"
#include "tumble/v1/shape.pb.h"

namespace tumble::client {

absl::StatusOr<v1::Part> ImplicitShape(const Json& gltf, int index);

// The rotation that takes Z, along which our round shapes lie, to this axis.
inline Mat3 ZAlong(int axis) { return {{kUnitMatrix[(axis + 1) % 3], kUnitMatrix[(axis + 2) % 3], kUnitMatrix[axis]}}; }

}  // namespace tumble::client
