// Samples a mesh's keys at the frames of a bake, for the formats that show it deforming.
#pragma once

#include <span>
#include <vector>

#include "client/io/common/affine.h"
#include "tumble/shape.h"

namespace tumble::client {

// Returns the points at a time in seconds. There must be at least one key.
std::vector<Vec3> DeformedPoints(std::span<const MeshKey> keys, double time);

// Returns the indices into `times` at which the mesh differs from the frame before or after. There are none if it is
// the same at all of them.
std::vector<int> DeformingFrames(std::span<const MeshKey> keys, std::span<const double> times);

// Drops frames wherever that leaves a gap of at most `max_gap`. So the first, the last and the ends of long pauses
// stay.
std::vector<int> ThinFrames(std::span<const int> frames, int max_gap);

}  // namespace tumble::client
