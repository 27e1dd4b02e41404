// Bones with a radius. Each test runs on a rig that keeps its lengths, and on a stretchy one.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "tests/solver/rig_scenes.h"

namespace tumble::test {
namespace {

constexpr double kBoneRadius = 0.01;
constexpr Vec3 kAlongX = {0.06, 0, 0};
constexpr Vec3 kDownwards = {0, 0, -0.06};

// The least measure(point) along the bones of a Strand(), from bone `first` on. The strand must be the only rig.
double LeastAlong(const Scene& scene, const Bake& bake, int frame, const std::function<double(Vec3)>& measure,
                  int first = 1) {
  const Rig& rig = scene.rigs[0];
  const int last = static_cast<int>(rig.bones.size()) - 1;
  double least = 1e9;
  // The matrix of a stretchy bone does not show where it ends, so only its start is measured.
  for (int bone = first; bone <= last; ++bone) {
    for (int i = 0; i <= (rig.stretchy ? 0 : 20); ++i) {
      const Vec3 local = ToVec3(*rig.bones[bone].tip) * (i / 20.0);
      least = std::min(least, measure(bake.PointAt(frame, local, static_cast<int>(scene.bodies.size()) + bone)));
    }
  }
  return least;
}

double HeightOf(Vec3 point) { return point.z; }

// The distance from a point to the nearest triangle.
double DistanceTo(const Mesh& mesh, Vec3 point) {
  double least = 1e9;
  for (const auto& triangle : mesh.triangles) {
    const auto corner = [&](int i) { return ToVec3(mesh.points[triangle[i % 3]]) - point; };
    const Vec3 normal = Cross(corner(1) - corner(0), corner(2) - corner(0));
    if (LengthSquared(normal) < 1e-20) continue;
    bool is_over = true;
    for (int i = 0; i < 3; ++i) {
      const Vec3 edge = corner(i + 1) - corner(i);
      least = std::min(least, Length(corner(i) + edge * std::clamp(-Dot(corner(i), edge) / Dot(edge, edge), 0.0, 1.0)));
      is_over = is_over && Dot(Cross(corner(i), corner(i + 1)), normal) >= 0;
    }
    if (is_over) least = std::min(least, std::abs(Dot(corner(0), Normalized(normal))));
  }
  return least;
}

// The largest change of any matrix entry in the last frame.
double Jitter(const Bake& bake) {
  double largest = 0;
  for (int i = 0; i < bake.bodies(); ++i)
    largest = std::max(largest, LargestDifference(bake.Frame(-1)[i], bake.Frame(-2)[i]));
  return largest;
}

class CollidingBones : public testing::TestWithParam<bool> {
 protected:
  static Rig Limp(int bones, Vec3 from, Vec3 step, double radius = kBoneRadius) {
    Rig rig = Strand(bones, from, step, radius);
    rig.stretchy = GetParam();
    rig.gravity_scale = 1;
    rig.spring = 30;
    return rig;
  }

