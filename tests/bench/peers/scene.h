// The part of Tumble's scene format that the benchmark's loads use.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tests/bench/peers/pose.h"

namespace tumble::bench {

// Tumble's defaults, which no load changes.
constexpr double kFps = 30;
constexpr Vector kGravity = {0, 0, -9.80665};
constexpr float kFriction = 0.5F;
constexpr float kBounce = 0.1F;
constexpr float kMinBounceSpeed = 0.05F;  // In m/s.

struct Box {
  Vector half;
};

struct Sphere {
  double radius;
};

// Its axis is Z.
struct Capsule {
  double radius;
  double half_height;  // Of the straight part.
};

struct Hull {
  std::vector<Vector> points;
};

// For passive bodies only.
struct Mesh {
  std::vector<Vector> points;
  std::vector<std::array<int, 3>> triangles;
};

using Shape = std::variant<Box, Sphere, Capsule, Hull, Mesh>;

struct Body {
  bool active = true;
  int shape = 0;  // An index into Scene::shapes.
  Pose pose;
  double mass = 1;
  Vector velocity = {0, 0, 0};
};

// The two bodies of a joint do not collide with each other.
struct Joint {
  bool fixed = false;         // Otherwise it is a ball joint.
  int a = 0;                  // An index into Scene::bodies.
  std::optional<int> b;       // Empty for the world.
  Vector anchor = {0, 0, 0};  // In world space, at the first frame.
};

// The other engines' ground is finite, so it is a square that is large enough for no body to leave it.
struct Ground {
  Vector centre = {0, 0, 0};
  double half_width = 0;
};

struct Scene {
  int frames = 0;
  bool freeze = true;
  std::optional<Ground> ground;
  std::vector<Shape> shapes;  // Bodies of equal shape share one.
  std::vector<Body> bodies;
  std::vector<Joint> joints;
};

// Throws an InputError for a bad scene, and for any field that a peer would otherwise ignore.
Scene ReadScene(const std::string& path);

}  // namespace tumble::bench
