#pragma once

#include <vector>

#include "solver/geometry/triangle_mesh.h"

namespace tumble {

// Times on the scene's clock, in seconds.
struct Interval {
  double begin;
  double end;

  bool operator==(const Interval&) const = default;
};

// Owns a mesh whose points follow keys, and moves them through each substep. The mesh's bounds hold all of its keys.
// Its state depends only on the last calls, so a checkpoint needs none of it, and several bodies may share it.
class MeshTrack {
 public:
  // `mesh` must be valid and have keys. It starts as it is at `time`.
  MeshTrack(const Mesh& mesh, double time);

  const TriangleMesh& mesh() const { return mesh_; }

  // Fits the tree to the whole of `frame`, and finds how the points move in `substep`, which is a part of it.
  void BeginSubstep(Interval frame, Interval substep);

  // Puts the points this fraction of the way through that substep.
  void MoveTo(double fraction);

  // The speed of the fastest point in that substep, in the mesh's units per second.
  double top_speed() const { return top_speed_; }

  // The velocity of the part of the surface that is nearest to `point`, and the square of the distance to it. That is
  // infinite if no part is within about `reach`.
  struct Nearest {
    Vec3 velocity;
    double squared_distance;
  };
  Nearest VelocityNear(Vec3 point, double reach) const;

 private:
  Interval WithinKeys(Interval interval) const;
  void PointsAt(double time, std::vector<Vec3>& points) const;
  void FitTree(Interval frame);

  std::vector<double> times_;
  std::vector<std::vector<Vec3>> keys_;  // The points at each of `times_`.
  TriangleMesh mesh_;
  Interval fitted_;   // The times that the tree covers, within the keys.
  Interval substep_;  // Within the keys too.
  double fraction_ = 0;
  double top_speed_ = 0;
  double seconds_ = 1;  // The whole length of the substep.
  std::vector<Vec3> start_;
  std::vector<Vec3> end_;
};

}  // namespace tumble
