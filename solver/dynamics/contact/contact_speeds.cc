#include "solver/dynamics/contact/contact_speeds.h"

#include <utility>

namespace tumble {
namespace {

// The second-order term by which rotation takes the contact's points off straight lines in a substep, in metres.
double ArcError(const StepSettings& settings, const Bodies& bodies, const Pair& pair, const Manifold& manifold,
                const ContactFeatures& features) {
  Vec3 arm_b{};
  for (const ManifoldPoint& point : std::span(manifold.points).first(manifold.count))
    arm_b += point.arm_b / manifold.count;
  const std::array arms = {arm_b + bodies.Offset(pair.a, pair.b) + features.advanced, arm_b};
  double error = 0;
  for (const int side : {0, 1}) {
    const int body = side == 0 ? pair.a : pair.b;
    double radius = bodies.mass[body].max_extent;
    if (!bodies.IsActive(body)) radius = std::min(radius, Length(arms[side]));
    if (features.round[side]) radius = std::min(radius, Length(Cross(arms[side], manifold.normal)));  // As on a wheel.
    error += LengthSquared(bodies.motion[body].velocity.angular * settings.step) * radius / 2;
  }
  return error;
}

// A sheet can pass another within much less than its size, also one that lies on its far side.
double PassingDepth(const Bodies& bodies, const ContactStore& contacts, const Pair& pair, double size) {
  double depth = size;
  for (const auto& [body, other] : {std::pair(pair.a, pair.b), std::pair(pair.b, pair.a)}) {
    const Traits& traits = bodies.traits[body];
    if (traits.role != Role::kActive || traits.thickness >= depth) continue;
    if (bodies.IsActive(other) || contacts.CountOf(body) > (pair.contact == kNone ? 0 : 1)) depth = traits.thickness;
  }
  return depth;
}

}  // namespace

int NeededMultiplier(const StepSettings& settings, const Bodies& bodies, const ContactStore& contacts, const Pair& pair,
                     const Manifold& manifold, const ContactFeatures& features, const ContactMotion& motion,
                     double closing_speed) {
  const double approach = closing_speed * settings.step;
  const double rotation_travel = (bodies.RotationSpeed(pair.a) + bodies.RotationSpeed(pair.b)) * settings.step;
  if (approach + rotation_travel < manifold.separation ||
      IsCrushedByKeys(bodies, pair.a, pair.b, manifold, motion.size))
    return 0;
  // A point that rotation moves by d leaves its line by d² / 2r, and r is at least half the size.
  if (approach < tuning::kMaxApproach * motion.thickness &&
      Square(rotation_travel) < tuning::kMechanismArcError * Square(motion.size))
    return 0;
  const bool is_large = (bodies.activity[pair.a].in_large_island | bodies.activity[pair.b].in_large_island) != 0;
  // Teeth that rattle in their backlash carry their load by impacts alone.
  const bool may_mesh = !IsConvex(bodies.traits[pair.a].collider) && !IsConvex(bodies.traits[pair.b].collider);
  const bool drives_mechanism =
      ((motion.loaded && !is_large) || may_mesh) && (bodies.InMechanism(pair.a) || bodies.InMechanism(pair.b));
  double max_error = motion.loaded ? tuning::kMaxArcError : tuning::kMaxMargin;
  if (is_large) max_error = tuning::kLargeIslandArcError;
  if (drives_mechanism) max_error = tuning::kMechanismArcError;
  const double max_approach = is_large ? tuning::kLargeIslandApproach : tuning::kMaxApproach;
  const double rate =
      std::max(approach / (max_approach * PassingDepth(bodies, contacts, pair, motion.size)),
               std::sqrt(ArcError(settings, bodies, pair, manifold, features) / (max_error * motion.size)));
  return rate > 1 ? FineMultiplierFrom(rate * tuning::kFineStepReserve * tuning::kSolvesPerFineStep) : 0;
}

}  // namespace tumble
