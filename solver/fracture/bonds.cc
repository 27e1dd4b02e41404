#include "solver/fracture/bonds.h"

#include <algorithm>
#include <map>
#include <optional>

#include "solver/geometry/flat_shape.h"
#include "solver/math/float_environment.h"
#include "solver/scene/body_matcher.h"
#include "solver/scene/derived.h"

namespace tumble {
namespace {

// The default gap. Tools that cut pieces leave a margin of a millimetre or so, whatever their size.
constexpr double kUsualGap = 0.005;
constexpr double kMinGapShare = 1e-4;  // These two are fractions of the smaller body's width.
constexpr double kMaxGapShare = 0.05;
constexpr double kMinAreaShare = 1e-4;  // Of that width squared. Less is only an edge or a corner.
constexpr int kBondSides = 32;

// A glued body in the first frame.
struct GluedBody {
  int index;
  std::vector<int> entries;  // The glue that lists it, in ascending order.
  std::vector<ChildShape> children;
  Extents extents;
  double width;
  std::vector<ContactSurface> surfaces;  // One for each child, once they are needed.
};

bool AreNear(const Extents& a, const Extents& b, double gap) {
  return Largest(Max(a.low - b.high, b.low - a.high)) <= gap;
}

ContactSurface ContactSurfaceOf(const ChildShape& child) {
  using enum ContactSurface::Form;
  PolygonMesh mesh = SurfaceOf(child, kBondSides);
  const int faces = mesh.size();
  if (child.type == ChildType::kMesh) return {std::move(mesh), child.mesh->closed ? kConcave : kOpen, faces};
  if (child.type == ChildType::kPolytope) return {std::move(mesh), kConvex, faces};
  return {std::move(mesh), kRound, child.type == ChildType::kCylinder ? 2 : 0};
}

class BondFinder {
 public:
  BondFinder(const Scene& scene, ShapeLibrary& library) : scene_(scene) {
    const BodyMatcher matcher(scene.bodies);
    std::map<int, std::vector<int>> entries;
    for (int glue = 0; glue < std::ssize(scene.glue); ++glue) {
      for (const int body : matcher.Match(scene.glue[glue].bodies)) entries[body].push_back(glue);
    }
    for (auto& [index, own] : entries) {
      const Matrix placement = PlacementAt(scene.bodies[index], scene.settings.from_time);
      GluedBody& body = bodies_.emplace_back(
          GluedBody{index, std::move(own), Flatten(scene.bodies[index], Linear(placement), library).children});
      body.extents = {Replicate(kInfiniteDistance), Replicate(-kInfiniteDistance)};
      for (ChildShape& child : body.children) {
        child.origin += Origin(placement);
        const auto [low, high] = ExtentsOf(child);
        body.extents = {Min(body.extents.low, low), Max(body.extents.high, high)};
      }
      body.width = Width({ColliderType::kBox, (body.extents.high - body.extents.low) / 2});
      double gap = 0;
      for (const int glue : body.entries) gap = std::max(gap, GapOf(glue, body.width));
      boxes_.push_back(RoundOutwards(body.extents.low - Replicate(gap), body.extents.high + Replicate(gap)));
    }
    if (!boxes_.empty()) tree_.Update(boxes_, {});
  }

  // Calls visit(a, b, glue) for each pair that is near enough to touch, until it returns false. `b` is null for the
  // ground.
  template <class Visit>
  void ForEachCandidate(const Visit& visit) {
    std::vector<int> near;
    for (int i = 0; i < std::ssize(bodies_); ++i) {
      GluedBody& a = bodies_[i];
      near.clear();
      tree_.Query(boxes_[i], near);
      std::ranges::sort(near);
      for (const int other : near) {
        GluedBody& b = bodies_[other];
        if (other <= i || (!IsActive(a) && !IsActive(b))) continue;
        const auto last = std::find_if(a.entries.rbegin(), a.entries.rend(),
                                       [&](int glue) { return std::ranges::binary_search(b.entries, glue); });
        if (last != a.entries.rend() && !(IsActive(a) ? visit(a, &b, *last) : visit(b, &a, *last))) return;
      }
      const auto last =
          std::find_if(a.entries.rbegin(), a.entries.rend(), [this](int glue) { return scene_.glue[glue].ground; });
      if (IsActive(a) && last != a.entries.rend() && !visit(a, nullptr, *last)) return;
      a.surfaces = {};
    }
  }

