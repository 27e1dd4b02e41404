// Converts a body's transforms in every frame to animation keys.
#pragma once

#include <span>
#include <vector>

#include "client/io/common/affine.h"

namespace tumble::client {

// Decomposes each transform, and drops any shear. Quaternions and negative scales keep their signs from frame to frame.
std::vector<Trs> ToTrsPath(std::span<const Affine> path, Trs last = {});

// Whether dropping the shear would move an axis by more than `tolerance`, as a fraction of its length.
bool HasShear(std::span<const Affine> path, double tolerance);

// Factors each transform into one without shear, which replaces it in `path`, and a rotation that is applied first.
// Returns the rotations. They are constant for a body that moves rigidly.
std::vector<Affine> FactorOutShear(std::span<Affine> path);

// The value of one animated property in every frame. A value is `width` numbers.
class Track {
 public:
  // The previous value is repeated while all numbers stay within `tolerance` of it, so that rounding errors add no
  // keys.
  Track(int width, double tolerance) : width_(width), tolerance_(tolerance) {}

  void Add(std::span<const double> value);

  std::span<const double> At(int frame) const { return std::span(numbers_).subspan(frame * width_, width_); }
  bool IsNear(int frame, std::span<const double> value) const;

  // Returns the frames that differ from the frame before or after. There are none if the value is constant.
  std::vector<int> KeyFrames() const;

 private:
  int size() const { return static_cast<int>(numbers_.size() / width_); }

  std::size_t width_;
  double tolerance_;
  std::vector<double> numbers_;
};

// Returns tracks for translation, rotation and scale. `tolerance` applies to the scale, relative to its smallest axis.
std::array<Track, 3> TracksOf(std::span<const Trs> path, double tolerance);

}  // namespace tumble::client
