#include "solver/collision/piece_pair.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "solver/collision/advance.h"
#include "solver/collision/face.h"
#include "solver/collision/mesh_edges.h"

namespace tumble {
namespace {

// Fractions of the encounter's size.
constexpr double kUnforeseenDepth = 5e-3;  // What an overlap may have grown by, unseen by its contact.
constexpr double kCoplanar = 1e-3;
constexpr double kSameDepth = 2e-5;
constexpr double kSlowestGraze = 1e-5;  // Until the next look.

constexpr double kExactSine = 2e-4;
constexpr double kRoughSine = 0.05;
constexpr double kLeastLevel = 0.3;  // A steeper face is only touched at its edge.

class PiecePair {
 public:
  PiecePair(const FormEncounter& encounter, const Convex& a, const Convex& b, Touches& touches)
      : encounter_(encounter),
        size_(encounter.colliders.size),
        margin_(encounter.colliders.margin),
        approach_(encounter.colliders.approach),
        pieces_{a.piece, b.piece},
        wholes_{&a.whole, &b.whole},
        touches_(touches) {}

  Separation Collide() {
    for (const int side : {0, 1}) {
      if (!IsTriangle(side)) continue;
      const Vec3 normal = TriangleNormal(pieces_[side]);
      for (const Vec3 way : {normal, -normal}) {
        if (const double gap = Gap(way); gap > margin_) return {way, gap};
      }
    }
    if (encounter_.flat != 0) Extrude(encounter_.flat, size_, pieces_[0], pieces_[1]);
    known_side_ = FormerNormal();
    const Manifold nearest = FindMeeting();
    if (nearest.count > 0) AddTouch(nearest);
    return {nearest.normal, nearest.separation - Dot(advanced_, nearest.normal)};
  }

 private:
  bool IsTriangle(int side) const { return pieces_[side].type == PieceType::kTriangle; }
  static Vec3 Outwards(int side, Vec3 normal) { return side == 0 ? normal : -normal; }
  double Gap(Vec3 normal) const { return GapAlong(pieces_[0], pieces_[1], normal); }

  bool IsExposedTo(int side, Vec3 normal, double sine) const {
    return !IsTriangle(side) || IsExposed(*wholes_[side], pieces_[side], Outwards(side, normal), sine);
  }

  // The normal of a contact that these two pieces may have been part of. A surface has no inside, so only this tells
  // which side of it a slight overlap came from.
  std::optional<Vec3> FormerNormal() const {
    std::optional<Vec3> best;
    double best_gap = -std::numeric_limits<double>::infinity();
    for (const Former& former : encounter_.formers) {
      const double deepest = 2 * std::max(former.depth, 0.0) + kUnforeseenDepth * size_;
      const double gap = Gap(former.normal);
      if (gap < -deepest || gap <= best_gap) continue;
      const Vec3 on_b = Support(pieces_[1], -former.normal) - former.normal * pieces_[1].radius;
      const auto level_with = [&](const Foothold& foothold) {
        const Vec3 offset = on_b - foothold.arm_b;
        return std::abs(Dot(offset, former.normal)) < deepest + 0.1 * Length(offset);
      };
      if (std::ranges::none_of(std::span(former.footholds).first(former.count), level_with)) continue;
      best = former.normal;
      best_gap = gap;
    }
    return best;
  }

  // Starts from a triangle's normal, from a towards b. Pieces that lie in one plane go by the smaller body's centre.
  Search SearchFromFace(int side) const {
    const Vec3 normal = TriangleNormal(pieces_[side]);
    const auto from = [&](double way, bool trusted) { return Search{normal * SignOf(way), trusted, margin_, size_}; };
    if (known_side_ && std::abs(Dot(*known_side_, normal)) > 0.5) return from(Dot(*known_side_, normal), true);
    const double above = Gap(normal);
    const double below = Gap(-normal);
    if (std::min(above, below) < -kCoplanar * size_) return from(above - below, false);
    const Encounter& colliders = encounter_.colliders;
    const Vec3 point = Support(pieces_[side], normal);
    const bool a_smaller = Length(colliders.a.half) < Length(colliders.b.half);
    return from(Dot(normal, a_smaller ? point + colliders.offset + advanced_ : -point), true);
  }

