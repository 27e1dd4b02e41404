// Builds scenes for tests. Nothing here uses the C library's inexact functions unless it takes an angle.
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

// The same numbers with every standard library.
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
Quaternion Turn(Vec3 axis, double angle);

// A Body, written in one expression: Cube({0, 0, 1}).Mass(4).Bounce(0.3).
class Prop : public Body {
 public:
  Prop(const Shape& body_shape, const Matrix& placement);

  Prop& Passive();
  Prop& Mass(double kilograms);
  Prop& Friction(double coefficient);
  Prop& Bounce(double share);
  Prop& Moving(Vec3 linear);
  Prop& Spinning(Vec3 angular);
  Prop& KeyAt(double time, Vec3 position, const Quaternion& rotation = kUpright);  // Also makes it passive...
  Prop& ReleasedAt(double time);                                                   // ...and this active again.

  // Any other field: With(&Body::charge, 2).
  template <class Field>
  Prop& With(Field Body::* field, std::type_identity_t<Field> value) {
    this->*field = std::move(value);
    return *this;
  }
};

Prop Block(Vec3 position, Vec3 half, const Quaternion& rotation = kUpright);
Prop Cube(Vec3 position, double half = 0.5, const Quaternion& rotation = kUpright);
Prop Ball(Vec3 position, double radius = 0.5);

// Gives the bodies the ids "b0", "b1" and so on. Freezing is off, so that it cannot hide creep or jitter.
Scene OnGround(std::vector<Body> bodies, double seconds);
Scene WithoutGround(std::vector<Body> bodies, double seconds);
Scene InSpace(std::vector<Body> bodies, double seconds);

Scene Freezing(Scene scene);

// Gives the joints the ids "j0", "j1" and so on.
Scene Joined(Scene scene, std::vector<Joint> joints);

// A wall along X in running bond, of 30 kg bricks of 0.4 by 0.2 by 0.2 m, each glued to its neighbours and the lowest
// to the world.
Scene GluedWall(int columns, int rows, double break_force, double seconds);

// Tilts gravity, which makes the ground a slope that falls away towards `heading`.
Scene OnSlope(const Body& body, double seconds, double slope, double heading);

// Cubes of side `size`, each a little off centre and turned.
std::vector<Body> Tower(int count, double size, Random& random);

// Four passive walls around the origin.
void AddBin(double half, double height, std::vector<Body>& bodies);

}  // namespace tumble::test
