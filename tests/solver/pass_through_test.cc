// The report of bodies that go through each other.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::Ge;
using testing::IsEmpty;
using testing::Le;

// Its middle is at z = 0.2 in frame 12, and it is clear of the ground in frame 16.
BodyBuilder Blade(const Shape& shape) { return Placed(shape, {}).KeyAt(0, {0, 0, 1}).KeyAt(1, {0, 0, -1}); }

TEST(PassThrough, NamesABodyThatKeysCutThroughAndTheFrame) {
  for (const Shape& blade : std::vector<Shape>{Box{{1, 1, 0.02}}, FlatMesh(2, 1), BoxMesh({1, 1, 0.02})}) {
    for (const Shape& victim : std::vector<Shape>{Box{{0.2, 0.2, 0.2}}, Sphere{0.2}, Cylinder{0.3, 0.2}}) {
      Scene scene = OnGround({Blade(blade), Placed(victim, {0.1, 0, 0.2})}, 1);
      scene.settings.first_frame = 100;
      EXPECT_THAT(Bake(scene).report().pass_throughs, ElementsAre(FieldsAre(1, 0, AllOf(Ge(112), Le(116)))))
          << blade.index() << ", " << victim.index();
    }
  }
}

TEST(PassThrough, NamesAnAnchoredBodyToo) {
  const Scene scene =
      Joined(OnGround({Cube({0, 0, 0.2}, 0.1), Blade(Box{{1, 1, 0.02}})}, 1), {{.type = JointType::kFixed, .a = "b0"}});
  EXPECT_THAT(Bake(scene).report().pass_throughs, ElementsAre(FieldsAre(0, 1, AllOf(Ge(12), Le(14)))));
}

TEST(PassThrough, NamesABodyThatASkinCutsThrough) {
  Mesh skin = FlatMesh(2, 1);
  AddMeshKey(0, [](Vec3 point) { return point + kZ; }, skin);
  AddMeshKey(1, [](Vec3 point) { return point - kZ; }, skin);
  const Bake bake(OnGround({Cube({0.1, 0, 0.2}, 0.2), Placed(skin, {}).Passive()}, 1));
  EXPECT_THAT(bake.report().pass_throughs, ElementsAre(FieldsAre(0, 1, AllOf(Ge(12), Le(16)))));
}

TEST(PassThrough, IsNotABounceInAShakenRoom) {
  Random random(4);
  BodyBuilder room = Placed(InsideOut(BoxMesh({0.4, 0.4, 0.4})), {});
  for (int i = 0; i < 12; ++i) room.KeyAt(0.05 * i, random.InCube(0.15) * (i > 0 ? 1 : 0));
  std::vector<Body> bodies = {room};
  for (int i = 0; i < 27; ++i)
    bodies.push_back(Cube(Vec3{i % 3 - 1.0, i / 3 % 3 - 1.0, std::floor(i / 9.0) - 1} * 0.2, 0.025, random.Rotation()));
  const Bake bake(WithoutGround(bodies, 1));
  for (int i = 1; i <= 27; ++i) EXPECT_LT(Largest(Abs(bake.Position(-1, i) - bake.Position(-1))), 0.4);
  EXPECT_THAT(bake.report().pass_throughs, IsEmpty());
}

TEST(PassThrough, IsNotADentOrAnInitialOverlapOrBodiesThatMayNotCollide) {
  const Body press = Block({}, {1, 1, 0.5}).KeyAt(0, {0, 0, 1}).KeyAt(0.5, {0, 0, 0.75}).KeyAt(1, {0, 0, 1});
  const Report dented = Bake(OnGround({Cube({0, 0, 0.2}, 0.2), press}, 1.5)).report();
  EXPECT_NEAR(dented.deepest_overlap.value().depth, 0.15, 0.01);
  EXPECT_THAT(dented.pass_throughs, IsEmpty());
  EXPECT_THAT(Bake(OnGround({Cube({0, 0, -1}), Cube({0.1, 0, -1})}, 4)).report().pass_throughs, IsEmpty());

  BodyBuilder ghost = Blade(Box{{1, 1, 0.02}});
  ghost.layers = ghost.collides_with = {"ghosts"};
  EXPECT_THAT(Bake(OnGround({Cube({0, 0, 0.2}, 0.2).With(&Body::layers, {"crates"}), ghost}, 1)).report().pass_throughs,
              IsEmpty());
}

}  // namespace
}  // namespace tumble::test
