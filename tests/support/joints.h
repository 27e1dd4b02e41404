// Builds joints, and the bodies that tests join.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/support/bake.h"
#include "tests/support/scenes.h"

namespace tumble::test {

inline constexpr int kWorld = -1;

inline std::string IdOf(int body) { return "b" + std::to_string(body); }

// `b` may be kWorld.
inline Joint JointAt(JointType type, int a, int b, Vec3 anchor, Vec3 axis = {1, 0, 0}) {
  return {.type = type,
          .a = IdOf(a),
          .b = b == kWorld ? std::nullopt : std::optional(IdOf(b)),
          .anchor = ToVector(anchor),
          .axis = ToVector(axis)};
}

inline Joint WeldAt(int a, int b, Vec3 anchor, std::optional<double> break_force = {},
                    std::optional<double> break_torque = {}) {
  Joint weld = JointAt(JointType::kFixed, a, b, anchor);
  weld.break_force = break_force;
  weld.break_torque = break_torque;
  return weld;
}

// A slender bar between two points, which collides only with the ground.
BodyBuilder Rod(Vec3 from, Vec3 to, double mass = 1, double width = 0.02);

// Adds capsules of 0.5 kg, each a `step` further on, with ball joints between them and to the world at `top`.
void AddChain(Vec3 top, Vec3 step, int links, std::vector<Body>& bodies, std::vector<Joint>& joints);

// The largest distance, over all frames, between the two ends of any of the scene's joints that has an `anchor`.
double WidestGap(const Scene& scene, const Bake& bake);

// The kinetic energy that the solver reports, plus that of the bodies' height. Each body must have a `mass`.
double EnergyAt(const Scene& scene, const Bake& bake, int frame);

}  // namespace tumble::test
