#pragma once

#include <array>
#include <span>

#include "solver/geometry/collider.h"

namespace tumble {

// The area that a collider shows in any direction, by Cauchy's formula: half of all its faces, projected. That is exact
// for a box or a ball, and within a few percent for other convex shapes. A part that is hidden behind another still
// counts, up to the area of the bounding box.
class Silhouette {
 public:
  Silhouette() = default;

  // `axes` are the collider's, in its body's frame.
  Silhouette(const Collider& collider, const Mat3& axes);

  // In m², for a unit direction in the body's frame. `hidden_faces` has the normal times the area of each face that is
  // glued to another body.
  double AreaAlong(Vec3 direction, std::span<const Vec3> hidden_faces) const;

 private:
  static constexpr int kBins = 13;

  void AddFace(Vec3 area);
  void AddChild(const ChildShape& child);
  void AddTube(const Mat3& linear);

  Mat3 axes_{};
  Vec3 box_{};                       // The areas of the bounding box's sides.
  std::array<Vec3, kBins> faces_{};  // Sums of faces with nearly parallel normals, as half their areas times those.
  double round_ = 0;                 // What it shows in every direction.
};

}  // namespace tumble
