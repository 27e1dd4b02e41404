#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "solver/geometry/compound_shape.h"
#include "solver/geometry/material.h"
#include "tumble/scene.h"

namespace tumble {

// What colliders point to. Moving it keeps those pointers good.
struct ShapeStore {
  std::deque<Polytope> polytopes;
  std::deque<TriangleMesh> meshes;
  std::deque<CompoundShape> compounds;
  std::vector<Surface> surfaces;
};

// Fills a store from a scene, which must outlive it. Equal hulls and meshes are built once, whatever their scale.
class ShapeLibrary {
 public:
  explicit ShapeLibrary(const Scene& scene) : scene_(scene) {}

  // Follows any Ref.
  const Shape& Resolve(const Shape& shape) const;

  const Polytope& HullOf(const std::vector<Vector>& points);
  const TriangleMesh& MeshOf(const Mesh& mesh);
  int NumberOf(const Surface& surface);

  ShapeStore& store() { return store_; }

 private:
  const Scene& scene_;
  ShapeStore store_;
  std::unordered_map<const void*, const Polytope*> hull_at_;  // Saves reading a shared shape again.
  std::unordered_map<const void*, const TriangleMesh*> mesh_at_;
  std::unordered_map<std::string_view, const Polytope*> hull_with_;  // By the bytes of the content.
  std::map<std::pair<std::string_view, std::string_view>, const TriangleMesh*> mesh_with_;
  std::map<Surface, int> surface_numbers_;
};

}  // namespace tumble
