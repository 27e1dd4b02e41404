#include "tests/support/scenes.h"

#include <cmath>
#include <string>
#include <utility>

namespace tumble::test {

Quaternion Turn(Vec3 axis, double angle) {
  const Vec3 v = Normalized(axis) * std::sin(angle / 2);
  return {v.x, v.y, v.z, std::cos(angle / 2)};
}

BodyBuilder::BodyBuilder(const Shape& body_shape, const Matrix& placement) {
  shape = body_shape;
  matrix = placement;
}

BodyBuilder& BodyBuilder::Passive() {
  kind = Kind::kPassive;
  return *this;
}

BodyBuilder& BodyBuilder::Mass(double kilograms) {
  mass = kilograms;
  return *this;
}

BodyBuilder& BodyBuilder::Friction(double coefficient) {
  friction = coefficient;
  return *this;
}

BodyBuilder& BodyBuilder::Bounce(double restitution) {
  bounce = restitution;
  return *this;
}

BodyBuilder& BodyBuilder::Moving(Vec3 linear) {
  velocity = ToVector(linear);
  return *this;
}

BodyBuilder& BodyBuilder::Spinning(Vec3 angular) {
  angular_velocity = ToVector(angular);
  return *this;
}

BodyBuilder& BodyBuilder::KeyAt(double time, Vec3 position, const Quaternion& rotation) {
  keys.push_back({time, ComposeMatrix(ToVector(position), rotation)});
  return Passive();
}

BodyBuilder& BodyBuilder::ReleasedAt(double time) {
  kind = Kind::kActive;
  release_time = time;
  return *this;
}

BodyBuilder Block(Vec3 position, Vec3 half, const Quaternion& rotation) {
  return {Box{ToVector(half)}, ComposeMatrix(ToVector(position), rotation)};
}

BodyBuilder Cube(Vec3 position, double half, const Quaternion& rotation) {
  return Block(position, {half, half, half}, rotation);
}

BodyBuilder Ball(Vec3 position, double radius) { return {Sphere{radius}, ComposeMatrix(ToVector(position))}; }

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

Scene Freezing(Scene scene) {
  scene.settings.freeze.enabled = true;
  return scene;
}

Scene Joined(Scene scene, std::vector<Joint> joints) {
  scene.joints = std::move(joints);
  for (std::size_t i = 0; i < scene.joints.size(); ++i) scene.joints[i].id = "j" + std::to_string(i);
  return scene;
}

Scene GluedWall(int columns, int rows, double break_force, double seconds) {
  std::vector<Body> bricks;
  std::vector<Joint> glue;
  const auto id = [&](int row, int column) { return "b" + std::to_string(row * columns + column); };
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      bricks.push_back(Block({0.4 * column + 0.2 * (row % 2), 0, 0.1 + 0.2 * row}, {0.2, 0.1, 0.1}).Mass(30));
      const auto stick = [&](std::optional<std::string> other) {
        glue.push_back({.a = id(row, column), .b = std::move(other), .break_force = break_force});
      };
      if (row == 0) stick(std::nullopt);
      if (column > 0) stick(id(row, column - 1));
      for (const int below : {column + row % 2 - 1, column + row % 2}) {
        if (row > 0 && below >= 0 && below < columns) stick(id(row - 1, below));
      }
    }
  }
  return Joined(OnGround(std::move(bricks), seconds), std::move(glue));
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

}  // namespace tumble::test
