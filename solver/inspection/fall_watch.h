#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/body/keyed_bodies.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/step_context.h"
#include "tumble/report.h"

namespace tumble {

// Finds the bodies that are wholly below the world's bottom. That is the lowest point, along gravity, of all bodies as
// they start, and of those that keys or joints hold now.
class FallWatch {
 public:
  // At the first frame. Nothing falls past a ground that gravity points into.
  FallWatch(const StepSettings& settings, const Bodies& bodies, const Joints& joints, std::span<const KeyedBody> keyed,
            bool ground_holds);

  void Look(int frame_index, std::span<const int> awake);

  void Describe(Report& report) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(fallen_since_, is_below_);
  }

 private:
  // How far along gravity a body's top (-1) or bottom (1) is.
  double DepthOf(int body, int side) const;
  bool HoldsUp(int joint) const;
  double Bottom() const;

  const StepSettings& settings_;
  const Bodies& bodies_;
  const Joints& joints_;
  std::span<const KeyedBody> keyed_;
  Vec3 down_{};
  double first_bottom_ = -Bodies::kFarthest;
  std::vector<int> fallen_since_;  // These two are empty if nothing can fall.
  std::vector<std::uint8_t> is_below_;
};

}  // namespace tumble
