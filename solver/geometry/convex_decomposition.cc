// Every cut adds two opposite faces, so it changes no point's winding number. If the surface ends up as convex shells
// that all face outwards, their union is therefore the mesh, whatever rounding did to the choice of cuts.
#include "solver/geometry/convex_decomposition.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "solver/geometry/polyhedron.h"
#include "solver/geometry/reflex_cuts.h"
#include "solver/math/union_find.h"

namespace tumble {
namespace {

constexpr double kOnPlaneRatio = 1e-5;  // Of the mesh's radius.
constexpr double kCheckTolerances = 3;  // A finished piece may be this many tolerances from convex.
constexpr double kParallelSine = 3e-5;
constexpr double kSliverRatio = 0.02;  // Of the thickness of the shell that a piece was cut from.
constexpr int kMaxConvexPieces = 256;
constexpr int kMaxClosedTriangles = 100'000;
constexpr std::int64_t kDecompositionSteps = 100'000'000;

using CornerLists = std::vector<std::vector<Vec3>>;

struct ConvexPiece {
  std::vector<Vec3> points;
  std::vector<FacePlane> planes;
  std::vector<Vec3> cut_normals;
};

// The half-edges of each part that is connected by its edges, and also by its faces if `across_faces`.
std::vector<std::vector<int>> ConnectedParts(const Polyhedron& solid, bool across_faces) {
  const int count = static_cast<int>(solid.edges.size());
  UnionFind sets(count + static_cast<int>(solid.planes.size()));
  for (int edge = 0; edge < count; ++edge) {
    sets.Unite(edge, solid.edges[edge].twin);
    sets.Unite(edge, across_faces ? count + solid.edges[edge].face : solid.edges[edge].next);
  }
  std::vector<std::vector<int>> parts;
  std::vector<std::size_t> part_of(count);
  for (int edge = 0; edge < count; ++edge) {
    part_of[edge] = sets.Root(edge) == edge ? parts.size() : part_of[sets.Root(edge)];
    if (part_of[edge] == parts.size()) parts.emplace_back();
    parts[part_of[edge]].push_back(edge);
  }
  return parts;
}

// Copies closed parts out of a polyhedron, in time that depends only on their size.
class PartCopier {
 public:
  explicit PartCopier(const Polyhedron& whole)
      : whole_(whole),
        points_(whole.points.size(), kNone),
        faces_(whole.planes.size(), kNone),
        edges_(whole.edges.size()) {}

  Polyhedron Copy(std::span<const int> edges) {
    Polyhedron part = {.tolerance = whole_.tolerance};
    const auto copy = [](int index, std::vector<int>& numbers, const auto& from, auto& to) {
      if (numbers[index] != kNone) return numbers[index];
      to.push_back(from[index]);
      return numbers[index] = static_cast<int>(to.size()) - 1;
    };
    for (int i = 0; i < std::ssize(edges); ++i) edges_[edges[i]] = i;
    for (const int edge : edges) {
      const auto& [from, to, face, twin, next] = whole_.edges[edge];
      part.edges.push_back({copy(from, points_, whole_.points, part.points),
                            copy(to, points_, whole_.points, part.points),
                            copy(face, faces_, whole_.planes, part.planes), edges_[twin], edges_[next]});
    }
    for (const int edge : edges) points_[whole_.edges[edge].from] = faces_[whole_.edges[edge].face] = kNone;
    return part;
  }

