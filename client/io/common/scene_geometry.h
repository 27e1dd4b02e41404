// Builds the meshes that show a scene's bodies and bones, for the glTF, USD and preview writers.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "client/io/common/affine.h"
#include "client/io/common/fractured_body.h"
#include "tumble/scene.h"

namespace tumble::client {

// A triangle mesh for display. Triangles are wound anticlockwise when seen from outside.
struct DisplayMesh {
  std::vector<Vec3> points;
  std::vector<std::uint32_t> corners;  // Three indices into `points` for each triangle.
  bool smooth = false;                 // Smooth shading. Points are duplicated along sharp edges.
  std::span<const MeshKey> keys;       // The scene's own keys, if the mesh deforms.

  void AddPolygon(std::span<const int> outline);
  void Add(const DisplayMesh& other, const Affine& placement);
  std::vector<Vec3> Normals() const;
};

// Returns the lowest and the highest corner of the box around some points. There must be at least one.
std::pair<Vec3, Vec3> BoundsOf(std::span<const Vec3> points);

enum class Role : std::uint8_t { kActive, kPassive, kBone };

struct RoleStyle {
  const char* name;
  Vector color;  // Linear RGB.
};

inline constexpr std::array<RoleStyle, 3> kRoleStyles = {
    {{"active", {0.9, 0.3, 0.05}}, {"passive", {0.25, 0.25, 0.27}}, {"bone", {0.1, 0.4, 0.85}}}};

inline const RoleStyle& StyleOf(Role role) { return kRoleStyles[static_cast<int>(role)]; }

struct MeshInstance {
  int mesh;          // An index into SceneGeometry::meshes.
  Affine placement;  // In the body's space.
};

struct BodyGeometry {
  std::vector<double> Key() const;  // The same for two bodies exactly if they look the same.

  Role role;
  std::vector<MeshInstance> instances;
};

struct SceneGeometry {
  std::vector<DisplayMesh> meshes;
  std::vector<BodyGeometry> bodies;  // In the order of OutputIds().
};

// `scene` must be valid, and must outlive the result. A deforming mesh gets the points that it has at `time`. The
// pieces of `fractured` get no instances, since they have meshes of their own.
SceneGeometry BuildGeometry(const Scene& scene, double time, std::span<const FracturedBody> fractured = {});

}  // namespace tumble::client
