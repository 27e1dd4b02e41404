#include "solver/collision/face.h"

#include <algorithm>

namespace tumble {
namespace {

constexpr double kParallelSine = 0.05;  // Segments that cross at a larger angle touch in a single point.

// A cylinder's cap is a 16-gon. It rotates with the cylinder, so a standing cylinder keeps its contact points.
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
  face.support_corner = polytope.Farthest(TransposeTimes(face.child.linear, direction));
  const Mat3 map = NormalMap(face.child);
  int best = polytope.faces_at[face.support_corner][0];
  double best_alignment = -2;  // The signed square of the cosine.
  for (const int candidate : polytope.faces_at[face.support_corner]) {
    const Vec3 normal = map * polytope.normals[candidate];
    const double alignment = Dot(normal, direction) * std::abs(Dot(normal, direction)) / LengthSquared(normal);
    best = alignment > best_alignment ? candidate : best;
    best_alignment = std::max(best_alignment, alignment);
  }
  face.normal = Normalized(map * polytope.normals[best]);
  TUMBLE_ASSERT(polytope.outlines[best].size() <= face.corners.size());
  for (const int corner : polytope.outlines[best]) face.corners[face.count++] = face.child.At(polytope.corners[corner]);
}

// A side plane of the reference face. Points with a negative depth are outside it.
struct ClipPlane {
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

// Sutherland-Hodgman clipping against one plane. A segment is not treated as a loop, which would add its cut twice.
void ClipToPlane(const Polygon& polygon, const ClipPlane& plane, Polygon& kept) {
  kept.count = 0;
  if (polygon.count == 0) return;
  Vec3 from = polygon.corners[polygon.count > 2 ? polygon.count - 1 : 0];
  double from_depth = plane.DepthOf(from);
  for (const Vec3& to : std::span(polygon.corners).first(polygon.count)) {
    const double to_depth = plane.DepthOf(to);
    if ((from_depth >= 0) != (to_depth >= 0)) kept.Add(from + (to - from) * (from_depth / (from_depth - to_depth)));
    if (to_depth >= 0) kept.Add(to);
    from = to;
    from_depth = to_depth;
  }
}

}  // namespace

Face::Face(const ChildShape& owner, Vec3 direction) : child(owner) {
  TUMBLE_ASSERT(child.type != ChildType::kMesh);
  if (child.type == ChildType::kPolytope) {
    SetPolytopeFace(direction, *this);
  } else if (child.type == ChildType::kCylinder) {
    SetCylinderFace(direction, *this);
  } else if (child.type == ChildType::kEllipsoid) {
    // The line along its side is where a stretched capsule may come to lie.
    const Vec3 local = TransposeTimes(child.linear, direction);
    const Vec3 nearest = NormalizedOr(local, {});
    corners[count++] = child.At(nearest - Vec3{0, 0, child.half_length});
    if (child.half_length > 0) corners[count++] = child.At(nearest + Vec3{0, 0, child.half_length});
  } else if (child.type == ChildType::kTriangle) {
    for (const Vec3& corner : child.linear.columns) corners[count++] = child.origin + corner;
    normal = TriangleNormal(child);
  } else {
    corners[count++] = child.origin - child.linear[2];
    if (child.type == ChildType::kCapsule) corners[count++] = child.origin + child.linear[2];
  }
  alignment = std::abs(Dot(normal, direction));
}

// A cylinder is round where its side faces the direction more directly than its cap does.
bool IsRound(const ChildShape& child, Vec3 direction) {
  if (child.type != ChildType::kCylinder) return IsSphereOrCapsule(child) || child.type == ChildType::kEllipsoid;
  return Square(Dot(CapNormal(child), direction)) + Square(Dot(Normalized(child.linear[2]), direction)) < 1;
}

[[gnu::flatten]] void ClipToFace(const Face& reference, bool reference_is_b, const Face& incident, Vec3 normal,
                                 double size, double max_gap, const Overhangs& overhangs,
                                 std::vector<ManifoldPoint>& points) {
  TUMBLE_ASSERT(reference.count >= 3);
  const std::span<const Vec3> outline = reference.outline();
  const double winding = SignOf(Dot(Cross(outline[1] - outline[0], outline[2] - outline[0]), normal));
  std::array<ClipPlane, Polytope::kMaxFaceCorners> planes;
  std::array<Polygon, 2> polygons;
  for (const Vec3& corner : incident.outline()) polygons[0].Add(corner);
  for (int i = 0; i < reference.count; ++i) {
    const Vec3 inwards = Cross(normal, outline[i + 1 < reference.count ? i + 1 : 0] - outline[i]) * winding;
    const double overhang = std::max(kFaceOverhang * size, i < 3 ? overhangs[i] : 0);
    planes[i] = {inwards, overhang * Length(inwards) - Dot(outline[i], inwards)};
    ClipToPlane(polygons[i % 2], planes[i], polygons[(i + 1) % 2]);
  }

  const Vec3 upwards = reference.normal / Dot(normal, reference.normal);
  const double radius_b = reference_is_b ? reference.child.radius : incident.child.radius;
  const auto add_if = [&](Vec3 point, const auto& is_wanted) {
    const double height = Dot(point - outline[0], upwards);
    const double gap = (reference_is_b ? -height : height) - (reference.child.radius + incident.child.radius);
    if (gap > max_gap || !is_wanted(point)) return;
    points.push_back({(reference_is_b ? point - normal * height : point) - normal * radius_b, gap});
  };
  const auto is_inside = [&](Vec3 point) {
    double depth = 0;
    for (const ClipPlane& plane : std::span(planes).first(reference.count))
      depth = std::min(depth, plane.DepthOf(point));
    return depth >= 0;
  };
  const Polygon& kept = polygons[reference.count % 2];
  for (const Vec3& corner : std::span(kept.corners).first(kept.count)) add_if(corner, [](Vec3) { return true; });
  incident.ForEachNeighbour([&](Vec3 point) { add_if(point, is_inside); });
}

void ClipParallelSegments(const Face& a, const Face& b, Vec3 normal, double size, std::vector<ManifoldPoint>& points) {
  TUMBLE_ASSERT(a.count == 2 && b.count == 2);
  const Vec3 line_a = a.corners[1] - a.corners[0];
  const Vec3 line_b = b.corners[1] - b.corners[0];
  if (LengthSquared(Cross(Normalized(line_a), Normalized(line_b))) > Square(kParallelSine)) return;
  const auto fraction_of_a = [&](Vec3 point) { return Dot(point - a.corners[0], line_a) / LengthSquared(line_a); };
  const double first = fraction_of_a(b.corners[0]);
  const double last = fraction_of_a(b.corners[1]);
  if (std::max(first, last) <= 0 || std::min(first, last) >= 1) return;
  for (const double end : {std::clamp(first, 0.0, 1.0), std::clamp(last, 0.0, 1.0)}) {
    const Vec3 on_b = b.corners[0] + line_b * ((end - first) / (last - first));
    const Vec3 apart = on_b - (a.corners[0] + line_a * end);
    // Where the segments are offset sideways, their round surfaces curve apart, which adds to the gap.
    const double curved = LengthSquared(Cross(apart, normal)) / (2 * size);
    points.push_back({on_b - normal * b.child.radius, Dot(apart, normal) - (a.child.radius + b.child.radius) + curved});
  }
}

}  // namespace tumble
