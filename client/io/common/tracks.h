// Converts a body's transforms to animation keys.
#pragma once

#include <span>
#include <vector>

#include "client/io/common/affine.h"

namespace tumble::client {

// Decomposes each transform, and drops any shear. Quaternions and negative scales keep their signs from key to key.
std::vector<Trs> ToTrsPath(std::span<const Affine> path, Trs last = {});

// Whether dropping the shear would move an axis by more than `tolerance`, as a fraction of its length.
bool HasShear(std::span<const Affine> path, double tolerance);

// Factors each transform into one without shear, which replaces it in `path`, and a rotation that is applied first.
// Returns the rotations. They are constant for a body that moves rigidly.
std::vector<Affine> FactorOutShear(std::span<Affine> path);

inline constexpr double kMinGltfShear = 1e-6;  // Less shear is just the rounding of 32-bit matrices.

// What a player shows between two keys: the translation and the scale change linearly, and the rotation takes the
// shortest arc. Sheared keys play as the two nested nodes that FactorOutShear() gives.
class Tween {
 public:
  Tween(const Affine& from, const Affine& to);

  Affine At(double fraction) const;
  double angle() const { return Length(arc_); }  // Radians.

 private:
  Trs from_;
  Trs to_;
  Vec3 arc_;
  Quat inner_from_ = kNoRotation;
  Vec3 inner_arc_{};
};

// A body's keys. Their places are counted in samples of the recording, and may lie between two.
struct Path {
  void Add(double sample, const Affine& placement) {
    samples.push_back(sample);
    placements.push_back(placement);
  }

  // What a player shows. `sample` must be within the keys.
  Affine At(double sample) const;

  std::vector<double> samples;
  std::vector<Affine> placements;
};

// The value of one animated property at each key. A value is `width` numbers.
class Track {
 public:
  // The previous value is repeated while all numbers stay within `tolerance` of it, so that rounding errors add no
  // keys.
  Track(int width, double tolerance) : width_(width), tolerance_(tolerance) {}

  void Add(std::span<const double> value);

  std::span<const double> At(int key) const { return std::span(numbers_).subspan(key * width_, width_); }
  bool IsNear(int key, std::span<const double> value) const;

  // Returns the keys that differ from the key before or after. There are none if the value is constant.
  std::vector<int> NeededKeys() const;

 private:
  int size() const { return static_cast<int>(numbers_.size() / width_); }

  std::size_t width_;
  double tolerance_;
  std::vector<double> numbers_;
};

// Returns tracks for translation, rotation and scale. `tolerance` applies to the scale, relative to its smallest axis.
std::array<Track, 3> TracksOf(std::span<const Trs> path, double tolerance);

}  // namespace tumble::client
