#include <algorithm>
#include <initializer_list>
#include <string>

#include "solver/simulation/validate.h"

namespace tumble {
namespace {

void CheckOneOf(std::string_view choices, std::initializer_list<bool> given, Checker& check) {
  const auto count = std::ranges::count(given, true);
  if (count == 0) check.Fail("", "needs one of " + std::string(choices));
  if (count > 1) check.Fail("", "has more than one of " + std::string(choices) + "; give each an entry of its own");
}

void CheckTarget(const Scene& scene, const Indices& bodies, const std::string& id, Checker& check) {
  const auto found = bodies.find(id);
  if (found == bodies.end()) {
    return check.Fail(
        "body", id.empty() ? "is missing or empty; give the id of an active body" : "no body has the id " + Quote(id));
  }
  check.About(id);
  if (scene.bodies[found->second].kind == Kind::kPassive) {
    check.Fail("body", "a passive body is never pushed; make it active, or give it keys instead");
  }
}

void CheckPoint(const std::optional<Vector>& point, bool only_turns, Checker& check) {
  check.AllWithin("point", point, kLongestLength);
  if (point && only_turns) check.Fail("point", "makes no difference to what only turns a body; remove it");
}

template <class ForceOrField>
void CheckSpan(const ForceOrField& source, Checker& check) {
  check.Time("start", source.start);
  check.NotNegative("duration", source.duration.value_or(0), kLatestTime);
}

void CheckForce(const Force& force, Checker& check) {
  CheckOneOf("force, acceleration and torque",
             {force.force.has_value(), force.acceleration.has_value(), force.torque.has_value()}, check);
  check.AllWithin("force", force.force, kStrongest);
  check.AllWithin("acceleration", force.acceleration, kStrongest);
  check.AllWithin("torque", force.torque, kStrongest);
  CheckPoint(force.point, force.torque.has_value(), check);
  CheckSpan(force, check);
}

void CheckImpulse(const Impulse& impulse, Checker& check) {
  CheckOneOf("impulse and angular_impulse", {impulse.impulse.has_value(), impulse.angular_impulse.has_value()}, check);
  check.AllWithin("impulse", impulse.impulse, kStrongest);
  check.AllWithin("angular_impulse", impulse.angular_impulse, kStrongest);
  CheckPoint(impulse.point, impulse.angular_impulse.has_value(), check);
  check.Time("time", impulse.time);
}

void CheckRadial(const Radial& radial, Checker& check) {
  check.AllWithin("radial.center", radial.center, kLongestLength);
  check.Within("radial.strength", radial.strength, -kStrongest, kStrongest);
  check.Positive("radial.radius", radial.radius.value_or(1), kShortestLength, kLongestLength);
  if (radial.falloff == Falloff::kInverseSquare && !radial.radius) {
    check.Fail("radial.radius", "is missing; an inverse square needs the distance at which it has its full strength");
  }
}

void CheckField(const Field& field, Checker& check) {
  CheckOneOf("electric, magnetic, wind and radial",
             {field.electric.has_value(), field.magnetic.has_value(), field.wind.has_value(), field.radial.has_value()},
             check);
  check.AllWithin("electric", field.electric, kStrongest);
  check.AllWithin("magnetic", field.magnetic, kStrongest);
  if (field.wind) {
    check.AllWithin("wind.velocity", field.wind->velocity, kStrongest);
    check.NotNegative("wind.drag", field.wind->drag, kFastestDecay);
  }
  if (field.radial) CheckRadial(*field.radial, check);
  CheckSpan(field, check);
}

}  // namespace

void CheckTimeline(const Scene& scene, const Indices& bodies, Checker& check) {
  check.InEach("forces", scene.forces, [&](const Force& force) {
    if (force.body) CheckTarget(scene, bodies, *force.body, check);
    CheckForce(force, check);
  });
  check.InEach("impulses", scene.impulses, [&](const Impulse& impulse) {
    CheckTarget(scene, bodies, impulse.body, check);
    CheckImpulse(impulse, check);
  });
  check.InEach("fields", scene.fields, [&](const Field& field) { CheckField(field, check); });
}

}  // namespace tumble
