#include "solver/rigs/bone_collider.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "solver/collision/nearby.h"

namespace tumble {
namespace {

constexpr double kMinBoneRadius = 1e-3;  // Metres. A thinner bone could slip through a mesh between two steps.

// The sine of the angle at which a chain must leave an obstacle that its anchor is in. Well below 1, so that the chain
// is never pulled taut.
constexpr double kAnchorSlope = 0.5;

// A bone that meets a surface exactly end on has no side to buckle to, so its contact is tilted by this many radians.
constexpr double kBucklingTilt = 1e-3;

constexpr double kCrossingTolerance = 1e-4;  // A fraction of the radius. A bone this near to a triangle crosses it.

Vec3 ToLocal(const ColliderPose& pose, Vec3 point) { return TransposeTimes(pose.axes, point - pose.centre); }
Segment ToLocal(const ColliderPose& pose, const Segment& segment) {
  return {ToLocal(pose, segment.start), ToLocal(pose, segment.end)};
}

double TravelOf(const Segment& from, const Segment& to) {
  return std::sqrt(std::max(LengthSquared(to.start - from.start), LengthSquared(to.end - from.end)));
}

BoneContact ToContact(int index, ContactPlane plane, const Segment& moved, const Segment& rigid) {
  const Vec3 direction = NormalizedOr(moved.end - moved.start, {});
  if (std::abs(Dot(direction, plane.normal)) > 1 - Square(kBucklingTilt) / 8) {
    const Vec3 tilt = Perpendicular(plane.normal) * kBucklingTilt;
    plane.normal += tilt;
    plane.height += Dot(tilt, moved.At(plane.along));
  }
  return {index, plane.along, plane.normal, plane.height - Dot(plane.normal, rigid.At(plane.along))};
}

// The outside of an open mesh is the side from which its corners run anticlockwise.
Vec3 OutwardsOf(const ChildShape& mesh, const ChildShape& triangle) {
  const bool is_inside_out = mesh.mesh->closed && !mesh.mesh->solid;
  return TriangleNormal(triangle) * (SignOf(Determinant(mesh.linear)) * (is_inside_out ? -1 : 1));
}

}  // namespace

BoneCollider::BoneCollider(const Rig& rig, const Skeleton& skeleton, const RigidPose& pose)
    : pierced_(rig.bones.size()) {
  for (int bone = 0; bone < skeleton.size(); ++bone) {
    const std::optional<double>& radius = rig.bones[bone].radius;
    const int parent = skeleton.ParentOf(bone);
    capsules_.push_back({.radius = radius && !skeleton.IsRigid(bone) ? std::max(*radius, kMinBoneRadius) : 0,
                         .parent = skeleton.IsRigid(bone) || skeleton.IsRigid(parent) ? kNone : parent});
  }
  if (!rig.stretchy) FindAnchors(skeleton, pose);
}

// Passes the nearest anchor up from the leaves, and then down from the roots.
void BoneCollider::FindAnchors(const Skeleton& skeleton, const RigidPose& pose) {
  const auto offer = [](Anchor& anchor, const Anchor& other, Vec3 between) {
    const double distance = other.distance + Length(between);
    if (distance < anchor.distance) anchor = {other.point, distance};
  };
  for (const int bone : skeleton.order() | std::views::reverse) {
    const int parent = skeleton.ParentOf(bone);
    if (skeleton.IsRigid(bone) || skeleton.IsRigid(parent)) capsules_[bone].start = {2 * bone, 0};
    if (parent != kNone)
      offer(capsules_[parent].start, capsules_[bone].start, pose.StartOf(bone) - pose.StartOf(parent));
  }
  for (const int bone : skeleton.order()) {
    Capsule& capsule = capsules_[bone];
    offer(capsule.end, capsule.start, pose.EndOf(bone) - pose.StartOf(bone));
    for (const int child : skeleton.ChildrenOf(bone)) {
      offer(capsule.end, capsules_[child].start, pose.EndOf(bone) - pose.StartOf(child));
      offer(capsules_[child].start, capsule.start, pose.StartOf(child) - pose.StartOf(bone));
    }
  }
}

void BoneCollider::FindContacts(const Query& query, std::vector<BoneContact>& contacts) {
  for (int index = 0; index < std::ssize(query.bones); ++index) {
    const int bone = query.bones[index];
    const Capsule& capsule = capsules_[bone];
    pierced_[bone].clear();
    if (capsule.parent != kNone) pierced_[bone] = pierced_[capsule.parent];
    if (!Collides(bone)) continue;

    planes_.clear();
    if (query.obstacles.ground()) CollideWithGround(query, bone);
    const Segment& from = query.from[bone];
    const Segment& to = query.to[bone];
    const Vec3 padding = Replicate(1.1 * capsule.radius);
    const Vec3 low = Min(Min(from.start, from.end), Min(to.start, to.end)) - padding;
    const Vec3 high = Max(Max(from.start, from.end), Max(to.start, to.end)) + padding;
    const Vec3 farthest = Replicate(Aabb::kFar / 2);  // A larger box would also overlap the tree's empty slots.
    query.obstacles.FindNear(RoundOutwards(Max(low, -farthest), Min(high, farthest)), query.step, obstacle_hits_);
    for (const int obstacle : obstacle_hits_) {
      // The bones below one that pierces an obstacle must be free to follow it back out.
      if (std::ranges::count(pierced_[bone], obstacle) == 0) CollideWithObstacle(query, bone, obstacle);
    }
    for (const ContactPlane& plane : planes_)
      contacts.push_back(ToContact(index, plane, to, {query.pose.StartOf(bone), query.pose.EndOf(bone)}));
  }
}

void BoneCollider::CollideWithGround(const Query& query, int bone) {
  const GroundPlane& ground = *query.obstacles.ground();
  const Capsule& capsule = capsules_[bone];
  const auto height_of = [&](Vec3 point) { return Dot(point, ground.up) - ground.height; };
  for (const double along : {0.0, 1.0}) {
    const Anchor& anchor = along == 0 ? capsule.start : capsule.end;
    if (anchor.distance == 0) continue;
    CapsuleSweep sweep = {.clearance = capsule.radius, .radius = capsule.radius};
    if (anchor.point != kNone) {
      sweep.clearance =
          std::min(sweep.clearance, height_of(query.pose.points[anchor.point]) + kAnchorSlope * anchor.distance);
    }
    const double required = sweep.RequiredDistance(height_of(query.from[bone].At(along)));
    const double gap = height_of(query.to[bone].At(along)) - required;
    const double first_gap = height_of(query.from[bone].At(along)) - required;
    if (query.is_check ? gap < -sweep.Skin() : std::min(gap, first_gap) < sweep.Skin())
      planes_.push_back({along, ground.up, ground.height + required});
  }
}

// Works in the obstacle's space, where only the bone moves.
void BoneCollider::CollideWithObstacle(const Query& query, int bone, int obstacle) {
  const Capsule& capsule = capsules_[bone];
  const ColliderPose& pose = query.obstacles.PoseAt(obstacle, query.step + 1);
  const auto anchor_point = [&](const Anchor& anchor) {
    return anchor.point == kNone ? Vec3{} : ToLocal(pose, query.pose.points[anchor.point]);
  };
  const CapsuleSweep sweep = {ToLocal(query.obstacles.PoseAt(obstacle, query.step), query.from[bone]),
                              ToLocal(pose, query.to[bone]), capsule.radius, capsule.radius, query.is_check};
  const LocalBone local = {capsule, sweep, anchor_point(capsule.start), anchor_point(capsule.end),
                           capsule.radius + sweep.Skin() + TravelOf(sweep.from, sweep.to)};
  const std::size_t first = planes_.size();
  bool pierces = false;
  ForEachChildNear(query.obstacles.ColliderOf(obstacle), kUnitMatrix, {}, ShapeOf(sweep.from), local.margin,
                   child_hits_, [&](const ChildShape& child) { pierces |= CollideWithChild(local, child); });
  if (pierces) pierced_[bone].push_back(obstacle);
  for (ContactPlane& plane : std::span(planes_).subspan(first)) {
    plane.normal = pose.axes * plane.normal;
    plane.height += Dot(plane.normal, pose.centre);
  }
}

// Returns whether the bone pierces the child: it starts outside, and its core is already in it.
bool BoneCollider::CollideWithChild(const LocalBone& bone, const ChildShape& child) {
  const Segment& from = bone.sweep.from;
  const double radius = bone.capsule.radius;
  const bool is_mesh = child.type == ChildType::kMesh;
  const Separation nearest = is_mesh ? Separation{} : SeparateSegment(child, from, bone.margin, radius);
  if (nearest.distance > bone.margin) return false;

  // If the bone starts inside the child, or an anchor holds it against the child, only its end collides.
  const double clearance = ClearanceAt(bone.capsule.end, bone.end_anchor, child, radius);
  bool end_only = clearance < radius || ClearanceAt(bone.capsule.start, bone.start_anchor, child, radius) < radius;
  if (is_mesh) {
    // If only the end collides, the middle may cut through a bump, so the crossing nearest to the end is what counts.
    if (const auto crossed = FirstCrossing(child, end_only ? Segment{from.end, from.start} : from, radius)) {
      const Vec3 outwards = OutwardsOf(child, *crossed);
      if (Dot(from.end - from.start, outwards) < 0) {
        PushEndOut(bone, *crossed, outwards);
        return true;
      }
      end_only = true;
    }
  } else if (!end_only && nearest.distance <= 0) {
    const Separation start = SeparateSegment(child, {from.start, from.start}, kInfiniteDistance, radius);
    if (start.distance > 0) {
      PushEndOut(bone, child, start.normal);
      return true;
    }
    if (bone.capsule.start.point == kNone) PushStartOut(bone, start);
    end_only = true;
  }
  if (end_only && bone.capsule.end.distance == 0) return false;

  CapsuleSweep sweep = bone.sweep;
  sweep.clearance = clearance;
  if (end_only) {
    sweep.from.start = sweep.from.end;
    sweep.to.start = sweep.to.end;
  }
  ForEachConvexNear(child, ShapeOf(sweep.from), bone.margin, triangle_hits_, [&](const ChildShape& convex) {
    const Separation first = is_mesh || end_only ? SeparateSegment(convex, sweep.from, bone.margin, radius) : nearest;
    if (first.distance <= bone.margin) SweepCapsule(convex, child, sweep, first, planes_);
  });
  return false;
}

// The distance from the child that a point of the chain must keep, given its anchor, which is at `anchor_point`.
double BoneCollider::ClearanceAt(const Anchor& anchor, Vec3 anchor_point, const ChildShape& child, double radius) {
  if (anchor.point == kNone) return radius;
  const double slack = kAnchorSlope * anchor.distance;
  const double margin = std::max(radius - slack, 0.0);
  const Segment point = {anchor_point, anchor_point};
  double clearance = radius;
  ForEachConvexNear(child, ShapeOf(point), margin, triangle_hits_, [&](const ChildShape& convex) {
    clearance = std::min(clearance, SeparateSegment(convex, point, margin, radius).distance + slack);
  });
  return clearance;
}

// A mesh is only a surface, so the first triangle that a bone crosses tells whether it is going in or coming out.
std::optional<ChildShape> BoneCollider::FirstCrossing(const ChildShape& mesh, const Segment& segment, double radius) {
  std::optional<ChildShape> crossed;
  double first = kInfiniteDistance;
  ForEachConvexNear(mesh, ShapeOf(segment), 0, triangle_hits_, [&](const ChildShape& triangle) {
    const Vec3 normal = Cross(triangle.linear[1] - triangle.linear[0], triangle.linear[2] - triangle.linear[0]);
    const double start = Dot(segment.start - triangle.origin - triangle.linear[0], normal);
    const double end = Dot(segment.end - triangle.origin - triangle.linear[0], normal);
    if ((start < 0) == (end < 0)) return;
    const double along = start / (start - end);
    const Segment point = {segment.At(along), segment.At(along)};
    if (along >= first ||
        SeparateSegment(triangle, point, radius, radius).distance + triangle.radius > kCrossingTolerance * radius)
      return;
    first = along;
    crossed = triangle;
  });
  return crossed;
}

// A stretchy bone's start is not its parent's end, so no other contact would move it.
void BoneCollider::PushStartOut(const LocalBone& bone, const Separation& start) {
  if (bone.sweep.is_check) return;
  const double surface = Dot(bone.sweep.from.start, start.normal) - start.distance;
  planes_.push_back({0, start.normal, surface + bone.sweep.RequiredDistance(start.distance)});
}

// Moves the end of a piercing bone back to the side that its start is on.
void BoneCollider::PushEndOut(const LocalBone& bone, const ChildShape& convex, Vec3 normal) {
  if (bone.sweep.is_check || bone.capsule.end.distance == 0) return;
  const double surface = SupportDistance(convex, normal);
  planes_.push_back({1, normal, surface + bone.sweep.RequiredDistance(Dot(bone.sweep.from.end, normal) - surface)});
}

}  // namespace tumble
