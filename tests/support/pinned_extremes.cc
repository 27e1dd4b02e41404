#include <cmath>
#include <vector>

#include "tests/support/pinned_scenes.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

void AddShotsAndSheets(Random& random, std::vector<Body>& bodies) {
  for (int i = 0; i < 130; ++i) {
    const Vec3 place = Vec3{i % 10 * 1.0, i / 10 % 4 * 1.0, 1 + std::floor(i / 40.0)} * 0.09;
    bodies.push_back(Cube(place, 0.025, random.Rotation()).Moving(random.InCube(2)));
  }
  for (int i = 0; i < 4; ++i) {
    const Shape shape = i % 2 == 0 ? Shape(Ring(0.03, 0.008)) : Shape(Sphere{0.01});
    const Vec3 velocity = {0, 30.0 + 70 * i, -1};
    bodies.push_back(Placed(shape, {0.2 * i, -0.05 * velocity.y, 0.2}, random.Rotation()).Mass(0.05).Moving(velocity));
  }
  for (int i = 0; i < 8; ++i) bodies.push_back(Block({-2, 0, 0.02 + 4e-4 * i}, {0.044, 0.031, 0.00015}));
}

void AddMovingSurfaces(Random& random, std::vector<Body>& bodies) {
  Mesh skin = FlatMesh(4, 1);
  for (const double time : {0.05, 0.31, 0.5})
    AddMeshKey(time, [&](Vec3 point) { return point + Vec3{time, 0, time * point.x * point.x}; }, skin);
  bodies.push_back(Placed(skin, {5, 0, 1}).Passive());
  bodies.push_back(Placed(Rock(0.1, random), {5.5, 0, 1.15}));
  bodies.push_back(BodyBuilder(Capsule{0.1, 0.1}, Distorted({4.6, 0.3, 1.4}, random.Rotation())));
  bodies.push_back(Ball({5.2, -0.5, 16}, 0.02).Moving({0, 0, -80}));

  BodyBuilder balloon = Ball({}).Passive();
  balloon.keys = {{0, ComposeMatrix({8, 0, 0})}, {0.4, ComposeMatrix({8, 0, 0}, {0, 0, 1, 2}, {1, 2, 3})}};
  bodies.push_back(balloon);
  bodies.push_back(Cube({8, 0.1, 0.65}, 0.1));
  bodies.push_back(Block({11, 0, 0.1}, {1, 1, 0.1}).Passive().With(&Body::surface_velocity, Vector{0, 1, 0}));
  bodies.push_back(Cube({11, 0, 0.35}, 0.1));
}

void AddJams(std::vector<Body>& bodies) {
  const Quaternion tilt = {0, 0.03, 0, 1};
  bodies.push_back(Block({}, {1, 1, 0.02}).KeyAt(0, {0, -8, 0.5}, tilt).KeyAt(0.4, {0, -8, -0.3}, tilt));
  bodies.push_back(Cube({-0.5, -8.5, 0.1}, 0.1).With(&Body::max_speed, 0.5));
  bodies.push_back(Ball({-0.5, -7.5, 0.2}, 0.1).With(&Body::lock, Lock{{false, false, true}}));
  bodies.push_back(Placed(BoxMesh({0.3, 0.3, 0.3}), {5, -5, 0.3}).Passive());
  bodies.push_back(Placed(Ring(0.05, 0.02), {5.1, -5, 0.5}));
}

}  // namespace

Scene ExtremeScene() {
  Random random(22);
  std::vector<Body> bodies;
  AddShotsAndSheets(random, bodies);
  AddMovingSurfaces(random, bodies);
  AddJams(bodies);
  return Freezing(OnGround(bodies, 0.7));
}

}  // namespace tumble::test