  Search FirstSearch() const {
    if (known_side_) return {*known_side_, true, margin_, size_};
    if (IsTriangle(0) || IsTriangle(1)) return SearchFromFace(IsTriangle(0) ? 0 : 1);
    const Vec3 between = NormalizedOr(pieces_[1].origin - pieces_[0].origin, {0, 0, 1});
    return {NormalizedOr(encounter_.last_axis, between), false, margin_, size_};
  }

  // Leaves a where the two meet.
  Manifold FindMeeting() {
    Search search = FirstSearch();
    const Vec3 start = pieces_[0].origin;
    Vec3 offset{};
    const auto look = [&] {
      pieces_[0].origin = start - offset;
      const Separation found = Separate(pieces_[0], pieces_[1], search);
      search = {found.normal, true, margin_, size_};
      return Manifold{
          found.normal, found.distance, found.distance <= margin_ ? 1 : 0, {{{found.on_b, found.distance}}}};
    };
    const double near = MeetingGap(pieces_[0].radius + pieces_[1].radius > 0, size_);
    const Manifold nearest = AdvanceToMeeting(offset, approach_, encounter_.swing, near, look, advanced_);
    pieces_[0].origin = start - advanced_;
    return nearest;
  }

  void AddTouch(const Manifold& nearest) {
    const bool crossed = known_side_ && (IsTriangle(0) || IsTriangle(1)) && Dot(*known_side_, nearest.normal) < 0 &&
                         Gap(*known_side_) < 0;
    if (!crossed && IsExposedTo(0, nearest.normal, kExactSine) && IsExposedTo(1, nearest.normal, kExactSine)) {
      if (OnlyGrazes(nearest.normal, nearest.points[0].arm_b)) return;
      AddPointsAround(nearest);
      return Close(nearest.normal);
    }
    for (const int side : {0, 1}) {
      if (IsTriangle(side)) AddTouchOnFace(side, nearest);
    }
  }

  void AddPointsAround(const Manifold& nearest) {
    const ManifoldPoint& deepest = nearest.points[0];
    std::vector<ManifoldPoint>& points = touches_.points;
    const std::size_t begin = points.size();
    if (pieces_[0].type != PieceType::kSphere && pieces_[1].type != PieceType::kSphere) {
      const Face a(pieces_[0], nearest.normal);
      const Face b(pieces_[1], -nearest.normal);
      const bool on_b = b.level > a.level + 1e-9;
      if (std::max(a.level, b.level) > kLeastLevel) {
        AddPointsOver(on_b ? b : a, on_b, on_b ? a : b, nearest.normal, size_, {}, points);
      } else if (a.count == 2 && b.count == 2) {
        AddPointsBetweenLines(a, b, nearest.normal, size_, points);
      }
    }
    bool has_deepest = false;
    for (ManifoldPoint& point : std::span(points).subspan(begin)) {
      point.gap = std::max(point.gap, deepest.gap);
      has_deepest = has_deepest || point.gap < deepest.gap + kSameDepth * size_;
    }
    if (!has_deepest) points.push_back(deepest);
  }

  // The nearest point is on an inner edge, so only the triangle's face counts: for what is over it, and for what is
  // about to come over it out of a valley.
  void AddTouchOnFace(int side, const Manifold& nearest) {
    const Vec3 normal = SearchFromFace(side).guess;
    if (!IsExposedTo(1 - side, normal, kRoughSine)) return;
    Overhangs overhangs{};
    if (const double gap = Gap(normal); gap > 0) {
      overhangs = RisesBeyond(*wholes_[side], pieces_[side], Outwards(side, normal));
      for (double& rise : overhangs) rise = rise > kExactSine && gap > nearest.separation * rise / 2 ? margin_ : 0;
    }
    std::vector<ManifoldPoint>& points = touches_.points;
    const std::ptrdiff_t begin = std::ssize(points);
    AddPointsOver(Face(pieces_[side], Outwards(side, normal)), side == 1,
                  Face(pieces_[1 - side], -Outwards(side, normal)), normal, size_, overhangs, points);
    // A point that is deeper than the two overlap is only behind the triangle.
    const double overlap = std::min({nearest.separation, known_side_ ? Gap(*known_side_) : 0.0, 0.0});
    const double deepest = 2 * overlap - kCoplanar * size_;
    const auto behind = [&](const ManifoldPoint& point) { return point.gap < deepest; };
    points.erase(std::remove_if(points.begin() + begin, points.end(), behind), points.end());
    if (std::ssize(points) > begin && OnlyGrazes(normal, nearest.points[0].arm_b)) points.resize(begin);
    Close(normal);
  }

