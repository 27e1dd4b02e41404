#include "server/compile/compile.h"

#include <absl/strings/str_cat.h>

#include "server/compile/compile_body.h"
#include "server/compile/compile_joint.h"
#include "server/compile/compile_rig.h"
#include "server/compile/compile_shape.h"
#include "server/compile/compile_timeline.h"
#include "server/compile/solver_status.h"
#include "server/compile/unknown_fields.h"
#include "tumble/simulation.h"

namespace tumble::server {
namespace {

Ground CompileGround(const v1::Ground& message) {
  Ground ground;
  if (message.has_enabled()) ground.enabled = message.enabled();
  if (message.has_height()) ground.height = message.height();
  if (message.has_friction()) ground.friction = message.friction();
  if (message.has_bounce()) ground.bounce = message.bounce();
  ground.rolling_friction = message.rolling_friction();
  return ground;
}

Settle CompileSettle(const v1::Settle& message) {
  Settle settle;
  if (message.has_speed()) settle.speed = message.speed();
  if (message.has_spin()) settle.spin = message.spin();
  if (message.has_hold()) settle.hold = message.hold();
  return settle;
}

Settings CompileSettings(const v1::Settings& message, FieldReader& read) {
  Settings settings;
  if (message.has_fps()) settings.fps = message.fps();
  if (message.has_from_time()) settings.from_time = message.from_time();
  if (message.has_to_time()) settings.to_time = message.to_time();
  if (message.has_first_frame()) settings.first_frame = message.first_frame();
  if (message.has_substeps()) settings.substeps = message.substeps();
  if (message.up_axis() == v1::UP_AXIS_Y) settings.up_axis = UpAxis::kY;
  settings.gravity = read.Optional<Vector>("gravity", message.gravity());
  settings.ground = CompileGround(message.ground());
  ReadFreeze(message.freeze(), settings.freeze);
  settings.settle = CompileSettle(message.settle());
  ReadDampingAndLimits(message, settings);
  settings.until_settled = message.until_settled();
  settings.record = {message.record().velocities(), message.record().impacts(), message.record().min_impact_speed()};
  return settings;
}

// In order of name, for the message's own order differs from run to run, and so would the first fault.
void CompileNamedShapes(const v1::Scene& message, FieldReader& read, Scene& scene) {
  for (const auto& named : message.shapes()) scene.shapes.try_emplace(named.first);
  for (auto& named : scene.shapes) {
    read.In("shapes[" + Quote(named.first) + "]",
            [&] { named.second = CompileShape(message.shapes().at(named.first), read); });
  }
}

}  // namespace

absl::StatusOr<Scene> Compile(const v1::Scene& message) {
  if (message.has_solver_revision() && message.solver_revision() != static_cast<unsigned>(SolverRevision())) {
    return absl::FailedPreconditionError(absl::StrCat("solver_revision: the scene is pinned to revision ",
                                                      message.solver_revision(), ", and this is ", SolverRevision(),
                                                      "; bake it with that revision, or remove the pin"));
  }
  if (absl::Status status = RefuseUnknown(message); !status.ok()) return status;

  FieldReader read;
  Scene scene;
  read.In("settings", [&] { scene.settings = CompileSettings(message.settings(), read); });
  CompileNamedShapes(message, read, scene);
  scene.bodies.reserve(message.bodies_size());
  read.InEach("bodies", message.bodies(),
              [&](const v1::Body& body) { scene.bodies.push_back(CompileBody(body, read)); });
  CompileTimeline(message, read, scene);
  read.InEach("joints", message.joints(),
              [&](const v1::Joint& joint) { scene.joints.push_back(CompileJoint(joint, read)); });
  read.InEach("rigs", message.rigs(), [&](const v1::Rig& rig) { scene.rigs.push_back(CompileRig(rig, read)); });
  if (const Status status = read.ok() ? Validate(scene) : read.status(); !status.ok()) return ToAbslStatus(status);
  return scene;
}

}  // namespace tumble::server
