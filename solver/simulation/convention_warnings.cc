#include "solver/simulation/convention_warnings.h"

#include <algorithm>
#include <cmath>

#include "solver/simulation/body_setup.h"
#include "tumble/text.h"

namespace tumble {
namespace {

constexpr double kGravityInCentimetres = 981;
constexpr double kWidestLikelyBody = 10;  // Metres. A brick in centimetres is 12 by this measure, and a 20 m beam 7.
constexpr double kNotableDepth = 1e-3;    // Sizes. A floor may lie flush with the ground.

// The median, since a few bodies may well be huge. Passive ones are often terrain.
double TypicalWidth(const Scene& scene, const Bodies& bodies) {
  std::vector<double> widths;
  for (int body = 0; body < bodies.ground(); ++body) {
    const Vec3& half = bodies.traits[body].collider.half;
    if (scene.bodies[body].kind == Kind::kActive) widths.push_back(2 * (half.x + half.y + half.z) / 3);
  }
  if (widths.empty()) return 0;
  const auto middle = widths.begin() + (std::ssize(widths) - 1) / 2;
  std::ranges::nth_element(widths, middle);
  return *middle;
}

// Without gravity, a scene moves alike in any unit.
void WarnOfCentimetres(const Scene& scene, const Bodies& bodies, std::vector<std::string>& warnings) {
  const double gravity = Length(GravityOf(scene.settings));
  if (std::abs(gravity / kGravityInCentimetres - 1) < 0.025) {
    warnings.push_back("the scene looks like centimetres: settings.gravity is " + FormatNumber(gravity) +
                       " m/s²; every length, speed and threshold is in metres, so scale the scene by 0.01");
  } else if (const double width = TypicalWidth(scene, bodies); gravity > 0 && width >= kWidestLikelyBody) {
    warnings.push_back("the scene looks like centimetres: its typical active body is " + FormatNumber(width) +
                       " m across, and will seem to fall slowly; unless that is meant, scale the scene by 0.01");
  }
}

void WarnOfBuriedBodies(const Scene& scene, const Bodies& bodies, Kind kind, std::vector<std::string>& warnings) {
  std::vector<int> buried;
  for (int body = 0; body < bodies.ground(); ++body) {
    if (scene.bodies[body].kind == kind && StartsBelowGround(scene, bodies, body)) buried.push_back(body);
  }
  if (buried.empty()) return;
  const std::string others = buried.size() == 1 ? "" : ", as do " + std::to_string(buried.size() - 1) + " more";
  warnings.push_back("body " + Quote(scene.bodies[buried[0]].id) + " starts below the ground at " +
                     "xyz"[UpIndex(scene.settings)] + " = " + FormatNumber(scene.settings.ground.height) + others +
                     (kind == Kind::kActive ? "; it is lifted out gently" : "; it is passive, and nothing reaches it") +
                     (bodies.activity[buried[0]].frozen != 0 ? ", once woken" : "") +
                     "; check settings.up_axis and ground.height, or set ground.enabled to false");
}

}  // namespace

bool StartsBelowGround(const Scene& scene, const Bodies& bodies, int body) {
  if (!scene.settings.ground.enabled || !scene.bodies[body].keys.empty()) return false;
  const int up = UpIndex(scene.settings);
  const ColliderPose collider_pose = bodies.WorldColliderPose(body);
  const Traits& traits = bodies.traits[body];
  double height = bodies.motion[body].displacement.position[up] + collider_pose.centre[up];
  if (scene.bodies[body].kind == Kind::kPassive) height += Extent(traits.collider, collider_pose.axes)[up];
  return height < scene.settings.ground.height - kNotableDepth * traits.size;
}

void WarnOfConventions(const Scene& scene, const Bodies& bodies, std::vector<std::string>& warnings) {
  WarnOfCentimetres(scene, bodies, warnings);
  WarnOfBuriedBodies(scene, bodies, Kind::kActive, warnings);
  WarnOfBuriedBodies(scene, bodies, Kind::kPassive, warnings);
}

}  // namespace tumble
