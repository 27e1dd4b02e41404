#include "solver/simulation/validate.h"

#include <cmath>
#include <limits>
#include <string>

#include "solver/simulation/shape_checker.h"

namespace tumble {
namespace {

void CheckClock(const Settings& settings, Checker& check) {
  check.Positive("fps", settings.fps, 1e-3, 1e6);
  check.Time("from", settings.from_time);
  check.Time("to", settings.to_time);
  check.Require(settings.to_time >= settings.from_time, "to",
                "at or after settings.from (" + FormatNumber(settings.from_time) + ")", settings.to_time);
  const double frames = std::floor((settings.to_time - settings.from_time) * settings.fps + 0.5) + 1;
  if (frames > kMostFrames) {
    check.Fail("to", "gives " + FormatNumber(frames) + " frames, and the limit is " + std::to_string(kMostFrames) +
                         "; lower it or settings.fps");
  }
  check.Require(settings.first_frame + frames - 1 <= std::numeric_limits<int>::max(), "first_frame",
                "low enough for the last frame's number to fit 32 bits", settings.first_frame);
  check.Within("substeps", settings.substeps, 1, kMostSubsteps);
}

void CheckSettings(const Settings& settings, Checker& check) {
  CheckClock(settings, check);
  check.AllWithin("gravity", settings.gravity);
  check.In("ground", [&] {
    const Ground& ground = settings.ground;
    check.Within("height", ground.height, -kLongestLength, kLongestLength);
    CheckMaterial(ground.friction.value_or(0), ground.bounce.value_or(0), ground.rolling_friction, check);
  });
  CheckFreeze(settings.freeze, 1, check);
  check.NotNegative("settle.speed", settings.settle.speed);
  check.NotNegative("settle.spin", settings.settle.spin);
  check.NotNegative("settle.hold", settings.settle.hold);
  check.NotNegative("record.min_impact_speed", settings.record.min_impact_speed);
  CheckDampingAndLimits(settings, check);
}

}  // namespace

void CheckId(const std::string& id, const char* list, const char* noun, Indices& indices, Checker& check) {
  if (id.empty()) check.Fail("id", "is missing or empty; give each " + std::string(noun) + " an id of its own");
  if (id.size() > kLongestId) check.Fail("id", "is longer than " + std::to_string(kLongestId) + " bytes; shorten it");
  const auto [first, is_new] = indices.emplace(id, indices.size());
  if (is_new) return;
  check.Fail("id", "is also the id of " + std::string(list) + "[" + std::to_string(first->second) + "]; give each " +
                       noun + " its own");
}

Status Validate(const Scene& scene) {
  Checker check;
  check.In("settings", [&] { CheckSettings(scene.settings, check); });
  ShapeChecker shapes(scene, check);
  shapes.CheckNamed();
  ShapeLibrary library(scene);
  Indices bodies;
  bodies.reserve(scene.bodies.size());
  check.InEach("bodies", scene.bodies, [&](const Body& body) {
    check.About(body.id);
    CheckId(body.id, "bodies", "body", bodies, check);
    check.In("shape", [&] { shapes.CheckBodyShape(body.shape); });
    CheckBody(scene.settings, body, library, check);
  });
  CheckTimeline(scene, bodies, check);
  CheckJoints(scene, bodies, check);
  CheckRigs(scene, bodies, check);
  return check.status();
}

int FrameCount(const Settings& settings) {
  return static_cast<int>(std::floor((settings.to_time - settings.from_time) * settings.fps + 0.5)) + 1;
}

double FrameTime(const Settings& settings, int index) { return settings.from_time + index / settings.fps; }

}  // namespace tumble