  static void ExpectLengthsHold(const Scene& scene, const Bake& bake) {
    if (GetParam()) return;
    EXPECT_LT(LengthError(scene, bake), 1e-10);
  }
};
INSTANTIATE_TEST_SUITE_P(Stretchy, CollidingBones, testing::Bool());

TEST_P(CollidingBones, ComeToRestOnAnyFloorWithoutBouncing) {
  const std::vector<std::vector<Body>> floors = {
      {}, {Block({0, 0, -0.5}, {2, 2, 0.5}).Passive()}, {Placed(FlatMesh(40, 1), {}).Passive()}};
  for (const std::vector<Body>& floor : floors) {
    Scene scene = SceneWithRig(Limp(8, {0, 0.013, 0.08}, kAlongX), 5, floor);
    scene.settings.ground.enabled = floor.empty();
    scene.settings.fps = 120;
    const Bake bake(scene);
    EXPECT_LT(bake.Max([&](int frame) { return -LeastAlong(scene, bake, frame, HeightOf); }), 1e-4 - kBoneRadius);
    const auto last_height = [&](int frame) { return bake.Position(frame, bake.bodies() - 1).z; };
    EXPECT_NEAR(last_height(-1), kBoneRadius, 1e-6);
    EXPECT_LT(bake.Max(last_height, 30), kBoneRadius + 1e-4);
    EXPECT_LT(Jitter(bake), 1e-6);
    ExpectLengthsHold(scene, bake);
  }
}

TEST_P(CollidingBones, UseTheGroundsHeightAndUpAxis) {
  Scene scene = SceneWithRig(Limp(8, {0, 2.08, 0}, kAlongX), 2);
  scene.settings.up_axis = UpAxis::kY;
  scene.settings.ground = {.height = 2};
  EXPECT_NEAR(Bake(scene).Position(-1, 8).y, 2 + kBoneRadius, 1e-6);
  for (Bone& bone : scene.rigs[0].bones) bone.radius.reset();
  EXPECT_LT(Bake(scene).Position(-1, 8).y, 1.9);
}

TEST_P(CollidingBones, DrapeOverEveryShape) {
  for (const Sample& sample : Samples()) {
    const Body body = Placed(sample.shape, {}, Turn({1, 0.3, 0}, 0.05)).Passive();
    Scene scene = WithSampleRefs(SceneWithRig(Limp(12, {-0.3, 0, 0.45}, kAlongX), 10, {body}));
    scene.rigs[0].spring = 15;
    const Bake bake(scene);
    const auto distance_at = [&](int frame) {
      const auto distance = [&](Vec3 point) { return DistanceTo(sample.surface, TransposeTimes(bake.Axes(0), point)); };
      return LeastAlong(scene, bake, frame, distance);
    };
    for (int frame = 0; frame < 40; frame += 3) EXPECT_GT(distance_at(frame), 0.9 * kBoneRadius) << sample.name;
    EXPECT_GT(distance_at(-1), 0.99 * kBoneRadius) << sample.name;
    EXPECT_LT(distance_at(-1), 2 * kBoneRadius) << sample.name;  // The mesh lies just inside a round shape.
    EXPECT_TRUE(bake.rest().settled) << sample.name;
    ExpectLengthsHold(scene, bake);
  }
}

TEST_P(CollidingBones, CatchARodWithTheirMiddle) {
  const Body rod = Placed(Capsule{0.005, 0.5}, {0.5, 0, -0.1}, Turn({1, 0, 0}, std::acos(0))).Passive();
  const Bake bake(SceneWithRig(Limp(1, {}, {1, 0, 0}), 5, {rod}));
  const Vec3 to_rod = bake.Position(-1) - bake.Position(-1, 2);
  EXPECT_NEAR(Cross(bake.Axes(-1, 2)[0], to_rod).y, 0.005 + kBoneRadius, 1e-5);
}

// The greatest depth below its top edge at which a bone's origin crosses the plane of a paddle, which is body 0.
double DeepestCrossing(const Bake& bake, double top) {
  const auto depth_at = [&](int frame) {
    double depth = -1;
    for (int bone = 1; bone < bake.bodies(); ++bone) {
      const Vec3 before = bake.Position(frame - 1, bone) - bake.Position(frame - 1);
      const Vec3 after = bake.Position(frame, bone) - bake.Position(frame);
      if (before.x >= 0 && after.x < 0)
        depth = std::max(depth, top - (before + (after - before) * (before.x / (before.x - after.x))).z);
    }
    return depth;
  };
  return bake.Max(depth_at, 1);
}

TEST_P(CollidingBones, AFastThinPaddleDoesNotPassThrough) {
  for (const Shape& paddle : std::vector<Shape>{Box{{0.002, 0.3, 0.5}}, BoxMesh({0.002, 0.3, 0.5})}) {
    for (const double speed : {3.0, 10.0, 30.0}) {
      for (const double radius : {0.0, kBoneRadius}) {
        const Body body = Placed(paddle, {}).KeyAt(0, {-0.5, 0, -0.65}).KeyAt(0.6 / speed, {0.1, 0, -0.65});
        Scene scene = SceneWithRig(Limp(6, {}, kDownwards, radius), 0.6 / speed + 0.02, {body});
        scene.rigs[0].gravity_scale = 0;
        scene.settings.fps = 600;
        const Bake bake(scene);
        EXPECT_LE(DeepestCrossing(bake, 0.5), 0) << paddle.index() << " " << speed << " " << radius;
        EXPECT_GT(bake.Position(-1, 7).x, 0.1) << paddle.index() << " " << speed << " " << radius;
        ExpectLengthsHold(scene, bake);
      }
    }
  }
}

TEST_P(CollidingBones, FollowATurningBodyWhoseCentreOfMassIsOffset) {
  const Body plank = Block({}, {0.5, 0.5, 0.02})
                         .KeyAt(0, {0, 0, -0.2})
                         .KeyAt(1, {0, 0, -0.12}, Turn(kY, -0.2))
                         .ReleasedAt(10)
                         .With(&Body::center_of_mass, Vector{0.2, 0.1, 0});
  const Scene scene = SceneWithRig(Limp(6, {}, kAlongX), 3, {plank});
  const Bake bake(scene);
  EXPECT_NEAR(Dot(bake.Position(-1, 7) - bake.Position(-1), bake.Axes(-1)[2]), 0.02 + kBoneRadius, 1e-6);
}

TEST_P(CollidingBones, RestOnABodyUntilItsReleaseAndNeverPushIt) {
  const Body shelf = Block({0.3, 0, -0.1}, {0.5, 0.5, 0.05}).ReleasedAt(2).With(&Body::gravity_scale, 0);
  const Bake bake(SceneWithRig(Limp(6, {}, kAlongX), 4, {shelf}));
  EXPECT_NEAR(bake.Position(60, 7).z, kBoneRadius - 0.05, 1e-6);
  EXPECT_LT(bake.Position(-1, 7).z, -0.16);
  EXPECT_EQ(bake.Frame(-1)[0], bake.Frame(0)[0]);
}

TEST_P(CollidingBones, BuckleWhenLoweredEndOn) {
  Scene scene = SceneWithRig(Limp(6, {0, 0, 0.4}, kDownwards), 8);
  scene.rigs[0].bones[0].keys = {{0, ComposeMatrix({0, 0, 0.4})}, {0.3, ComposeMatrix({0, 0, 0.1})}};
  scene.settings.ground.enabled = true;
  const Bake bake(scene);
  EXPECT_LT(bake.Max([&](int frame) { return -LeastAlong(scene, bake, frame, HeightOf); }), -0.8 * kBoneRadius);
  EXPECT_LT(Jitter(bake), 1e-3);
  ExpectLengthsHold(scene, bake);
}

TEST_P(CollidingBones, SlideOverTheSeamsOfAMesh) {
  Scene scene = SceneWithRig(Limp(8, {-1.5, 0, 0.05}, -kAlongX), 2, {Placed(FlatMesh(100, 2.5), {}).Passive()});
  scene.rigs[0].bones[0].keys =
      KeysAlong(2, [](double t) { return Vec3{-1.5, 0, 0.05} + Vec3{3, 0.2, 0} * Square(std::max(t - 1, 0.0)); });
  const Bake bake(scene);
  EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Position(frame, 9).z - kBoneRadius); }, 30), 1e-5);
}

