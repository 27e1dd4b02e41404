#include "solver/collision/face.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

constexpr double kParallelSine = 0.05;  // Lines that cross at more than this meet in one point.

// A sixteenth of a turn at a time. The polygon turns with its cylinder, so one that stands keeps its footholds.
constexpr std::array<double, 16> kCosines = {1,  0.9238795325112867,  0.7071067811865476,  0.3826834323650898,
                                             0,  -0.3826834323650898, -0.7071067811865476, -0.9238795325112867,
                                             -1, -0.9238795325112867, -0.7071067811865476, -0.3826834323650898,
                                             0,  0.3826834323650898,  0.7071067811865476,  0.9238795325112867};

void SetCylinderFace(Vec3 direction, Face& face) {
  const ChildShape& child = face.child;
  const Vec3 local = TransposeTimes(child.linear, direction);
  if (IsRound(child, direction)) {
    const Vec3 side = Normalized(Vec3{local.x, local.y, 0});
    for (const double end : {-1.0, 1.0}) face.corners[face.count++] = child.At(side + Vec3{0, 0, end});
    return;
  }
  face.normal = CapNormal(child);
  for (std::size_t i = 0; i < kCosines.size(); ++i) {
    face.corners[face.count++] = child.At({kCosines[i], kCosines[(i + 12) % kCosines.size()], SignOf(local.z)});
  }
}

void SetPolytopeFace(Vec3 direction, Face& face) {
  const Polytope& polytope = *face.child.polytope;
  face.tip = polytope.Farthest(TransposeTimes(face.child.linear, direction));
  const Mat3 map = NormalMap(face.child);
  int best = polytope.faces_at[face.tip][0];
  double best_level = -2;  // The cosine times its own size.
  for (const int candidate : polytope.faces_at[face.tip]) {
    const Vec3 way = map * polytope.normals[candidate];
    const double level = Dot(way, direction) * std::abs(Dot(way, direction)) / LengthSquared(way);
    best = level > best_level ? candidate : best;
    best_level = std::max(best_level, level);
  }
  face.normal = Normalized(map * polytope.normals[best]);
  for (const int corner : polytope.outlines[best]) face.corners[face.count++] = face.child.At(polytope.corners[corner]);
}

// The side of a prism. Points with a negative depth are outside.
struct Wall {
  Vec3 inwards;
  double offset;

  double DepthOf(Vec3 point) const { return Dot(point, inwards) + offset; }
};

struct Polygon {
  std::array<Vec3, std::size_t{2} * Polytope::kMaxFaceCorners> corners;
  int count = 0;

  void Add(Vec3 corner) {
    if (count < std::ssize(corners)) corners[count++] = corner;
  }
};

// Sutherland and Hodgman. A line is not closed, which would give its cut twice.
void Cut(const Polygon& whole, const Wall& wall, Polygon& kept) {
  kept.count = 0;
  if (whole.count == 0) return;
  Vec3 from = whole.corners[whole.count > 2 ? whole.count - 1 : 0];
  double from_depth = wall.DepthOf(from);
  for (const Vec3& to : std::span(whole.corners).first(whole.count)) {
    const double to_depth = wall.DepthOf(to);
    if ((from_depth >= 0) != (to_depth >= 0)) kept.Add(from + (to - from) * (from_depth / (from_depth - to_depth)));
    if (to_depth >= 0) kept.Add(to);
    from = to;
    from_depth = to_depth;
  }
}

}  // namespace

Face::Face(const ChildShape& owner, Vec3 direction) : child(owner) {
  if (child.type == ChildType::kPolytope) {
    SetPolytopeFace(direction, *this);
  } else if (child.type == ChildType::kCylinder) {
    SetCylinderFace(direction, *this);
  } else if (child.type == ChildType::kTriangle) {
    for (const Vec3& corner : child.linear.columns) corners[count++] = child.origin + corner;
    normal = TriangleNormal(child);
  } else {
    corners[count++] = child.origin - child.linear[2];
    if (child.type == ChildType::kCapsule) corners[count++] = child.origin + child.linear[2];
  }
  level = std::abs(Dot(normal, direction));
}

// A cylinder's side, unless its cap is the more level.
bool IsRound(const ChildShape& child, Vec3 direction) {
  if (child.type != ChildType::kCylinder) return IsBallOrCapsule(child);
  return Square(Dot(CapNormal(child), direction)) + Square(Dot(Normalized(child.linear[2]), direction)) < 1;
}

[[gnu::flatten]] void AddPointsOver(const Face& base, bool base_is_b, const Face& other, Vec3 normal, double size,
                                    const Overhangs& overhangs, std::vector<ManifoldPoint>& points) {
  const std::span<const Vec3> outline = base.outline();
  const double winding = SignOf(Dot(Cross(outline[1] - outline[0], outline[2] - outline[0]), normal));
  std::array<Wall, Polytope::kMaxFaceCorners> walls;
  std::array<Polygon, 2> polygons;
  for (const Vec3& corner : other.outline()) polygons[0].Add(corner);
  for (int i = 0; i < base.count; ++i) {
    const Vec3 inwards = Cross(normal, outline[i + 1 < base.count ? i + 1 : 0] - outline[i]) * winding;
    const double overhang = std::max(kFaceOverhang * size, i < 3 ? overhangs[i] : 0);
    walls[i] = {inwards, overhang * Length(inwards) - Dot(outline[i], inwards)};
    Cut(polygons[i % 2], walls[i], polygons[(i + 1) % 2]);
  }

  const Vec3 upwards = base.normal / Dot(normal, base.normal);
  const double radius_b = base_is_b ? base.child.radius : other.child.radius;
  const auto add = [&](Vec3 point) {
    const double height = Dot(point - outline[0], upwards);
    const Vec3 on_b = base_is_b ? point - normal * height : point;
    points.push_back(
        {on_b - normal * radius_b, (base_is_b ? -height : height) - (base.child.radius + other.child.radius)});
  };
  const Polygon& kept = polygons[base.count % 2];
  std::ranges::for_each(std::span(kept.corners).first(kept.count), add);
  other.ForEachNeighbour([&](Vec3 point) {
    double depth = 0;
    for (const Wall& wall : std::span(walls).first(base.count)) depth = std::min(depth, wall.DepthOf(point));
    if (depth >= 0) add(point);
  });
}

void AddPointsBetweenLines(const Face& a, const Face& b, Vec3 normal, double size, std::vector<ManifoldPoint>& points) {
  const Vec3 line_a = a.corners[1] - a.corners[0];
  const Vec3 line_b = b.corners[1] - b.corners[0];
  if (LengthSquared(Cross(Normalized(line_a), Normalized(line_b))) > Square(kParallelSine)) return;
  const auto share_of_a = [&](Vec3 point) { return Dot(point - a.corners[0], line_a) / LengthSquared(line_a); };
  const double first = share_of_a(b.corners[0]);
  const double last = share_of_a(b.corners[1]);
  if (std::max(first, last) <= 0 || std::min(first, last) >= 1) return;
  for (const double end : {std::clamp(first, 0.0, 1.0), std::clamp(last, 0.0, 1.0)}) {
    const Vec3 on_b = b.corners[0] + line_b * ((end - first) / (last - first));
    const Vec3 apart = on_b - (a.corners[0] + line_a * end);
    // Where the lines stray from each other, the two round sides curve away.
    const double curved = LengthSquared(Cross(apart, normal)) / (2 * size);
    points.push_back({on_b - normal * b.child.radius, Dot(apart, normal) - (a.child.radius + b.child.radius) + curved});
  }
}

}  // namespace tumble
