#include <gmock/gmock.h>

#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(RollingFriction);

TEST_P(RollingFriction, StopsABallByTheLargerOfTheTwoCoefficients) {
  const double speed = Draw(1.5, 2.5);
  const double heading = Draw(0, 6);
  const Vec3 velocity = Vec3{std::cos(heading), std::sin(heading), 0} * speed;
  for (const auto& [own, ground] : {std::pair(0.02, 0.0), {0.005, 0.02}}) {
    BodyBuilder ball = Ball({0, 0, 0.5}).Moving(velocity).Spinning(Cross({0, 0, 2}, velocity));
    Scene scene = OnGround({ball.With(&Body::rolling_friction, own)}, 10);
    scene.settings.ground.rolling_friction = ground;
    const Bake bake(scene);
    EXPECT_NEAR(bake.DriftAt(-1) / (speed * speed / (2 * 5.0 / 7 * kG * 0.02 / 0.5)), 1, 1e-3);
    EXPECT_LT(bake.TopSpeed(-1), 1e-9);
  }
}

TEST_P(RollingFriction, HoldsABallOnASlopeUpToItsAngle) {
  const Body ball = Ball({0, 0, 0.5}).With(&Body::rolling_friction, 0.05);
  const double heading = Draw(0, 6);
  EXPECT_LT(Bake(OnSlope(ball, 20, std::atan(0.095), heading)).Drift(), 1e-4);
  const double slope = std::atan(Draw(0.15, 0.25));
  const double expected = 5.0 / 7 * kG * (std::sin(slope) - 0.1 * std::cos(slope));
  EXPECT_NEAR(Bake(OnSlope(ball, 2, slope, heading)).Acceleration() / expected, 1, 5e-3);
}

TEST_P(RollingFriction, StopsASpinOnTheSpot) {
  const double spin = Draw(2, 4);
  const Bake bake(OnGround({Ball({0, 0, 0.5}).Spinning({0, 0, spin}).With(&Body::rolling_friction, 0.02)}, 3));
  EXPECT_NEAR(bake.Angle(-1, {0, 0, 1}) / (spin * spin / (2 * 0.02 * kG / 0.1)), 1, 5e-3);
}

TEST_P(RollingFriction, LetsAHeapOfBallsComeToRest) {
  std::vector<Body> balls;
  for (int i = 0; i < 100; ++i) {
    const int layer = i / 4;
    const Vec3 at = Vec3{i % 2 * 0.5, i % 4 < 2 ? 0 : 0.5, 0.3 + 0.5 * layer} + random().InCube(0.04);
    balls.push_back(Ball(at, 0.2).With(&Body::rolling_friction, 0.04));
  }
  const Bake bake(OnGround(balls, 10));
  EXPECT_LT(bake.TopSpeed(-1), 1e-3);
  EXPECT_TRUE(bake.rest().settled);
}

struct Rules {
  std::optional<Combine> a;
  std::optional<Combine> b;
  double friction;  // The expected result of combining frictions of 0.2 and 0.8.
  double bounce;    // The expected result of combining bounces of 0.2 and 0.8.
};

TEST(Combining, UsesTheRuleThatIsListedFirst) {
  const std::vector<Rules> cases = {{{}, {}, 0.4, 0.8},
                                    {Combine::kAverage, {}, 0.5, 0.5},
                                    {{}, Combine::kMin, 0.2, 0.2},
                                    {Combine::kMax, {}, 0.8, 0.8},
                                    {{}, Combine::kMultiply, 0.16, 0.16},
                                    {Combine::kGeometricMean, {}, 0.4, 0.4},
                                    {Combine::kMin, Combine::kAverage, 0.5, 0.5},
                                    {Combine::kMin, Combine::kMax, 0.2, 0.2},
                                    {Combine::kMultiply, Combine::kMax, 0.8, 0.8},
                                    {Combine::kMultiply, Combine::kGeometricMean, 0.16, 0.16}};
  for (const Rules& rules : cases) {
    const auto made_of = [](BodyBuilder body, double value, std::optional<Combine> rule) {
      return body.Friction(value).Bounce(value).With(&Body::friction_combine, rule).With(&Body::bounce_combine, rule);
    };
    const Bake bake(
        WithoutGround({made_of(Block({0, 0, 0.1}, {0.5, 0.5, 0.1}).Moving({4, 0, 0}), 0.2, rules.a),
                       made_of(Ball({0, 5, 1}).Moving({0, 0, -2}).With(&Body::gravity_scale, 0), 0.2, rules.a),
                       made_of(Block({0, 0, -1}, {9, 9, 1}).Passive(), 0.8, rules.b)},
                      3));
    EXPECT_NEAR(bake.Position(-1).x / (16 / (2 * rules.friction * kG)), 1, 5e-3) << &rules - cases.data();
    EXPECT_NEAR(bake.Velocity(-1, 1).z, 2 * rules.bounce, 1e-9) << &rules - cases.data();
  }
}

