// Planes, boxes and spheres. Forms are in form_collision.h.
#pragma once

#include "solver/collision/manifold.h"

namespace tumble {

// The manifold of two colliders as they stand.
Manifold Collide(const Encounter& encounter);

// Turns that into the manifold that will matter as they follow `encounter.approach`: its normal and arms are those of
// the moment they meet, its gaps those of now. The plane between two colliders as they stand would also stop a near
// miss. `swing` bounds how far their turning moves their surfaces meanwhile. Returns how far b has to go until then.
Vec3 LookAhead(Encounter& encounter, double swing, Manifold& manifold);

}  // namespace tumble
