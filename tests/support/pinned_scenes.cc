#include "tests/support/pinned_scenes.h"

#include <string>
#include <utility>
#include <vector>

#include "tests/support/scenes.h"

namespace tumble::test {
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

// A heap in which the bodies have many different combinations of the optional fields.
void AddMixedHeap(Random& random, std::vector<Body>& bodies) {
  for (int i = 0; i < 320; ++i) {
    const int row = i / 8 % 8;
    const int layer = i / 64;
    const Vec3 at = Vec3{i % 8 - 3.5, row - 3.5, 1.0 + layer} * 0.75;
    // Drawn in a statement of its own, because compilers evaluate arguments in different orders.
    const Vec3 half = Vec3{0.15, 0.15, 0.15} + random.InCube(0.05);
    BodyBuilder body = i % 3 == 0 ? Ball(at, 0.25) : Block(at, half, random.Rotation());
    body.charge = random.Uniform(-1, 1);
    if (i % 2 == 0) body.rolling_friction = 0.01;
    if (i % 5 == 0) body.With(&Body::density, 50).With(&Body::center_of_mass, ToVector(random.InCube(0.08)));
    if (i % 7 == 0) body.With(&Body::inertia, Tensor{0.05, 0.01, 0, 0.01, 0.07, 0.02, 0, 0.02, 0.09});
    if (i % 11 == 0) body.With(&Body::gravity_scale, 2).With(&Body::max_speed, 3).With(&Body::max_spin, 2);
    if (i % 13 == 0) body.With(&Body::linear_damping, 900).With(&Body::angular_damping, 3);
    if (i % 17 == 0) body.With(&Body::layers, {"ghost"}).With(&Body::collides_with, {"set"});
    if (i % 19 == 0) body.lock.rotation[i % 3] = true;
    if (i % 4 == 0) body.friction_combine = static_cast<Combine>(i % 5);
    if (i % 6 == 0) body.bounce_combine = static_cast<Combine>(i % 5);
    if (i % 23 == 0) body.KeyAt(0, at).KeyAt(2, at + Vec3{0, 0, 2}, {1, 0, 0, 1}).ReleasedAt(random.Uniform(0, 1.5));
    bodies.push_back(body);
  }
}

void AddTimeline(Random& random, Scene& scene) {
  for (int i = 0; i < 40; ++i) {
    const std::string body = "b" + std::to_string(7 * i + 1);
    const Vector push = ToVector(random.InCube(9));
    const Vector point = ToVector(random.InCube(0.2));
    const double time = random.Uniform(0, 1.8);
    const double duration = random.Uniform(0, i % 2 == 0 ? 0.002 : 0.5);
    scene.forces.push_back({.body = body, .force = push, .point = point, .start = time, .duration = duration});
    scene.forces.push_back({.body = body, .torque = point, .start = time / 2, .duration = duration});
    scene.impulses.push_back({.body = body, .time = time + 0.1, .impulse = push, .point = point});
    scene.impulses.push_back({.body = body, .time = time + 0.1001, .angular_impulse = point});
  }
  scene.forces.push_back({.acceleration = Vector{0.5, 0, 0}, .start = 1.71});
  scene.fields = {{.electric = Vector{0, 2, 0}, .duration = 0.5004},
                  {.magnetic = Vector{0, 1, 3}},
                  {.wind = Wind{{0, -1, 0}, 0.5}, .start = 1.8003},
                  {.radial = Radial{{0, 0, 0}, 200, 3}, .start = 1.2001, .duration = 0.02},
                  {.radial = Radial{{0, 20, 9}, -9, 2, Falloff::kConstant}},
                  {.radial = Radial{{0, 0, 5}, -1, 1, Falloff::kInverseSquare}, .start = 1.9}};
}

}  // namespace

Scene ScriptedScene() {
  Random random(2);
  std::vector<Body> bodies;
  AddMixedHeap(random, bodies);
  for (int i = 0; i < 12; ++i) {
    const Vec3 at = {random.Uniform(-0.5, 0.5), -10, 0.5 + 0.7 * i};
    bodies.push_back(Block(at, {0.3, 0.001, 0.2}).Spinning({0, 1, 0}).With(&Body::lock, kInXzPlane));
  }
  for (int i = 0; i < 4; ++i) bodies.push_back(Cube({20, 0, 3.0 + i}).With(&Body::start_frozen, true));
  bodies.push_back(Ball({17, 1.02, 6}).Moving({5, 0, 0}).With(&Body::gravity_scale, 0));  // It just misses them.
  bodies.push_back(Ball({20, -8, 4}).Moving({0, 6, 0}).With(&Body::gravity_scale, 0));
  bodies.push_back(Ball({1, 20, 9}).With(&Body::start_frozen, true));
  bodies.push_back(Block({-20, 0, 2}, {1, 1, 0.1}).ReleasedAt(1.2345));
  bodies.push_back(Cube({-20, 0, 2.6}));  // It freezes on that shelf before the release.
  Scene scene = Freezing(OnGround(std::move(bodies), 2));
  for (Body& body : scene.bodies) {
    if (body.layers.empty()) body.layers = {"props"};
  }
  scene.settings.linear_damping = 0.01;
  scene.settings.angular_damping = 0.02;
  scene.settings.max_speed = 20;
  scene.settings.max_spin = 30;
  scene.settings.ground.rolling_friction = 0.002;
  AddTimeline(random, scene);
  return scene;
}

Scene IntermittentScene() {
  Random random(3);
  std::vector<Body> bodies = Tower(6, 0.5, random);
  for (Body& body : bodies) body.start_frozen = true;
  bodies.push_back(Ball({-3, 0, 1}, 0.2).Moving({6, 0, 2}).ReleasedAt(0.4321).With(&Body::lock, kInXzPlane));
  Scene scene = Freezing(OnGround(std::move(bodies), 3));
  scene.impulses = {{.body = "b6", .time = 1.2345, .impulse = Vector{0, 0, 4}}};
  scene.fields = {{.radial = Radial{{1, 0, -1}, 90}, .start = 1.7777, .duration = 0.04}};
  return scene;
}

Scene GravityOnlyScene() {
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
  return Freezing(OnGround(std::move(bodies), 2));
}

}  // namespace tumble::test
