#pragma once

#include <utility>
#include <vector>

#include "solver/geometry/shape_library.h"
#include "tumble/scene.h"

namespace tumble {

// A body's shape with its nested compounds and references flattened into one list, and its mass distribution.
struct FlatShape {
  std::vector<ChildShape> children;
  std::vector<double> masses;  // Of each child.
  MassDistribution distribution;
  std::vector<std::pair<int, MeshTrack*>> mesh_tracks;  // For each child that is a mesh with keys.
  bool density_on_open_mesh = false;  // Whether a density was given for a mesh that encloses no volume.
};

// Fills in the zero columns of a degenerate polytope with the minimum thickness, perpendicular to the other columns.
Mat3 Thickened(Mat3 linear, int rank);

// `linear` maps the body's local space to the frame in which the children are wanted. The shape must be valid.
FlatShape Flatten(const Body& body, const Mat3& linear, ShapeLibrary& library);

}  // namespace tumble
