#include "solver/collision/patches.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace tumble {
namespace {

// Fractions of the encounter's size.
constexpr double kBearing = 2e-3;  // Points this near the lowest may all bear load.
constexpr double kSamePoint = 4e-3;

// Ever wider groups are tried, until there are few enough.
struct Grouping {
  double cosine;
  std::size_t most;
};
constexpr std::array<Grouping, 5> kGroupings = {
    {{0.99999, 8}, {0.9994, 8}, {0.99, 16}, {0.94, 24}, {0.7, std::numeric_limits<std::size_t>::max()}}};

struct Workspace {
  std::vector<int> leaders;  // The first touch of each group.
  std::vector<int> groups;   // Of each touch.
  std::vector<ManifoldPoint> points;
  std::vector<std::tuple<double, int, int>> matches;  // Misfit, patch, former.
};

bool Group(const std::vector<Touch>& touches, const Grouping& grouping, Workspace& room) {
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
void MatchFormers(const FormEncounter& encounter, std::span<Patch> patches, Workspace& room) {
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
  for (const auto& [misfit, patch, former] : room.matches) {
    if (patches[patch].former == kNone && std::ranges::count(patches, former, &Patch::former) == 0) {
      patches[patch].former = former;
    }
  }
}

double DistanceAcross(const Manifold& manifold, const ManifoldPoint& point) {
  double squared = std::numeric_limits<double>::infinity();
  for (const ManifoldPoint& kept : std::span(manifold.points).first(manifold.count)) {
    squared = std::min(squared, LengthSquared(Cross(point.arm_b - kept.arm_b, manifold.normal)));
  }
  return std::sqrt(squared);
}

// The points that may bear load come first. Any room left goes to those that tipping would bring down soonest.
void ChoosePoints(std::span<ManifoldPoint> points, const Encounter& encounter, Manifold& manifold) {
  const double level = std::max(manifold.separation, 0.0) + kBearing * encounter.size;
  std::size_t bearing = 0;
  for (ManifoldPoint& point : points) {
    if (point.gap <= level) std::swap(point, points[bearing++]);
  }
  Manifold best = manifold;
  best.count = manifold.count = 0;
  KeepBestPoints(points.first(bearing), encounter, best);
  for (const ManifoldPoint& point : std::span(best.points).first(best.count)) {
    const auto kept = std::span(manifold.points).first(manifold.count);
    const auto same = std::ranges::find_if(kept, [&](const ManifoldPoint& other) {
      return LengthSquared(Cross(point.arm_b - other.arm_b, manifold.normal)) < Square(kSamePoint * encounter.size);
    });
    if (same == kept.end()) {
      manifold.points[manifold.count++] = point;
    } else if (point.gap < same->gap) {
      *same = point;
    }
  }
  while (manifold.count < kMaxContactPoints) {
    const ManifoldPoint* next = nullptr;
    double least_slope = std::numeric_limits<double>::infinity();
    for (const ManifoldPoint& point : points.subspan(bearing)) {
      const double distance = DistanceAcross(manifold, point);
      if (distance < kSamePoint * encounter.size || point.gap - manifold.separation >= least_slope * distance) continue;
      next = &point;
      least_slope = (point.gap - manifold.separation) / distance;
    }
    if (next == nullptr) return;
    manifold.points[manifold.count++] = *next;
  }
}

}  // namespace

void GatherPatches(const FormEncounter& encounter, Touches& touches, std::vector<Patch>& patches) {
  thread_local Workspace room;
  std::ranges::sort(touches.all, {}, [](const Touch& touch) { return std::pair(touch.least_gap, touch.begin); });
  for (const Grouping& grouping : kGroupings) {
    if (Group(touches.all, grouping, room)) break;
  }
  const auto points_of = [&](const Touch& touch) {
    return std::span(touches.points).subspan(touch.begin, touch.end - touch.begin);
  };
  for (const int leader : room.leaders) {
    const Touch& touch = touches.all[leader];
    const ManifoldPoint deepest = std::ranges::min(points_of(touch), {}, &ManifoldPoint::gap);
    patches.push_back({{touch.normal, touch.least_gap, 1, {deepest}}, touch.meeting, kNone});
  }
  MatchFormers(encounter, patches, room);

  Encounter colliders = encounter.colliders;
  for (int group = 0; group < std::ssize(patches); ++group) {
    room.points.clear();
    for (std::size_t touch = 0; touch < touches.all.size(); ++touch) {
      if (room.groups[touch] != group) continue;
      const auto points = points_of(touches.all[touch]);
      room.points.insert(room.points.end(), points.begin(), points.end());
    }
    Patch& patch = patches[group];
    const Former* former = patch.former == kNone ? nullptr : &encounter.formers[patch.former];
    colliders.footholds = {};
    if (former != nullptr && former->loaded) colliders.footholds = std::span(former->footholds).first(former->count);
    ChoosePoints(room.points, colliders, patch.manifold);
  }
}

}  // namespace tumble
