#include "solver/dynamics/force/influence.h"

namespace tumble {

bool FieldSource::Place(const StepContext& context, const Bodies& bodies, const Clusters& clusters,
                        double seconds_ago) {
  ColliderPose frame;
  if (carrier_ != kNone) {
    const auto [pose, velocity] = clusters.MotionOf(carrier_);
    const double seconds = context.settings.step / 2 - seconds_ago;
    frame = bodies.placements[carrier_].InWorld(
        {pose.position + velocity.linear * seconds, Rotated(pose.orientation, velocity.angular * seconds)});
  }
  const PlacedField now(field_, context.MiddleTime() - seconds_ago, frame);
  const bool has_changed = !placed_ || !now.IsSameAs(*placed_);
  placed_ = now;
  return has_changed;
}

Load FieldSource::LoadOn(const Bodies& bodies, const Clusters& clusters, int body, double seconds) const {
  if (!placed_ || (body == carrier_ && !field_.pushes_carrier) || (!felt_by_.empty() && !felt_by_[body])) return {};
  if (!ActsByArea(field_) || clusters.IndexOf(body) == kNone) return LoadOf(*placed_, bodies, body, seconds, {});
  thread_local std::vector<Vec3> hidden_faces;
  clusters.ListGluedFaces(body, hidden_faces);
  return LoadOf(*placed_, bodies, body, seconds, hidden_faces);
}

Variation FieldSource::variation() const {
  if (carrier_ != kNone || field_.keys.size() > 1 || field_.turbulence) return Variation::kWithTime;
  const bool is_uniform = field_.uniform || field_.electric || (field_.wind && !field_.wind->air_density) ||
                          (field_.drag && field_.drag->quadratic == 0);
  return is_uniform && !field_.radius && field_.ramps.empty() ? Variation::kSteady : Variation::kWithMotion;
}

Variation Influence::variation() const {
  if (const auto* field = std::get_if<FieldSource>(&source)) return field->variation();
  const auto& force = std::get<Force>(source);
  return force.point || force.torque ? Variation::kWithMotion : Variation::kSteady;
}

}  // namespace tumble
