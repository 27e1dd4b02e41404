#include "solver/collision/patches.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace tumble {
namespace {

// Fractions of the encounter's size.
constexpr double kBearing = 1e-4;     // Points this near the lowest may all bear load.
constexpr double kRockingGap = 4e-3;  // A flat face's foothold that has lifted by less may soon come down again.
constexpr double kSamePoint = 4e-3;
constexpr double kRestingMargin = 0.01;

constexpr double kFastBearing = 0.1;  // What a share of any more margin adds to kBearing.

// Ever wider groups are tried, until there are few enough.
struct Grouping {
  double cosine;
  std::size_t most;
};
constexpr std::array<Grouping, 5> kGroupings = {
    {{0.99999, 8}, {0.9994, 8}, {0.99, 16}, {0.94, 24}, {0.7, std::numeric_limits<std::size_t>::max()}}};

struct PatchWorkspace {
  std::vector<int> leaders;  // The first touch of each group.
  std::vector<int> groups;   // Of each touch.
  std::vector<ManifoldPoint> points;
  std::vector<std::tuple<double, int, int>> matches;  // Misfit, patch, former.
  std::vector<bool> matched;                          // Of each former.
};

bool Group(const std::vector<Touch>& touches, const Grouping& grouping, PatchWorkspace& room) {
  room.leaders.clear();
  room.groups.clear();
  for (const Touch& touch : touches) {
    const auto leader = std::ranges::find_if(room.leaders, [&](int other) {
      return Dot(touches[other].normal, touch.normal) > grouping.cosine &&
             touches[other].meeting.surfaces == touch.meeting.surfaces;
    });
    room.groups.push_back(static_cast<int>(leader - room.leaders.begin()));
    if (leader == room.leaders.end()) room.leaders.push_back(static_cast<int>(room.groups.size()) - 1);
    if (room.leaders.size() > grouping.most) return false;
  }
  return true;
}

// By normal, and between equal normals by place. Each patch has its deepest point so far.
void MatchFormers(const FormEncounter& encounter, std::span<Patch> patches, PatchWorkspace& room) {
  room.matches.clear();
  for (int patch = 0; patch < std::ssize(patches); ++patch) {
    const Manifold& manifold = patches[patch].manifold;
    for (int former = 0; former < std::ssize(encounter.formers); ++former) {
      const Former& old = encounter.formers[former];
      const double cosine = Dot(old.normal, manifold.normal);
      const double distance = Length(old.footholds[0].arm_b - manifold.points[0].arm_b);
      const double misfit = 1 - cosine + 1e-6 * distance / (distance + encounter.colliders.size);
      if (cosine > kSameContactCosine) room.matches.emplace_back(misfit, patch, former);
    }
  }
  std::ranges::sort(room.matches);
  room.matched.assign(encounter.formers.size(), false);
  for (const auto& [misfit, patch, former] : room.matches) {
    if (patches[patch].former != kNone || room.matched[former]) continue;
    patches[patch].former = former;
    room.matched[former] = true;
  }
}

// How far a point lies outside the one, two or three points so far, seen along the normal.
double SquaredDistanceOutside(const Manifold& manifold, Vec3 point) {
  const auto flat = [&](int i) { return Cross(manifold.points[i].arm_b - point, manifold.normal); };
  if (manifold.count == 1) return LengthSquared(flat(0));
  double least = std::numeric_limits<double>::infinity();
  int leftwards = 0;
  for (int i = 0; i < (manifold.count == 2 ? 1 : 3); ++i) {
    const Vec3 from = flat(i);
    const Vec3 edge = flat((i + 1) % 3) - from;
    least = std::min(least, LengthSquared(from + edge * std::clamp(-Dot(from, edge) / LengthSquared(edge), 0.0, 1.0)));
    leftwards += Dot(Cross(from, edge), manifold.normal) > 0 ? 1 : 0;
  }
  return manifold.count == 3 && leftwards % 3 == 0 ? 0 : least;
}

// Whether the points' gaps lie in one plane, as where two flat faces meet. The manifold's first three span it.
bool IsFlat(std::span<const ManifoldPoint> points, const Manifold& manifold, double tolerance) {
  const Vec3 normal = manifold.normal;
  const auto raised = [&](const ManifoldPoint& p) { return p.arm_b + normal * (p.gap - Dot(p.arm_b, normal)); };
  const Vec3 origin = raised(manifold.points[0]);
  const Vec3 up = Cross(raised(manifold.points[1]) - origin, raised(manifold.points[2]) - origin);
  const double most = tolerance * std::abs(Dot(up, normal));
  return std::ranges::all_of(points,
                             [&](const ManifoldPoint& p) { return std::abs(Dot(raised(p) - origin, up)) < most; });
}

// After the deepest, each next point is the one that the least tipping would bring down, or else the farthest.
void ChoosePoints(std::span<const ManifoldPoint> points, const Encounter& encounter,
                  std::span<const Foothold> footholds, Manifold& manifold) {
  const double level = std::max(manifold.separation, 0.0);
  const double haste = std::max(encounter.margin - kRestingMargin * encounter.size, 0.0);
  const double bearing = kBearing * encounter.size + kFastBearing * haste;
  manifold.count = 0;
  if (points.size() > kMaxContactPoints && KeepFootholds(points, footholds, encounter.size, manifold)) {
    const double lift = std::ranges::max(manifold.points, {}, &ManifoldPoint::gap).gap - level;
    if (lift < bearing) return;
    if (lift < kRockingGap * encounter.size && IsFlat(points, manifold, kBearing * encounter.size)) return;
  }
  // Level points tie in depth. A slight slope in an odd direction picks one on the outside.
  const Vec3 tangent = Perpendicular(manifold.normal);
  const Vec3 slope = tangent * 8e-7 + Cross(manifold.normal, tangent) * 6e-7;
  manifold.points[0] =
      std::ranges::min(points, {}, [&](const ManifoldPoint& p) { return p.gap + Dot(p.arm_b, slope); });
  for (manifold.count = 1; manifold.count < std::min<int>(kMaxContactPoints, std::ssize(points)); ++manifold.count) {
    double best = 0;
    const ManifoldPoint* chosen = nullptr;
    for (const ManifoldPoint& point : points) {
      const double squared = SquaredDistanceOutside(manifold, point.arm_b);
      const double lever = squared / Square(std::max(point.gap - level, 0.0) + bearing);
      const bool better = squared >= Square(kSamePoint * encounter.size) && lever > best;
      best = better ? lever : best;
      chosen = better ? &point : chosen;
    }
    if (chosen == nullptr) return;
    manifold.points[manifold.count] = *chosen;
  }
}

void FillPatch(const FormEncounter& encounter, std::span<const ManifoldPoint> points, Patch& patch) {
  const Former* former = patch.former == kNone ? nullptr : &encounter.formers[patch.former];
  std::span<const Foothold> footholds;
  if (former != nullptr && former->loaded) footholds = std::span(former->footholds).first(former->count);
  ChoosePoints(points, encounter.colliders, footholds, patch.manifold);
}

}  // namespace

