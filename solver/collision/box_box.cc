#include "solver/collision/box_box.h"

#include <algorithm>
#include <array>
#include <limits>

namespace tumble {
namespace {

// Fractions of the encounter's size.
constexpr double kAxisPreference = 1e-4;  // Rounding must not swap axes: a's faces, then b's faces, then edges.
constexpr double kFaceOverhang = 5e-4;    // Flush faces keep their four corners instead of being cut into eight.

constexpr double kParallelEdges = 1e-8;  // Squared sine.
constexpr double kFlatCosine = 0.9995;   // An edge axis this near a face's normal is that face.
constexpr double kTippingCosine = 0.9;   // Edges this near a face's normal may soon tip onto the face.

struct FaceAxis {
  bool of_b;
  int index;
  double separation;
};

struct EdgeAxis {
  int index_a = 0;
  int index_b = 0;
  double separation = -std::numeric_limits<double>::infinity();
};

// Four corners, one more for each of four cuts, and one edge crossing.
struct Points {
  std::array<ManifoldPoint, 9> items;
  int count = 0;

  void Add(const ManifoldPoint& point) { items[count++] = point; }
  std::span<ManifoldPoint> span() { return std::span(items).first(count); }
};

struct Polygon {
  std::array<Vec3, 8> corners;
  int count;
};

// Keeps the part where `side * coordinate <= limit` (Sutherland and Hodgman).
template <double Vec3::* kCoordinate>
void Cut(const Polygon& whole, double side, double limit, Polygon& kept) {
  kept.count = 0;
  if (whole.count == 0) return;
  const auto keep = [&kept](Vec3 corner) {
    if (kept.count < std::ssize(kept.corners)) kept.corners[kept.count++] = corner;
  };
  Vec3 from = whole.corners[whole.count - 1];
  double from_beyond = side * from.*kCoordinate - limit;
  for (int i = 0; i < whole.count; ++i) {
    const Vec3 to = whole.corners[i];
    const double to_beyond = side * to.*kCoordinate - limit;
    if ((from_beyond <= 0) != (to_beyond <= 0)) keep(from + (to - from) * (from_beyond / (from_beyond - to_beyond)));
    if (to_beyond <= 0) keep(to);
    from = to;
    from_beyond = to_beyond;
  }
}

class BoxPair {
 public:
  explicit BoxPair(const Encounter& boxes)
      : boxes_(boxes),
        cosines_(TransposeTimes(boxes.axes_a, boxes.axes_b)),
        spans_(Abs(cosines_)),
        offset_in_a_(TransposeTimes(boxes.axes_a, boxes.offset)),
        gaps_a_(Abs(offset_in_a_) - boxes.a.half - spans_ * boxes.b.half),
        gaps_b_(Abs(TransposeTimes(boxes.axes_b, boxes.offset)) - boxes.b.half - TransposeTimes(spans_, boxes.a.half)) {
  }

  Manifold Collide() const {
    const FaceAxis face = BestFace();
    const Vec3 face_normal = TowardsB((face.of_b ? boxes_.axes_b : boxes_.axes_a)[face.index]);
    Manifold manifold;
    manifold.normal = face_normal;
    manifold.separation = face.separation;
    if (face.separation > boxes_.margin) return manifold;

    const EdgeAxis edge = BestEdge();
    const bool edge_wins = edge.separation > face.separation + kAxisPreference * boxes_.size;
    if (edge_wins) {
      manifold.normal = TowardsB(Normalized(Cross(boxes_.axes_a[edge.index_a], boxes_.axes_b[edge.index_b])));
      manifold.separation = edge.separation;
    }
    if (manifold.separation > boxes_.margin || (boxes_.footholds.empty() && OnlyGrazes(manifold.normal)))
      return manifold;

    const double cosine = Dot(manifold.normal, face_normal);
    Points points;
    if (cosine > kTippingCosine) ClipFaces(face, face_normal, points);
    if (edge_wins && (points.count == 0 || cosine < kFlatCosine)) {
      UseEdgeCrossing(edge, manifold.normal, cosine, points);
    } else if (points.count == 0) {
      points.Add({CornerOfB(manifold.normal), manifold.separation});
    }
    const auto beyond = std::ranges::remove_if(points.span(), [&](const auto& p) { return p.gap > boxes_.margin; });
    points.count -= static_cast<int>(beyond.size());
    KeepBestPoints(points.span(), boxes_, manifold);
    return manifold;
  }

 private:
  Vec3 TowardsB(Vec3 axis) const { return axis * SignOf(Dot(axis, boxes_.offset)); }

  FaceAxis BestFace() const {
    const int a = LargestAxis(gaps_a_);
    const int b = LargestAxis(gaps_b_);
    if (gaps_b_[b] > gaps_a_[a] + kAxisPreference * boxes_.size) return {true, b, gaps_b_[b]};
    return {false, a, gaps_a_[a]};
  }

