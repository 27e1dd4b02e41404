#pragma once

#include <vector>

#include "solver/geometry/placement.h"
#include "tumble/scene.h"

namespace tumble {

// A keyed placement over time. Between keys the origin, scale and shear go linearly, and the rotation by the shortest
// arc. Outside the keys the nearest one holds.
class KeyTrack {
 public:
  // `keys` must be valid and not empty.
  explicit KeyTrack(const std::vector<Key>& keys);

  Matrix At(double time) const;

  // Whether the keys differ in scale or shear.
  bool Deforms() const;

 private:
  struct Sample {
    Key key;
    Quat rotation;
    Mat3 stretch;  // The key's linear part is rotation * stretch.
    Vec3 arc;      // The turn to the next key.
  };

  std::vector<Sample> samples_;
};

}  // namespace tumble
