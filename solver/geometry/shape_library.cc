#include "solver/geometry/shape_library.h"

#include <algorithm>
#include <bit>

#include "solver/geometry/convex_decomposition.h"
#include "solver/geometry/placement.h"

namespace tumble {
namespace {

template <class T>
std::string_view BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace

const Shape& ShapeLibrary::Resolve(const Shape& shape) const {
  const Shape* resolved = &shape;
  while (const auto* ref = std::get_if<Ref>(resolved)) resolved = &scene_.shapes.at(ref->name);
  return *resolved;
}

const Polytope& ShapeLibrary::HullOf(const std::vector<Vector>& points) {
  const Polytope*& by_address = hull_by_address_[&points];
  if (by_address != nullptr) return *by_address;
  const Polytope*& by_bytes = hull_by_bytes_[BytesOf(points)];
  if (by_bytes == nullptr) {
    std::vector<Vec3> cloud(points.size());
    std::ranges::transform(points, cloud.begin(), ToVec3);
    by_bytes = &store_.polytopes.emplace_back(MakePolytope(cloud));
  }
  return *(by_address = by_bytes);
}

const TriangleMesh& ShapeLibrary::MeshOf(const Mesh& mesh) {
  const TriangleMesh*& by_address = mesh_by_address_[&mesh];
  if (by_address != nullptr) return *by_address;
  const TriangleMesh*& by_bytes = mesh_by_bytes_[{BytesOf(mesh.points), BytesOf(mesh.triangles)}];
  if (by_bytes == nullptr) by_bytes = &store_.meshes.emplace_back(MakeTriangleMesh(mesh));
  return *(by_address = by_bytes);
}

std::span<const Polytope* const> ShapeLibrary::PiecesOf(const TriangleMesh& mesh) {
  const auto [entry, is_new] = pieces_.try_emplace(&mesh);
  if (!is_new) return entry->second;
  for (const std::vector<Vec3>& corners : DecomposeIntoConvex(mesh))
    entry->second.push_back(&store_.polytopes.emplace_back(MakePolytope(corners)));
  return entry->second;
}

MeshTrack& ShapeLibrary::TrackOf(const Mesh& mesh) {
  MeshTrack*& track = track_by_address_[&mesh];
  if (track == nullptr) track = &store_.mesh_tracks.emplace_back(mesh, scene_.settings.from_time);
  return *track;
}

const CompoundShape& ShapeLibrary::CompoundOf(std::vector<ChildShape> children) {
  if (children.size() > 1) return store_.compounds.emplace_back(MakeCompoundShape(std::move(children)));
  const ChildShape& child = children[0];
  const struct {
    Mat3 linear;
    Vec3 origin;
    double radius;
    double half_length;
  } numbers = {child.linear, child.origin, child.radius, child.half_length};
  const CompoundShape*& known =
      compound_by_child_[{std::bit_cast<std::tuple_element_t<0, ChildKey>>(numbers), child.type, child.facing,
                          child.surface, child.polytope, child.mesh}];
  if (known == nullptr) known = &store_.compounds.emplace_back(MakeCompoundShape(std::move(children)));
  return *known;
}

int ShapeLibrary::IndexOf(const Surface& surface) {
  const auto [entry, is_new] = surface_indices_.try_emplace(surface, store_.surfaces.size());
  if (is_new) store_.surfaces.push_back(surface);
  return entry->second;
}

}  // namespace tumble
