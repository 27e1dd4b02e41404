#pragma once

#include <algorithm>
#include <vector>

#include "solver/math/assert.h"
#include "tumble/report.h"

namespace tumble {

// Records the kinetic energy of each frame in bounded memory. When the list is full, it halves its resolution, and
// keeps the higher value of each pair.
class EnergyCurve {
 public:
  // Call for every frame, in order.
  void Add(int frame_index, double energy) {
    if (frame_index / stride_ == Report::kMostEnergies) Halve();
    if (frame_index % stride_ == 0) peaks_.push_back(0);
    TUMBLE_ASSERT(std::ssize(peaks_) == frame_index / stride_ + 1);
    peaks_.back() = std::max(peaks_.back(), energy);
  }

  void AddTo(Report& report) const {
    report.kinetic_energy = peaks_;
    report.frames_per_energy = stride_;
  }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(peaks_, stride_);
  }

 private:
  void Halve() {
    for (std::size_t i = 0; i < peaks_.size() / 2; ++i) peaks_[i] = std::max(peaks_[2 * i], peaks_[2 * i + 1]);
    peaks_.resize(peaks_.size() / 2);
    stride_ *= 2;
  }

  std::vector<double> peaks_;
  int stride_ = 1;  // Frames per entry of `peaks_`.
};

}  // namespace tumble
