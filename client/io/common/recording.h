#pragma once

#include <vector>

#include "client/io/common/affine.h"
#include "client/sdk/bake_receiver.h"

namespace tumble::client {

// Holds a whole bake in memory. It stores a transform only when it changes. Frames are counted from 0.
class Recording {
 public:
  void Add(const Frame& frame);

  int frame_count() const { return static_cast<int>(times_.size()); }
  const std::vector<double>& times() const { return times_; }

  const Affine& At(int body, int frame) const;

  // Returns a body's transform in every frame, with positions relative to `origin`.
  std::vector<Affine> PathOf(int body, Vec3 origin = {}) const;

  // Returns a point near the middle of the bodies if they are so far out that 32-bit positions would be too coarse.
  // Otherwise returns the world origin.
  Vec3 LocalOrigin() const;

 private:
  struct Change {
    int frame;
    Affine placement;
  };

  std::vector<double> times_;
  std::vector<Matrix> last_;
  std::vector<std::vector<Change>> changes_;  // For each body, in order of frame.
};

}  // namespace tumble::client
