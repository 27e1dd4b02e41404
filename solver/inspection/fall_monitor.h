#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/body/keyed_bodies.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/step_context.h"
#include "tumble/report.h"

namespace tumble {

// Finds the bodies that have fallen out of the world, which means that they are entirely below its bottom. The bottom
// is the lowest point, along gravity, of any body at the first frame, or of any body that keys or joints hold up now.
// It only reads the bodies and joints.
class FallMonitor {
 public:
  // Construct it at the first frame. `ground_stops_falls` says that there is a ground and gravity points into it.
  FallMonitor(const StepSettings& settings, const Bodies& bodies, const Joints& joints,
              std::span<const KeyedBody> keyed, bool ground_stops_falls);

  void Update(int frame_index, std::span<const int> awake);

  void AddTo(Report& report) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(fallen_since_, is_below_);
  }

 private:
  enum Side : std::int8_t { kTop = -1, kBottom = 1 };

  // The coordinate of a body's top or bottom along gravity, in metres. Larger is lower.
  double DepthOf(int body, Side side) const;
  bool CanSupport(int joint) const;
  double Bottom() const;

  const StepSettings& settings_;
  const Bodies& bodies_;
  const Joints& joints_;
  std::span<const KeyedBody> keyed_;
  Vec3 down_{};
  double initial_bottom_ = -Bodies::kMaxDistance;
  std::vector<int> fallen_since_;       // For each body, a frame index. Only meaningful while it is below.
  std::vector<std::uint8_t> is_below_;  // For each body. Both lists are empty if nothing can fall.
};

}  // namespace tumble
