#include "solver/geometry/form.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace tumble {
namespace {

constexpr int kFacesMeasured = 12;

double WidthOf(const Piece& piece, Vec3 direction) { return HeightOf(piece, direction) + HeightOf(piece, -direction); }

double ThicknessOf(const Piece& piece) {
  if (IsBallOrCapsule(piece)) return 2 * piece.radius;
  double thickness = std::numeric_limits<double>::infinity();
  if (piece.type == PieceType::kPolytope) {
    const int faces = std::min(static_cast<int>(piece.polytope->normals.size()), kFacesMeasured);
    for (int face = 0; face < faces; ++face) thickness = std::min(thickness, WidthOf(piece, FaceNormal(piece, face)));
  }
  for (const Vec3& side : Cofactors(piece.linear).columns)
    thickness = std::min(thickness, WidthOf(piece, Normalized(side)));
  if (piece.type != PieceType::kMesh || !piece.mesh->closed) return thickness;
  return std::min(thickness, piece.mesh->thickness * Smallest(ColumnLengths(piece.linear)));
}

double ReachOf(const Piece& piece) {
  double squared = 0;
  const auto include = [&](Vec3 local) { squared = std::max(squared, LengthSquared(piece.At(local))); };
  if (piece.polytope != nullptr) {
    std::ranges::for_each(piece.polytope->corners, include);
  } else if (piece.mesh != nullptr) {
    std::ranges::for_each(piece.mesh->points, include);
  } else {
    const double around = 1.09;  // An octagon that holds the circle.
    for (const double z : {-1.0, 1.0}) {
      for (const Vec3 way : {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Normalized(Vec3{1, 1, 0}), Normalized(Vec3{1, -1, 0})}) {
        include(Vec3{0, 0, z} + way * around);
        include(Vec3{0, 0, z} - way * around);
      }
    }
  }
  return std::sqrt(squared) + piece.radius;
}

bool IsOffCentre(const Piece& piece, double thickness) {
  if (piece.polytope != nullptr || piece.mesh != nullptr) return false;
  const auto& [x, y, z] = piece.linear.columns;
  const double oval = std::abs(Dot(x, x) - Dot(y, y)) + std::abs(Dot(x, y)) + std::abs(Dot(x, z)) + std::abs(Dot(y, z));
  return Length(piece.origin) > 1e-6 * thickness || oval > 1e-6 * Square(thickness);
}

}  // namespace

Form MakeForm(std::vector<Piece> pieces) {
  Form form = {.pieces = std::move(pieces), .thickness = std::numeric_limits<double>::infinity()};
  std::vector<Aabb> boxes;
  for (const Piece& piece : form.pieces) {
    const auto [low, high] = ExtentsOf(piece);
    const double thickness = ThicknessOf(piece);
    boxes.push_back(RoundOutwards(low, high));
    form.half = Max(form.half, Max(-low, high));
    form.reach = std::max(form.reach, ReachOf(piece));
    form.thickness = std::min(form.thickness, thickness);
    form.off_centre = form.off_centre || IsOffCentre(piece, thickness);
  }
  if (boxes.size() > 1) form.tree.Update(boxes, {});
  const Piece& first = form.pieces[0];
  form.convex = boxes.size() == 1 && first.type != PieceType::kMesh;
  if (boxes.size() > 1 || first.surface != kNone) return form;
  if (form.convex) form.middle = first.At(first.polytope != nullptr ? first.polytope->spread.centre : Vec3{});
  if (!form.convex && first.mesh->middle) form.middle = first.At(*first.mesh->middle);
  return form;
}

}  // namespace tumble
