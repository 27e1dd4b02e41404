#include <algorithm>
#include <initializer_list>
#include <string>

#include "solver/scene/validate.h"

namespace tumble {
namespace {

void CheckOneOf(std::string_view choices, std::initializer_list<bool> given, Checker& check) {
  const auto count = std::ranges::count(given, true);
  if (count == 0) check.Fail("", "needs one of " + std::string(choices), FieldReason::kMissing);
  if (count > 1)
    check.Fail("", "has more than one of " + std::string(choices) + "; give each an entry of its own",
               FieldReason::kConflict);
}

void CheckTarget(const Scene& scene, const Indices& bodies, const std::string& id, Checker& check) {
  const auto found = bodies.find(id);
  if (id.empty()) return check.FailMissing("body", "give the id of an active body");
  if (found == bodies.end()) return check.Fail("body", "no body has the id " + Quote(id));
  check.About(id);
  if (scene.bodies[found->second].kind == Kind::kPassive) {
    check.Fail("body", "a passive body is never pushed; make it active, or give it keys instead");
  }
}

void CheckPoint(const std::optional<Vector>& point, bool only_turns, Checker& check) {
  if (point && only_turns) check.Fail("point", "has no effect on a torque or an angular impulse; remove it");
}

void CheckForce(const Force& force, Checker& check) {
  CheckOneOf("force, acceleration and torque",
             {force.force.has_value(), force.acceleration.has_value(), force.torque.has_value()}, check);
  CheckPoint(force.point, force.torque.has_value(), check);
}

void CheckImpulse(const Impulse& impulse, Checker& check) {
  CheckOneOf("impulse and angular_impulse", {impulse.impulse.has_value(), impulse.angular_impulse.has_value()}, check);
  CheckPoint(impulse.point, impulse.angular_impulse.has_value(), check);
}

void CheckField(const Field& field, Checker& check) {
  CheckOneOf("electric, magnetic, wind and radial",
             {field.electric.has_value(), field.magnetic.has_value(), field.wind.has_value(), field.radial.has_value()},
             check);
  if (field.radial && field.radial->falloff == Falloff::kInverseSquare && !field.radial->radius) {
    check.FailMissing("radial.radius", "an inverse square needs the distance at which it has its full strength");
  }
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
