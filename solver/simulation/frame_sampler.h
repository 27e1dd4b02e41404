#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "solver/dynamics/world.h"
#include "tumble/scene.h"

namespace tumble {

// Reads the bodies' motion at the samples that lie inside a frame. While the frame is solved, it keeps their state at
// both ends of each substep that has a sample. It never affects the motion.
class FrameSampler {
 public:
  struct State {
    Pose pose;
    Velocity velocity;
    std::int64_t is_simulated;  // If not, its keys tell where it is.
  };

  // `active` has the bodies of Kind::kActive. All three must outlive this.
  FrameSampler(const Settings& settings, const World& world, const std::vector<int>& active)
      : settings_(settings), world_(world), active_(active) {}

  // Call before a frame is solved, and then Observe() after each of its substeps.
  void BeginFrame();
  void Observe();

  // Frees what is kept, once the last sample inside the frame has been read.
  void Clear() { snapshots_ = {}; }

  // The state of each of `active` at a sample inside the frame, whose time is in substeps since the first frame.
  std::vector<State> StatesAt(double steps) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(first_step_, snapshots_);
  }

 private:
  bool IsNeeded(std::int64_t step) const;

  const Settings& settings_;
  const World& world_;
  const std::vector<int>& active_;
  std::int64_t first_step_ = 0;                // Of the frame.
  std::vector<std::vector<State>> snapshots_;  // For its start and the end of each substep. Empty where none is needed.
};

}  // namespace tumble
