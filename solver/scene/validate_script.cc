// Validates what a scene does to its bodies over time: forces, impulses, fields, targets and replays.
#include <algorithm>
#include <map>
#include <unordered_set>

#include "solver/geometry/placed_field.h"
#include "solver/scene/validate.h"

namespace tumble {
namespace {

// `given` says, for each of the fields that `choices` lists, whether it is set.
void CheckOneOf(const std::string& choices, std::initializer_list<bool> given, Checker& check) {
  const auto count = std::ranges::count(given, true);
  if (count == 0) check.Fail("", "needs one of " + choices, FieldReason::kMissing);
  if (count <= 1) return;
  check.Fail("", "has more than one of " + choices + "; give each an entry of its own", FieldReason::kConflict);
}

// The body with this id, or the fractured one whose piece it may be. If there is neither, it fails and returns null.
const Body* FindNamedBody(const Scene& scene, const IndexById& bodies, const std::string& id, Checker& check) {
  if (id.empty()) check.FailMissing("body", "give the id of a body");
  auto found = bodies.find(id);
  if (const std::size_t slash = id.find_last_not_of("0123456789");
      found == bodies.end() && slash < id.size() - 1 && id[slash] == '/') {
    found = bodies.find(std::string_view(id).substr(0, slash));
    if (found != bodies.end() && !scene.bodies[found->second].fracture) found = bodies.end();
  }
  if (found == bodies.end()) check.Fail("body", "no body has the id " + Quote(id));
  if (!check.ok()) return nullptr;
  check.About(id);
  return &scene.bodies[found->second];
}

void CheckPushedBody(const Scene& scene, const IndexById& bodies, const std::string& id, Checker& check) {
  if (id.empty()) return check.FailMissing("body", "give the id of an active body");
  if (const Body* body = FindNamedBody(scene, bodies, id, check); body != nullptr && body->kind != Kind::kActive)
    check.Fail("body", "a passive body cannot be pushed; make it active, or move it with keys instead");
}

// `what` says what needs one body, as in "carry a field".
void RefuseWhole(const Body* body, const std::string& id, const std::string& what, Checker& check) {
  if (body == nullptr || !body->fracture || body->id != id) return;
  check.Fail("body", "a fractured body cannot " + what + "; name one of its pieces, such as " + Quote(id + "/0"));
}

void CheckFalloff(const char* field, const auto& fading, Checker& check) {
  if (fading.falloff == Falloff::kInverseSquare && !fading.radius)
    check.FailMissing(field, "give the distance beyond which the inverse-square field starts to weaken");
}

void CheckRamps(const Field& field, Checker& check) {
  check.InEach("ramps", field.ramps, [&](const Ramp& ramp) {
    if (ramp.at.empty()) check.FailMissing("at", "give the place of each of the ramp's points");
    if (!std::ranges::is_sorted(ramp.at)) check.Fail("at", "must be in order, from low to high");
    if (ramp.factors.size() != ramp.at.size())
      check.Fail("factors", "must have one number for each of the " + std::to_string(ramp.at.size()) + " in at");
    if ((field.wind || field.drag) && std::ranges::any_of(ramp.factors, [](double factor) { return factor < 0; }))
      check.Fail("factors", "must be 0 or more for a wind or a drag");
  });
}

void CheckResponse(const Field& field, Checker& check) {
  const bool is_magnetic = field.magnetic || (field.vortex && field.vortex->magnetic != 0);
  if (field.by_charge && (field.electric || is_magnetic || ActsByArea(field)))
    check.Fail("by_charge", "is not for a field that already acts by charge or by area; remove it");
  if (field.pushes_carrier && !field.body) check.FailMissing("body", "give the id of the body that carries the field");
}

void CheckField(const Field& field, Checker& check) {
  CheckOneOf(
      "electric, magnetic, wind, radial, turbulence, vortex, drag and uniform",
      {field.electric.has_value(), field.magnetic.has_value(), field.wind.has_value(), field.radial.has_value(),
       field.turbulence.has_value(), field.vortex.has_value(), field.drag.has_value(), field.uniform.has_value()},
      check);
  if (const auto& radial = field.radial) {
    if (!radial->strength && !radial->pressure)
      check.FailMissing("radial.strength", "give it in m/s², or give a pressure");
    if (radial->strength && radial->pressure) check.FailConflict("radial.pressure", "strength");
    CheckFalloff("radial.radius", *radial, check);
  }
  if (field.wind && field.wind->air_density && field.wind->drag != Wind().drag)
    check.FailConflict("wind.air_density", "drag");
  CheckFalloff("radius", field, check);
  CheckRamps(field, check);
  CheckResponse(field, check);
  if (field.vortex && field.vortex->axis && Length(ToVec3(*field.vortex->axis)) < kShortestLength)
    check.Fail("vortex.axis", "has zero length");
  CheckKeyTimes("keys", field.keys, check);
  check.InEach("keys", field.keys, [&](const FieldKey& key) {
    CheckRotation("rotation", key.rotation, check);
    check.Require(key.factor >= 0 || !field.drag, "factor", "0 or more for a drag", key.factor);
  });
  check.InEach("layers", field.layers, [&](const std::string& name) {
    if (name.empty()) check.FailMissing("", "give the name of a layer");
  });
}

void CheckTargets(const Scene& scene, const IndexById& bodies, Checker& check) {
  std::map<std::string_view, std::multimap<double, const Target*>> by_body;
  for (const Target& target : scene.targets) by_body[target.body].emplace(target.time, &target);
  check.InEach("targets", scene.targets, [&](const Target& target) {
    CheckPushedBody(scene, bodies, target.body, check);
    if (target.rotation) CheckRotation("rotation", *target.rotation, check);
    const auto& own = by_body[target.body];
    const auto first = own.lower_bound(target.time);
    if (first->second != &target) check.Fail("time", "is also that of another target of this body; change one");
    const bool follows = first != own.begin();
    const double previous = follows ? std::prev(first)->first : scene.settings.from_time;
    const double start = target.start.value_or(previous);
    check.Require(target.time > std::max(start, scene.settings.from_time), "time",
                  "after its start (" + FormatNumber(std::max(start, scene.settings.from_time)) + ")", target.time);
    check.Require(!follows || start >= previous, "start",
                  "at or after the time of this body's previous target (" + FormatNumber(previous) + ")", start);
  });
}

void CheckReplays(const Scene& scene, const IndexById& bodies, Checker& check) {
  std::unordered_set<std::string_view> replayed;
  check.InEach("replays", scene.replays, [&](const Replay& replay) {
    const Body* body = FindNamedBody(scene, bodies, replay.body, check);
    RefuseWhole(body, replay.body, "be replayed as a whole", check);
    if (body != nullptr && body->kind != Kind::kActive) check.Fail("body", "a passive body needs no replay; remove it");
    if (!replayed.insert(replay.body).second) check.Fail("body", "has another replay too; remove one");
    if (replay.keys.empty()) check.FailMissing("keys", "give the placements that the body repeats");
    CheckPlacement(kIdentity, replay.keys, check);
    if (!replay.until && (replay.velocity || replay.angular_velocity))
      check.FailMissing("until", "give the time at which the body is let go with that velocity");
  });
}

}  // namespace

void CheckScript(const Scene& scene, const IndexById& bodies, Checker& check) {
  check.InEach("forces", scene.forces, [&](const Force& force) {
    if (force.body) CheckPushedBody(scene, bodies, *force.body, check);
    CheckOneOf("force, acceleration and torque",
               {force.force.has_value(), force.acceleration.has_value(), force.torque.has_value()}, check);
    if (force.point && force.torque) check.Fail("point", "has no effect on a torque; remove it");
  });
  check.InEach("impulses", scene.impulses, [&](const Impulse& impulse) {
    CheckPushedBody(scene, bodies, impulse.body, check);
    const bool angular = impulse.angular_impulse.has_value();
    CheckOneOf("impulse and angular_impulse", {impulse.impulse.has_value(), angular}, check);
    if (impulse.point && angular) check.Fail("point", "has no effect on an angular impulse; remove it");
  });
  check.InEach("fields", scene.fields, [&](const Field& field) {
    if (field.body) RefuseWhole(FindNamedBody(scene, bodies, *field.body, check), *field.body, "carry a field", check);
    CheckField(field, check);
  });
  CheckTargets(scene, bodies, check);
  CheckReplays(scene, bodies, check);
}

}  // namespace tumble
