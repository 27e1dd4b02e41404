#pragma once

#include "solver/dynamics/body/bodies.h"
#include "solver/geometry/solid.h"
#include "solver/scene/gravity.h"
#include "tumble/scene.h"

namespace tumble {

// Whether anything in the scene needs the bodies' MotionProperties.
bool HasMotionProperties(const Scene& scene);

// Whether the contact pass must heed locks or rolling friction.
bool HasLocksOrRolling(const Scene& scene);

// Appends a body at `pose`. One with a release time is added as it will be from then on.
void AddBody(const Settings& settings, const Body& body, const Solid& solid, const Pose& pose, Bodies& bodies);

// Appends the rest of a directed scene's body, whose pose under `placement` is `pose`.
void AddMotionProperties(const Settings& settings, const Body& body, const Solid& solid, const Matrix& placement,
                         const Pose& pose, Bodies& bodies);

void AddGround(const Settings& settings, Bodies& bodies);

// Gives an active body its first velocity, less what its locks and limits take, and counts its rest from there.
void Launch(const Settings& settings, int body, Velocity velocity, Bodies& bodies);

// What is left of a velocity under an active body's locks and limits.
Velocity Permitted(const Bodies& bodies, int body, const Velocity& velocity);

}  // namespace tumble
