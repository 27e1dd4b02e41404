#include "solver/dynamics/force/influence.h"

namespace tumble {

bool FieldSource::Place(const StepContext& context, const Bodies& bodies, const Clusters& clusters,
                        double seconds_ago) {
  Pose frame = {{}, kNoRotation};
  if (carrier_ != kNone) {
    const auto [pose, velocity] = clusters.MotionOf(carrier_);
    const double seconds = context.settings.step / 2 - seconds_ago;
    frame = bodies.placements[carrier_].RigidPartAt(
        {pose.position + velocity.linear * seconds, Rotated(pose.orientation, velocity.angular * seconds)});
  }
  const PlacedField now(field_, context.MiddleTime() - seconds_ago, frame);
  const bool has_changed = !placed_ || !now.IsSameAs(*placed_);
  placed_ = now;
  return has_changed;
}

}  // namespace tumble