TEST_P(CollidingBones, HairThatIsRootedInAHeadLiesOnIt) {
  Mesh inside_out = BoxMesh(Replicate(0.1));
  for (auto& triangle : inside_out.triangles) std::swap(triangle[0], triangle[1]);
  for (const Shape& head : std::vector<Shape>{Sphere{0.1}, Box{{0.1, 0.1, 0.1}}, BoxMesh(Replicate(0.1)), inside_out}) {
    for (const double root_height : {0.1, 0.085}) {
      const Body body = Placed(head, {}).Passive();
      Scene scene = SceneWithRig(Limp(6, {0, 0, root_height}, {0.056, 0, 0.02}), 6, {body});
      if (GetParam() && root_height < 0.1 && std::holds_alternative<Mesh>(head)) continue;  // Its root stays inside.
      const Bake bake(scene);
      const auto distance = [&](Vec3 point) {
        return std::holds_alternative<Sphere>(head) ? Length(point) - 0.1
                                                    : Length(Max(Abs(point) - Replicate(0.1), {}));
      };
      EXPECT_GT(LeastAlong(scene, bake, -1, distance, 2), 0.99 * kBoneRadius) << head.index() << " " << root_height;
      EXPECT_LT(bake.Position(-1, 7).z, 0.05);
      EXPECT_LT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 1), 1.5);
      EXPECT_LT(Jitter(bake), 1e-6) << head.index() << " " << root_height;
      ExpectLengthsHold(scene, bake);
    }
  }
}

TEST_P(CollidingBones, HairComesToRestOnACoarseMeshWhereverItIsRooted) {
  Body head = Placed(Samples()[1].surface, {}).Passive();
  head.matrix = ComposeMatrix({}, kUpright, {-0.4, 0.4, 0.4});
  Random random(1);
  for (int i = 0; i < 20; ++i) {
    const Vec3 outwards = Normalized(random.InCube(1) + kZ);
    const Vec3 root = outwards * random.Uniform(0.088, 0.1);
    const Vec3 step = Normalized(Perpendicular(outwards) + outwards * random.Uniform(-0.2, 0.3)) * 0.04;
    EXPECT_TRUE(Bake(SceneWithRig(Limp(4, root, step, 0.005), 4, {head})).rest().settled) << i;
  }
}

