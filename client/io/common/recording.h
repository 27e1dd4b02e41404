#pragma once

#include <vector>

#include "client/io/common/affine.h"
#include "client/sdk/bake_receiver.h"

namespace tumble::client {

// Holds a whole bake in memory. It stores a transform only when it changes. Samples are counted from 0.
class Recording {
 public:
  void Add(const Frame& frame);

  int sample_count() const { return static_cast<int>(times_.size()); }
  const std::vector<double>& times() const { return times_; }  // What each sample shows, on the scene's clock.

  // The time that plays at a sample or between two, and the first place at which a time plays. Outside the recording,
  // that is its nearer end.
  double TimeAt(double sample) const;
  double SampleAt(double time) const;

  const Affine& At(int body, int sample) const;

  // The angular velocity, or 0 if the body turns too slowly for the bake to have kept it.
  Vec3 SpinAt(int body, int sample) const;

  // Returns a body's transform in every sample, with positions relative to `origin`.
  std::vector<Affine> PathOf(int body, Vec3 origin = {}) const;

  // Returns a point near the middle of the bodies if they are so far out that 32-bit positions would be too coarse.
  // Otherwise returns the world origin.
  Vec3 LocalOrigin() const;

 private:
  struct Change {
    int sample;
    Affine placement;
  };

  std::vector<double> times_;
  std::vector<Matrix> last_;
  std::vector<std::vector<Change>> changes_;  // For each body, in order of sample.
  std::vector<std::vector<Spin>> spins_;      // For each sample, in order of body.
};

}  // namespace tumble::client
