#include "solver/collision/escape.h"

#include <algorithm>
#include <utility>

#include "solver/collision/nearby.h"

namespace tumble {
namespace {

// Fractions of CollisionQuery::size.
constexpr double kDeepOverlap = 0.05;      // Ordinary contacts can deal with less, and keep parts that mate in place.
constexpr double kResidualOverlap = 1e-3;  // What may be left once the bodies have been parted.

constexpr double kMaxLiftRatio = 3;  // Two ways out of an open mesh that differ by less than this are about as short.

constexpr int kBisections = 12;
constexpr int kRefinements = 7;

bool IsWithin(const ChildShape& mesh, Vec3 point) {
  return IsInside(*mesh.mesh, Inverse(mesh.linear) * (point - mesh.origin));
}

// Tests two colliders for overlap, with b moved from where it is.
class OverlapTest {
 public:
  explicit OverlapTest(const CompoundQuery& query) : query_(query), both_(query.colliders) {}

  bool DeeperThan(double depth, Vec3 shift) {
    depth_ = depth;
    bool found = false;
    const ChildShape bounds_b = BoundsOf(both_.b, both_.axes_b, shift);
    ForEachChildNear(both_.a, both_.axes_a, -both_.offset, bounds_b, 0, hits_[0], [&](const ChildShape& a) {
      if (found) return;
      ForEachChildNear(both_.b, both_.axes_b, shift, a, 0, hits_[1], [&](const ChildShape& b) {
        found = found || (query_.PartsCollide(a, b) && (Contains(a, b) || Contains(b, a) || Intersect(a, b)));
      });
    });
    return found;
  }

  // How far b must move along `normal` to overlap by no more than `depth`, given that `high` is far enough.
  double Bisect(Vec3 normal, double depth, double low, double high) {
    for (int i = 0; i < kBisections; ++i) {
      const double middle = (low + high) / 2;
      (DeeperThan(depth, normal * middle) ? low : high) = middle;
    }
    return high;
  }

  // The first such distance, or `limit` if it is not under that.
  double Distance(Vec3 normal, double depth, double limit) {
    double low = 0;
    double high = std::min(depth, limit);
    while (DeeperThan(depth, normal * high)) {
      if (high >= limit) return limit;
      low = std::exchange(high, std::min(high * 1.5 + depth, limit));
    }
    return Bisect(normal, depth, low, high);
  }

 private:
  // Whether `outer` is a solid mesh that has some of the other child's material within it.
  bool Contains(const ChildShape& outer, const ChildShape& inner) {
    if (outer.type != ChildType::kMesh || outer.facing == 0) return false;
    if (inner.type != ChildType::kMesh)
      return IsWithin(outer, inner.At(inner.polytope != nullptr ? inner.polytope->distribution.centre : Vec3{}));
    bool found = false;
    ForEachConvexNear(inner, outer, 0, hits_[2], [&](const ChildShape& triangle) {
      if (found) return;
      const Vec3 centre = triangle.At(Replicate(1.0 / 3));
      const Vec3 out = TriangleNormal(triangle) * (triangle.facing < 0 ? -depth_ : depth_);
      found = IsWithin(outer, centre - out) && (triangle.facing != 0 || IsWithin(outer, centre + out));
    });
    return found;
  }

  // A quick test that a triangle's own plane shows the overlap to be shallow.
  bool FaceParts(const ChildShape& triangle, const ChildShape& other) const {
    if (triangle.type != ChildType::kTriangle) return false;
    const Vec3 normal = TriangleNormal(triangle);
    return GapAlong(triangle, other, normal) >= -depth_ || GapAlong(triangle, other, -normal) >= -depth_;
  }

  bool Intersect(const ChildShape& a, const ChildShape& b) {
    bool found = false;
    ForEachConvexNear(a, b, 0, hits_[2], [&](const ChildShape& first) {
      if (found) return;
      ForEachConvexNear(b, first, 0, hits_[3], [&](const ChildShape& second) {
        if (found || FaceParts(first, second) || FaceParts(second, first)) return;
        if (LengthSquared(last_axis_) > 0 && GapAlong(first, second, last_axis_) >= -depth_) return;
        const Vec3 guess = NormalizedOr(second.origin - first.origin, {0, 0, 1});
        const Separation nearest = Separate(first, second, {guess, false, 0, both_.size});
        found = nearest.distance < -depth_;
        last_axis_ = nearest.normal;
      });
    });
    return found;
  }

