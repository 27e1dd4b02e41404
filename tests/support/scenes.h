// Builds scenes for tests. Only the functions that take an angle use the C library's sine and cosine, whose bits vary
// between platforms. All the others are safe to use in a pinned scene.
#pragma once

#include <cstdint>
#include <random>
#include <type_traits>
#include <utility>
#include <vector>

#include "solver/math/vec3.h"
#include "tumble/scene.h"

namespace tumble::test {

inline constexpr double kG = kStandardGravity;
inline constexpr Vec3 kY = {0, 1, 0};
inline constexpr Vec3 kZ = {0, 0, 1};
inline constexpr Quaternion kUpright = {0, 0, 0, 1};
inline constexpr Lock kInXzPlane = {{false, true, false}, {true, false, true}};

// Gives the same numbers with every standard library, which the std distributions do not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  double Uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11U) * 0x1p-53;
  }
  Vec3 InCube(double half) { return {Uniform(-half, half), Uniform(-half, half), Uniform(-half, half)}; }
  Quaternion Rotation() { return {Uniform(-1, 1), Uniform(-1, 1), Uniform(-1, 1), Uniform(-1, 1)}; }

 private:
  std::mt19937_64 engine_;
};

inline Vector ToVector(Vec3 v) { return {v.x, v.y, v.z}; }

// A rotation by `angle` radians. `axis` may have any length.
Quaternion Turn(Vec3 axis, double angle);

// A Body with chained setters, so that it can be written in one expression: Cube({0, 0, 1}).Mass(4).Bounce(0.3).
class BodyBuilder : public Body {
 public:
  BodyBuilder(const Shape& body_shape, const Matrix& placement);

  BodyBuilder& Passive();
  BodyBuilder& Mass(double kilograms);
  BodyBuilder& Friction(double coefficient);
  BodyBuilder& Bounce(double restitution);
  BodyBuilder& Moving(Vec3 linear);
  BodyBuilder& Spinning(Vec3 angular);
  BodyBuilder& KeyAt(double time, Vec3 position, const Quaternion& rotation = kUpright);  // Also makes it passive.
  BodyBuilder& ReleasedAt(double time);  // Also makes it active, so call it after KeyAt().

  // Sets any other field: With(&Body::charge, 2).
  template <class Field>
  BodyBuilder& With(Field Body::* field, std::type_identity_t<Field> value) {
    this->*field = std::move(value);
    return *this;
  }
};

BodyBuilder Block(Vec3 position, Vec3 half, const Quaternion& rotation = kUpright);
BodyBuilder Cube(Vec3 position, double half = 0.5, const Quaternion& rotation = kUpright);
BodyBuilder Ball(Vec3 position, double radius = 0.5);

// These give the bodies the ids "b0", "b1" and so on. Freezing is off, so that it cannot hide creep or jitter.
// InSpace() has neither ground nor gravity.
Scene OnGround(std::vector<Body> bodies, double seconds);
Scene WithoutGround(std::vector<Body> bodies, double seconds);
Scene InSpace(std::vector<Body> bodies, double seconds);

// Turns freezing on.
Scene Freezing(Scene scene);

// Sets the joints, and gives them the ids "j0", "j1" and so on.
Scene Joined(Scene scene, std::vector<Joint> joints);

// A wall along X in running bond, made of 30 kg bricks of 0.4 by 0.2 by 0.2 m. Fixed joints glue each brick to its
// neighbours, and the bottom row to the world.
Scene GluedWall(int columns, int rows, double break_force, double seconds);

// Tilts gravity, which makes the ground a slope that falls away towards `heading`. Both angles are in radians.
Scene OnSlope(const Body& body, double seconds, double slope, double heading);

// A stack of cubes of side `size`, each slightly off centre and rotated.
std::vector<Body> Tower(int count, double size, Random& random);

// Four passive walls around the origin.
void AddBin(double half, double height, std::vector<Body>& bodies);

}  // namespace tumble::test
