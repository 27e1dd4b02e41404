#include "solver/simulation/joint_rules.h"

#include <algorithm>
#include <initializer_list>
#include <numbers>

#include "solver/math/assert.h"
#include "solver/scene/derived.h"

namespace tumble {
namespace {

constexpr int kCoordinateCount = static_cast<int>(Coordinate::kSpin) + 1;
constexpr int kTwist = static_cast<int>(Coordinate::kTwist);

// Indexed by Coordinate. A coordinate with no limits, spring or motor is unconstrained.
using CoordinateRules = std::array<JointAxis, kCoordinateCount>;

constexpr JointAxis kLocked = {Range{0, 0}};

bool IsLockedAxis(const JointAxis& axis) { return axis.limits && (*axis.limits)[0] == (*axis.limits)[1]; }

// Ranks an angular axis by how likely it is to rotate by more than half a turn. 0 means that it is locked.
int TwistPriority(const JointAxis& axis) {
  if (IsLockedAxis(axis)) return 0;
  if (axis.limits && std::max(-(*axis.limits)[0], (*axis.limits)[1]) < std::numbers::pi) return 1;
  if (axis.motor || (axis.spring && axis.spring->speed != 0)) return 4;
  return axis.spring ? 2 : 3;
}

// Chooses a generic joint's twist axis, which is the only one that can rotate by more than half a turn. It is the axis
// with the highest priority, or the locked axis if the other two tie.
int MainAxisOf(const Joint& joint) {
  if (joint.type != JointType::kGeneric) return 0;
  const auto priority = [&](int axis) { return TwistPriority(joint.axes[kTwist + axis % 3].value_or(kLocked)); };
  for (int axis = 1; axis < 3; ++axis) {
    const bool locked_and_others_tie =
        priority(axis) == 0 && priority(axis + 1) > 0 && priority(axis + 1) == priority(axis + 2);
    if (locked_and_others_tie || priority(axis) > std::max(priority(axis + 1), priority(axis + 2))) return axis;
  }
  return 0;
}

CoordinateRules AxesOf(const Joint& joint, int main_axis, double length) {
  CoordinateRules axes;
  auto& [x, y, z, twist, swing_y, swing_z, distance, cone, radius, angle, spin] = axes;
  const JointAxis own = {joint.limits, joint.spring, joint.motor};
  if (!ConstrainsMagnitude(joint.type)) std::fill_n(axes.begin(), 6, kLocked);
  // A distance or angle that is held at 0 has no direction to push in, so its components are locked instead.
  const auto constrain = [](JointAxis& magnitude, const JointAxis& rules,
                            std::initializer_list<JointAxis*> components) {
    if (rules.limits != Range{}) {
      magnitude = rules;
    } else {
      for (JointAxis* component : components) *component = kLocked;
    }
  };
  switch (joint.type) {
    case JointType::kFixed:
      break;
    case JointType::kHinge:
      twist = own;
      break;
    case JointType::kSlider:
      x = own;
      break;
    case JointType::kBall:
      twist = {joint.twist_limits, joint.spring};
      if (joint.limits == Range{}) break;
      swing_y = swing_z = {.spring = joint.spring};
      cone.limits = joint.limits;
      break;
    case JointType::kDistance:
      constrain(distance, own.limits || own.spring || own.motor ? own : JointAxis{Range{length, length}}, {&x, &y, &z});
      if (distance.spring) distance.spring->rest = distance.spring->rest.value_or(length);
      break;
    case JointType::kTube:
      constrain(radius, own, {&y, &z});
      break;
    case JointType::kCone:
      constrain(cone, own, {&swing_y, &swing_z});
      break;
    case JointType::kAngle:
      constrain(angle, own, {&twist, &swing_y, &swing_z});
      break;
    case JointType::kGeneric:
      for (int i = 0; i < 6; ++i) axes[i] = joint.axes[i / 3 * 3 + (i + main_axis) % 3].value_or(kLocked);
      break;
  }
  return axes;
}

FreeAxis FreeAxisFrom(const JointAxis& axis, Coordinate coordinate, double friction) {
  auto [low, high] = axis.limits.value_or(Range{-kUnlimited, kUnlimited});
  // A distance or angle cannot go below 0, so it needs no lower limit there, except to stop a motor that winds it in.
  if (coordinate >= Coordinate::kDistance && low <= 0) low = axis.motor ? 0 : -kUnlimited;
  const Spring spring = axis.spring.value_or(Spring());
  const Motor motor = axis.motor.value_or(Motor{0, 0});
  return {low,
          high,
          spring.stiffness,
          spring.damping,
          spring.rest.value_or(0),
          spring.speed,
          spring.slack,
          spring.max_force.value_or(kUnlimited),
          spring.per_mass,
          motor.speed,
          motor.max_force.value_or(kUnlimited),
          friction};
}

// Whether the joint's friction acts on a coordinate that is not locked. Where all three rotations are free, it acts
// on the spin as a whole, so that no axis is favoured.
bool HasFriction(const Joint& joint, const CoordinateRules& axes, Coordinate coordinate) {
  if (joint.friction == 0) return false;
  if (joint.type == JointType::kDistance) return coordinate == Coordinate::kDistance;
  if (joint.type == JointType::kTube) return coordinate == Coordinate::kRadius;
  const bool spins_freely = std::none_of(&axes[kTwist], &axes[kTwist + 3], IsLockedAxis);
  if (coordinate <= Coordinate::kAlongZ) return !ConstrainsMagnitude(joint.type);
  return spins_freely ? coordinate == Coordinate::kSpin : coordinate <= Coordinate::kSwingZ;
}

JointRules RulesAbout(int main_axis, const Joint& joint, double length) {
  JointRules rules = {.main_axis = main_axis};
  const CoordinateRules axes = AxesOf(joint, rules.main_axis, length);
  JointLayout& layout = rules.layout;
  const auto add = [&](int index) {
    TUMBLE_ASSERT(layout.count < kMaxCoordinates);
    const auto coordinate = layout.coordinates[layout.count++] = static_cast<Coordinate>(index);
    layout.has_angles = layout.has_angles || (!IsLinear(coordinate) && coordinate != Coordinate::kSpin);
    return coordinate;
  };
  for (int i = 0; i < kCoordinateCount; ++i) {
    if (!IsLockedAxis(axes[i])) continue;
    add(i);
    TUMBLE_ASSERT(layout.locked < layout.locked_at.size());
    layout.locked_at[layout.locked++] = (*axes[i].limits)[0];
  }
  for (int i = 0; i < kCoordinateCount; ++i) {
    const JointAxis& axis = axes[i];
    const bool rubs = HasFriction(joint, axes, static_cast<Coordinate>(i));
    if (IsLockedAxis(axis) || (!axis.limits && !axis.spring && !axis.motor && !rubs)) continue;
    rules.free_axes.push_back(FreeAxisFrom(axis, add(i), rubs ? joint.friction : 0));
  }
  const auto at_zero = [](const JointAxis& axis) { return axis.limits == Range{}; };
  layout.measures_angles = layout.has_angles && !std::all_of(&axes[kTwist], &axes[kTwist + 3], at_zero);
  return rules;
}

}  // namespace

JointRules RulesOf(const Joint& joint, double length) { return RulesAbout(MainAxisOf(joint), joint, length); }

std::vector<std::vector<FreeAxis>> KeyedAxesOf(Joint joint, double length) {
  const int main_axis = MainAxisOf(joint);
  std::vector<std::vector<FreeAxis>> keyed;
  for (const JointKey& key : joint.keys) {
    const auto apply = [&](auto& owner) {
      if (key.spring) owner.spring = key.spring;
      if (key.motor) owner.motor = key.motor;
    };
    if (!key.axis) apply(joint);
    for (int i = 0; i < 6; ++i) {
      if (std::optional<JointAxis>& axis = joint.axes[i]; axis && key.axis == kJointAxisNames[i]) apply(*axis);
    }
    keyed.push_back(RulesAbout(main_axis, joint, length).free_axes);
  }
  return keyed;
}

}  // namespace tumble