  const CompoundQuery& query_;
  const CollisionQuery& both_;
  double depth_ = 0;
  Vec3 last_axis_{};  // The axis that parted the last triangle often parts the next one too.
  std::array<std::vector<int>, 4> hits_;
};

// The best of the axes and diagonals of both bodies, improved by a pattern search.
Separation SearchDirections(const CollisionQuery& both, double depth, OverlapTest& test) {
  Separation best = {{0, 0, 1}, 2 * (Length(both.a.half) + Length(both.b.half))};
  const auto offer = [&](Vec3 direction) {
    const Vec3 normal = NormalizedOr(direction, best.normal);
    if (test.DeeperThan(depth, normal * (0.999 * best.distance))) return false;
    best = {normal, test.Distance(normal, depth, 0.999 * best.distance)};
    return true;
  };
  offer(both.offset);
  for (const Mat3& axes : {kUnitMatrix, both.axes_a, both.axes_b}) {
    for (int i = 0; i < 27; ++i) offer(axes * Vec3{i % 3 - 1.0, i / 3 % 3 - 1.0, i / 9 % 3 - 1.0});
  }
  double turn = 0.4;
  for (int i = 0; i < kRefinements; ++i, turn /= 2) {
    const Vec3 across = Perpendicular(best.normal);
    for (const Vec3 side : {across, Cross(best.normal, across)}) {
      if (!offer(best.normal + side * turn)) offer(best.normal - side * turn);
    }
  }
  return best;
}

// Whether the way out is as it was, which two tests can show. Finding it again takes dozens.
bool StillHolds(const Separation& last, double residual, OverlapTest& test) {
  return last.distance < -2 * residual && test.DeeperThan(residual, last.normal * (-last.distance - 1.5 * residual)) &&
         !test.DeeperThan(residual, last.normal * (-last.distance - 0.5 * residual));
}

// Extends a way that leaves no deep overlap, until it leaves next to none.
std::optional<Separation> Complete(const Separation& way, double size, OverlapTest& test) {
  const double deep = kDeepOverlap * size;
  const double residual = kResidualOverlap * size;
  const double clear = way.distance + 4 * deep;
  if (!test.DeeperThan(residual, way.normal * clear)) {
    return Separation{way.normal, -(test.Bisect(way.normal, residual, way.distance, clear) + residual)};
  }
  if (way.distance == 0) return std::nullopt;
  return Separation{way.normal, -(way.distance + deep)};  // It has no more room than that.
}

}  // namespace

std::optional<Separation> FindEscape(const CompoundQuery& query, const Separation& last) {
  const CollisionQuery& both = query.colliders;
  TUMBLE_ASSERT(both.a.type != ColliderType::kPlane);
  const double deep = kDeepOverlap * both.size;
  const double residual = kResidualOverlap * both.size;
  const bool continues = LengthSquared(last.normal) > 0;
  OverlapTest test(query);
  if (continues && StillHolds(last, residual, test)) return last;
  Separation way = {last.normal, 0};
  if (test.DeeperThan(deep, {})) {
    if (!continues) way = SearchDirections(both, deep, test);
    if (continues) way.distance = test.Distance(last.normal, deep, 2 * (Length(both.a.half) + Length(both.b.half)));
  } else if (!continues || !test.DeeperThan(residual, {})) {
    return std::nullopt;
  }
  return Complete(way, both.size, test);
}

std::optional<Separation> FindLift(const CompoundQuery& query, Vec3 up, const Separation& last) {
  const CollisionQuery& both = query.colliders;
  TUMBLE_ASSERT(both.a.type != ColliderType::kPlane);
  const double deep = kDeepOverlap * both.size;
  const bool continues = LengthSquared(last.normal - up) < Square(kResidualOverlap) && last.distance < -deep;
  OverlapTest test(query);
  if (continues && StillHolds(last, kResidualOverlap * both.size, test)) return last;
  if (!test.DeeperThan(deep, {})) return std::nullopt;
  const double limit = 4 * std::min(Length(both.a.half), Length(both.b.half));  // Farther than this, it is a wall.
  const double lift = test.Distance(up, deep, limit);
  if (lift >= limit) return std::nullopt;
  if (!continues) {
    const double drop = test.Distance(-up, deep, limit);
    if (drop >= limit || std::max(lift, drop) + deep > kMaxLiftRatio * (std::min(lift, drop) + deep))
      return std::nullopt;
  }
  return Complete({up, lift}, both.size, test);
}

}  // namespace tumble
