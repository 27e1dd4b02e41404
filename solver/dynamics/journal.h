// Records, for the report, events that leave no trace in the state. The motion never depends on it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "solver/math/vec3.h"

namespace tumble {

// A point in the material of `body`, behind a contact with `other` that is deep or fast. See pass_through.h.
struct Probe {
  int body;
  int other;
  Vec3 point;                // In the body's frame.
  Vec3 last;                 // Where that was at the last check. This and the next two are in the other body's frame.
  Vec3 entry{};              // Where it went in.
  Vec3 normal{};             // Of the surface there, pointing back. 0 while it is outside.
  std::int64_t expires = 0;  // The substep in which it is dropped, unless it is inside. 0 while it is new.
};

// Two of the scene's bodies, or one and the ground, that went through each other.
struct Passage {
  int a;
  int b;
  std::int64_t at;  // The end of the substep in which that was found, in substeps since the first frame.
};

class Journal {
 public:
  static constexpr double kAnySpeed = std::numeric_limits<double>::infinity();

  Journal(int bodies, int substeps) : work(bodies), kept_awake_at(bodies), drives_(bodies), memory_(2 * substeps) {}

  // Records that the script drives the body in this substep. `speed` is how fast keys move its surface, in m/s, or
  // kAnySpeed for a release or an impulse.
  void RecordDrive(int body, std::int64_t step, double speed) {
    drives_[body] = {step, std::max(DriveOf(body, step), speed)};
  }

  // The top speed of the body's drive, or 0 if that ended over two frames ago. Until then, what it pressed may rebound.
  double DriveOf(int body, std::int64_t step) const {
    return drives_[body].at >= step - memory_ ? drives_[body].speed : 0;
  }

  // Drops the probes of the bodies for which is_outdated(body) is true.
  template <class IsOutdated>
  void ForgetProbes(const IsOutdated& is_outdated) {
    const auto has_one = [&](const Probe& probe) { return is_outdated(probe.body) || is_outdated(probe.other); };
    std::erase_if(probes, has_one);
    std::erase_if(new_probes, has_one);
  }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(kept_awake_at, drives_, probes, passages);
  }

  // The Inspector clears `ended_contacts` and `work` after each frame.
  std::vector<std::array<int, 2>> ended_contacts;  // The two bodies of each contact that has ended.
  std::vector<double> work;                 // For each body, the work that forces and fields did on it, in joules.
  std::vector<std::int64_t> kept_awake_at;  // For each body, the last substep of AwakeSet::KeepAwake().
  std::vector<Probe> probes;                // In order of `body` and `other`, with at most one for each such pair.
  std::vector<Probe> new_probes;            // Not yet among them. Empty between frames.
  std::vector<Passage> passages;            // In order of time.

 private:
  struct Drive {
    std::int64_t at = 0;  // The last substep of the drive.
    double speed = 0;
  };

  std::vector<Drive> drives_;
  int memory_;  // How long a drive is remembered, in substeps.
};

}  // namespace tumble
