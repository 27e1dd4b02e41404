#include "solver/simulation/joint_rules.h"
#include "solver/scene/joint_types.h"

#include <algorithm>
#include <initializer_list>
#include <numbers>
#include <optional>

#include "solver/dynamics/tuning.h"

namespace tumble {
namespace {

constexpr double kEndless = 1e100;  // Unlike infinity, it can be multiplied by 0.
constexpr int kCoordinates = static_cast<int>(Coordinate::kAngle) + 1;
constexpr int kTwist = static_cast<int>(Coordinate::kTwist);

// For each coordinate. One with no limits, spring or motor is free.
using Axes = std::array<JointAxis, kCoordinates>;

constexpr JointAxis kLocked = {Range{0, 0}};

bool IsLockedAxis(const JointAxis& axis) { return axis.limits && (*axis.limits)[0] == (*axis.limits)[1]; }

// How likely an angle is to pass half a turn.
int Spin(const JointAxis& axis) {
  if (IsLockedAxis(axis)) return 0;
  if (axis.limits && std::max(-(*axis.limits)[0], (*axis.limits)[1]) < std::numbers::pi) return 1;
  if (axis.motor || (axis.spring && axis.spring->speed != 0)) return 4;
  return axis.spring ? 2 : 3;
}

// Twist is the only angle that may pass half a turn. It goes to the axis that needs it most, or else to the held one.
int MainAxisOf(const Joint& joint) {
  const auto spin = [&](int axis) { return Spin(joint.axes[kTwist + axis % 3].value_or(kLocked)); };
  for (int axis = 1; axis < 3; ++axis) {
    const bool alone_locked = spin(axis) == 0 && spin(axis + 1) > 0 && spin(axis + 1) == spin(axis + 2);
    if (alone_locked || spin(axis) > std::max(spin(axis + 1), spin(axis + 2))) return axis;
  }
  return 0;
}

Axes AxesOf(const Joint& joint, int main_axis, double length) {
  Axes axes;
  auto& [x, y, z, twist, swing_y, swing_z, distance, cone, radius, angle] = axes;
  const JointAxis own = {joint.limits, joint.spring, joint.motor};
  if (!MeasuresOneSize(joint.type)) std::fill_n(axes.begin(), 6, kLocked);
  // A size of 0 has no direction to hold, so its parts are held instead.
  const auto rule = [](JointAxis& size, const JointAxis& rules, std::initializer_list<JointAxis*> parts) {
    if (rules.limits != Range{}) {
      size = rules;
    } else {
      for (JointAxis* part : parts) *part = kLocked;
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
      rule(distance, own.limits || own.spring || own.motor ? own : JointAxis{Range{length, length}}, {&x, &y, &z});
      if (distance.spring) distance.spring->rest = distance.spring->rest.value_or(length);
      break;
    case JointType::kTube:
      rule(radius, own, {&y, &z});
      break;
    case JointType::kCone:
      rule(cone, own, {&swing_y, &swing_z});
      break;
    case JointType::kAngle:
      rule(angle, own, {&twist, &swing_y, &swing_z});
      break;
    case JointType::kGeneric:
      for (int i = 0; i < 6; ++i) axes[i] = joint.axes[i / 3 * 3 + (i + main_axis) % 3].value_or(kLocked);
      break;
  }
  return axes;
}

FreeAxis FreeAxisFrom(const JointAxis& axis, Coordinate coordinate) {
  auto [low, high] = axis.limits.value_or(Range{-kEndless, kEndless});
  // A length passes through 0, and rises again. A winch has to stop there.
  if (coordinate >= Coordinate::kDistance && low <= 0) low = axis.motor ? 0 : -kEndless;
  const Spring spring = axis.spring.value_or(Spring());
  const Motor motor = axis.motor.value_or(Motor{0, 0});
  return {low,
          high,
          spring.stiffness,
          spring.damping,
          spring.rest.value_or(0),
          spring.speed,
          spring.slack,
          spring.max_force.value_or(kEndless),
          spring.per_mass ? 1.0 : 0.0,
          motor.speed,
          motor.max_force.value_or(kEndless),
          !motor.max_force && motor.speed != 0 ? tuning::kEndlessMotorSlip : tuning::kMotorSlip};
}

}  // namespace

JointRules RulesOf(const Joint& joint, double length) {
  JointRules rules = {.main_axis = joint.type == JointType::kGeneric ? MainAxisOf(joint) : 0};
  const Axes axes = AxesOf(joint, rules.main_axis, length);
  JointLayout& layout = rules.layout;
  const auto add = [&](int index) {
    const auto coordinate = layout.coordinates[layout.count++] = static_cast<Coordinate>(index);
    layout.turns = layout.turns || !IsLinear(coordinate);
    return coordinate;
  };
  for (int i = 0; i < kCoordinates; ++i) {
    if (!IsLockedAxis(axes[i])) continue;
    add(i);
    rules.locked_at[layout.locked++] = (*axes[i].limits)[0];
  }
  for (int i = 0; i < kCoordinates; ++i) {
    const JointAxis& axis = axes[i];
    if (!IsLockedAxis(axis) && (axis.limits || axis.spring || axis.motor))
      rules.free_axes.push_back(FreeAxisFrom(axis, add(i)));
  }
  const auto at_zero = [](const JointAxis& axis) { return axis.limits == Range{}; };
  if (std::all_of(&axes[kTwist], &axes[kTwist + 3], at_zero)) layout.turns = false;
  return rules;
}

}  // namespace tumble
