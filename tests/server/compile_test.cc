#include "server/compile/compile.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <string>
#include <utility>
#include <vector>

#include "tests/support/take.h"

namespace tumble::server {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

v1::Scene Parse(const std::string& text) {
  v1::Scene scene;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &scene)) << text;
  return scene;
}

// A good body, then "crate" with `fields` and, unless they give one, a good shape.
v1::Scene WithCrate(const std::string& fields) {
  const std::string shape = "shape { sphere { radius: 1 } }";
  return Parse("bodies { id: 'first' " + shape + " } bodies { id: 'crate' " + fields +
               (fields.starts_with("shape") ? "" : " " + shape) + " }");
}

std::string Refusal(const v1::Scene& scene) {
  const absl::Status status = Compile(scene).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  return std::string(status.message());
}

struct BadCase {
  std::string fields;
  std::string path;
  std::string advice;
};

TEST(Compile, NamesTheFieldTheBodyAndWhatToChange) {
  const std::string identity = "[1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1]";
  const std::vector<BadCase> cases = {
      {"mass: 0", "mass", "above 0"},
      {"mass: -1", "mass", "above 0"},
      {"mass: nan", "mass", "finite"},
      {"mass: 1e-300", "mass", "from 1e-30"},
      {"friction: -0.1", "friction", "0 or more"},
      {"bounce: 1.5", "bounce", "from 0 to 1"},
      {"position: [0, inf, 0]", "position[1]", "finite"},
      {"position: [0, 0]", "position", "needs 3 numbers, but has 2"},
      {"rotation: [0, 0, 1]", "rotation", "needs 4 numbers"},
      {"rotation: [0, 0, 0, 0]", "rotation", "zero length"},
      {"scale: [1, 0, 1]", "scale[1]", "must not be 0"},
      {"velocity: [nan, 0, 0]", "velocity[0]", "finite"},
      {"angular_velocity: [0, 0, -inf]", "angular_velocity[2]", "finite"},
      {"matrix: [1, 0, 0]", "matrix", "needs 16 numbers"},
      {"matrix: [1,0,0,0, 0,1,0,0, 0,0,1,0, nan,0,0,1]", "matrix[12]", "finite"},
      {"matrix: [1,0,0,0, 0,0,0,0, 0,0,1,0, 0,0,0,1]", "matrix", "column 1 has zero length"},
      {"matrix: [1,0,0,0, 2,0,0,0, 0,0,1,0, 0,0,0,1]", "matrix", "one plane"},
      {"matrix: [1,0,0,5, 0,1,0,0, 0,0,1,0, 0,0,0,1]", "matrix", "projective"},
      {"position: [0, 0, 1] matrix: " + identity, "matrix", "one form or the other"},
      {"shape {}", "shape", "missing"},
      {"shape { sphere {} }", "shape.sphere.radius", "above 0"},
      {"shape { box { half: [1, -1, 1] } }", "shape.box.half[1]", "above 0"},
      {"shape { box {} }", "shape.box.half", "needs 3 numbers"},
      {"shape { bounds { min: [0, 2, 0] max: [1, 1, 1] } }", "shape.bounds.max[1]", "at least min[1]"},
      {"freeze { speed: -1 }", "freeze.speed", "0 or more"},
      {"kind: 7", "kind", "unknown value 7"},
      {"keys { time: 0 }", "keys", "passive"},
      {"kind: KIND_PASSIVE velocity: [1, 0, 0]", "velocity", "keys"},
      {"kind: KIND_PASSIVE keys { time: 1 } keys { time: 1 }", "keys[1].time", "after the key before"},
      {"kind: KIND_PASSIVE keys { position: [1] }", "keys[0].position", "needs 3 numbers"},
      {"kind: KIND_PASSIVE scale: [-1, 1, 1] keys {} keys { time: 1 matrix: " + identity + " }", "keys[1].matrix",
       "mirror"},
  };
  for (const BadCase& bad : cases) {
    EXPECT_THAT(Refusal(WithCrate(bad.fields)),
                AllOf(StartsWith("bodies[1]." + bad.path + R"( (body "crate"): )"), HasSubstr(bad.advice)));
  }
}

