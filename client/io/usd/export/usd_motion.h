// Writes the motion of the current prim.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/io/common/tracks.h"
#include "client/io/usd/export/usd_output.h"

namespace tumble::client {

inline constexpr double kUsdRounding = 1e-10;  // A smaller relative change of scale or shear is ignored.

// Writes transform operations that follow a path in the scene's world. Their names end in `suffix`. `order` has those
// that the caller has written, which come before them.
void WriteMotion(const UsdOutput& out, Path path, const std::string& suffix = "", std::vector<std::string> order = {});

// The instances of a PointInstancer, in its space and the layer's units. They must have no shear.
struct InstanceMotion {
  int count;
  std::function<Affine(int instance, int sample)> placement;
  std::function<Vec3(int instance, int sample)> spin;  // As Recording::SpinAt() gives it.
};

// Writes their positions, orientations, scales and velocities.
void WriteInstanceMotion(const UsdOutput& out, const InstanceMotion& motion);

// Whether the instances of a PointInstancer could not show this placement. They have 32 bits.
inline bool IsSheared(const Affine& placement) { return HasShear({&placement, 1}, 3e-7); }

}  // namespace tumble::client
