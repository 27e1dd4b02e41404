// What a scene's bodies and bones look like.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "client/io/common/surface.h"

namespace tumble::client {

enum class Role : std::uint8_t { kActive, kPassive, kBone };

struct RoleStyle {
  const char* name;
  Vector color;  // Linear RGB.
};

inline constexpr std::array<RoleStyle, 3> kRoleStyles = {
    {{"active", {0.9, 0.3, 0.05}}, {"passive", {0.25, 0.25, 0.27}}, {"bone", {0.1, 0.4, 0.85}}}};

inline const RoleStyle& StyleOf(Role role) { return kRoleStyles[static_cast<int>(role)]; }

struct PlacedSurface {
  int surface;
  Affine placement;  // In the body's own space.
};

struct Figure {
  Role role;
  std::vector<PlacedSurface> children;
};

struct Figures {
  std::vector<Surface> surfaces;
  std::vector<Figure> bodies;  // As OutputIds().
};

// `scene` must be valid.
Figures DrawFigures(const Scene& scene);

}  // namespace tumble::client