TEST(Compile, NamesABadSetting) {
  const std::vector<BadCase> cases = {
      {"fps: 0", "fps", "above 0"},
      {"from_time: 4", "to", "at or after settings.from (4)"},
      {"to_time: nan", "to", "finite"},
      {"to_time: 1e9", "to", "limit"},
      {"first_frame: 2147483647", "first_frame", "32 bits"},
      {"substeps: 0", "substeps", "from 1"},
      {"gravity: [0, -9.8]", "gravity", "needs 3 numbers"},
      {"gravity: [0, 0, inf]", "gravity[2]", "finite"},
      {"ground { bounce: 2 }", "ground.bounce", "from 0 to 1"},
      {"freeze { frames: 0 }", "freeze.frames", "from 1"},
      {"settle { hold: -1 }", "settle.hold", "0 or more"},
  };
  for (const BadCase& bad : cases) {
    EXPECT_THAT(Refusal(Parse("settings { " + bad.fields + " }")),
                AllOf(StartsWith("settings." + bad.path + ": "), HasSubstr(bad.advice)));
  }
}

TEST(Compile, RefusesEmptyRepeatedAndOverlongIds) {
  v1::Scene scene = WithCrate("");
  for (const auto& [id, advice] : {std::pair<std::string, std::string>("", "empty"),
                                   {"first", "also the id of bodies[0]"},
                                   {std::string(100'000, 'x'), "longer than"}}) {
    scene.mutable_bodies(1)->set_id(id);
    EXPECT_THAT(Refusal(scene),
                AllOf(StartsWith("bodies[1].id"), HasSubstr(advice), testing::SizeIs(testing::Lt(300))));
  }
}

TEST(Compile, RefusesAnUnknownFieldOnTheWire) {
  v1::Scene scene = WithCrate("");
  ASSERT_TRUE(scene.mutable_bodies(1)->mutable_shape()->mutable_sphere()->MergeFromString("\x78\x01"));
  EXPECT_THAT(Refusal(scene), StartsWith(R"(bodies[1].shape.sphere (body "crate"): unknown field number 15)"));
}

TEST(Compile, HonoursAPinnedRevision) {
  EXPECT_TRUE(Compile(Parse("solver_revision: " + std::to_string(SolverRevision()))).ok());
  EXPECT_EQ(Compile(Parse("solver_revision: 9999")).status().code(), absl::StatusCode::kFailedPrecondition);
}

TEST(Compile, TellsAbsentFromZero) {
  const Scene scene = *Compile(WithCrate("friction: 0 bounce: 0"));
  EXPECT_EQ(scene.bodies[0].friction, 0.5);
  EXPECT_EQ(scene.bodies[0].bounce, 0.1);
  EXPECT_EQ(scene.bodies[1].friction, 0);
  EXPECT_EQ(scene.bodies[1].bounce, 0);
  EXPECT_EQ(scene.settings.to_time, 3);
  EXPECT_EQ(Compile(Parse("settings { to_time: 0 }"))->settings.to_time, 0);
}

TEST(Compile, AKeyTakesWhatItOmitsFromTheBody) {
  for (const char* placement : {"position: [1, 2, 3] rotation: [0, 0, 1, 0] scale: [-2, 3, 4]",
                                "matrix: [2,0,0,0, 0,-3,0,0, 0,0,4,0, 1,2,3,1]"}) {
    const std::string keys = " kind: KIND_PASSIVE keys { position: [7, 8, 9] } keys { time: 1 rotation: [1, 0, 0, 0] }";
    const Body body = Compile(WithCrate(placement + keys))->bodies[1];
    EXPECT_EQ(test::LargestDifference(body.keys[0].matrix, ComposeMatrix({7, 8, 9}, {0, 0, 1, 0}, {-2, 3, 4})), 0);
    EXPECT_EQ(test::LargestDifference(body.keys[1].matrix, ComposeMatrix({1, 2, 3}, {1, 0, 0, 0}, {-2, 3, 4})), 0);
  }
}

}  // namespace
}  // namespace tumble::server
