#include "solver/geometry/deforming_shape.h"

#include <algorithm>

#include "solver/math/principal_axes.h"

namespace tumble {
namespace {

// The most that a map lengthens any vector, as a factor.
double LargestGain(const Mat3& map) {
  return std::sqrt(std::max(Diagonalize(TransposeTimes(map, map)).moments.z, 0.0));
}

}  // namespace

DeformingShape::DeformingShape(const Solid& solid, const KeyTrack& track, double time)
    : shape_(*solid.fitting.collider.compound),
      rest_children_(shape_.children),
      mesh_tracks_(solid.mesh_tracks),
      to_body_(Transposed(ToMatrix(solid.fitting.principal))),
      from_rest_(Inverse(to_body_ * track.StretchAt(time))),
      rest_extent_(mesh_tracks_.empty() ? shape_.max_extent : Length(shape_.half)) {
  shape_.max_extent = rest_extent_;
  shape_.rounding = 0;  // A stretch sharpens what is round.
  if (!track.Deforms()) return;
  track_ = track;
  const Vec3 rest_half = shape_.half;
  for (const Mat3& stretch : track.Stretches()) {
    shape_.half = Max(shape_.half, Abs(InBodyFrame(stretch)) * rest_half);
    shape_.max_extent = std::max(shape_.max_extent, LargestGain(InBodyFrame(stretch)) * rest_extent_);
  }
}

void DeformingShape::BeginSubstep(Interval frame, Interval substep) {
  seconds_ = substep.end - substep.begin;
  top_speed_ = 0;
  if (track_) {
    start_ = InBodyFrame(track_->StretchAt(substep.begin));
    change_ = InBodyFrame(track_->StretchAt(substep.end)) + start_ * -1;
    if (Largest(ColumnLengths(change_)) > 0) top_speed_ = LargestGain(change_) * rest_extent_ / seconds_;
    SetStretch(start_);
  }
  double fastest = 0;
  for (const auto& [child, track] : mesh_tracks_) {
    track->BeginSubstep(frame, substep);
    if (track->top_speed() > 0)
      fastest = std::max(fastest, track->top_speed() * LargestGain(shape_.children[child].linear));
  }
  top_speed_ += fastest;
}

void DeformingShape::MoveTo(double fraction) {
  if (track_) SetStretch(start_ + change_ * fraction);
  for (const auto& [child, track] : mesh_tracks_) track->MoveTo(fraction);
}

void DeformingShape::SetStretch(const Mat3& stretch) {
  stretch_ = stretch;
  std::vector<Aabb> boxes;
  for (std::size_t i = 0; i < rest_children_.size(); ++i) {
    const auto [low, high] = ExtentsOf(shape_.children[i] = Stretched(rest_children_[i], stretch));
    boxes.push_back(RoundOutwards(low, high));
  }
  if (boxes.size() > 1) shape_.tree.Update(boxes, IndicesBelow(boxes.size()));
}

Vec3 DeformingShape::VelocityAt(Vec3 point, double reach) const {
  MeshTrack::Nearest best = {{}, kInfiniteDistance};
  for (const auto& [index, track] : mesh_tracks_) {
    const ChildShape& child = shape_.children[index];
    const Mat3 to_mesh = Inverse(child.linear);
    const double mesh_reach = reach * Length(ColumnLengths(to_mesh));
    const auto [velocity, squared] = track->VelocityNear(to_mesh * (point - child.origin), mesh_reach);
    const double share = squared / Square(mesh_reach);
    if (share < std::min(best.squared_distance, 1.0)) best = {child.linear * velocity, share};
  }
  return best.velocity + change_ * (Inverse(stretch_) * point) / seconds_;
}

}  // namespace tumble
