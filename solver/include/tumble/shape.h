// Collision shapes, in metres; see docs/reference/shapes.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tumble/types.h"

namespace tumble {

struct Box {
  Vector half = {};  // Half the size along each axis.
};

struct Sphere {
  double radius = 0;
};

enum class Fit : std::uint8_t { kBox, kSphere };

// A shape fitted to a bounding box, which need not be centred on the placement's origin.
struct Bounds {
  Vector min = {};
  Vector max = {};
  Fit fit = Fit::kBox;
};

// Its axis is Z. `half_height` covers the straight part only, without the caps.
struct Capsule {
  double radius = 0;
  double half_height = 0;
};

// Its axis is Z.
struct Cylinder {
  double radius = 0;
  double half_height = 0;
};

// The convex hull of any points.
struct Hull {
  std::vector<Vector> points;
};

struct MeshKey {
  double time = 0;
  std::vector<Vector> points;  // One for each of Mesh::points.
};

// A surface, which may be concave and open. It is solid if it is closed and faces outwards.
struct Mesh {
  std::vector<Vector> points;
  std::vector<std::array<std::uint32_t, 3>> triangles;  // Indices into `points`.
  std::vector<MeshKey> keys;                            // In order of time. Only on a passive body.
};

// Weighted points on a massless frame, which collides as their hull.
struct PointMasses {
  std::vector<Vector> points;
  std::vector<double> masses;  // Kilograms, one for each point.
};

struct Part;

struct Compound {
  std::vector<Part> parts;
};

// A shape in Scene::shapes.
struct Ref {
  std::string name;
};

// A shape is given in the local space of its body or part.
using Shape = std::variant<Box, Sphere, Bounds, Capsule, Cylinder, Hull, Mesh, PointMasses, Compound, Ref>;

// One shape of a compound. It inherits each absent or empty material or layer field from its parent part or body.
struct Part {
  Shape shape;
  Matrix matrix = kIdentity;   // From the part's space to the compound's.
  std::optional<double> mass;  // At most one of `mass` and `density`.
  std::optional<double> density;
  std::optional<double> friction;
  std::optional<double> bounce;
  std::optional<double> rolling_friction;
  std::optional<Combine> friction_combine;
  std::optional<Combine> bounce_combine;
  std::vector<std::string> layers;
  std::vector<std::string> collides_with;
  std::optional<double> static_friction;  // Absent: `friction` if that is given.
};

}  // namespace tumble
