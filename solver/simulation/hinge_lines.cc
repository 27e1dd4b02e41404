#include "solver/simulation/hinge_lines.h"

#include <algorithm>

namespace tumble {
namespace {

constexpr double kSameLine = 0.01;  // Radians.

}  // namespace

HingeLines::HingeLines(const Scene& scene, const IndexById& index_of)
    : index_of_(index_of), parts_(static_cast<int>(scene.bodies.size()) + 1) {
  for (int body = 0; body < std::ssize(scene.bodies); ++body) {
    if (scene.bodies[body].kind == Kind::kPassive && scene.bodies[body].keys.empty()) parts_.Unite(0, body + 1);
  }
  for (const Joint& joint : scene.joints) {
    if (joint.type == JointType::kFixed) parts_.Unite(PartOf(joint.a), PartOf(joint.b));
  }
}

void HingeLines::Align(const Joint& hinge, std::array<Pose, 2>& frames) {
  const std::array parts = {PartOf(hinge.a), PartOf(hinge.b)};
  const auto [first, is_new] = first_hinges_.emplace(std::minmax(parts[0], parts[1]), frames[0]);
  if (is_new) return;
  const Pose& line = first->second;
  const Vec3 own = ToMatrix(frames[0].orientation)[0];
  Vec3 axis = ToMatrix(line.orientation)[0];
  axis = axis * SignOf(Dot(axis, own));
  const Vec3 apart = frames[0].position - line.position;
  const Vec3 aside = apart - axis * Dot(apart, axis);
  if (Length(axis - own) > kSameLine || Length(aside) > kSameLine * Length(apart)) return;
  for (Pose& frame : frames) frame = {frame.position - aside, ShortestArc(own, axis) * frame.orientation};
}

}  // namespace tumble
