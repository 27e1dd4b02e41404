#include "solver/collision/child_manifold.h"

#include <limits>
#include <tuple>

namespace tumble {
namespace {

// Fractions of CollisionQuery::size.
constexpr double kSupportGap = 1e-4;     // Points this near to the deepest may all carry load.
constexpr double kRockingGap = 4e-3;     // On a flat face, a cached point is kept until it lifts by this much.
constexpr double kRockingTilt = 0.02;    // A flat face that has lifted by less is only rocking.
constexpr double kSamePoint = 4e-3;      // A point this near to the hull of the chosen points adds nothing.
constexpr double kRestingMargin = 0.01;  // A larger speculative margin means that the pair is moving.

// This fraction of any margin above kRestingMargin is added to kSupportGap.
constexpr double kSupportGapPerMargin = 0.1;

// Normals within `cosine` form one group. Coarser groupings are tried in turn, until there are at most `max_groups`.
struct Grouping {
  double cosine;
  std::size_t max_groups;
};
constexpr std::size_t kAnyNumber = std::numeric_limits<int>::max();
constexpr std::array<Grouping, 5> kGroupings = {{{0.99999, 8}, {0.9994, 8}, {0.99, 16}, {0.94, 24}, {0.7, kAnyNumber}}};
// Children that touch keep their own normals for much longer. A point with another's normal would lock a screw thread.
constexpr std::array<Grouping, 5> kTouchingGroupings = {
    {{0.99999, 48}, {0.9994, 48}, {0.99, 48}, {0.94, 48}, {0.7, kAnyNumber}}};

struct MergeScratch {
  std::vector<int> leaders;  // The first child manifold of each group.
  std::vector<int> groups;   // The group of each child manifold.
  std::vector<ManifoldPoint> points;
  std::vector<std::tuple<double, int, int>> matches;  // Cost, merged manifold, cached contact.
  std::vector<bool> matched;                          // For each cached contact.
};

// Puts the children from the first without a group up to `end` into groups, which may be new ones.
void GroupByNormal(const std::vector<ChildManifold>& children, std::size_t end, std::span<const Grouping> groupings,
                   MergeScratch& scratch) {
  const std::size_t begin = scratch.groups.size();
  const std::size_t earlier = scratch.leaders.size();
  for (const Grouping& grouping : groupings) {
    scratch.leaders.resize(earlier);
    scratch.groups.resize(begin);
    for (std::size_t i = begin; i < end && scratch.leaders.size() <= earlier + grouping.max_groups; ++i) {
      const auto leader = std::ranges::find_if(scratch.leaders, [&](int other) {
        return Dot(children[other].normal, children[i].normal) > grouping.cosine &&
               children[other].features.surfaces == children[i].features.surfaces;
      });
      scratch.groups.push_back(static_cast<int>(leader - scratch.leaders.begin()));
      if (leader == scratch.leaders.end()) scratch.leaders.push_back(static_cast<int>(i));
    }
    if (scratch.leaders.size() <= earlier + grouping.max_groups) return;
  }
}

// Pairs manifolds with cached contacts greedily, by normal and then by position. Each manifold holds its deepest point.
void MatchCachedContacts(const CompoundQuery& query, std::span<MergedManifold> merged_manifolds,
                         MergeScratch& scratch) {
  scratch.matches.clear();
  for (int merged = 0; merged < std::ssize(merged_manifolds); ++merged) {
    const Manifold& manifold = merged_manifolds[merged].manifold;
    for (int cached = 0; cached < std::ssize(query.cached_contacts); ++cached) {
      const CachedContact& old = query.cached_contacts[cached];
      const double cosine = Dot(old.normal, manifold.normal);
      const double distance = Length(old.cached_points[0].arm_b - manifold.points[0].arm_b);
      const double cost = 1 - cosine + 1e-6 * distance / (distance + query.colliders.size);
      if (cosine > kSameContactCosine) scratch.matches.emplace_back(cost, merged, cached);
    }
  }
  std::ranges::sort(scratch.matches);
  scratch.matched.assign(query.cached_contacts.size(), false);
  for (const auto& [cost, merged, cached] : scratch.matches) {
    if (merged_manifolds[merged].cached != kNone || scratch.matched[cached]) continue;
    merged_manifolds[merged].cached = cached;
    scratch.matched[cached] = true;
  }
}

// The hull of a manifold's one to three points, projected along its normal.
class SupportPolygon {
 public:
  SupportPolygon(const Manifold& manifold, Vec3 tangent, Vec3 bitangent)
      : tangent_(tangent), bitangent_(bitangent), count_(manifold.count == 3 ? 3 : 1) {
    TUMBLE_ASSERT(manifold.count >= 1 && manifold.count <= 3);
    for (int i = 0; i < count_; ++i) {
      const Vec3 from = manifold.points[i].arm_b;
      const Vec3 along = manifold.points[(i + 1) % manifold.count].arm_b - from;
      Edge& edge =
          edges_[i] = {Dot(from, tangent), Dot(from, bitangent), Dot(along, tangent), Dot(along, bitangent), 0};
      if (manifold.count > 1) edge.inverse_square = 1 / (Square(edge.dx) + Square(edge.dy));
    }
  }

