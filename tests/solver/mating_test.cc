// Parts that fit into each other, and work through contact alone.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using std::numbers::pi;

TUMBLE_SEEDED_SUITE(Mating);

// An involute spur gear with a 20° pressure angle and a little backlash, 3 cm thick. Its top face is turned by `twist`
// against its bottom one, which leaves it no convex decomposition.
Mesh SpurGear(int teeth, double twist) {
  constexpr double kModule = 0.01;
  const double pitch = teeth * kModule / 2;
  const double base = pitch * std::cos(20 * kDegree);
  const auto involute = [](double angle) { return std::tan(angle) - angle; };
  std::vector<std::array<double, 2>> flank;  // Radii, and angles from the middle of the tooth.
  for (int i = 0; i <= 5; ++i) {
    const double radius = pitch + kModule * (0.45 * i - 1.25);
    flank.push_back(
        {radius, (pi / 2 - 0.04) / teeth + involute(20 * kDegree) - involute(std::acos(std::min(base / radius, 1.0)))});
  }
  Mesh mesh = {{{0, 0, 0.015}, {0, 0, -0.015}}};
  for (int i = 0; i < 12 * teeth; ++i) {
    const auto [radius, half] = flank[i % 12 < 6 ? i % 12 : 11 - i % 12];
    const double angle = 2 * pi * std::floor(i / 12.0) / teeth + (i % 12 < 6 ? -half : half);
    for (const double side : {0.5, -0.5})
      mesh.points.push_back(
          {radius * std::cos(angle + side * twist), radius * std::sin(angle + side * twist), 0.03 * side});
    const auto top = static_cast<std::uint32_t>(2 + 2 * i);
    const auto next = static_cast<std::uint32_t>(2 + 2 * ((i + 1) % (12 * teeth)));
    mesh.triangles.insert(mesh.triangles.end(),
                          {{0, top, next}, {top, top + 1, next + 1}, {top, next + 1, next}, {1, next + 1, top + 1}});
  }
  return mesh;
}

// 18 teeth drive 36 against a brake of 5 N·m. There is no friction, so 2.5 N·m keeps them going.
Scene GearPair(double twist, double speed, const Motor& motor, double seconds) {
  const Body pinion = Placed(SpurGear(18, twist), {}).Mass(1).Friction(0).Spinning(kZ * speed);
  const Body wheel =
      Placed(SpurGear(36, -twist / 2), {0.27, 0, 0}, Turn(kZ, pi / 36)).Mass(4).Friction(0).Spinning(kZ * (-speed / 2));
  const auto axle = [](const char* body, double x, const Motor& drive) {
    return Joint{
        .type = JointType::kHinge, .a = body, .anchor = Vector{x, 0, 0}, .axis = Vector{0, 0, 1}, .motor = drive};
  };
  return Joined(WithoutGround({pinion, wheel}, seconds), {axle("b0", 0, motor), axle("b1", 0.27, {0, 5})});
}

TEST_P(Mating, FastGearsKeepTheirSpeedAndTheirRatio) {
  const double speed = Draw(55, 65);
  const Bake bake(GearPair(0, speed, {speed, 10}, 0.5));
  EXPECT_NEAR(bake.Angle(-1, kZ, 0) / (0.5 * speed), 1, 0.02);
  EXPECT_NEAR(bake.Angle(-1, kZ, 1), -bake.Angle(-1, kZ, 0) / 2, 0.1 * 2 * pi / 36);
}

TEST(Mating, MeshGearsPassOnTheirTorque) {
  for (const double twist : {0.0, 0.02}) {
    const Bake bake(GearPair(twist, 0, {1000, 3}, 0.5));
    const double acceleration = (bake.Spin(15).z - bake.Spin(5).z) * 3;
    EXPECT_NEAR(acceleration / (0.5 / (Square(0.09) / 2 + Square(0.18) / 2)), 1, 0.15)
        << twist;  // The facets of the teeth rattle.
  }
}

TEST_P(Mating, AChainOfRingsSwingsTwoTonnes) {
  const double lean = Draw(0.8, 1.1);
  const Vec3 along = {std::sin(lean), 0, -std::cos(lean)};
  std::vector<Body> links;
  for (int i = 0; i <= 12; ++i) {
    const Quat turn = UnitQuat(Turn(kY, pi / 2 - lean)) * UnitQuat(Turn({1, 0, 0}, i % 2 * pi / 2));
    links.push_back(Placed(Ring(0.15, 0.035), along * (0.22 * i), {turn.v.x, turn.v.y, turn.v.z, turn.w}).Mass(12));
  }
  links[0].kind = Kind::kPassive;
  links.push_back(Ball(along * (0.22 * 12 + 0.7)).Mass(2000));
  const Bake bake(Joined(WithoutGround(links, 2), {{.type = JointType::kFixed, .a = "b13", .b = "b12"}}));
  for (int i = 1; i <= 12; ++i)
    EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Position(frame, i) - bake.Position(frame, i - 1)); }), 0.24)
        << i;
  EXPECT_TRUE(bake.report().pass_throughs.empty());
}

