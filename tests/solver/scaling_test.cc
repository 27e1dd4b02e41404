// A crowd against its plain twin, side by side. Work that grows with the square of the count is tens of times the
// twin's at this size, so the bounds leave room for any machine.
#include <gtest/gtest.h>

#include <ctime>
#include <string>
#include <vector>

#include "tests/support/scenes.h"
#include "tumble/simulation.h"

namespace tumble::test {
namespace {

constexpr int kCrowd = 40'000;

Vec3 GridPlace(int index) {
  const int row = index / 200;
  return {1.0 * (index % 200), 1.0 * row, 0};
}

// The processor time of setting up and one frame.
template <class MakeBody>
double CostOfCrowd(const MakeBody& make_body) {
  Scene scene = WithoutGround({}, 1);
  scene.settings.substeps = 4;
  for (int i = 0; i < kCrowd; ++i) {
    scene.bodies.push_back(make_body(i));
    scene.bodies.back().id = std::to_string(i);
  }
  const std::clock_t start = std::clock();
  Result<Simulation> simulation = Simulation::Create(scene);
  EXPECT_TRUE(simulation.ok() && simulation->StepFrame().ok());
  return static_cast<double>(std::clock() - start);
}

TEST(Scaling, ReleasingACrowdAtOnceCostsLikeKeyingIt) {
  const auto released_at = [](double time) {
    return CostOfCrowd([time](int i) -> Body {
      return Ball({}, 0.1).KeyAt(0, GridPlace(i)).KeyAt(1, GridPlace(i) + Vec3{0, 0, 1}).ReleasedAt(time);
    });
  };
  EXPECT_LT(released_at(0.01) / released_at(0.9), 5);
}

TEST(Scaling, ACrowdThatLayersKeepApartCostsTheSameInOnePlace) {
  for (const int names : {1, 50, kCrowd}) {
    const auto spread_by = [names](double spacing) {
      return CostOfCrowd([=](int i) -> Body {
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