  double SquaredDistanceTo(Vec3 point) const {
    const double x = Dot(point, tangent_);
    const double y = Dot(point, bitangent_);
    double min_squared = kInfiniteDistance;
    int leftwards = 0;
    for (const Edge& edge : std::span(edges_).first(count_)) {
      const double dx = x - edge.x;
      const double dy = y - edge.y;
      const double along = std::min(std::max((dx * edge.dx + dy * edge.dy) * edge.inverse_square, 0.0), 1.0);
      min_squared = std::min(min_squared, Square(dx - edge.dx * along) + Square(dy - edge.dy * along));
      leftwards += edge.dx * dy > edge.dy * dx ? 1 : 0;
    }
    return count_ == 3 && leftwards % 3 == 0 ? 0 : min_squared;
  }

 private:
  struct Edge {
    double x;
    double y;
    double dx;
    double dy;
    double inverse_square;  // Of its length, or 0 for a single point.
  };

  Vec3 tangent_;
  Vec3 bitangent_;
  int count_;  // Of the edges.
  std::array<Edge, 3> edges_;
};

// Whether the gaps vary linearly with position, as between two flat faces. The manifold's first three give the plane.
bool IsFlat(std::span<const ManifoldPoint> points, const Manifold& manifold, double tolerance) {
  const Vec3 normal = manifold.normal;
  const auto raised = [&](const ManifoldPoint& p) { return p.arm_b + normal * (p.gap - Dot(p.arm_b, normal)); };
  const Vec3 origin = raised(manifold.points[0]);
  const Vec3 up = Cross(raised(manifold.points[1]) - origin, raised(manifold.points[2]) - origin);
  const double limit = tolerance * std::abs(Dot(up, normal));
  return std::ranges::all_of(points, [&](const auto& p) { return std::abs(Dot(raised(p) - origin, up)) < limit; });
}

// Takes the deepest point, and then each time the point that the smallest tilt would bring into contact, which among
// level points is the farthest. Points within about `support_gap` of `base_gap` count as level.
void SpreadPoints(std::span<const ManifoldPoint> points, double base_gap, double support_gap, double size,
                  Manifold& manifold) {
  // Points on a flat face tie in depth. A slight bias in an arbitrary direction picks one on the outline.
  const Vec3 tangent = Perpendicular(manifold.normal);
  const Vec3 bitangent = Cross(manifold.normal, tangent);
  const Vec3 bias = tangent * 8e-7 + bitangent * 6e-7;
  manifold.points[0] = std::ranges::min(points, {}, [&](const ManifoldPoint& p) { return p.gap + Dot(p.arm_b, bias); });
  for (manifold.count = 1; manifold.count < std::min<int>(kMaxContactPoints, std::ssize(points)); ++manifold.count) {
    const SupportPolygon support(manifold, tangent, bitangent);
    double best = 0;
    const ManifoldPoint* chosen = nullptr;
    for (const ManifoldPoint& point : points) {
      const double squared = support.SquaredDistanceTo(point.arm_b);
      const double score = squared / Square(std::max(point.gap - base_gap, 0.0) + support_gap);
      const bool better = squared >= Square(kSamePoint * size) && score > best;
      best = better ? score : best;
      chosen = better ? &point : chosen;
    }
    if (chosen == nullptr) return;
    manifold.points[manifold.count] = *chosen;
  }
}

// Manifold reduction. Keeps the cached points if they still support the body.
void ChoosePoints(const CompoundQuery& compound_query, std::span<const ManifoldPoint> points, MergedManifold& merged) {
  TUMBLE_ASSERT(!points.empty());
  const CollisionQuery& query = compound_query.colliders;
  const CachedContact* cached = merged.cached == kNone ? nullptr : &compound_query.cached_contacts[merged.cached];
  Manifold& manifold = merged.manifold;
  if (points.size() == 1) {
    manifold.points[0] = points[0];
    manifold.count = 1;
    return;
  }
  const double base_gap = std::max(manifold.separation, 0.0);
  const double extra_margin = std::max(query.margin - kRestingMargin * query.size, 0.0);
  // A wide foot tilts as far as a thick body does, however thin its walls are.
  const auto reach = [&](const ManifoldPoint& p) { return LengthSquared(p.arm_b - points[0].arm_b); };
  const double span = points.size() > kMaxContactPoints
                          ? std::max(query.size, std::sqrt(reach(std::ranges::max(points, {}, reach))) / 2)
                          : query.size;
  const double support_gap = kSupportGap * span + kSupportGapPerMargin * extra_margin;
  manifold.count = 0;
  if (points.size() > kMaxContactPoints && cached != nullptr && cached->loaded &&
      KeepCachedPoints(points, std::span(cached->cached_points).first(cached->count), span, manifold)) {
    const double lift = std::ranges::max(manifold.points, {}, &ManifoldPoint::gap).gap - base_gap;
    if (lift < support_gap) return;
    if (lift < kRockingGap * span && IsFlat(points, manifold, kSupportGap * span)) return;
  }
  merged.has_changed_points = points.size() > kMaxContactPoints && cached != nullptr && cached->loaded;
  // A flat face that rocks comes down on its far side next, so its points are spread as widely as they can be.
  if (points.size() > kMaxContactPoints &&
      std::ranges::max(points, {}, &ManifoldPoint::gap).gap - base_gap < kRockingTilt * span) {
    SpreadPoints(points, base_gap, span, query.size, manifold);
    if (manifold.count == kMaxContactPoints && IsFlat(points, manifold, kSupportGap * span)) return;
  }
  SpreadPoints(points, base_gap, support_gap, query.size, manifold);
}

}  // namespace

void MergeManifolds(const CompoundQuery& query, ChildManifolds& children, std::vector<MergedManifold>& merged) {
  TUMBLE_ASSERT(merged.empty() && children.NewPoints().empty());
  if (children.all.size() == 1 && query.cached_contacts.size() <= 1) {
    const ChildManifold& child = children.all[0];
    const bool continues =
        !query.cached_contacts.empty() && Dot(query.cached_contacts[0].normal, child.normal) > kSameContactCosine;
    merged.push_back({{child.normal, child.min_gap}, child.features, continues ? 0 : kNone});
    return ChoosePoints(query, children.PointsOf(child), merged[0]);
  }
  thread_local MergeScratch scratch;
  std::ranges::sort(children.all, {}, [](const ChildManifold& child) { return std::pair(child.min_gap, child.begin); });
  const double touching_gap = kRockingGap * query.colliders.size;
  const std::size_t touching =
      std::ranges::upper_bound(children.all, touching_gap, {}, &ChildManifold::min_gap) - children.all.begin();
  scratch.leaders.clear();
  scratch.groups.clear();
  GroupByNormal(children.all, touching, kTouchingGroupings, scratch);
  GroupByNormal(children.all, children.all.size(), kGroupings, scratch);
  TUMBLE_ASSERT(scratch.groups.size() == children.all.size());
  for (const int leader : scratch.leaders) {
    const ChildManifold& child = children.all[leader];
    const ManifoldPoint deepest = std::ranges::min(children.PointsOf(child), {}, &ManifoldPoint::gap);
    merged.push_back({{child.normal, child.min_gap, 1, {deepest}}, child.features, kNone});
  }
  MatchCachedContacts(query, merged, scratch);

  for (int group = 0; group < std::ssize(merged); ++group) {
    scratch.points.clear();
    for (std::size_t child = 0; child < children.all.size(); ++child) {
      if (scratch.groups[child] != group) continue;
      const double cosine = Dot(children.all[child].normal, merged[group].manifold.normal);
      if (child < touching && cosine <= kTouchingGroupings[1].cosine) continue;  // The leader stands in for it.
      const auto points = children.PointsOf(children.all[child]);
      // Each child's points are where they will be at its own time of impact, but a contact has only one such time. So
      // only one body can keep its lever arms. A spinning body with wrong arms would be driven into the other.
      const Vec3 later = children.all[child].features.advanced - merged[group].features.advanced;
      const Vec3 slide = query.keeps_arms_of_a
                             ? later - merged[group].manifold.normal * Dot(later, merged[group].manifold.normal)
                             : Vec3{};
      for (const ManifoldPoint& point : points) scratch.points.push_back({point.arm_b + slide, point.gap});
    }
    ChoosePoints(query, scratch.points, merged[group]);
  }
}

}  // namespace tumble
