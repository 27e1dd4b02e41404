#include "solver/collision/smooth_mesh.h"

#include <algorithm>
#include <bit>

#include "solver/collision/ghost_collision.h"
#include "solver/collision/triangle_culling.h"

namespace tumble {
namespace {

constexpr int kMaxCorners = 64;   // So that a set of them fits in a word.
constexpr double kMaxFold = 0.4;  // The tangent of the sharpest angle between two triangles' normals.
// Fractions of CollisionQuery::size.
constexpr double kMaxDepth = 0.05;
constexpr double kMaxApproach = 0.3;

// A triangle, with its normal on the hull's side. Edge i leads from point i to the next.
struct Triangle {
  int index;
  std::array<Vec3, 3> points;
  Vec3 normal;
  std::array<Vec3, 3> inwards;  // Unit vectors across its edges.
  std::uint64_t low_corners;    // One bit for each of the hull's corners that is within the margin of its plane.

  double HeightOf(Vec3 point) const { return Dot(point - points[0], normal); }
  double InsideEdge(int edge, Vec3 point) const { return Dot(point - points[edge], inwards[edge]); }
  double Inside(Vec3 point) const {
    return std::min({InsideEdge(0, point), InsideEdge(1, point), InsideEdge(2, point)});
  }
};

struct Scratch {
  std::vector<int> hits;
  std::vector<Triangle> triangles;
  std::vector<int> peaks;  // The points of the mesh that have been tested.
};

template <class Visit>
void ForEachBit(std::uint64_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

class HullOnMesh {
 public:
  HullOnMesh(const CompoundQuery& query, const ChildShape& hull, const ChildShape& mesh, bool hull_is_a,
             ChildManifolds& manifolds, Scratch& scratch)
      : query_(query), hull_(hull), mesh_(mesh), sign_(hull_is_a ? -1 : 1), manifolds_(manifolds), scratch_(scratch) {
    for (int i = 0; i < count_; ++i) corners_[i] = hull.At(hull.polytope->corners[i]);
  }

  bool Collide() {
    FindTriangles();
    scratch_.triangles.clear();
    scratch_.peaks.clear();
    std::fill_n(gaps_.begin(), count_, kInfiniteDistance);
    if (!std::ranges::all_of(scratch_.hits, [this](int index) { return AddTriangle(index); })) return false;
    for (const Triangle& triangle : scratch_.triangles) {
      AddCorners(triangle);
      for (int edge = 0; edge < 3; ++edge) {
        if (!AddEdge(triangle, edge)) return false;
      }
    }
    return min_gap_ > -max_depth_;
  }

 private:
  std::span<const Vec3> corners() const { return std::span(corners_).first(count_); }
  Vec3 PointOf(int index) const { return mesh_.At(mesh_.mesh->points[index]); }

  void FindTriangles() {
    const Mat3 to_mesh = Inverse(mesh_.linear);
    Vec3 low = Replicate(kInfiniteDistance);
    Vec3 high = -low;
    for (const Vec3& corner : corners()) {
      const Vec3 local = to_mesh * (corner - mesh_.origin);
      low = Min(low, local);
      high = Max(high, local);
    }
    const Vec3 padding = ColumnLengths(Transposed(to_mesh)) * margin_;
    const Vec3 farthest = Replicate(Aabb::kFar / 2);
    scratch_.hits.clear();
    mesh_.mesh->tree.Query(RoundOutwards(Max(low - padding, -farthest), Min(high + padding, farthest)), scratch_.hits);
    for (const int hit : scratch_.hits) __builtin_prefetch(&mesh_.mesh->opposites[hit]);
    CullTriangles(mesh_, corners(), centre_, margin_, scratch_.hits);
    std::ranges::sort(scratch_.hits);
  }

  // Returns false unless the hull is clearly on one side of it, and has been.
  bool AddTriangle(int index) {
    const auto [a, b, c] = mesh_.mesh->triangles[index];
    for (const int opposite : mesh_.mesh->opposites[index])
      __builtin_prefetch(&mesh_.mesh->points[std::max(opposite, 0)]);
    Triangle& triangle = scratch_.triangles.emplace_back(index, std::array{PointOf(a), PointOf(b), PointOf(c)});
    const auto& points = triangle.points;
    const Vec3 area = Cross(points[1] - points[0], points[2] - points[0]);
    const Vec3 normal = area * (1 / Length(area));
    for (int i = 0; i < 3; ++i) {
      const Vec3 across = Cross(normal, points[(i + 1) % 3] - points[i]);
      triangle.inwards[i] = across * (1 / Length(across));
    }
    const double height = Dot(centre_ - points[0], normal);
    triangle.normal = normal * SignOf(height);
    max_depth_ = std::min(max_depth_, std::abs(height) / 2);
    const auto opposes = [&](const CachedContact& cached) { return Dot(cached.normal, triangle.normal) * sign_ < 0; };
    if (height * mesh_.facing < 0 || std::ranges::any_of(query_.cached_contacts, opposes)) return false;
    const double limit = Dot(points[0], triangle.normal) + margin_;
    for (int i = 0; i < count_; ++i)
      triangle.low_corners |= static_cast<std::uint64_t>(Dot(corners_[i], triangle.normal) <= limit) << i;
    // Where the surface folds, the prisms over its triangles leave wedges between them.
    ForEachBit(triangle.low_corners, [&](int i) {
      const double gap = triangle.HeightOf(corners_[i]);
      if (triangle.Inside(corners_[i]) >= -kMaxFold / 2 * std::abs(gap) - overhang_) gaps_[i] = std::min(gaps_[i], gap);
    });
    return true;
  }

  // A corner that is beside the triangle may slide onto it. Its plane counts if that does not stand above the surface.
  void AddCorners(const Triangle& triangle) {
    ForEachBit(triangle.low_corners, [&](int i) {
      const double gap = triangle.HeightOf(corners_[i]);
      const double inside = triangle.Inside(corners_[i]);
      if (inside >= -overhang_ || (inside >= -margin_ && gap >= gaps_[i])) AddPoint(corners_[i], triangle.normal, gap);
    });
    Commit(triangle.normal);
  }

  // Returns false if the edge is sharp, and the hull may be near it.
  bool AddEdge(const Triangle& triangle, int edge) {
    const int opposite = mesh_.mesh->opposites[triangle.index][edge];
    if (opposite == kNone) return IsClearOf(triangle, edge);
    const Vec3 beyond = PointOf(opposite);
    const double drop = -triangle.HeightOf(beyond);
    const double width = -triangle.InsideEdge(edge, beyond);
    if (std::abs(drop) >= kMaxFold * width) return IsClearOf(triangle, edge);
    const TriangleMesh::Triangle& indices = mesh_.mesh->triangles[triangle.index];
    // Both triangles of a ridge that is near are listed, and one of them is enough.
    if (drop <= kExactSine * width || opposite < indices[(edge + 2) % 3]) return true;
    AddCrossings(triangle, edge, drop / width);
    for (const int end : {edge, (edge + 1) % 3}) {
      if (std::ranges::find(scratch_.peaks, indices[end]) != scratch_.peaks.end()) continue;
      scratch_.peaks.push_back(indices[end]);
      AddPeak(indices[end], triangle.points[end], triangle.normal);
    }
    return true;
  }

  bool IsClearOf(const Triangle& triangle, int edge) const {
    return std::ranges::all_of(corners(), [&](Vec3 corner) {
      return triangle.HeightOf(corner) + triangle.InsideEdge(edge, corner) > std::numbers::sqrt2 * margin_;
    });
  }

  // The points where the hull's edges cross a ridge, beyond which the surface falls away at `fold`, a tangent.
  void AddCrossings(const Triangle& triangle, int edge, double fold) {
    const Vec3 from = triangle.points[edge];
    const Vec3 along = triangle.points[(edge + 1) % 3] - from;
    const double max_turn = kRoughSine + 2 * margin_ / query_.colliders.size;  // In radians, until the next test.
    ForEachBit(triangle.low_corners, [&](int i) {
      const double inside = triangle.InsideEdge(edge, corners_[i]);
      const double height = triangle.HeightOf(corners_[i]);
      for (const int j : hull_.polytope->neighbours[i]) {
        const double other_inside = triangle.InsideEdge(edge, corners_[j]);
        if ((inside < 0) == (other_inside < 0) || (j < i && (triangle.low_corners >> j & 1U) != 0)) continue;
        const double per_width = 1 / (inside - other_inside);
        const double slope = (height - triangle.HeightOf(corners_[j])) * per_width;
        const double gap = height - slope * inside;
        if (gap > margin_ || slope < -max_turn || slope > fold + max_turn) continue;
        const Vec3 point = corners_[i] + (corners_[j] - corners_[i]) * (inside * per_width);
        const double fraction = Dot(point - from, along);
        if (fraction < 0 || fraction > LengthSquared(along)) continue;
        // An edge that is steeper than both triangles touches one of them, and not the ridge between them.
        const double tilt = std::clamp(slope, 0.0, fold);
        const double cosine = 1 / std::sqrt(1 + Square(tilt));
        const Vec3 normal = (triangle.normal - triangle.inwards[edge] * tilt) * cosine;
        AddPoint(point, normal, gap * cosine);
        Commit(normal);
      }
    });
  }

  // Casts a ray from a point of the mesh into the hull, by clipping it to the faces.
  void AddPeak(int index, Vec3 point, Vec3 up) {
    const Vec3 towards = centre_ - point;
    const double reach = Dot(point, towards) + margin_ * Length(towards);
    if (std::ranges::none_of(corners(), [&](Vec3 corner) { return Dot(corner, towards) <= reach; })) return;
    const Polytope& polytope = *hull_.polytope;
    const Mat3 to_hull = Inverse(hull_.linear);
    const Vec3 start = to_hull * (point - hull_.origin);
    const Vec3 ray = to_hull * up;
    double enters = -kInfiniteDistance;
    double leaves = margin_;
    int entered = kNone;
    for (int face = 0; face < std::ssize(polytope.normals); ++face) {
      const double closing = -Dot(ray, polytope.normals[face]);
      const double distance =
          (Dot(start, polytope.normals[face]) - polytope.offsets[face]) / (closing == 0 ? 1e-100 : closing);
      const double entering = closing >= 0 ? distance : -kInfiniteDistance;
      entered = entering > enters ? face : entered;
      enters = std::max(enters, entering);
      leaves = std::min(leaves, closing < 0 ? distance : margin_);
    }
    if (enters > leaves) return;
    Vec3 normal = -FaceNormal(hull_, entered);
    if (SteepestRise(mesh_, index, kNone, normal) > kExactSine) normal = up;
    AddPoint(point + up * enters, normal, enters * Dot(normal, up));
    Commit(normal);
  }

  // `point` is on the hull, and `normal` points out of the mesh.
  void AddPoint(Vec3 point, Vec3 normal, double gap) {
    manifolds_.points.push_back({sign_ < 0 ? point - normal * gap : point, gap});
    min_gap_ = std::min(min_gap_, gap);
  }

  void Commit(Vec3 normal) {
    const std::array surfaces = {sign_ < 0 ? hull_.surface : mesh_.surface, sign_ < 0 ? mesh_.surface : hull_.surface};
    manifolds_.Commit(normal * sign_, {{}, surfaces, {false, false}}, margin_);
  }

  const CompoundQuery& query_;
  const ChildShape& hull_;
  const ChildShape& mesh_;
  double sign_;  // Turns a normal that points out of the mesh into one from a to b.
  ChildManifolds& manifolds_;
  Scratch& scratch_;
  double margin_ = query_.colliders.margin;
  double overhang_ = kFaceOverhang * query_.colliders.size;
  double max_depth_ = kMaxDepth * query_.colliders.size;
  double min_gap_ = 0;
  int count_ = static_cast<int>(hull_.polytope->corners.size());
  Vec3 centre_ = hull_.At(hull_.polytope->distribution.centre);
  std::array<Vec3, kMaxCorners> corners_;
  std::array<double, kMaxCorners> gaps_;  // From each corner to the triangle that it is over.
};

}  // namespace

[[gnu::flatten]] bool CollideWithSmoothMesh(const CompoundQuery& query, const ChildShape& a, const ChildShape& b,
                                            ChildManifolds& manifolds) {
  const bool hull_is_a = query.keeps_arms_of_a;
  const ChildShape& hull = hull_is_a ? a : b;
  const ChildShape& mesh = hull_is_a ? b : a;
  if (hull.type != ChildType::kPolytope || mesh.type != ChildType::kMesh || query.both_active || query.flat != 0 ||
      hull.radius + mesh.radius > 0 || mesh.mesh->deforms || hull.polytope->corners.size() > kMaxCorners ||
      Length(query.colliders.approach) + query.rotation_travel > kMaxApproach * query.colliders.size)
    return false;
  thread_local Scratch scratch;
  const std::size_t earlier = manifolds.all.size();
  const std::size_t points = manifolds.points.size();
  if (HullOnMesh(query, hull, mesh, hull_is_a, manifolds, scratch).Collide()) return true;
  manifolds.all.resize(earlier);
  manifolds.points.resize(points);
  return false;
}

}  // namespace tumble