  EdgeAxis BestEdge() const {
    const Vec3& half_a = boxes_.a.half;
    const Vec3& half_b = boxes_.b.half;
    EdgeAxis best;
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
#pragma GCC unroll 3
      for (int j = 0; j < 3; ++j) {
        const int i1 = (i + 1) % 3;
        const int i2 = (i + 2) % 3;
        const int j1 = (j + 1) % 3;
        const int j2 = (j + 2) % 3;
        const double sine_squared = Square(cosines_[j][i1]) + Square(cosines_[j][i2]);
        if (sine_squared < kParallelEdges) continue;
        const double distance = std::abs(offset_in_a_[i2] * cosines_[j][i1] - offset_in_a_[i1] * cosines_[j][i2]);
        const double reach = half_a[i1] * spans_[j][i2] + half_a[i2] * spans_[j][i1] + half_b[j1] * spans_[j2][i] +
                             half_b[j2] * spans_[j1][i];
        const double separation = (distance - reach) / std::sqrt(sine_squared);
        if (separation > best.separation) best = {i, j, separation};
      }
    }
    return best;
  }

  bool OnlyGrazes(Vec3 normal) const {
    const auto grazes = [&](Vec3 axis, double gap) {
      return std::abs(gap) < kGrazeDepth * boxes_.size &&
             GrazeAlong(TowardsB(axis), normal, boxes_.approach, boxes_.size, [&] { return gap; });
    };
    for (int i = 0; i < 3; ++i) {
      if (grazes(boxes_.axes_a[i], gaps_a_[i]) || grazes(boxes_.axes_b[i], gaps_b_[i])) return true;
    }
    return false;
  }

  // Cuts the other box's most opposed face to the outline of `face`.
  void ClipFaces(const FaceAxis& face, Vec3 normal, Points& points) const {
    const Mat3& axes = face.of_b ? boxes_.axes_b : boxes_.axes_a;
    const Vec3& half = face.of_b ? boxes_.b.half : boxes_.a.half;
    const Vec3& other_half = face.of_b ? boxes_.a.half : boxes_.b.half;
    const int x = (face.index + 1) % 3;
    const int y = (face.index + 2) % 3;
    const Mat3 frame = {{axes[x], axes[y], face.of_b ? -normal : normal}};  // Z points out of the face.
    const Mat3 other = TransposeTimes(frame, face.of_b ? boxes_.axes_a : boxes_.axes_b);

    const int opposed = LargestAxis(Abs(Vec3{other[0].z, other[1].z, other[2].z}));
    const Vec3 centre = TransposeTimes(frame, face.of_b ? -boxes_.offset : boxes_.offset) -
                        other[opposed] * (SignOf(other[opposed].z) * other_half[opposed]);
    const Vec3 u = other[(opposed + 1) % 3] * other_half[(opposed + 1) % 3];
    const Vec3 v = other[(opposed + 2) % 3] * other_half[(opposed + 2) % 3];

    Polygon polygon = {{centre + u + v, centre - u + v, centre - u - v, centre + u - v}, 4};
    Polygon part;
    const double overhang = kFaceOverhang * boxes_.size;
    Cut<&Vec3::x>(polygon, 1, half[x] + overhang, part);
    Cut<&Vec3::x>(part, -1, half[x] + overhang, polygon);
    Cut<&Vec3::y>(polygon, 1, half[y] + overhang, part);
    Cut<&Vec3::y>(part, -1, half[y] + overhang, polygon);

    const double height = half[face.index];
    for (const Vec3& corner : std::span(polygon.corners).first(polygon.count)) {
      const Vec3 arm_b = face.of_b ? frame * Vec3{corner.x, corner.y, height} : frame * corner - boxes_.offset;
      points.Add({arm_b, corner.z - height});
    }
  }

  // The corner of b that lies farthest against `normal`.
  Vec3 CornerOfB(Vec3 normal) const { return Corner(boxes_.axes_b, boxes_.b.half, -normal); }

  static Vec3 Corner(const Mat3& axes, Vec3 half, Vec3 direction) {
    const Vec3 local = TransposeTimes(axes, direction);
    return axes * Scale(half, {SignOf(local.x), SignOf(local.y), SignOf(local.z)});
  }

  // Puts the crossing of the two edges in place of the deepest clipped point. The others stay, as points that may
  // touch next.
  void UseEdgeCrossing(const EdgeAxis& edge, Vec3 normal, double cosine, Points& points) const {
    const Vec3 along_a = boxes_.axes_a[edge.index_a];
    const Vec3 along_b = boxes_.axes_b[edge.index_b];
    const Vec3 corner_b = CornerOfB(normal);
    const Vec3 middle_b = corner_b - along_b * Dot(corner_b, along_b);
    const Vec3 between = boxes_.offset + middle_b - Corner(boxes_.axes_a, boxes_.a.half, normal);
    const Vec3 across_a = Cross(along_a, normal);
    const double length = boxes_.b.half[edge.index_b];
    const double distance = std::clamp(-Dot(between, across_a) / Dot(along_b, across_a), -length, length);
    const ManifoldPoint crossing = {middle_b + along_b * distance, edge.separation};
    if (points.count == 0) {
      points.Add(crossing);
      return;
    }
    ManifoldPoint& deepest = *std::ranges::min_element(points.span(), {}, &ManifoldPoint::gap);
    const double least_gap = deepest.gap;
    for (ManifoldPoint& point : points.span()) point.gap = edge.separation + (point.gap - least_gap) * cosine;
    deepest = crossing;
  }

  const Encounter& boxes_;
  const Mat3 cosines_;  // b's axes in a's frame.
  const Mat3 spans_;    // Their absolute values.
  const Vec3 offset_in_a_;
  const Vec3 gaps_a_;  // The separation along each of a's axes.
  const Vec3 gaps_b_;
};

}  // namespace

Manifold CollideBoxes(const Encounter& boxes) { return BoxPair(boxes).Collide(); }

}  // namespace tumble
