// What the stages of colliding a form hand to each other. Points are measured from b's centre.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "solver/collision/extrusion.h"
#include "solver/collision/layers.h"
#include "solver/collision/manifold.h"
#include "solver/collision/witness.h"

namespace tumble {

inline constexpr double kSameDepth =
    2e-5;  // Sizes. The deepest point is kept besides a face's corners if it dips more.

// A contact that the pair has had until now.
struct CachedContact {
  Vec3 normal;
  double depth;  // Of its deepest point, by now. Negative for a gap.
  bool loaded;
  int count;
  std::array<CachedPoint, kMaxContactPoints> cached_points;
};

// Two colliders of which b is a form.
struct CompoundQuery {
  CollisionQuery colliders;  // Has no footholds.
  double rotation_travel;    // As for LookAhead().
  Vec3 last_axis;            // Or 0.
  FlatAxes flat;
  std::span<const CachedContact> cached_contacts;
  const Layers* layers;  // Null if all of their pieces collide.
  std::array<int, 2> bodies;
  Witness* witness;  // Null unless each is one convex piece.
};

// How the pieces at a contact meet. Each pair of values is for a and b.
struct ContactFeatures {
  Vec3 advanced;  // How far b has yet to go, as seen from a, to where the normal and the arms are those given.
  std::array<int, 2> surfaces;
  std::array<bool, 2> round;
};

// Where two convex pieces touch, or may soon.
struct ChildManifold {
  Vec3 normal;
  ContactFeatures features;
  double min_gap;
  int begin;  // Its points in ChildManifolds::points.
  int end;
};

struct ChildManifolds {
  std::vector<ChildManifold> all;
  std::vector<ManifoldPoint> points;

  std::span<ManifoldPoint> PointsOf(const ChildManifold& child_manifold) {
    return std::span(points).subspan(child_manifold.begin, child_manifold.end - child_manifold.begin);
  }

  // Those appended since the last touch.
  std::span<ManifoldPoint> NewPoints() { return std::span(points).subspan(all.empty() ? 0 : all.back().end); }

  template <class Test>
  void DropNewPoints(const Test& test) {
    points.resize(points.size() - std::ranges::remove_if(NewPoints(), test).size());
  }

  // Makes a touch of the new points, less those beyond `margin`.
  void Close(Vec3 normal, const ContactFeatures& features, double margin) {
    DropNewPoints([&](const ManifoldPoint& point) { return point.gap > margin; });
    const std::span<const ManifoldPoint> own = NewPoints();
    const int begin = static_cast<int>(points.size() - own.size());
    if (own.empty()) return;
    all.push_back(
        {normal, features, std::ranges::min(own, {}, &ManifoldPoint::gap).gap, begin, static_cast<int>(points.size())});
  }
};

// Touches that share a normal, as one contact.
struct MergedManifold {
  Manifold manifold;
  ContactFeatures features;
  int cached;  // The one that it continues, or kNone.
};

}  // namespace tumble
