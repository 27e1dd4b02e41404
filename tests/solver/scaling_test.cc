// Catches work that is quadratic in the number of bodies. Each test times a hard scene against an easy one of the same
// size. Quadratic work would take tens of times longer at this size, so the bounds are safe on any machine.
#include <gtest/gtest.h>

#include <ctime>
#include <string>
#include <vector>

#include "tests/support/scenes.h"
#include "tumble/simulation.h"

namespace tumble::test {
namespace {

constexpr int kBodyCount = 40'000;

Vec3 GridPlace(int index) {
  const int row = index / 200;
  return {1.0 * (index % 200), 1.0 * row, 0};
}

// The processor time of setting up and one frame.
template <class MakeBody>
double CostOfBodies(const MakeBody& make_body) {
  Scene scene = WithoutGround({}, 1);
  scene.settings.substeps = 4;
  for (int i = 0; i < kBodyCount; ++i) {
    scene.bodies.push_back(make_body(i));
    scene.bodies.back().id = std::to_string(i);
  }
  const std::clock_t start = std::clock();
  Result<Simulation> simulation = Simulation::Create(scene);
  EXPECT_TRUE(simulation.ok() && simulation->StepFrame().ok());
  return static_cast<double>(std::clock() - start);
}

TEST(Scaling, ReleasingManyBodiesAtOnceCostsAboutTheSameAsKeyingThem) {
  const auto released_at = [](double time) {
    return CostOfBodies([time](int i) -> Body {
      return Ball({}, 0.1).KeyAt(0, GridPlace(i)).KeyAt(1, GridPlace(i) + Vec3{0, 0, 1}).ReleasedAt(time);
    });
  };
  EXPECT_LT(released_at(0.01) / released_at(0.9), 5);
}

TEST(Scaling, BodiesThatLayersKeepFromCollidingCostTheSameInOnePlace) {
  for (const int names : {1, 50, kBodyCount}) {
    const auto spread_by = [names](double spacing) {
      return CostOfBodies([=](int i) -> Body {
        const std::string own = std::to_string(i * 7919 % names);
        return Ball(GridPlace(i) * spacing, 0.1)
            .With(&Body::layers, {"debris", "piece " + own})
            .With(&Body::collides_with, {"set", "glue " + own});
      });
    };
    EXPECT_LT(spread_by(0.0001) / spread_by(1), 5) << names;
  }
}

}  // namespace
}  // namespace tumble::test
