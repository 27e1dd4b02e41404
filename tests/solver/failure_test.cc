#include <gmock/gmock.h>

#include <cmath>
#include <stop_token>
#include <vector>

#include "tests/support/scenes.h"
#include "tumble/simulation.h"

namespace tumble::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Failure, AnInvalidSceneIsRefused) {
  const Status status = Simulation::Create(OnGround({Cube({}).Mass(0)}, 1)).status();
  EXPECT_EQ(status.code(), StatusCode::kInvalidScene);
  EXPECT_EQ(status.message(), R"(bodies[0].mass (body "b0"): must be above 0, but is 0)");
}

TEST(Failure, DivergenceNamesTheFrameAndBodyAndShowsNoNan) {
  for (const double gravity : {1e30, 1e33}) {
    Scene scene = WithoutGround({Cube({}).Passive(), Block({5, 0, 0}, {1, 2, 3}).Spinning({1, 2, 3})}, 9);
    scene.settings.gravity = {0, 0, -gravity};
    scene.settings.first_frame = 1001;
    Result<Simulation> simulation = Simulation::Create(scene);
    Status status;
    while (status.ok() && simulation->FrameIndex() < 100) status = simulation->StepFrame();
    EXPECT_EQ(status.code(), StatusCode::kDiverged);
    EXPECT_THAT(status.message(), AllOf(HasSubstr("at frame 10"), HasSubstr(R"("b1")")));
    for (const double value : simulation->Matrices()[1]) EXPECT_TRUE(std::isfinite(value));
    EXPECT_EQ(simulation->StepFrame().message(), status.message());
    EXPECT_FALSE(simulation->Save().ok());
  }
}

TEST(Failure, AnAbsurdSpeedOrGravityDivergesAtOnce) {
  for (const double huge : {1e40, 1e150, 1e308}) {
    Scene heavy = OnGround({Cube({0, 0, 1})}, 1);
    heavy.settings.gravity = {0, 0, -huge};
    for (const Scene& scene : {heavy, OnGround({Cube({0, 0, 1}).Moving({huge, 0, 0})}, 1),
                               OnGround({Cube({0, 0, 1}).Spinning({0, huge, 0})}, 1)}) {
      EXPECT_EQ(Simulation::Create(scene).status().code(), StatusCode::kDiverged);
    }
  }
}

TEST(Failure, TooManyBodiesInOnePlaceAreRefusedBeforeTheyExhaustMemory) {
  for (const int count : {1000, 20'000}) {
    const Status status = Simulation::Create(InSpace(std::vector<Body>(count, Ball({})), 1)).status();
    EXPECT_EQ(status.code(), StatusCode::kTooCrowded);
    EXPECT_THAT(status.message(), HasSubstr("around body"));
  }
}

TEST(Failure, AStopTokenCancels) {
  Result<Simulation> simulation = Simulation::Create(OnGround({Cube({0, 0, 2})}, 1));
  std::stop_source stop;
  EXPECT_TRUE(simulation->StepFrame(stop.get_token()).ok());
  stop.request_stop();
  EXPECT_EQ(simulation->StepFrame(stop.get_token()).code(), StatusCode::kCancelled);
  EXPECT_EQ(simulation->FrameIndex(), 1);
}

TEST(FrameCount, RoundsToTheNearestFrame) {
  Settings settings;
  EXPECT_EQ(FrameCount(settings), 91);
  settings.fps = 24000.0 / 1001;
  settings.from_time = -1;
  EXPECT_EQ(FrameCount(settings), 97);
  settings.to_time = -1;
  EXPECT_EQ(FrameCount(settings), 1);
}

}  // namespace
}  // namespace tumble::test
