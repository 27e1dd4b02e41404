#include "solver/scene/validate.h"

#include <cmath>
#include <limits>
#include <string>

#include "solver/scene/output_ids.h"
#include "solver/scene/validate_shapes.h"

namespace tumble {
namespace {

void CheckClock(const Settings& settings, Checker& check) {
  check.Require(settings.to_time >= settings.from_time, "to",
                "at or after settings.from (" + FormatNumber(settings.from_time) + ")", settings.to_time);
  const double frames = std::floor((settings.to_time - settings.from_time) * settings.fps + 0.5) + 1;
  if (frames > kMostFrames) {
    check.Fail("to", "gives " + FormatNumber(frames) + " frames, and the limit is " + std::to_string(kMostFrames) +
                         "; lower it or settings.fps");
  }
  check.Require(settings.first_frame + frames - 1 <= std::numeric_limits<int>::max(), "first_frame",
                "low enough for the last frame's number to fit 32 bits", settings.first_frame);
}

}  // namespace

void CheckId(const std::string& id, const char* list, const char* noun, Indices& indices, Checker& check) {
  if (id.empty()) check.FailMissing("id", "give each " + std::string(noun) + " an id of its own");
  if (id.size() > kLongestId) check.Fail("id", "is longer than " + std::to_string(kLongestId) + " bytes; shorten it");
  const auto [first, is_new] = indices.emplace(id, indices.size());
  if (is_new) return;
  check.Fail("id", "is also the id of " + std::string(list) + "[" + std::to_string(first->second) + "]; give each " +
                       noun + " its own");
}

Status Validate(const Scene& scene) {
  Checker check;
  CheckRanges(scene, check);
  if (!check.ok()) return check.status();
  check.In("settings", [&] {
    CheckClock(scene.settings, check);
    check.Require(scene.settings.freeze.frames > 0, "freeze.frames", "1 or more", scene.settings.freeze.frames);
  });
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

std::vector<std::string> OutputIds(const Scene& scene) {
  std::vector<std::string> ids;
  ids.reserve(scene.bodies.size());
  for (const Body& body : scene.bodies) ids.push_back(body.id);
  for (const Rig& rig : scene.rigs) {
    for (const Bone& bone : rig.bones) ids.push_back(OutputId(rig, bone));
  }
  return ids;
}

int FrameCount(const Settings& settings) {
  return static_cast<int>(std::floor((settings.to_time - settings.from_time) * settings.fps + 0.5)) + 1;
}

double FrameTime(const Settings& settings, int index) { return settings.from_time + index / settings.fps; }

}  // namespace tumble
