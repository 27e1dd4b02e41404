#include "solver/simulation/validate.h"

#include <cmath>
#include <limits>
#include <string>

namespace tumble {
namespace {

constexpr int kMostFrames = 10'000'000;
constexpr int kMostSubsteps = 100'000;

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
  CheckDampingAndLimits(settings, check);
}

}  // namespace

Status Validate(const Scene& scene) {
  Checker check;
  check.In("settings", [&] { CheckSettings(scene.settings, check); });
  BodyIndices indices;
  indices.reserve(scene.bodies.size());
  check.InEach("bodies", scene.bodies, [&](const Body& body) {
    check.About(body.id);
    const auto [first, is_new] = indices.emplace(body.id, indices.size());
    if (!is_new) {
      check.Fail("id", "is also the id of bodies[" + std::to_string(first->second) + "]; give each body its own");
    }
    CheckBody(scene.settings, body, check);
  });
  CheckTimeline(scene, indices, check);
  return check.status();
}

int FrameCount(const Settings& settings) {
  return static_cast<int>(std::floor((settings.to_time - settings.from_time) * settings.fps + 0.5)) + 1;
}

double FrameTime(const Settings& settings, int index) { return settings.from_time + index / settings.fps; }

}  // namespace tumble