 private:
  const Polyhedron& whole_;
  std::vector<int> points_;  // For each of the whole's, its index in the copy.
  std::vector<int> faces_;
  std::vector<int> edges_;
};

struct PartSize {
  double volume = 0;  // Negative for a cavity.
  double area = 0;
  Vec3 low;
  Vec3 high;
};

PartSize SizeOfPart(const Polyhedron& solid, std::span<const int> edges) {
  const Vec3 apex = solid.points[solid.edges[edges[0]].from];
  PartSize size = {.low = apex, .high = apex};
  for (const int index : edges) {
    const HalfEdge& edge = solid.edges[index];
    const FacePlane& plane = solid.planes[edge.face];
    const double area = Dot(Cross(solid.points[edge.from] - apex, solid.points[edge.to] - apex), plane.normal) / 2;
    size.volume -= area * plane.HeightOf(apex) / 3;
    size.area += area;
    size.low = Min(size.low, solid.points[edge.from]);
    size.high = Max(size.high, solid.points[edge.from]);
  }
  return size;
}

// Whether every face is flat and has all points behind it. To keep this linear, a face of a large part is tested only
// against its neighbours, and against a sample of the points that reveals a gradual hollow.
bool IsConvexPart(const Polyhedron& part) {
  constexpr std::size_t kSamples = 256;
  const double tolerance = kCheckTolerances * part.tolerance;
  for (const HalfEdge& edge : part.edges) {
    const FacePlane& plane = part.planes[edge.face];
    if (std::abs(plane.HeightOf(part.points[edge.from])) > tolerance) return false;
    if (plane.HeightOf(part.points[part.edges[part.edges[edge.twin].next].to]) > tolerance) return false;
  }
  const std::size_t stride = 1 + std::min(part.points.size(), part.planes.size()) / kSamples;
  for (std::size_t face = 0; face < part.planes.size(); ++face) {
    for (std::size_t i = face % stride; i < part.points.size(); i += stride) {
      if (part.planes[face].HeightOf(part.points[i]) > tolerance) return false;
    }
  }
  return true;
}

double WidthOfPoints(std::span<const Vec3> points, Vec3 normal) {
  const auto [low, high] = std::ranges::minmax(points, {}, [&](Vec3 point) { return Dot(point, normal); });
  return Dot(high - low, normal);
}

bool AreParallel(Vec3 a, Vec3 b) { return LengthSquared(a - b) < Square(kParallelSine); }

// The union is convex if one plane separates the pieces, and each is behind all other faces of the other.
bool MergeIfConvex(ConvexPiece& a, const ConvexPiece& b, double tolerance, WorkBudget& budget) {
  std::optional<FacePlane> shared;
  std::vector<FacePlane> planes;
  const auto add_planes = [&](const ConvexPiece& piece, const ConvexPiece& other, double sign) {
    for (const FacePlane& plane : piece.planes) {
      if (!budget.Spend(10 + std::ssize(other.points))) return false;
      if (std::ranges::none_of(other.points, [&](Vec3 point) { return plane.HeightOf(point) > tolerance; })) {
        planes.push_back(plane);
        continue;
      }
      if (!shared) shared = plane;
      if (!AreParallel(plane.normal * sign, shared->normal)) return false;
      if (std::abs(plane.offset * sign - shared->offset) > tolerance) return false;
    }
    return shared.has_value();
  };
  const auto faces_b = [&](Vec3 normal) {
    return std::ranges::any_of(b.cut_normals, [&](Vec3 other) { return AreParallel(normal, -other); });
  };
  if (!budget.Spend(1 + std::ssize(a.cut_normals) * std::ssize(b.cut_normals))) return false;
  if (std::ranges::none_of(a.cut_normals, faces_b) || !add_planes(a, b, 1) || !add_planes(b, a, -1)) return false;
  a.planes = std::move(planes);
  a.points.insert(a.points.end(), b.points.begin(), b.points.end());
  a.cut_normals.insert(a.cut_normals.end(), b.cut_normals.begin(), b.cut_normals.end());
  return true;
}

void MergeConvexPieces(std::vector<ConvexPiece>& pieces, double tolerance, WorkBudget& budget) {
  for (std::size_t before = 0; before != pieces.size() && budget.left > 0;) {
    before = pieces.size();
    for (int i = 0; i < std::ssize(pieces) && budget.left > 0; ++i) {
      for (int j = static_cast<int>(pieces.size()) - 1; j > i; --j) {
        if (MergeIfConvex(pieces[i], pieces[j], tolerance, budget)) pieces.erase(pieces.begin() + j);
      }
    }
  }
}

// Leaves out the points inside faces and edges, unless the piece has so many faces that they make no difference.
std::vector<Vec3> CornersOfPiece(const ConvexPiece& piece, double tolerance) {
  constexpr std::size_t kMaxFaces = 64;
  const auto is_corner = [&](Vec3 point) {
    std::optional<Vec3> first;
    std::optional<Vec3> crease;
    for (const FacePlane& plane : piece.planes) {
      if (plane.HeightOf(point) < -tolerance) continue;
      if (crease && std::abs(Dot(*crease, plane.normal)) > kParallelSine) return true;
      if (!first) first = plane.normal;
      if (!crease && !AreParallel(*first, plane.normal)) crease = NormalizedOr(Cross(*first, plane.normal), *first);
    }
    return false;
  };
  std::vector<Vec3> corners = piece.points;
  if (piece.planes.size() <= kMaxFaces) std::erase_if(corners, [&](Vec3 point) { return !is_corner(point); });
  const auto key = [](Vec3 point) { return std::array{point.x, point.y, point.z}; };
  std::ranges::stable_sort(corners, {}, key);
  corners.erase(std::ranges::unique(corners, {}, key).begin(), corners.end());
  return corners;
}

// Decomposes one outward shell, with its cavities.
std::vector<ConvexPiece> DecomposeShell(Polyhedron shell, const PartSize& size, int max_pieces, WorkBudget& budget) {
  if (size.volume <= shell.tolerance * size.area / 2) return {};
  if (IsConvexPart(shell)) return {{std::move(shell.points), std::move(shell.planes)}};
  const int first_cut = static_cast<int>(shell.planes.size());
  const double tolerance = kCheckTolerances * shell.tolerance;
  const double thinnest = std::max(tolerance, kSliverRatio * 2 * size.volume / size.area);
  if (!CutReflexEdges(shell, max_pieces, budget)) return {};

  std::vector<ConvexPiece> pieces;
  PartCopier copier(shell);
  double volume = 0;
  for (const std::vector<int>& edges : ConnectedParts(shell, false)) {
    Polyhedron part = copier.Copy(edges);
    // A cut that fills a hole in a face, as under the leg of a table, forms an empty part with the rim of that hole.
    const Vec3 normal = part.planes[0].normal;
    const auto faces_same_way = [&](const FacePlane& plane) { return Dot(plane.normal, normal) > 0; };
    if (WidthOfPoints(part.points, normal) <= tolerance && std::ranges::all_of(part.planes, faces_same_way)) continue;
    if (!IsConvexPart(part)) return {};
    volume += SizeOfPart(shell, edges).volume;
    std::vector<int> faces;
    faces.reserve(edges.size());
    for (const int edge : edges) faces.push_back(shell.edges[edge].face);
    SortUnique(faces);
    ConvexPiece& piece = pieces.emplace_back(ConvexPiece{std::move(part.points), std::move(part.planes)});
    for (const int face : faces) {
      if (face >= first_cut) piece.cut_normals.push_back(shell.planes[face].normal);
    }
  }
  if (std::abs(volume - size.volume) > tolerance * size.area) return {};
  MergeConvexPieces(pieces, tolerance, budget);

  const auto is_sliver = [&](const ConvexPiece& piece) {
    return std::ranges::any_of(piece.cut_normals, [&](Vec3 n) { return WidthOfPoints(piece.points, n) < thinnest; });
  };
  if (std::ranges::any_of(pieces, is_sliver)) return {};
  return pieces;
}

// Moves each cavity into the smallest shell whose bounds hold it. A wrong guess only makes the decomposition fail.
bool AssignCavities(std::vector<std::vector<int>>& shells, std::span<const PartSize> sizes) {
  for (int cavity = 0; cavity < std::ssize(shells); ++cavity) {
    const PartSize& inner = sizes[cavity];
    if (inner.volume > 0) continue;
    int best = kNone;
    for (int i = 0; i < std::ssize(shells); ++i) {
      const PartSize& outer = sizes[i];
      if (outer.volume <= -inner.volume || Smallest(Min(inner.low - outer.low, outer.high - inner.high)) < 0) continue;
      if (best == kNone || outer.volume < sizes[best].volume) best = i;
    }
    if (best == kNone) return false;
    shells[best].insert(shells[best].end(), shells[cavity].begin(), shells[cavity].end());
    shells[cavity].clear();
  }
  std::erase(shells, std::vector<int>());
  return true;
}

CornerLists DecomposeSolid(Polyhedron solid, int max_pieces, WorkBudget& budget) {
  if (!budget.Spend(200 * std::ssize(solid.edges)) || !solid.Connect(budget)) return {};
  std::vector<std::vector<int>> shells = ConnectedParts(solid, true);
  if (std::ssize(shells) > max_pieces) return {};
  std::vector<PartSize> sizes;
  sizes.reserve(shells.size());
  for (const std::vector<int>& shell : shells) sizes.push_back(SizeOfPart(solid, shell));
  if (!AssignCavities(shells, sizes)) return {};

  CornerLists corners;
  PartCopier copier(solid);
  for (const std::vector<int>& shell : shells) {
    const int allowed = max_pieces - static_cast<int>(corners.size());
    const auto pieces = DecomposeShell(copier.Copy(shell), SizeOfPart(solid, shell), allowed, budget);
    if (pieces.empty() || std::ssize(pieces) > allowed) return {};
    for (const ConvexPiece& piece : pieces) {
      if (corners.emplace_back(CornersOfPiece(piece, kCheckTolerances * solid.tolerance)).size() < 4) return {};
    }
  }
  return corners;
}

CornerLists DecomposeClosed(const TriangleMesh& mesh, double tolerance, WorkBudget& budget) {
  const int triangles = static_cast<int>(mesh.triangles.size());
  if (triangles > kMaxClosedTriangles) return {};
  Polyhedron solid = {.tolerance = tolerance, .points = mesh.points};
  for (int face = 0; face < triangles; ++face) {
    auto [a, b, c] = mesh.triangles[face];
    if (!mesh.solid) std::swap(b, c);
    solid.edges.insert(solid.edges.end(), {{a, b, face}, {b, c, face}, {c, a, face}});
  }
  // A bowl, with one piece for each quad of its inside, is the finest decomposition that still pays.
  return DecomposeSolid(std::move(solid), std::clamp(triangles * 3 / 10, 12, kMaxConvexPieces), budget);
}

// Cancels the half-edges of a sheet in opposite pairs, in linear time. Equal ones end up next to each other.
void CancelOpposites(Polyhedron& sheet) {
  std::vector<Lists::Entry> entries;
  entries.reserve(sheet.edges.size());
  for (const HalfEdge& edge : sheet.edges) {
    entries.emplace_back(std::min(edge.from, edge.to), edge.from < edge.to ? edge.to : -edge.from);
  }
  const Lists ends(static_cast<int>(sheet.points.size()), entries);
  sheet.edges.clear();
  std::vector<int> counts(sheet.points.size());
  for (int point = 0; point < std::ssize(sheet.points); ++point) {
    for (const int end : ends[point]) counts[std::abs(end)] += end > 0 ? 1 : -1;
    for (const int end : ends[point]) {
      const int other = std::abs(end);
      const int count = std::exchange(counts[other], 0);
      sheet.edges.insert(sheet.edges.end(), std::abs(count),
                         count > 0 ? HalfEdge{point, other, 0} : HalfEdge{other, point, 0});
    }
  }
}

// The boundary of the triangles, anticlockwise about `normal`. Empty unless they form a whole number of layers.
std::vector<HalfEdge> OutlineOfSheet(Polyhedron sheet, std::span<const TriangleMesh::Triangle> triangles, Vec3 normal,
                                     WorkBudget& budget) {
  sheet.edges.reserve(3 * triangles.size());
  for (auto [a, b, c] : triangles) {
    const Vec3 ab = sheet.points[b] - sheet.points[a];
    const Vec3 ac = sheet.points[c] - sheet.points[a];
    const double area = Dot(Cross(ab, ac), normal) / 2;
    // Rounding can turn a sliver over. Without it, its neighbours meet in a T-junction.
    if (Square(20 * area) < Square(sheet.tolerance) * std::max(LengthSquared(ab), LengthSquared(ac))) continue;
    if (area < 0) std::swap(b, c);
    sheet.edges.insert(sheet.edges.end(), {{a, b, 0}, {b, c, 0}, {c, a, 0}});
  }
  CancelOpposites(sheet);
  if (!budget.Spend(500 * std::ssize(sheet.edges))) return {};
  sheet.SplitAtTJunctions(IndicesBelow(sheet.edges.size()), budget);
  CancelOpposites(sheet);

  const auto ends = [](const HalfEdge& edge) { return std::pair(edge.from, edge.to); };
  std::vector<HalfEdge> outline = sheet.edges;
  outline.erase(std::ranges::unique(outline, {}, ends).begin(), outline.end());
  if (outline.empty() || sheet.edges.size() % outline.size() != 0) return {};
  const std::size_t layers = sheet.edges.size() / outline.size();
  for (std::size_t i = 0; i < sheet.edges.size(); ++i) {
    if (ends(sheet.edges[i]) != ends(outline[i / layers])) return {};
  }
  return outline;
}

// Decomposes a prism over the outline, and keeps the base of each piece. Unlike merging the triangles, that gives the
// same polygons for every triangulation.
CornerLists DecomposeFlat(const TriangleMesh& mesh, const FacePlane& plane, double tolerance, WorkBudget& budget) {
  const Polyhedron sheet = {.tolerance = tolerance, .points = mesh.points};
  std::vector<HalfEdge> outline = OutlineOfSheet(sheet, mesh.triangles, plane.normal, budget);
  if (outline.empty() && budget.Spend(300 * std::ssize(mesh.triangles))) {
    // Perhaps only some of the triangles are double-sided.
    std::vector<TriangleMesh::Triangle> distinct = mesh.triangles;
    for (TriangleMesh::Triangle& triangle : distinct) std::ranges::sort(triangle);
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    outline = OutlineOfSheet(sheet, distinct, plane.normal, budget);
  }
  if (outline.empty()) return {};

  const double height = Length(mesh.half);
  Polyhedron prism = {.tolerance = tolerance};
  std::vector<int> bases(mesh.points.size(), kNone);
  const auto base_of = [&](int point) {
    if (bases[point] != kNone) return bases[point];
    const Vec3 base = mesh.points[point] - plane.normal * plane.HeightOf(mesh.points[point]);
    prism.points.insert(prism.points.end(), {base, base + plane.normal * height});
    return bases[point] = static_cast<int>(prism.points.size()) - 2;
  };
  for (int wall = 2; const HalfEdge& edge : outline) {
    const int a = base_of(edge.from);
    const int b = base_of(edge.to);
    prism.edges.insert(prism.edges.end(), {{b, a, 0}, {a + 1, b + 1, 1}});
    prism.edges.insert(prism.edges.end(), {{a, b, wall}, {b, b + 1, wall}, {b + 1, a + 1, wall}, {a + 1, a, wall}});
    ++wall;
  }
  CornerLists pieces = DecomposeSolid(std::move(prism), kMaxConvexPieces, budget);
  for (std::vector<Vec3>& corners : pieces) {
    std::erase_if(corners, [&](Vec3 corner) { return plane.HeightOf(corner) > height / 2; });
    if (corners.size() < 3) return {};
  }
  return pieces;
}

// The plane through three points that are far apart.
FacePlane SpanningPlane(std::span<const Vec3> points) {
  const Vec3 a = std::ranges::max(points, {}, [](Vec3 point) { return LengthSquared(point); });
  const Vec3 b = std::ranges::max(points, {}, [&](Vec3 point) { return LengthSquared(point - a); });
  const Vec3 c = std::ranges::max(points, {}, [&](Vec3 point) { return LengthSquared(Cross(b - a, point - a)); });
  const Vec3 normal = NormalizedOr(Cross(b - a, c - a), {0, 0, 1});
  return {normal, Dot(normal, a)};
}

}  // namespace

std::vector<std::vector<Vec3>> DecomposeIntoConvex(const TriangleMesh& mesh) {
  if (mesh.triangles.empty()) return {};
  const double tolerance = kOnPlaneRatio * Length(mesh.half);
  WorkBudget budget = {kDecompositionSteps};
  const FacePlane plane = SpanningPlane(mesh.points);
  if (WidthOfPoints(mesh.points, plane.normal) <= 2 * tolerance) return DecomposeFlat(mesh, plane, tolerance, budget);
  return mesh.closed ? DecomposeClosed(mesh, tolerance, budget) : CornerLists();
}

}  // namespace tumble
