#include "client/io/common/render_mesh.h"

#include <algorithm>
#include <map>
#include <utility>

#include "solver/fracture/point_tree.h"

namespace tumble::client {
namespace {

constexpr double kSmoothCosine = 0.7;  // Facets of something round that meet more sharply than this make an edge.
constexpr double kFlushTolerances = 1000;

// Adds polygons to a mesh. Corners that are alike to 32 bits share a point.
class MeshWriter {
 public:
  explicit MeshWriter(std::vector<VertexAttribute> attributes) : mesh_{.attributes = std::move(attributes)} {}

  std::uint32_t AddPoint(Vec3 point, std::vector<float> values) {
    const std::size_t width = values.size();
    for (int axis = 0; axis < 3; ++axis) values.push_back(static_cast<float>(point[axis]));
    const auto [known, is_new] = numbers_.try_emplace(std::move(values), mesh_.points.size());
    if (!is_new) return known->second;
    mesh_.points.push_back(point);
    mesh_.values.insert(mesh_.values.end(), known->first.begin(),
                        known->first.begin() + static_cast<std::ptrdiff_t>(width));
    return known->second;
  }

  void AddPolygon(std::span<const std::uint32_t> corners) {
    for (std::size_t i = 2; i < corners.size(); ++i) {
      if (corners[0] != corners[i - 1] && corners[i - 1] != corners[i] && corners[i] != corners[0])
        mesh_.corners.insert(mesh_.corners.end(), {corners[0], corners[i - 1], corners[i]});
    }
  }

  RenderMesh Finish() && { return std::move(mesh_); }

