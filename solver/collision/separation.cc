#include "solver/collision/separation.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "solver/collision/simplex.h"

namespace tumble {
namespace {

// Fractions of the size.
constexpr double kTolerance = 1e-10;
constexpr double kTouching = 1e-7;  // Cores this near have no reliable direction between them.
constexpr double kLift = 1e-5;      // So they are lifted this far apart.
constexpr double kShallow = 2e-3;   // A way out this short needs no second opinion...
constexpr double kSunk = 0.02;      // ...or this short, if it is the way that two hulls came in.

constexpr double kInfinite = std::numeric_limits<double>::infinity();
constexpr double kSameWayCosine = 0.99;

constexpr int kMaxCorners = 64;
constexpr int kMaxLifts = 12;
constexpr int kMaxWays = 8;
constexpr int kFacesTried = 16;

bool HasWitness(const ChildShape& child) {
  return child.type == ChildType::kPolytope &&
         child.polytope->corners.size() <= std::numeric_limits<Witness::Corners::value_type>::max();
}

// Works on the cores.
class Separator {
 public:
  Separator(const ChildShape& a, const ChildShape& b, const Search& search)
      : a_(a), b_(b), size_(search.size), far_(search.margin + a.radius + b.radius) {
    if (search.witness == nullptr || !HasWitness(a) || !HasWitness(b)) return;
    witness_ = search.witness;
    far_ = kInfinite;  // The best axis costs little more, and clears the pair for longer.
  }

  Separation Find(const Search& search) const {
    if (const std::optional<Separation> same = TryWitness(search)) return *same;
    if (search.trusted) return Descend(Along(search.guess));
    const bool was_near = witness_ != nullptr && witness_->count > 0;
    const Separation apart = Approach(search.guess, {});
    if (apart.distance > kTouching * size_) return apart;
    if (was_near) {
      const Separation as_before = Descend(Along(search.guess));
      if (as_before.distance > -kSunk * size_) return as_before;
    }
    return ShortestWayOut(apart.normal);
  }

 private:
  Simplex::Corner CornerAt(Witness::Corners source, Vec3 lift) const {
    const Vec3 on_b = b_.At(b_.polytope->corners[source[1]]);
    return {on_b + lift - a_.At(a_.polytope->corners[source[0]]), on_b, source};
  }

  [[gnu::noinline, gnu::flatten]] Simplex::Corner CornerAlong(const Vec3& normal, const Vec3& lift) const {
    if (witness_ != nullptr) {
      const auto farthest = [](const ChildShape& child, Vec3 direction) {
        return static_cast<std::uint16_t>(child.polytope->Farthest(TransposeTimes(child.linear, direction)));
      };
      return CornerAt({farthest(a_, normal), farthest(b_, -normal)}, lift);
    }
    const Vec3 on_b = Support(b_, -normal);
    return {on_b + lift - Support(a_, normal), on_b};
  }

  Separation Along(Vec3 normal) const {
    const Simplex::Corner corner = CornerAlong(normal, {});
    return {normal, Dot(corner.difference, normal), corner.on_b};
  }

  // A corner on a face, or two edges that cross, as before: their normal is the answer if nothing lies beyond them.
  std::optional<Separation> TryWitness(const Search& search) const {
    if (witness_ == nullptr || witness_->count < 3) return std::nullopt;
    const auto& sources = witness_->corners;
    const std::array corners = {CornerAt(sources[0], {}), CornerAt(sources[1], {}), CornerAt(sources[2], {})};
    const std::optional<Simplex::Foot> foot = Simplex::FootOn(corners[0], corners[1], corners[2]);
    if (!foot) return std::nullopt;
    const Vec3 normal = foot->normal * (SignOf(Dot(foot->normal, search.guess)) / Length(foot->normal));
    const double distance = Dot(corners[0].difference, normal);
    const bool same_way_out = search.trusted && Dot(normal, search.guess) > kSameWayCosine;
    if (distance <= kTouching * size_ && !same_way_out) return std::nullopt;
    if (Along(normal).distance < distance - kTolerance * size_) return std::nullopt;
    return Separation{normal, distance, foot->point.on_b};
  }

