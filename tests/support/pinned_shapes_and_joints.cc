#include <array>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/joints.h"
#include "tests/support/pinned_scenes.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

// Cycles through the first six joint types. Some get limits, a spring, a motor or a breaking strength.
Joint NextJoint(int number, Vec3 anchor, Random& random) {
  Joint joint = {
      .type = static_cast<JointType>(number % 6), .anchor = ToVector(anchor), .axis = ToVector(random.InCube(1))};
  const bool plain = joint.type == JointType::kFixed || joint.type == JointType::kGeneric;
  const bool ball = joint.type == JointType::kBall;
  if (!plain && number % 5 < 3) joint.limits = Range{0, 0.4};
  if (!plain && number % 7 < 4) joint.spring = Spring{random.Uniform(0, 900), 2};
  if (!plain && !ball && number % 4 == 0) joint.motor = Motor{1, 30};
  if (ball) joint.twist_limits = Range{-0.2, 0.3};
  if (joint.type == JointType::kGeneric) {
    joint.axes[number % 3] = JointAxis{Range{-0.1, 0.1}, Spring{1e6, 0, 0.05}};
    joint.axes[3 + number / 6 % 3] = JointAxis{.motor = Motor{3}};
  }
  if (number % 11 == 0) joint.break_force = 150;
  if (number % 13 == 0) joint.break_torque = 20;
  joint.collide = number % 9 == 0;
  return joint;
}

void AddChains(Random& random, Scene& scene) {
  constexpr int kLinks = 6;
  for (int i = 0; i < 16 * kLinks; ++i) {
    const int chain = i / kLinks;
    const Vec3 anchor = {0.5 * (i % kLinks), 2 + 0.3 * chain, 1.5};
    BodyBuilder link = Block(anchor + Vec3{0.25, 0, 0}, {0.2, 0.05, 0.08});
    if (chain == 1 && i % kLinks == 0) link.KeyAt(0.5, anchor).KeyAt(1, anchor + Vec3{0, 0, 1}).ReleasedAt(1.2);
    if (chain == 2) link.lock = kInXzPlane;
    if (chain == 3) link.start_frozen = true;
    Joint joint = NextJoint(i + chain, anchor, random);
    joint.a = link.id = IdOf(static_cast<int>(scene.bodies.size()));
    if (i % kLinks > 0) joint.b = scene.bodies.back().id;
    scene.bodies.push_back(link);
    scene.joints.push_back(std::move(joint));
  }
}

Rig Tree(const char* id, Random& random) {
  Rig rig = {.id = id, .gravity_scale = 0.5, .spring_range = Range{50, 5000}, .damper_range = Range{0, 20}};
  for (int i = 0; i < 20; ++i) {
    Bone& bone = rig.bones.emplace_back(Bone{.id = IdOf(i), .rigid = i == 5});
    const Vec3 position = random.InCube(1);
    bone.matrix = Distorted(position, random.Rotation());
    if (i > 0) bone.parent = IdOf((i - 1) * 2 / 3);
    if (i % 8 == 0) bone.keys = {{-0.1, bone.matrix}, {0.9, Distorted({}, random.Rotation())}};
    if (i % 3 == 0) bone.tip = Vector{0, 0.2, 0};
  }
  return rig;
}

}  // namespace

Scene ShapedScene() {
  Random random(4);
  const std::vector<Sample> samples = Samples();
  std::vector<Body> bodies = {
      Placed(Terrain(12, 3, [](double x, double y) { return 0.1 * (x * x + y * y) + 0.03 * x * y * y; }), {0, 0, -0.1})
          .Passive()};
  for (int i = 0; i < 27; ++i) {
    const int row = i / 3 % 3;
    const int layer = i / 9;
    const Vec3 at = {i % 3 - 1.0, row - 1.0, 0.7 + 0.9 * layer};
    const Quaternion rotation = random.Rotation();
    BodyBuilder body = Placed(samples[i % samples.size()].shape, at, rotation);
    if (i % 2 == 1) body.matrix = Distorted(at, rotation);
    if (i % 7 == 0) body.center_of_mass = Vector{0.03, 0, 0};
    bodies.push_back(body);
  }
  Compound skate = Table();
  skate.parts[1].friction = 0;
  skate.parts[2].rolling_friction = 0.01;
  skate.parts[3].collides_with = {"none"};
  bodies.push_back(Placed(skate, {6, 0, 0.2}).Moving({-3, 0, 0}));
  bodies.push_back(Placed(Rock(0.1, random), {2, 1, 60}).Moving({0, 0, -200}));
  bodies.push_back(Placed(Bowl(0.6), {}).KeyAt(0, {0, 6, 0}).KeyAt(1, {1, 6, 0.5}, {0, 0, 1, 1}));
  bodies.push_back(Ball({0, 6, 0.3}, 0.1));
  for (int i = 0; i < 4; ++i) {
    const Hull polygon = {{{-0.3, 0, 0}, {0.3, 0, 0}, {random.Uniform(-0.3, 0.3), 0, 0.3}}};
    bodies.push_back(Placed(polygon, {0.1 * i, -6, 0.4 * i}).With(&Body::lock, kInXzPlane));
  }
  return WithSampleRefs(Freezing(OnGround(std::move(bodies), 1.2)));
}

Scene CrowdedScene() {
  Random random(6);
  std::vector<Body> bodies;
  std::vector<Joint> joints;
  for (int i = 0; i < 512; ++i) {
    const int row = i / 8 % 8;
    const int layer = i / 64;
    const Vec3 at = Vec3{i % 8 - 3.5, row - 3.5, 0.6 + layer} * 0.7;
    const Quaternion rotation = random.Rotation();
    const std::array<Shape, 3> shapes = {Box{{0.2, 0.15, 0.25}}, Sphere{0.25}, Rock(0.2, random)};
    bodies.push_back(Placed(shapes[i % 3], at, rotation));
    if (i % 16 != 1) continue;
    joints.push_back({.type = JointType::kBall, .a = IdOf(i), .b = IdOf(i - 1), .anchor = ToVector(at)});
    if (i % 32 == 1) joints.back().break_force = 30;
  }
  AddBin(3, 6, bodies);
  bodies.push_back(Cube({9, 0, 0.5}).Mass(1));
  bodies.push_back(Cube({9.1, 0, 2}).Mass(1000));
  Scene scene = Freezing(OnGround(std::move(bodies), 1.2));
  scene.settings.freeze.frames = 3;
  return Joined(scene, joints);
}

Scene JoinedScene() {
  Random random(5);
  Scene scene = Freezing(GluedWall(14, 6, 9000, 1.5));
  scene.settings.freeze.frames = 3;
  scene.bodies.push_back(
      Ball({2.5, -1, 0.7}, 0.25).Mass(150).Moving({0, 9, 0}).ReleasedAt(0.8).With(&Body::id, "shot"));
  AddChains(random, scene);
  scene.rigs = {Tree("first", random), Tree("second", random)};
  return Joined(scene, scene.joints);
}

}  // namespace tumble::test