 private:
  RenderMesh mesh_;
  std::map<std::vector<float>, std::uint32_t> numbers_;
};

std::vector<float> FloatsOf(std::initializer_list<double> numbers) { return {numbers.begin(), numbers.end()}; }

std::vector<float> ValuesAt(const RenderMesh& mesh, std::span<const int> triangle, Vec3 point) {
  const std::size_t width = mesh.values.size() / mesh.points.size();
  const auto arm = [&](int i) { return mesh.points[triangle[i % 3]] - point; };
  const Vec3 area = Cross(arm(1) - arm(0), arm(2) - arm(0));
  std::vector<float> values(width);
  for (std::size_t i = 0; i < width; ++i) {
    double sum = 0;
    for (int corner = 0; corner < 3; ++corner)
      sum += Dot(Cross(arm(corner + 1), arm(corner + 2)), area) * mesh.values[triangle[corner] * width + i];
    values[i] = static_cast<float>(sum / LengthSquared(area));
  }
  for (std::size_t at = 0; const auto& [name, count] : mesh.attributes) {
    if (name == "NORMAL" || name == "TANGENT") {
      const Vec3 unit = NormalizedOr({values[at], values[at + 1], values[at + 2]}, Normalized(area));
      for (int axis = 0; axis < 3; ++axis) values[at + axis] = static_cast<float>(unit[axis]);
      if (count == 4) values[at + 3] = static_cast<float>(SignOf(values[at + 3]));
    }
    at += count;
  }
  return values;
}

// A triangle that lies in a crack belongs to the cell that it faces out of.
bool ClipToCell(std::vector<Vec3>& polygon, const Boundary& cell, double tolerance) {
  const Vec3 area = AreaOf(polygon);
  return LengthSquared(area) > 0 && std::ranges::all_of(cell.faces, [&](const Boundary::Face& face) {
           const auto is_flush = [&](Vec3 point) { return std::abs(face.plane.HeightOf(point)) <= tolerance; };
           if (!face.is_cut) return true;
           return std::ranges::all_of(polygon, is_flush) ? Dot(area, face.plane.normal) > 0
                                                         : ClipPolygon(polygon, face.plane);
         });
}

// Of several pieces, the one with a corner nearest to any of the polygon's.
int NearestPiece(const CutBody& cut, int cell, std::span<const int> pieces, std::span<const Vec3> polygon) {
  std::pair nearest = {kInfiniteDistance, pieces[0]};
  for (const int piece : pieces.size() > 1 ? pieces : std::span<const int>()) {
    for (const Fragment& fragment : cut.pieces[piece].fragments) {
      for (const Vec3& point : fragment.cell == cell ? std::span(fragment.mesh.points) : std::span<const Vec3>())
        nearest = std::min(nearest, {LengthSquared(point - polygon[0]), piece});
    }
  }
  return nearest.second;
}

}  // namespace

std::vector<float> RenderMesh::ValuesOf(const std::string& name) const {
  std::vector<float> found;
  for (std::size_t at = 0; const auto& [own, width] : attributes) {
    for (std::size_t point = 0; own == name && point < points.size(); ++point) {
      const auto numbers = std::span(values).subspan(point * (values.size() / points.size()) + at, width);
      found.insert(found.end(), numbers.begin(), numbers.end());
    }
    at += width;
  }
  return found;
}

RenderMesh RenderMesh::Placed(const Affine& placement) const {
  const Mat3& linear = placement.linear;
  RenderMesh mesh = *this;
  const double mirror = SignOf(Determinant(linear));
  for (std::size_t i = 0; mirror < 0 && i < corners.size(); i += 3) std::swap(mesh.corners[i], mesh.corners[i + 2]);
  float* numbers = mesh.values.data();
  for (Vec3& point : mesh.points) {
    point = placement * point;
    for (const auto& [name, width] : attributes) {
      if (name == "NORMAL" || name == "TANGENT") {
        const Vec3 own = {numbers[0], numbers[1], numbers[2]};
        const Vec3 turned = NormalizedOr(name == "NORMAL" ? Cofactors(linear) * own * mirror : linear * own, {});
        for (int axis = 0; axis < 3; ++axis) numbers[axis] = static_cast<float>(turned[axis]);
        if (width == 4) numbers[3] *= static_cast<float>(mirror);
      }
      numbers += width;
    }
  }
  return mesh;
}

RenderMesh RenderMeshOf(const StockPart& part) {
  const PolygonMesh& mesh = part.mesh;
  std::vector<Lists::Entry> entries;
  for (int face = 0; face < mesh.size() && part.is_round; ++face) {
    for (const int corner : mesh.CornersOf(face)) entries.emplace_back(corner, face);
  }
  const Lists faces_at(static_cast<int>(mesh.points.size()), entries);
  MeshWriter writer(part.is_round ? std::vector<VertexAttribute>{{"NORMAL", 3}} : std::vector<VertexAttribute>());
  std::vector<std::uint32_t> corners;
  for (int face = 0; face < mesh.size(); ++face) {
    corners.clear();
    for (const int corner : mesh.CornersOf(face)) {
      Vec3 normal{};
      for (const int other : faces_at[corner]) {
        const Vec3 theirs = Normalized(mesh.AreaOf(other));
        if (Dot(theirs, Normalized(mesh.AreaOf(face))) > kSmoothCosine) normal += theirs;
      }
      normal = NormalizedOr(normal, {});
      corners.push_back(writer.AddPoint(mesh.points[corner],
                                        part.is_round ? FloatsOf({normal.x, normal.y, normal.z}) : FloatsOf({})));
    }
    writer.AddPolygon(corners);
  }
  return std::move(writer).Finish();
}

std::vector<RenderMesh> CutRenderMesh(const CutBody& cut, const RenderMesh& mesh) {
  PolygonMesh triangles = {.points = mesh.points};
  for (std::size_t i = 0; i < mesh.corners.size(); i += 3)
    triangles.AddFace(std::vector<int>(&mesh.corners[i], &mesh.corners[i] + 3));
  const BoxTree tree = triangles.MakeTree();
  std::vector<Vec3> centres;
  std::vector<std::vector<int>> pieces_in(cut.cells.size());
  for (const Piece& piece : cut.pieces) {
    for (const Fragment& fragment : piece.fragments)
      pieces_in[fragment.cell].push_back(static_cast<int>(centres.size()));
    centres.push_back(piece.centre);
  }
  const PointTree by_centre(centres);  // For a part of the mesh that reaches beyond the stock, into an empty cell.

  std::vector<MeshWriter> writers(cut.pieces.size(), MeshWriter(mesh.attributes));
  std::vector<PointTree::Neighbour> near;
  std::vector<std::uint32_t> corners;
  for (int cell = 0; cell < std::ssize(cut.cells); ++cell) {
    SortUnique(pieces_in[cell]);
    for (const int face : FindFacesIn(cut.cells[cell], triangles, tree)) {
      std::vector<Vec3> polygon = triangles.PointsOf(face);
      if (!ClipToCell(polygon, cut.cells[cell], kFlushTolerances * cut.stock.tolerance)) continue;
      if (pieces_in[cell].empty()) by_centre.FindNearest(polygon[0], 1, near);
      const int piece = pieces_in[cell].empty() ? near[0].second : NearestPiece(cut, cell, pieces_in[cell], polygon);
      corners.clear();
      for (const Vec3& point : polygon)
        corners.push_back(
            writers[piece].AddPoint(point - centres[piece], ValuesAt(mesh, triangles.CornersOf(face), point)));
      writers[piece].AddPolygon(corners);
    }
  }
  std::vector<RenderMesh> shares;
  shares.reserve(writers.size());
  for (MeshWriter& writer : writers) shares.push_back(std::move(writer).Finish());
  return shares;
}

RenderMesh InnerFacesOf(const Piece& piece, double tolerance) {
  std::vector<BoxTree> trees;
  trees.reserve(piece.fragments.size());
  for (const Fragment& fragment : piece.fragments)
    trees.push_back(piece.fragments.size() > 1 ? fragment.mesh.MakeTree() : BoxTree());
  // Whether a point is in the piece, because a sliver has joined it there.
  const auto is_covered = [&](const Fragment& own, Vec3 point) {
    return std::ranges::any_of(piece.fragments, [&](const Fragment& other) {
      return other.cell != own.cell && WindingNumber(other.mesh, trees[&other - piece.fragments.data()], point) > 0;
    });
  };
  MeshWriter writer({{"NORMAL", 3}, {"TEXCOORD_0", 2}});
  for (const Fragment& fragment : piece.fragments) {
    for (int face = 0; face < fragment.mesh.size(); ++face) {
      const std::vector<Vec3> points = fragment.mesh.PointsOf(face);
      const Vec3 normal = fragment.cut_normals[face];
      const Vec3 outside = (points[0] + points[1] + points[2]) / 3 + normal * (kFlushTolerances * tolerance);
      if (LengthSquared(normal) == 0 || is_covered(fragment, outside)) continue;
      const Vec3 side = normal * SignOf(normal[LargestAxis(Abs(normal))]);
      const Vec3 u = Perpendicular(side);
      std::array<std::uint32_t, 3> corners{};
      std::ranges::transform(points, corners.begin(), [&](Vec3 point) {
        return writer.AddPoint(point - piece.centre,
                               FloatsOf({normal.x, normal.y, normal.z, Dot(point, u), Dot(point, Cross(side, u))}));
      });
      writer.AddPolygon(corners);
    }
  }
  return std::move(writer).Finish();
}

}  // namespace tumble::client
