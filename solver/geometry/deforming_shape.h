#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "solver/geometry/key_track.h"
#include "solver/geometry/solid.h"

namespace tumble {

// The collider of a keyed body whose keys change its scale or shear, or whose meshes have keys. Owns a copy of the
// body's compound shape, and changes that as the substeps go by. The copy's bounds hold all of its keys.
class DeformingShape {
 public:
  // `solid` must be a compound shape, made for the placement that `track` has at `time`.
  DeformingShape(const Solid& solid, const KeyTrack& track, double time);

  Collider collider() const { return {ColliderType::kCompound, shape_.half, &shape_}; }

  // Finds how the shape changes in `substep`, which is a part of `frame`, and puts it at the start of that.
  void BeginSubstep(Interval frame, Interval substep);

  // Puts it this fraction of the way through the substep.
  void MoveTo(double fraction);

  // An upper bound on how fast the change moves any point in the body's frame, in m/s.
  double top_speed() const { return top_speed_; }

  // The velocity of the surface within about `reach` metres of a point. Both vectors are in the body's frame.
  Vec3 VelocityAt(Vec3 point, double reach) const;

 private:
  Mat3 InBodyFrame(const Mat3& stretch) const { return to_body_ * stretch * from_rest_; }
  void SetStretch(const Mat3& stretch);

  CompoundShape shape_;
  std::vector<ChildShape> rest_children_;
  std::vector<std::pair<int, MeshTrack*>> mesh_tracks_;
  std::optional<KeyTrack> track_;  // Absent unless its keys change the scale or shear.
  Mat3 to_body_;                   // From the axes of KeyTrack::StretchAt() to the body's frame.
  Mat3 from_rest_;                 // From the body's frame, at the scale of `rest_children_`, to local space.
  double rest_extent_;             // CompoundShape::max_extent at that scale.
  // These map `rest_children_` to the shape: at the start of the substep, the change within it, and now.
  Mat3 start_ = kUnitMatrix;
  Mat3 change_{};
  Mat3 stretch_ = kUnitMatrix;
  double seconds_ = 1;
  double top_speed_ = 0;
};

}  // namespace tumble
