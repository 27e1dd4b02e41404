#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "solver/geometry/collider.h"
#include "solver/geometry/material.h"
#include "solver/geometry/mesh_track.h"
#include "tumble/scene.h"

namespace tumble {

// Owns the geometry that colliders point to. Moving the store does not invalidate those pointers.
struct ShapeStore {
  std::deque<Polytope> polytopes;
  std::deque<TriangleMesh> meshes;
  std::deque<MeshTrack> mesh_tracks;
  std::deque<CompoundShape> compounds;
  std::vector<Surface> surfaces;
};

// Builds a scene's geometry into a ShapeStore. Equal hulls and meshes are built once, whatever their scale. The scene
// must outlive the library, whose caches point into it.
class ShapeLibrary {
 public:
  explicit ShapeLibrary(const Scene& scene) : scene_(scene) {}

  // Follows references until it reaches a shape that is not a Ref.
  const Shape& Resolve(const Shape& shape) const;

  const Polytope& HullOf(const std::vector<Vector>& points);
  const TriangleMesh& MeshOf(const Mesh& mesh);
  std::span<const Polytope* const> PiecesOf(const TriangleMesh& mesh);  // See DecomposeIntoConvex().
  MeshTrack& TrackOf(const Mesh& mesh);                                 // For a mesh with keys.

  // Equal shapes of a single child, such as the links of a chain, are built once, and so take less of the cache.
  const CompoundShape& CompoundOf(std::vector<ChildShape> children);

  // The surface's index in the store. Equal surfaces get the same index, which lets their parts share a contact.
  int IndexOf(const Surface& surface);

  ShapeStore& store() { return store_; }

 private:
  // All that a ChildShape holds before it is in a cluster, with its numbers as bits.
  using ChildKey = std::tuple<std::array<std::uint64_t, 14>, ChildType, int, int, const Polytope*, const TriangleMesh*>;

  const Scene& scene_;
  ShapeStore store_;
  std::unordered_map<const void*, const Polytope*> hull_by_address_;  // Avoids hashing a shared shape again.
  std::unordered_map<const void*, const TriangleMesh*> mesh_by_address_;
  std::unordered_map<const TriangleMesh*, std::vector<const Polytope*>> pieces_;
  std::unordered_map<const void*, MeshTrack*> track_by_address_;
  std::unordered_map<std::string_view, const Polytope*> hull_by_bytes_;
  std::map<std::pair<std::string_view, std::string_view>, const TriangleMesh*> mesh_by_bytes_;
  std::map<Surface, int> surface_indices_;
  std::map<ChildKey, const CompoundShape*> compound_by_child_;
};

}  // namespace tumble
