// Planes, boxes and spheres. Forms are in form_collision.h.
#pragma once

#include "solver/collision/manifold.h"

namespace tumble {

// The manifold of two colliders as they stand.
Manifold Collide(const CollisionQuery& query);

// Turns that into the manifold that will matter as they follow `query.approach`: its normal and arms are those of
// the moment they meet, its gaps those of now. The plane between two colliders as they stand would also stop a near
// miss. `rotation_travel` bounds how far their turning moves their surfaces meanwhile. Returns how far b has to go
// until then.
Vec3 LookAhead(CollisionQuery& query, double rotation_travel, Manifold& manifold);

}  // namespace tumble
