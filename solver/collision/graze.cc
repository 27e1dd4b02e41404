#include "solver/collision/graze.h"

#include <algorithm>
#include <cmath>

namespace tumble {
namespace {

constexpr double kSlowestSlide = 1e-5;  // Sizes, until the next look.

// Whether test(normal from a to b, of any length) holds for a flat face of one side, at its corner that is nearest to
// `point`.
template <class Test>
bool AnyFaceAround(const PiecePair& pair, int side, Vec3 normal, Vec3 point, const Test& test) {
  const Piece& piece = pair.pieces[side];
  const auto either_way = [&](Vec3 axis) { return test(axis) || test(-axis); };
  if (piece.type == PieceType::kCylinder) return either_way(CapNormal(piece));
  if (piece.type == PieceType::kTriangle) {
    const int corner =
        std::ranges::min({0, 1, 2}, {}, [&](int i) { return LengthSquared(piece.origin + piece.linear[i] - point); });
    return std::ranges::any_of(
        piece.mesh->triangles_at[piece.mesh->triangles[piece.triangle][corner]],
        [&](int triangle) { return either_way(TriangleNormal(TriangleOf(*pair.wholes[side], triangle))); });
  }
  if (piece.type != PieceType::kPolytope) return false;
  const Vec3 towards = PiecePair::Outwards(side, normal) + NormalizedOr(point - piece.origin, {}) * 0.1;
  const Mat3 map = NormalMap(piece) * (side == 0 ? 1 : -1);
  return std::ranges::any_of(piece.polytope->faces_at[piece.polytope->Farthest(TransposeTimes(piece.linear, towards))],
                             [&](int face) { return test(map * piece.polytope->normals[face]); });
}

}  // namespace

[[gnu::flatten]] bool OnlyGrazes(const PiecePair& pair, Vec3 normal, Vec3 point) {
  const std::span<const Former> formers = pair.encounter.formers;
  const auto pushes = [&](double cosine) {
    return std::ranges::any_of(formers,
                               [&](const Former& old) { return old.loaded && Dot(old.normal, normal) > cosine; });
  };
  const double closing = -Dot(pair.approach, normal);
  const double depth = kGrazeDepth * pair.size();
  const bool may_be_wall = !pair.HasBallOrCapsule() && !pushes(kSameContactCosine);
  const bool may_be_slope = closing > kSlowestSlide * pair.size() && !pushes(1 - 1e-6);
  if (!may_be_wall && !may_be_slope) return false;
  const auto grazes = [&](Vec3 way) {
    const bool slope =
        may_be_slope && Square(Dot(pair.approach, way)) < Square(kRoughSine * closing) * LengthSquared(way);
    const bool wall = may_be_wall && Square(Dot(way, normal)) < Square(kAcrossCosine) * LengthSquared(way);
    if (!slope && !wall) return false;
    const Vec3 axis = Normalized(way);
    if (slope) return Dot(pair.approach, axis) > -depth && std::abs(pair.Gap(axis)) < depth;
    return GrazeAlong(axis, normal, pair.approach, pair.size(), pair.Gap(axis));
  };
  return std::ranges::any_of(formers, grazes, &Former::normal) || AnyFaceAround(pair, 0, normal, point, grazes) ||
         AnyFaceAround(pair, 1, normal, point, grazes);
}

}  // namespace tumble