  std::optional<BondSite> Measure(GluedBody& a, GluedBody* b, int glue) const {
    if (b != nullptr && IsActive(a) && IsActive(*b) && PresentFrom(a, glue) != PresentFrom(*b, glue))
      return std::nullopt;
    const double width = std::min(a.width, b != nullptr ? b->width : a.width);
    const double gap = GapOf(glue, width);
    if (b == nullptr && a.extents.low[UpIndex(scene_.settings)] > scene_.settings.ground.height + gap)
      return std::nullopt;
    const std::vector<ContactSurface> ground = b == nullptr ? GroundUnder(a) : std::vector<ContactSurface>();
    SharedArea shared;
    for (const ContactSurface& own : SurfacesOf(a)) {
      if (b != nullptr && !AreNear(own.extents, b->extents, gap)) continue;
      for (const ContactSurface& other : b == nullptr ? ground : SurfacesOf(*b)) {
        if (AreNear(own.extents, other.extents, gap)) shared.Add(own, other, gap);
      }
    }
    if (shared.area() <= kMinAreaShare * Square(width)) return std::nullopt;
    const Mat3 axes = shared.Axes();
    return BondSite{a.index, b != nullptr ? b->index : kNone, glue, shared.Centre(), axes, shared.SectionAlong(axes)};
  }

 private:
  bool IsActive(const GluedBody& body) const { return scene_.bodies[body.index].kind == Kind::kActive; }

  // A bond to a body that is not born yet would hold the other in mid-air.
  double PresentFrom(const GluedBody& body, int glue) const {
    const double start = scene_.glue[glue].start.value_or(scene_.settings.from_time);
    return std::max(scene_.bodies[body.index].birth.value_or(start), start);
  }

  double GapOf(int glue, double width) const {
    const double usual = std::clamp(kUsualGap, kMinGapShare * width, kMaxGapShare * width);
    return std::max(scene_.glue[glue].gap.value_or(usual), 1e-2 * kMinGapShare * width);
  }

  static const std::vector<ContactSurface>& SurfacesOf(GluedBody& body) {
    if (body.surfaces.empty())
      std::ranges::transform(body.children, std::back_inserter(body.surfaces), ContactSurfaceOf);
    return body.surfaces;
  }

  // A block of the ground that is larger than the body.
  std::vector<ContactSurface> GroundUnder(const GluedBody& body) const {
    const double half = Length(body.extents.high - body.extents.low);
    Vec3 centre = (body.extents.low + body.extents.high) / 2;
    centre[UpIndex(scene_.settings)] = scene_.settings.ground.height - half;
    return {ContactSurfaceOf(
        {.type = ChildType::kPolytope, .linear = kUnitMatrix * half, .origin = centre, .polytope = &UnitCube()})};
  }

  const Scene& scene_;
  std::vector<GluedBody> bodies_;
  std::vector<Aabb> boxes_;
  BoxTree tree_;
};

}  // namespace

std::vector<BondSite> FindBonds(const Scene& scene, ShapeLibrary& library, const std::stop_token& stop) {
  std::vector<BondSite> sites;
  if (scene.glue.empty()) return sites;
  BondFinder finder(scene, library);
  finder.ForEachCandidate([&](GluedBody& a, GluedBody* b, int glue) {
    if (const std::optional<BondSite> site = finder.Measure(a, b, glue)) sites.push_back(*site);
    return !stop.stop_requested();
  });
  return sites;
}

// Counting the pairs that might touch is much faster, and is usually enough.
bool HasMoreBondsThan(const Scene& scene, std::int64_t limit, const std::stop_token& stop) {
  const std::int64_t bodies = std::ssize(scene.bodies);
  if (scene.glue.empty() || bodies * (bodies + 1) / 2 <= limit) return limit < 0;
  const DefaultFloatEnvironment environment;
  ShapeLibrary library(scene);
  BondFinder finder(scene, library);
  std::int64_t count = 0;
  finder.ForEachCandidate([&](GluedBody&, GluedBody*, int) { return ++count <= limit; });
  if (std::exchange(count, 0) <= limit) return false;
  finder.ForEachCandidate([&](GluedBody& a, GluedBody* b, int glue) {
    return (!finder.Measure(a, b, glue) || ++count <= limit) && !stop.stop_requested();
  });
  return count > limit;
}

}  // namespace tumble
