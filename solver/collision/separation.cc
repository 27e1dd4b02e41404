#include "solver/collision/separation.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "solver/collision/simplex.h"

namespace tumble {
namespace {

// Fractions of the size.
constexpr double kTolerance = 1e-10;
constexpr double kTouching = 1e-7;  // Cores this near have no reliable direction between them.
constexpr double kLift = 1e-5;      // So they are lifted this far apart.
constexpr double kShallow = 2e-3;   // A way out this short needs no second opinion.

constexpr int kMostCorners = 64;
constexpr int kMostLifts = 12;
constexpr int kMostWays = 8;
constexpr int kFacesTried = 16;

// Works on the cores.
class Separator {
 public:
  Separator(const Piece& a, const Piece& b, const Search& search)
      : a_(a), b_(b), size_(search.size), far_(search.margin + a.radius + b.radius) {}

  Separation Find(const Search& search) const {
    if (search.trusted) return Descend(Along(search.guess));
    const Separation apart = Approach(search.guess, {});
    return apart.distance > kTouching * size_ ? apart : ShortestWayOut(apart.normal);
  }

 private:
  Simplex::Corner CornerAlong(Vec3 normal, Vec3 lift) const {
    const Vec3 on_b = Support(b_, -normal);
    return {on_b + lift - Support(a_, normal), on_b};
  }

  Separation Along(Vec3 normal) const {
    const Simplex::Corner corner = CornerAlong(normal, {});
    return {normal, Dot(corner.difference, normal), corner.on_b};
  }

  // The distance of Gilbert, Johnson and Keerthi (1988), with b moved by `lift`. If they overlap, the best axis met.
  Separation Approach(Vec3 normal, Vec3 lift) const {
    Simplex simplex(CornerAlong(normal, lift));
    Separation best = {normal, Dot(simplex.nearest().difference, normal)};
    for (int i = 0; i < kMostCorners && best.distance - Length(lift) <= far_; ++i) {
      const double distance = Length(simplex.nearest().difference);
      if (distance < kTouching * size_ / 2) break;
      normal = simplex.nearest().difference / distance;
      const Simplex::Corner corner = CornerAlong(normal, lift);
      const double gap = Dot(corner.difference, normal);
      const bool done = distance - gap <= kTolerance * size_;
      if (gap > best.distance || done) best = {normal, gap};
      if (done || !simplex.Add(corner) || simplex.HoldsOrigin()) break;
    }
    return {best.normal, best.distance - Dot(lift, best.normal), simplex.nearest().on_b};
  }

  // Lifts b clear along the axis so far. The nearest points then give an axis that is no worse (Kim, Lin and Manocha,
  // 2004). It ends on the nearby way out, which is the one that keeps a thin body on its own side.
  Separation Descend(Separation best) const {
    for (int i = 0; i < kMostLifts; ++i) {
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

  void AddFaceNormals(const Piece& piece, double side, std::vector<Separation>& ways) const {
    if (piece.type == PieceType::kPolytope) {
      const int faces = std::min(static_cast<int>(piece.polytope->normals.size()), kFacesTried);
      for (int face = 0; face < faces; ++face) ways.push_back(Along(FaceNormal(piece, face) * side));
      return;
    }
    const auto add_both = [&](Vec3 normal) { ways.insert(ways.end(), {Along(normal), Along(-normal)}); };
    if (piece.type == PieceType::kTriangle) return add_both(TriangleNormal(piece));
    const Vec3 axis = NormalizedOr(piece.linear[2], {0, 0, 1});
    add_both(axis);
    add_both(Perpendicular(axis));
    add_both(Cross(axis, Perpendicular(axis)));
  }

  Separation ShortestWayOut(Vec3 guess) const {
    thread_local std::vector<Separation> ways;
    ways = {Along(guess), Along(NormalizedOr(b_.origin - a_.origin, guess))};
    AddFaceNormals(a_, 1, ways);
    AddFaceNormals(b_, -1, ways);
    Separation best = {guess, -std::numeric_limits<double>::infinity()};
    for (int i = 0; i < kMostWays && !ways.empty() && best.distance < -kShallow * size_; ++i) {
      const auto way = std::ranges::max_element(ways, {}, &Separation::distance);
      const Separation found = Descend(*way);
      if (found.distance > best.distance) best = found;
      ways.erase(way);
    }
    return best;
  }

  const Piece& a_;
  const Piece& b_;
  double size_;
  double far_;
};

}  // namespace

Separation Separate(const Piece& a, const Piece& b, const Search& search) {
  const Separation cores = Separator(a, b, search).Find(search);
  return {cores.normal, cores.distance - (a.radius + b.radius), cores.on_b - cores.normal * b.radius};
}

}  // namespace tumble
