#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "client/io/gltf/affine.h"

namespace tumble::client {

// Triangles to draw, anticlockwise from outside.
struct Surface {
  std::vector<Vec3> points;
  std::vector<std::uint32_t> corners;  // Three for each triangle.
  bool smooth = false;                 // If so, a sharp edge has points of its own on each side.

  void AddPolygon(std::span<const int> outline);
  void Add(const Surface& other, const Affine& placement);
  std::vector<Vec3> Normals() const;
};

// These reach from -1 to 1, and the round ones lie along Z.
Surface CubeSurface();
Surface CylinderSurface();

// With a radius of 1. A `half_height` of 0 is a sphere.
Surface CapsuleSurface(double half_height);

// From the origin to 1 along Z.
Surface BoneSurface();

Surface HullSurface(std::span<const Vector> points);
Surface MeshSurface(const Mesh& mesh);

}  // namespace tumble::client
