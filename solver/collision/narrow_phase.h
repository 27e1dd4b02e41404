// Planes, boxes and spheres. Forms are in form_collision.h.
#pragma once

#include "solver/collision/manifold.h"

namespace tumble {

// The manifold of two colliders as they stand.
Manifold Collide(const Encounter& encounter);

// The manifold that will matter as the colliders follow `encounter.approach`: its normal and arms are those of the
// moment they meet, its gaps those of now. The plane between two colliders as they stand would also stop a near miss.
// `swing` bounds how far their turning moves their surfaces meanwhile. Moves `encounter.offset` to match the arms.
Manifold CollideAhead(Encounter& encounter, double swing);

}  // namespace tumble
