#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "client/io/common/recording.h"
#include "solver/geometry/shape_library.h"

namespace tumble::client {

// The mass of a body or a cluster at one sample, in world space.
struct MassProperties {
  double mass;
  Vec3 centre;
  Quat axes;     // The principal ones.
  Vec3 moments;  // In kg·m², with the middle one about Y.
};

// The masses that the solver gave the bodies of a bake. A body is measured only when it is first asked for, since that
// is slow for a mesh.
class BakedMasses {
 public:
  // `scene` must need no expansion. Both must outlive this.
  BakedMasses(const Scene& scene, const Recording& recording);

  // The centre of mass in the body's own space, and the middle one of its three dimensions in metres.
  Vec3 CentreOf(int body) { return Measure(body).fitting.centre; }
  double WidthOf(int body) { return Width(Measure(body).fitting.collider); }

  // The mass of all that turns as one with an active body, from this sample to the next. A glued piece circles the
  // centre of mass of its cluster, and not its own.
  MassProperties OfCluster(int body, int sample);

 private:
  struct Measured {
    Fitting fitting;
    double mass;
    Vec3 moments;
  };

  struct Clusters {
    std::vector<std::pair<int, int>> members;  // Each body that does not turn alone, in order, and its cluster.
    std::vector<MassProperties> masses;
  };

  const Measured& Measure(int body);
  MassProperties OfBody(int body, int sample);
  Clusters FindClusters(int sample);

  const Scene& scene_;
  const Recording& recording_;
  ShapeLibrary library_;
  std::vector<std::optional<Measured>> measured_;  // By body.
  std::vector<std::optional<Clusters>> clusters_;  // By sample. Empty if nothing in the scene can be welded.
};

}  // namespace tumble::client
