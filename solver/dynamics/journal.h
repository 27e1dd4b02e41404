// What happens between frames and leaves no trace in the state. The motion never depends on it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <vector>

namespace tumble {

class Journal {
 public:
  static constexpr double kAnySpeed = std::numeric_limits<double>::infinity();

  Journal(int bodies, int substeps) : work(bodies), kept_awake_at(bodies), drives_(bodies), memory_(2 * substeps) {}

  // Keys move the body's surface at up to `speed` in this substep. A release or an impulse has kAnySpeed.
  void NoteDrive(int body, std::int64_t step, double speed) {
    drives_[body] = {step, std::max(DriveOf(body, step), speed)};
  }

  // The top speed of a drive that went on into this frame or the last, for what it pressed may still spring back. Or 0.
  double DriveOf(int body, std::int64_t step) const {
    return drives_[body].at >= step - memory_ ? drives_[body].speed : 0;
  }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(kept_awake_at, drives_);
  }

  // The reader clears these two after each frame.
  std::vector<std::array<int, 2>> touched;  // The bodies of each contact that has ended.
  std::vector<double> work;                 // For each body: the joules that forces and fields gave it.

  std::vector<std::int64_t> kept_awake_at;  // For each body: the last substep in which something kept it awake.

 private:
  struct Drive {
    std::int64_t at = 0;
    double speed = 0;
  };

  std::vector<Drive> drives_;
  int memory_;  // Substeps.
};

}  // namespace tumble