// A V thread with a lead of 2 cm, 8 mm deep. With an `outer` radius it is a nut, and otherwise a bolt.
Mesh Thread(double radius, int turns, double outer) {
  constexpr double kLead = 0.02;
  constexpr int kSides = 64;
  std::vector<std::vector<Vector>> rows;
  const auto add_row = [&](const auto& radius_and_height) {
    std::vector<Vector>& row = rows.emplace_back();
    for (int i = 0; i <= kSides; ++i) {
      const auto [r, z] = radius_and_height(1.0 * i / kSides);
      row.push_back({r * std::cos(2 * pi * (i % kSides) / kSides), r * std::sin(2 * pi * (i % kSides) / kSides), z});
    }
  };
  add_row([&](double) { return std::pair(outer, 0.0); });
  for (int half_turns = -2; half_turns <= 2 * turns; ++half_turns) {
    add_row([&](double round) {
      const double height = std::clamp<double>(half_turns / 2.0 + round, 0, turns);
      const double phase = height - round - std::floor(height - round);
      return std::pair(radius + 0.008 * std::abs(2 * phase - 1), height * kLead);
    });
  }
  add_row([&](double) { return std::pair(outer, turns * kLead); });
  if (outer > 0) rows.push_back(rows[0]);
  Mesh mesh;
  for (const std::vector<Vector>& row : rows) mesh.points.insert(mesh.points.end(), row.begin(), row.end());
  for (std::uint32_t at = 0; at + kSides + 1 < mesh.points.size(); ++at) {
    if (at % (kSides + 1) == kSides) continue;
    mesh.triangles.insert(mesh.triangles.end(),
                          {{at, at + 1, at + kSides + 2}, {at, at + kSides + 2, at + kSides + 1}});
  }
  return outer > 0 ? InsideOut(mesh) : mesh;
}

TEST(Mating, ANutRunsDownItsBoltUnlessFrictionHoldsIt) {
  for (const double friction : {0.0, 0.5}) {
    const Body nut = Placed(Thread(0.0415, 2, 0.08), {0, 0, 0.08}).Mass(2).Friction(friction);
    const Bake bake(WithoutGround({nut, Placed(Thread(0.04, 6, 0), {}).Passive()}, 1));
    const double descent = bake.Position(5).z - bake.Position(-1).z;
    EXPECT_NEAR(descent, 0.02 * (bake.Angle(5, kZ) - bake.Angle(-1, kZ)) / (2 * pi), 2e-4) << friction;
    EXPECT_THAT(descent, friction == 0 ? testing::Matcher<double>(testing::Gt(0.003)) : testing::Lt(1e-5));
  }
}

TEST(Mating, CupsNestInOrder) {
  const Mesh walled = Lathe({{0, 0}, {0.025, 0}, {0.04, 0.1}, {0.038, 0.1}, {0.0233, 0.002}, {0, 0.002}}, 8);
  const Mesh shell = Lathe({{0, 0}, {0.025, 0}, {0.04, 0.1}}, 8);
  for (const auto& [cup, spacing] : {std::pair(walled, 0.002 / 0.15), {shell, 0.0013}}) {
    std::vector<Body> cups;
    cups.reserve(6);
    for (int i = 0; i < 6; ++i) cups.push_back(Placed(cup, {0, 0, 0.03 * i}).Mass(0.01));
    const Bake bake(Freezing(OnGround(cups, 4)));
    const double wedged = 1.5e-3 * 0.08 / 0.15;  // A contact's compression, over the slope of the wall.
    for (int i = 1; i < 6; ++i) EXPECT_NEAR(bake.Position(-1, i).z - bake.Position(-1, i - 1).z, spacing, wedged) << i;
    EXPECT_TRUE(bake.rest().settled) << spacing;
  }
}

// The foot has more corners than a contact has points.
TEST(Mating, NestedCupsStopRockingFromAnyDrop) {
  const Mesh cup = Lathe({{0, 0}, {0.025, 0}, {0.04, 0.1}, {0.038, 0.1}, {0.0233, 0.002}, {0, 0.002}}, 8);
  for (int drop = 0; drop < 12; ++drop) {
    std::vector<Body> cups;
    cups.reserve(6);
    for (int i = 0; i < 6; ++i) cups.push_back(Placed(cup, {0, 0, (0.03 + 1e-4 * drop) * i}).Mass(0.01));
    EXPECT_TRUE(Bake(Freezing(OnGround(cups, 3))).rest().settled) << drop;
  }
}

}  // namespace
}  // namespace tumble::test
