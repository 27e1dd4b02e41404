#pragma once

#include <cstdint>
#include <stop_token>
#include <vector>

#include "solver/fracture/shared_area.h"
#include "solver/geometry/shape_library.h"

namespace tumble {

// Where two bodies are glued, in world space at the first frame.
struct BondSite {
  int a;     // An active body.
  int b;     // kNone for the ground.
  int glue;  // An index into Scene::glue.
  Vec3 centre;
  Mat3 axes;  // The first is the normal, from a to b.
  Section section;
};

// In order of their bodies. Incomplete if it is stopped. The scene must be valid, and have no fracture.
std::vector<BondSite> FindBonds(const Scene& scene, ShapeLibrary& library, const std::stop_token& stop);

}  // namespace tumble
