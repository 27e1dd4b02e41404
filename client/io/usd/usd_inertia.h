#pragma once

#include "tumble/v1/scene.pb.h"

namespace tumble::client {

// In UsdPhysics, a centre of mass without an inertia moves the shape's inertia to that point by the parallel axis
// theorem; see UsdPhysicsRigidBodyAPI::ComputeMassProperties(). In a scene it does not, so this gives each such body
// that inertia. An invalid scene is left as it is, for the server to refuse.
void MoveInertiaToCentres(v1::Scene& message);

}  // namespace tumble::client