TEST_P(CollidingBones, LeaveABodyThatTheyStartInGently) {
  const Scene scene = SceneWithRig(Limp(6, {0, 0, -0.03}, kAlongX), 3, {Block({0, 0, -1}, {1, 1, 1}).Passive()});
  const Bake bake(scene);
  EXPECT_NEAR(LeastAlong(scene, bake, -1, HeightOf, 3), kBoneRadius, 1e-6);
  EXPECT_LT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 1), 0.6);
}

TEST_P(CollidingBones, ATailThatStartsThroughAFloorIsDrawnOut) {
  const std::vector<std::vector<Body>> floors = {
      {}, {Block({0, 0, -0.02}, {2, 2, 0.02}).Passive()}, {Placed(FlatMesh(10, 1), {}).Passive()}};
  for (const std::vector<Body>& floor : floors) {
    if (GetParam() && !floor.empty()) continue;  // Nothing ties the stretchy bones beyond the floor to the others.
    Scene scene = SceneWithRig(Limp(8, {0, 0, 0.1}, {0.04, 0, -0.04}), 5, floor);
    scene.settings.ground.enabled = floor.empty();
    const Bake bake(scene);
    EXPECT_NEAR(LeastAlong(scene, bake, -1, HeightOf), kBoneRadius, 1e-5) << &floor - floors.data();
    EXPECT_LT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 1), 2);
    EXPECT_TRUE(bake.rest().settled);
    ExpectLengthsHold(scene, bake);
  }
}

TEST_P(CollidingBones, CostLittleMoreAmongThousandsOfBodies) {
  std::vector<Body> tiles;
  for (int x = 0; x < 100; ++x) {
    for (int y = 0; y < 100; ++y) tiles.push_back(Cube({x - 50.0, y - 50.0, -0.5}).Passive());
  }
  const auto time_on = [](const std::vector<Body>& floor) {
    Result<Simulation> simulation = Simulation::Create(SceneWithRig(Limp(40, {0, 0, 0.1}, kAlongX), 1, floor));
    const std::clock_t start = std::clock();
    for (int frame = 0; frame < 60; ++frame) EXPECT_TRUE(simulation->StepFrame().ok());
    EXPECT_NEAR(simulation->Matrices().back()[14], kBoneRadius, 1e-5);
    return std::clock() - start;
  };
  EXPECT_LT(time_on(tiles), 3 * time_on({Block({0, 0, -0.5}, {50, 50, 0.5}).Passive()}));
}

TEST_P(CollidingBones, GiveTheSameBitsAtAnyFpsOnAnyThreadsAndAfterARestore) {
  Random random(3);
  Scene scene = SceneWithRig(RandomTree(random), 1,
                             {Placed(Table(), {}).KeyAt(0.2, {-1, 0, 0}).KeyAt(0.7, {0.3, 0, 0}, Turn(kZ, 1)),
                              Placed(Bowl(0.6), {0, 0, -0.5}).Passive(), Ball({0, 0.4, 0.3}, 0.2).ReleasedAt(0.5)});
  scene.settings.ground = {.height = -0.5};
  scene.fields = {{.wind = Wind{{3, 0, 0}}, .start = 0.3}, {.radial = Radial{.strength = 9}, .duration = 0.4}};
  scene.rigs[0].stretchy = GetParam();
  for (Bone& bone : scene.rigs[0].bones) bone.radius = 0.02;
  scene.rigs.push_back(Limp(10, {0, 0, 0.5}, kDownwards));
  scene.rigs[1].id = "strand";
  const Bake unbroken(scene);
  std::string checkpoint = *Simulation::Create(scene)->Save();
  for (int frame = 1; frame < unbroken.frames(); ++frame) {
    Result<Simulation> simulation = Simulation::Restore(scene, checkpoint);
    ASSERT_TRUE(std::ranges::equal(simulation->Matrices(), unbroken.Frame(frame - 1))) << frame;
    simulation->SetThreads(1 + frame % 3);
    ASSERT_TRUE(simulation->StepFrame().ok());
    ASSERT_TRUE(std::ranges::equal(simulation->Matrices(), unbroken.Frame(frame))) << frame;
    checkpoint = *simulation->Save();
  }
  scene.settings.fps = 7;
  EXPECT_TRUE(std::ranges::equal(std::span(Bake(scene).Frame(7)).subspan(3), std::span(unbroken.Frame(30)).subspan(3)));
}

}  // namespace
}  // namespace tumble::test
