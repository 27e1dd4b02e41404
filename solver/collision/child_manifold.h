// The data that the stages of compound collision pass to each other. Points are relative to b's centre.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "solver/collision/extrusion.h"
#include "solver/collision/layers.h"
#include "solver/collision/manifold.h"
#include "solver/collision/separation.h"

namespace tumble {

// A fraction of the size. The deepest point is added to the clipped points if it is deeper than them by more than this.
inline constexpr double kSameDepth = 2e-5;

// One of the pair's contacts from before this test.
struct CachedContact {
  Vec3 normal;
  double depth;  // The current penetration of its deepest point, in metres. Negative for a gap.
  bool loaded;
  int count;
  std::array<CachedPoint, kMaxContactPoints> cached_points;
};

// The input for two colliders, of which b is a compound shape.
struct CompoundQuery {
  CollisionQuery colliders;  // Its `loaded` and `cached_points` are unused.
  double rotation_travel;    // See AdvanceConservatively().
  bool keeps_arms_of_a;      // Whether a's lever arms matter more than b's, because it is the easier to turn.
  bool both_active;
  Vec3 last_axis;  // The pair's previous separating axis, or 0.
  FlatAxes flat;   // The axes on which both bodies are locked.
  std::span<const CachedContact> cached_contacts;
  const Layers* layers;  // Null if the children need no filtering by layer.
  std::array<int, 2> bodies;
  Witness* witness;  // Null unless both colliders are convex.
  // Pairs of a's and b's ChildShape::member that a joint keeps from colliding.
  std::span<const std::array<int, 2>> joined;

  bool PartsCollide(const ChildShape& a, const ChildShape& b) const {
    if (std::ranges::find(joined, std::array{a.member, b.member}) != joined.end()) return false;
    return layers == nullptr || layers->PartsCollide(bodies[0], a.surface, bodies[1], b.surface);
  }
};

// Describes the child shapes at a contact. Each array has a value for a, then for b.
struct ContactFeatures {
  Vec3 advanced;  // How far b moves relative to a until the impact, where the normal and arms were measured.
  std::array<int, 2> surfaces;  // See ChildShape::surface.
  std::array<bool, 2> round;    // See IsRound().
};

// The manifold of two convex child shapes. It may have any number of points.
struct ChildManifold {
  Vec3 normal;
  ContactFeatures features;
  double min_gap;
  int begin;  // With `end`, the range of its points in ChildManifolds::points.
  int end;
};

// Collects the child manifolds of one pair of bodies. To add one, append to `points` and call Commit().
struct ChildManifolds {
  std::vector<ChildManifold> all;
  std::vector<ManifoldPoint> points;

  std::span<ManifoldPoint> PointsOf(const ChildManifold& child) {
    return std::span(points).subspan(child.begin, child.end - child.begin);
  }

  // The points that were appended since the last Commit().
  std::span<ManifoldPoint> NewPoints() { return std::span(points).subspan(all.empty() ? 0 : all.back().end); }

  template <class Test>
  void DropNewPoints(const Test& test) {
    points.resize(points.size() - std::ranges::remove_if(NewPoints(), test).size());
  }

  // Turns the new points into a manifold, leaving out those whose gap exceeds `margin`. Adds nothing if none remain.
  void Commit(Vec3 normal, const ContactFeatures& features, double margin) {
    DropNewPoints([&](const ManifoldPoint& point) { return point.gap > margin; });
    if (NewPoints().empty()) return;
    const double min_gap = std::ranges::min(NewPoints(), {}, &ManifoldPoint::gap).gap;
    all.push_back({normal, features, min_gap, all.empty() ? 0 : all.back().end, static_cast<int>(points.size())});
  }
};

// Child manifolds with nearly the same normal, merged into one contact.
struct MergedManifold {
  Manifold manifold;
  ContactFeatures features;
  int cached;                       // The index of the cached contact that it continues, or kNone.
  bool has_changed_points = false;  // Whether that had a load, and it may now have points that were left out then.
};

// Fills `merged`, which must be empty, with one manifold for each group of children whose normals agree, deepest first.
// A box on a thousand coplanar triangles then has one contact, as it would on a plane. Reorders `children`.
void MergeManifolds(const CompoundQuery& query, ChildManifolds& children, std::vector<MergedManifold>& merged);

}  // namespace tumble
