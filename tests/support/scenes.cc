#include "tests/support/scenes.h"

#include <cmath>
#include <string>
#include <utility>

namespace tumble::test {

Quaternion Turn(Vec3 axis, double angle) {
  const Vec3 v = Normalized(axis) * std::sin(angle / 2);
  return {v.x, v.y, v.z, std::cos(angle / 2)};
}

Prop::Prop(const Shape& body_shape, const Matrix& placement) {
  shape = body_shape;
  matrix = placement;
}

Prop& Prop::Passive() {
  kind = Kind::kPassive;
  return *this;
}

Prop& Prop::Mass(double kilograms) {
  mass = kilograms;
  return *this;
}

Prop& Prop::Friction(double coefficient) {
  friction = coefficient;
  return *this;
}

Prop& Prop::Bounce(double share) {
  bounce = share;
  return *this;
}

Prop& Prop::Moving(Vec3 linear) {
  velocity = ToVector(linear);
  return *this;
}

Prop& Prop::Spinning(Vec3 angular) {
  angular_velocity = ToVector(angular);
  return *this;
}

Prop& Prop::KeyAt(double time, Vec3 position, const Quaternion& rotation) {
  keys.push_back({time, ComposeMatrix(ToVector(position), rotation)});
  return Passive();
}

Prop Block(Vec3 position, Vec3 half, const Quaternion& rotation) {
  return {Box{ToVector(half)}, ComposeMatrix(ToVector(position), rotation)};
}

Prop Cube(Vec3 position, double half, const Quaternion& rotation) {
  return Block(position, {half, half, half}, rotation);
}

Prop Ball(Vec3 position, double radius) { return {Sphere{radius}, ComposeMatrix(ToVector(position))}; }

Scene OnGround(std::vector<Body> bodies, double seconds) {
  Scene scene = {{}, std::move(bodies)};
  scene.settings.to_time = seconds;
  scene.settings.freeze.enabled = false;
  for (std::size_t i = 0; i < scene.bodies.size(); ++i) scene.bodies[i].id = "b" + std::to_string(i);
  return scene;
}

Scene WithoutGround(std::vector<Body> bodies, double seconds) {
  Scene scene = OnGround(std::move(bodies), seconds);
  scene.settings.ground.enabled = false;
  return scene;
}

Scene InSpace(std::vector<Body> bodies, double seconds) {
  Scene scene = WithoutGround(std::move(bodies), seconds);
  scene.settings.gravity = Vector{};
  return scene;
}

Scene OnSlope(const Body& body, double seconds, double slope, double heading) {
  Scene scene = OnGround({body}, seconds);
  const double downhill = kG * std::sin(slope);
  scene.settings.gravity = {downhill * std::cos(heading), downhill * std::sin(heading), -kG * std::cos(slope)};
  return scene;
}

std::vector<Body> Tower(int count, double size, Random& random) {
  std::vector<Body> tower;
  for (int i = 0; i < count; ++i) {
    const Vec3 off = random.InCube(0.02);
    tower.push_back(Cube(Vec3{off.x, off.y, i + 0.5} * size, size / 2, {0, 0, random.Uniform(-0.1, 0.1), 1}));
  }
  return tower;
}

void AddBin(double half, double height, std::vector<Body>& bodies) {
  for (const double side : {-half - 0.5, half + 0.5}) {
    bodies.push_back(Block({side, 0, height / 2}, {0.5, half + 1, height / 2}).Passive());
    bodies.push_back(Block({0, side, height / 2}, {half + 1, 0.5, height / 2}).Passive());
  }
}

namespace {

void AddPile(Random& random, std::vector<Body>& bodies) {
  for (int i = 0; i < 700; ++i) {
    const int row = i / 10 % 10;
    const int layer = i / 100;
    const Vec3 at = Vec3{i % 10 - 4.5, row - 4.5, 1.0 + layer} * 0.7;
    const Vec3 half = Vec3{0.15, 0.15, 0.15} + random.InCube(0.05);
    bodies.push_back(i % 3 == 0 ? Ball(at, 0.25).Bounce(0.5) : Block(at, half, random.Rotation()));
  }
  for (Body& body : bodies) body.matrix[12] += 20;
  bodies.push_back(Block({}, {3, 0.1, 0.3}).KeyAt(0.5, {20, -4, 0.3}).KeyAt(1.5, {20, 0, 0.3}, {0, 0, 0.5, 1}));
}

void AddTray(std::vector<Body>& bodies) {
  bodies.push_back(Block({0, 20, 0.1}, {3, 3, 0.1}).Mass(50));
  for (int i = 0; i < 81; ++i) {
    const int row = i / 9;
    bodies.push_back(Cube({(i % 9 - 4) * 0.6, 20 + (row - 4) * 0.6, 0.4}, 0.2));
  }
}

}  // namespace

Scene EverythingScene() {
  Random random(1);
  std::vector<Body> bodies;
  AddPile(random, bodies);
  AddTray(bodies);
  for (const Body& body : Tower(15, 0.5, random)) bodies.push_back(body);
  bodies.push_back(Ball({0, -24, 0.5}).Moving({0, 20, 4}).Mass(30));
  bodies.push_back(Cube({-10, 0, 0.5}));
  bodies.push_back(Cube({-10.3, 0.1, 0.6}, 0.5, {0.1, 0, 0.1, 1}));
  bodies.push_back(Block({-20, 0, 9}, {0.1, 0.3, 0.6}).Spinning({0.1, 9, 0.1}));
  bodies.push_back(Cube({-30, 0, 0.5}));
  bodies.push_back(Ball({-30, 9, 0.5}).Moving({0, -6, 0}).Friction(0));
  for (int i = 0; i < 3; ++i) bodies.push_back(Ball({-50 - 0.2 * i, -200, 20}, 0.05).Moving({1.0 * i, 200, 0}));
  bodies.push_back(Block({-50, 0, 15}, {5, 0.01, 5}).Passive());
  Scene scene = OnGround(std::move(bodies), 2);
  scene.settings.freeze.enabled = true;
  return scene;
}

}  // namespace tumble::test