void GatherPatches(const FormEncounter& encounter, Touches& touches, std::vector<Patch>& patches) {
  if (touches.all.size() == 1 && encounter.formers.size() <= 1) {
    const Touch& touch = touches.all[0];
    const bool continues =
        !encounter.formers.empty() && Dot(encounter.formers[0].normal, touch.normal) > kSameContactCosine;
    Patch& patch = patches.emplace_back(Patch{{touch.normal, touch.least_gap}, touch.meeting, continues ? 0 : kNone});
    return FillPatch(encounter, touches.PointsOf(touch), patch);
  }
  thread_local PatchWorkspace room;
  std::ranges::sort(touches.all, {}, [](const Touch& touch) { return std::pair(touch.least_gap, touch.begin); });
  for (const Grouping& grouping : kGroupings) {
    if (Group(touches.all, grouping, room)) break;
  }
  for (const int leader : room.leaders) {
    const Touch& touch = touches.all[leader];
    const ManifoldPoint deepest = std::ranges::min(touches.PointsOf(touch), {}, &ManifoldPoint::gap);
    patches.push_back({{touch.normal, touch.least_gap, 1, {deepest}}, touch.meeting, kNone});
  }
  MatchFormers(encounter, patches, room);

  for (int group = 0; group < std::ssize(patches); ++group) {
    room.points.clear();
    for (std::size_t touch = 0; touch < touches.all.size(); ++touch) {
      if (room.groups[touch] != group) continue;
      const auto points = touches.PointsOf(touches.all[touch]);
      room.points.insert(room.points.end(), points.begin(), points.end());
    }
    FillPatch(encounter, room.points, patches[group]);
  }
}

}  // namespace tumble
