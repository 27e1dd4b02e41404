// From a placement in every frame to keys.
#pragma once

#include <span>
#include <vector>

#include "client/io/gltf/affine.h"

namespace tumble::client {

// Shear is left out. From frame to frame no quaternion flips, and no mirror changes its axis.
std::vector<Trs> ToTrsPath(std::span<const Affine> path, Trs last = {});

// Whether that would move some axis by more than this share of its length.
bool HasShear(std::span<const Affine> path, double share);

// Leaves a path without shear, and returns the rotations that, applied first, put it back. For a body that moves
// rigidly they are all the same.
std::vector<Affine> TakeOutShear(std::span<Affine> path);

// One value in every frame.
class Track {
 public:
  // A value is held while each of its numbers stays within `tolerance`, so that rounding makes no keys.
  Track(int width, double tolerance) : width_(width), tolerance_(tolerance) {}

  void Add(std::span<const double> value);

  std::span<const double> At(int frame) const { return std::span(numbers_).subspan(frame * width_, width_); }
  bool IsNear(int frame, std::span<const double> value) const;

  // Those at which a change begins, goes on or ends: none if it never changes.
  std::vector<int> KeyFrames() const;

 private:
  int size() const { return static_cast<int>(numbers_.size() / width_); }

  std::size_t width_;
  double tolerance_;
  std::vector<double> numbers_;
};

// Translation, rotation and scale. That of scale has `tolerance` as a share of the smallest.
std::array<Track, 3> TracksOf(std::span<const Trs> path, double tolerance);

}  // namespace tumble::client