TEST(Combining, FallsBackOnTheWorldsRule) {
  const Body puck = Block({0, 0, 0.1}, {0.5, 0.5, 0.1}).Moving({4, 0, 0}).Friction(0.2);
  const auto ball = [](double y) {
    return Ball({0, y, 1}).Moving({0, 0, -2}).Bounce(0.2).With(&Body::gravity_scale, 0);
  };
  Scene scene = WithoutGround({puck, ball(3), ball(6).With(&Body::bounce_combine, Combine::kMultiply),
                               Block({0, 0, -1}, {9, 9, 1}).Passive().Friction(0.8).Bounce(0.8)},
                              3);
  scene.settings.friction_combine = scene.settings.bounce_combine = Combine::kAverage;
  const Bake bake(scene);
  EXPECT_NEAR(bake.Position(-1).x, 16 / kG, 0.01);
  EXPECT_NEAR(bake.Velocity(-1, 1).z, 1, 1e-9);
  EXPECT_NEAR(bake.Velocity(-1, 2).z, 0.32, 1e-9);
}

TEST(Combining, AppliesToTheGroundOnlyIfItHasAValueOfItsOwn) {
  BodyBuilder ball = Ball({0, 0, 1}).Moving({0, 0, -2}).With(&Body::gravity_scale, 0);
  Scene scene = OnGround({ball.Bounce(0.5).With(&Body::bounce_combine, Combine::kMultiply)}, 1);
  EXPECT_NEAR(Bake(scene).Velocity(-1).z, 1, 1e-9);
  scene.settings.ground.bounce = 0.4;
  EXPECT_NEAR(Bake(scene).Velocity(-1).z, 0.4, 1e-9);
}

using Names = std::vector<std::string>;

// Whether a shot is stopped by a wall. A fast shot also exercises continuous collision.
bool Collides(const Names& layers, const Names& with, const Names& wall_layers, const Names& wall_with, double speed) {
  const Body shot = Ball({}, 0.1).Moving({speed, 0, 0}).With(&Body::layers, layers).With(&Body::collides_with, with);
  BodyBuilder wall = Block({1, 0, 0}, {0.1, 1, 1}).Passive();
  const double x = Bake(InSpace({shot, wall.With(&Body::layers, wall_layers).With(&Body::collides_with, wall_with)}, 1))
                       .Position(-1)
                       .x;
  EXPECT_TRUE(x < 0.8 || std::abs(x - speed) < 1e-9) << x;
  return x < 0.8;
}

TEST(Layers, CollideWhenEachBodyNamesALayerOfTheOther) {
  Names many;
  for (int i = 0; i < 200; ++i) many.push_back(std::to_string(i));
  for (const double speed : {3, 300}) {
    EXPECT_TRUE(Collides({"a"}, {"b"}, {"b"}, {"a"}, speed));
    EXPECT_TRUE(Collides({"a"}, {"b"}, {}, {}, speed)) << "absent means all";
    EXPECT_TRUE(Collides(many, {"c", "b"}, {"d", "b"}, {"199"}, speed));
    EXPECT_FALSE(Collides({"a"}, {"c"}, {"b"}, {"a"}, speed));
    EXPECT_FALSE(Collides(many, {}, {"b"}, {"200"}, speed));
  }
}

TEST(Layers, AMisspeltNameGetsAWarning) {
  const Body table = Cube({}).Passive().With(&Body::layers, {"set"});
  EXPECT_THAT(Bake(InSpace({table, Ball({0, 0, 2}).With(&Body::collides_with, {"Set"})}, 0)).warnings(),
              testing::ElementsAre(testing::HasSubstr(R"(the layer "Set")")));
}

TEST(Layers, LetBodiesShareAPlaceOnTheGround) {
  const Body debris = Cube({0, 0, 1}).With(&Body::layers, {"debris"}).With(&Body::collides_with, {"set"});
  std::vector<Body> bodies(50, debris);
  bodies.push_back(Cube({9, 0, 0.5}));
  const Bake bake(OnGround(bodies, 2));
  for (int body = 0; body < 50; ++body) EXPECT_LT(Length(bake.Position(-1, body) - Vec3{0, 0, 0.5}), 1e-3);
  EXPECT_THAT(bake.warnings(), testing::IsEmpty());
}

}  // namespace
}  // namespace tumble::test