  // Whether they are level along another axis, and meet in a sliver at most: a wall that is no higher than the floor,
  // or a slope that only the other's sliding runs into. Tries the pair's contacts, and the flat faces around `point`.
  bool OnlyGrazes(Vec3 normal, Vec3 point) const {
    const auto pushes = [&](const Former& former) {
      return former.loaded && Dot(former.normal, normal) > kSameContactCosine;
    };
    const double closing = -Dot(approach_, normal);
    const bool may_be_wall =
        pieces_[0].radius + pieces_[1].radius == 0 && std::ranges::none_of(encounter_.formers, pushes);
    const bool may_be_slope = closing > kSlowestGraze * size_;
    if (!may_be_wall && !may_be_slope) return false;
    const auto grazes = [&](Vec3 axis) {
      if (may_be_slope && std::abs(Dot(approach_, axis)) < kRoughSine * closing) {
        return std::abs(Gap(axis)) < kGrazeDepth * size_ && Dot(approach_, axis) > -kGrazeDepth * size_;
      }
      return may_be_wall && GrazeAlong(axis, normal, approach_, size_, [&] { return Gap(axis); });
    };
    return std::ranges::any_of(encounter_.formers, grazes, &Former::normal) ||
           AnyFaceAround(0, normal, point, grazes) || AnyFaceAround(1, normal, point, grazes);
  }

  // Whether test(normal from a to b) holds for a flat face of one side, at its corner that is nearest to `point`.
  template <class Test>
  bool AnyFaceAround(int side, Vec3 normal, Vec3 point, const Test& test) const {
    const Piece& piece = pieces_[side];
    const auto either_way = [&](Vec3 axis) { return test(axis) || test(-axis); };
    if (piece.type == PieceType::kCylinder) return either_way(CapNormal(piece));
    if (piece.type == PieceType::kTriangle) {
      const int corner =
          std::ranges::min({0, 1, 2}, {}, [&](int i) { return LengthSquared(piece.origin + piece.linear[i] - point); });
      return std::ranges::any_of(
          piece.mesh->triangles_at[piece.mesh->triangles[piece.triangle][corner]],
          [&](int triangle) { return either_way(TriangleNormal(TriangleOf(*wholes_[side], triangle))); });
    }
    if (piece.type != PieceType::kPolytope) return false;
    const Vec3 towards = Outwards(side, normal) + NormalizedOr(point - piece.origin, {}) * 0.1;
    return std::ranges::any_of(
        piece.polytope->faces_at[piece.polytope->Farthest(TransposeTimes(piece.linear, towards))],
        [&](int face) { return test(Outwards(side, FaceNormal(piece, face))); });
  }

  // Turns the new points' gaps at the meeting into those of now.
  void Close(Vec3 normal) {
    const int begin = touches_.all.empty() ? 0 : touches_.all.back().end;
    const double undone = -Dot(advanced_, normal);
    for (ManifoldPoint& point : std::span(touches_.points).subspan(begin)) point.gap += undone;
    const auto& [a, b] = pieces_;
    touches_.Close(normal, {advanced_, {a.surface, b.surface}, {IsRound(a, normal), IsRound(b, normal)}}, margin_);
  }

  const FormEncounter& encounter_;
  const double size_;
  const double margin_;
  Vec3 approach_;  // What is left of it.
  Vec3 advanced_{};
  std::array<Piece, 2> pieces_;
  std::array<const Piece*, 2> wholes_;
  std::optional<Vec3> known_side_;
  Touches& touches_;
};

}  // namespace

Separation CollidePieces(const FormEncounter& encounter, const Convex& a, const Convex& b, Touches& touches) {
  return PiecePair(encounter, a, b, touches).Collide();
}

}  // namespace tumble
