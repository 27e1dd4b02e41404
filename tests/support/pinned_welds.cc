#include <vector>

#include "solver/geometry/placement.h"
#include "tests/support/joints.h"
#include "tests/support/pinned_scenes.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

// Six bodies of several shapes in two rows, each welded to its neighbours. Returns the first.
int AddSlab(Vec3 corner, double strength, Random& random, Scene& scene) {
  const int first = static_cast<int>(scene.bodies.size());
  for (int i = 0; i < 6; ++i) {
    const int row = i / 3;
    const Vec3 at = corner + Vec3{0.3 * (i % 3), 0, 0.3 * row};
    BodyBuilder body = i == 4 ? Ball(at, 0.15) : i == 2 ? Placed(Rock(0.12, random), at, kUpright) : Cube(at, 0.15);
    body.Mass(random.Uniform(5, 20)).Friction(random.Uniform(0.1, 0.5)).With(&Body::static_friction, 0.7);
    scene.bodies.push_back(body.With(&Body::id, IdOf(first + i)));
    if (i % 3 > 0) scene.joints.push_back(WeldAt(first + i, first + i - 1, at, strength));
    if (row > 0) scene.joints.push_back(WeldAt(first + i, first + i - 3, at, strength, strength / 10));
  }
  return first;
}

}  // namespace

Scene WeldedScene() {
  Random random(7);
  Scene scene = Freezing(GluedWall(8, 5, 8000, 1.4));
  scene.settings.freeze.frames = 3;
  std::vector<int> slabs;
  for (int i = 0; i < 24; ++i) {
    const int layer = i / 8;
    const Vec3 corner = {1.1 * (i % 8) + 0.2 * layer, 1 + 0.05 * layer, 0.15 + 0.9 * layer};
    slabs.push_back(AddSlab(corner, i % 3 == 0 ? 1500 : 4e4, random, scene));
  }
  for (int i = 0; i < 6; ++i) {
    scene.bodies[slabs[16] + i].release_time = 0.31;
    scene.bodies[slabs[17] + i].lock = kInXzPlane;
    scene.bodies[slabs[7] + i].start_frozen = true;
    scene.bodies[slabs[18] + i].linear_damping = 0.2 * i;
  }
  scene.bodies[slabs[19]].velocity = {0, 3, 0};
  scene.joints.push_back(WeldAt(slabs[20], kWorld, Origin(scene.bodies[slabs[20]].matrix), 600));
  scene.joints.push_back(JointAt(JointType::kBall, slabs[21], slabs[22] + 5, {6.8, 1, 2.6}));
  scene.joints.push_back(JointAt(JointType::kHinge, slabs[22], kWorld, {7, 1, 3}, kY));
  for (Joint& joint : std::span(scene.joints).last(2)) joint.friction = 20;
  scene.bodies.push_back(Ball({0.9, -1, 0.6}, 0.2).Mass(80).Moving({0, 15, 0}).ReleasedAt(0.5).With(&Body::id, "shot"));
  scene.bodies.push_back(Cube({}, 0.15).KeyAt(0.6, {2.5, -0.6, 0.8}).KeyAt(1, {2.5, 0.4, 0.8}).With(&Body::id, "ram"));
  scene.impulses = {{.body = IdOf(slabs[2] + 3), .time = 0.9, .impulse = Vector{0, 300, 50}}};
  scene.fields = {{.wind = Wind{{3, 0, 0}, 0.5}, .start = 0.2, .duration = 0.2}};

  Rig& rig = scene.rigs.emplace_back(Rig{.id = "tail", .gravity_scale = 1, .spring = 5});
  for (int i = 0; i < 5; ++i) {
    rig.bones.push_back(
        {.id = IdOf(i), .matrix = ComposeMatrix({2.5, -0.6 + 0.1 * i, 1.05}, kUpright, {1, 1, 1}), .radius = 0.03});
    if (i > 0) rig.bones[i].parent = IdOf(i - 1);
  }
  return Joined(scene, scene.joints);
}

}  // namespace tumble::test
