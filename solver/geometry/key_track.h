#pragma once

#include <vector>

#include "solver/geometry/placement.h"
#include "tumble/scene.h"

namespace tumble {

// Seconds. Times this close count as equal, because exporters round them.
inline constexpr double kTimeTolerance = 1e-6;

// Interpolates a placement between keys, of which it keeps a copy. The origin, scale and shear change linearly, and the
// rotation follows the shortest arc. Before the first key and after the last, that key holds.
class KeyTrack {
 public:
  // `keys` must be valid and not empty.
  explicit KeyTrack(const std::vector<Key>& keys);

  Matrix At(double time) const;

  // Whether the placement is certain to be constant, because there is one key or the interval is outside the keys.
  bool IsStillDuring(double begin, double end) const {
    return samples_.size() == 1 || end <= samples_.front().key.time || begin >= samples_.back().key.time;
  }

  struct Rate {
    Vec3 linear;   // Of the origin, in m/s.
    Vec3 angular;  // In rad/s.
  };

  // The velocity just before `time`. At a key, it is that of the interval that ends there. That also applies for one
  // millisecond after the last key.
  Rate RateBefore(double time) const;

  // Whether the keys differ in scale or shear.
  bool Deforms() const;

  // The scale and shear at `time`, or at each key. A placement's linear part is a rotation times that.
  Mat3 StretchAt(double time) const;
  std::vector<Mat3> Stretches() const;

 private:
  struct Sample {
    Key key;
    Quat rotation;
    Mat3 stretch;  // The key's linear part is rotation * stretch.
    Vec3 arc;      // The rotation vector to the next key.
  };

  std::vector<Sample>::const_iterator FirstAfter(double time) const;

  std::vector<Sample> samples_;
};

// The track of a body's keys. A body without keys stays at its matrix.
inline KeyTrack TrackOf(const Body& body) {
  return KeyTrack(body.keys.empty() ? std::vector<Key>{{0, body.matrix}} : body.keys);
}

}  // namespace tumble