  // The distance of Gilbert, Johnson and Keerthi (1988), with b moved by `lift`. If they overlap, the best axis met.
  Separation Approach(Vec3 normal, Vec3 lift) const {
    const bool warm = witness_ != nullptr && witness_->count > 0;
    Simplex simplex(warm ? CornerAt(witness_->corners[0], lift) : CornerAlong(normal, lift));
    Separation best = {normal, warm ? -kInfinite : Dot(simplex.nearest().difference, normal)};
    for (int i = 1; warm && i < witness_->count; ++i) simplex.Add(CornerAt(witness_->corners[i], lift));
    for (int i = 0; i < kMaxCorners && best.distance - Length(lift) <= far_; ++i) {
      const double distance = Length(simplex.nearest().difference);
      if (distance < kTouching * size_ / 2) break;
      normal = simplex.nearest().difference / distance;
      const Simplex::Corner corner = CornerAlong(normal, lift);
      const double gap = Dot(corner.difference, normal);
      const bool done = distance - gap <= kTolerance * size_;
      if (gap > best.distance || done) best = {normal, gap};
      if (done || !simplex.Add(corner) || simplex.HoldsOrigin()) break;
    }
    if (witness_ != nullptr) *witness_ = simplex.ToWitness();
    if (best.distance == -kInfinite) return Along(best.normal);
    return {best.normal, best.distance - Dot(lift, best.normal), simplex.nearest().on_b};
  }

  // Lifts b clear along the axis so far. The nearest points then give an axis that is no worse (Kim, Lin and Manocha,
  // 2004). It ends on the nearby way out, which is the one that keeps a thin body on its own side.
  Separation Descend(Separation best) const {
    for (int i = 0; i < kMaxLifts; ++i) {
      if (best.distance > kTouching * size_) return Approach(best.normal, {});
      const double lift = kLift * size_ - 1.01 * best.distance;
      const Separation next = Approach(best.normal, best.normal * lift);
      const bool steady = Square(lift) * LengthSquared(next.normal - best.normal) < Square(kTouching * size_);
      if (next.distance < best.distance - 10 * kTolerance * size_) return {best.normal, best.distance, next.on_b};
      best = next;
      if (steady) break;
    }
    return best;
  }

  void AddFaceNormals(const ChildShape& child, double side, std::vector<Separation>& ways) const {
    if (child.type == ChildType::kPolytope) {
      const int faces = std::min(static_cast<int>(child.polytope->normals.size()), kFacesTried);
      for (int face = 0; face < faces; ++face) ways.push_back(Along(FaceNormal(child, face) * side));
      return;
    }
    const auto add_both = [&](Vec3 normal) { ways.insert(ways.end(), {Along(normal), Along(-normal)}); };
    if (child.type == ChildType::kTriangle) return add_both(TriangleNormal(child));
    const Vec3 axis = NormalizedOr(child.linear[2], {0, 0, 1});
    add_both(axis);
    add_both(Perpendicular(axis));
    add_both(Cross(axis, Perpendicular(axis)));
  }

  Separation ShortestWayOut(Vec3 guess) const {
    thread_local std::vector<Separation> ways;
    ways = {Along(guess), Along(NormalizedOr(b_.origin - a_.origin, guess))};
    AddFaceNormals(a_, 1, ways);
    AddFaceNormals(b_, -1, ways);
    Separation best = {guess, -kInfinite};
    for (int i = 0; i < kMaxWays && !ways.empty() && best.distance < -kShallow * size_; ++i) {
      const auto way = std::ranges::max_element(ways, {}, &Separation::distance);
      const Separation found = Descend(*way);
      if (found.distance > best.distance) best = found;
      ways.erase(way);
    }
    return best;
  }

  const ChildShape& a_;
  const ChildShape& b_;
  double size_;
  double far_;
  Witness* witness_ = nullptr;
};

}  // namespace

[[gnu::flatten]] Separation SeparationAlong(const ChildShape& a, const ChildShape& b, const Vec3& normal) {
  const Vec3 on_b = Support(b, -normal);
  return {normal, Dot(on_b - Support(a, normal), normal) - (a.radius + b.radius), on_b - normal * b.radius};
}

Separation Separate(const ChildShape& a, const ChildShape& b, const Search& search) {
  const Separation cores = Separator(a, b, search).Find(search);
  return {cores.normal, cores.distance - (a.radius + b.radius), cores.on_b - cores.normal * b.radius};
}

}  // namespace tumble
