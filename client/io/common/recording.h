#pragma once

#include <vector>

#include "client/io/gltf/affine.h"
#include "client/sdk/bake_receiver.h"

namespace tumble::client {

// A whole bake in memory, without repeats. Its frames count from 0.
class Recording {
 public:
  void Add(const Frame& frame);

  int frame_count() const { return static_cast<int>(times_.size()); }
  const std::vector<double>& times() const { return times_; }

  const Affine& At(int body, int frame) const;

  // In every frame, with `origin` taken as the world's.
  std::vector<Affine> PathOf(int body, Vec3 origin = {}) const;

  // A point amid the bodies, if 32-bit positions are too coarse out there; or else the world's origin.
  Vec3 LocalOrigin() const;

 private:
  struct Change {
    int frame;
    Affine placement;
  };

  std::vector<double> times_;
  std::vector<Matrix> last_;
  std::vector<std::vector<Change>> changes_;  // Of each body.
};

}  // namespace tumble::client
