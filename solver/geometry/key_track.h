#pragma once

#include <vector>

#include "solver/geometry/placement.h"
#include "tumble/scene.h"

namespace tumble {

// Seconds. Times this close are taken to differ only by the rounding of an export.
inline constexpr double kSameMoment = 1e-6;

// A keyed placement over time. Between keys the origin, scale and shear go linearly, and the rotation by the shortest
// arc. Outside the keys the nearest one holds.
class KeyTrack {
 public:
  // `keys` must be valid and not empty.
  explicit KeyTrack(const std::vector<Key>& keys);

  Matrix At(double time) const;

  // Whether this span of time lies outside the keys, where nothing moves.
  bool HoldsThrough(double begin, double end) const {
    return samples_.size() == 1 || end <= samples_.front().key.time || begin >= samples_.back().key.time;
  }

  struct Rate {
    Vec3 linear;  // Of the origin.
    Vec3 angular;
  };

  // The velocity just before `time`. A key at the same moment counts as not yet reached, as does a last key that was
  // passed within a millisecond.
  Rate RateBefore(double time) const;

  // Whether the keys differ in scale or shear.
  bool Deforms() const;

 private:
  struct Sample {
    Key key;
    Quat rotation;
    Mat3 stretch;  // The key's linear part is rotation * stretch.
    Vec3 arc;      // The turn to the next key.
  };

  std::vector<Sample>::const_iterator FirstAfter(double time) const;

  std::vector<Sample> samples_;
};

}  // namespace tumble
