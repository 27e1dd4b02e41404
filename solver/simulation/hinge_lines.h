#pragma once

#include <array>
#include <map>
#include <utility>

#include "solver/geometry/placement.h"
#include "solver/math/union_find.h"
#include "solver/scene/derived.h"

namespace tumble {

// Puts hinges that are meant to share a line, such as a door's, exactly on it. Rigid hinges that are out of line by
// even the rounding of a file would jam.
class HingeLines {
 public:
  HingeLines(const Scene& scene, const IndexById& index_of);

  // Call for each hinge in turn. `frames` are its frames on `a` and on `b`, in world space.
  void Align(const Joint& hinge, std::array<Pose, 2>& frames);

 private:
  int PartOf(const std::optional<std::string>& id) { return parts_.Root(id ? index_of_.at(*id) + 1 : 0); }

  const IndexById& index_of_;
  UnionFind parts_;  // Joins what is welded together. 0 is the world, and the bodies follow.
  std::map<std::pair<int, int>, Pose> first_hinges_;  // Between two parts.
};

}  // namespace tumble
