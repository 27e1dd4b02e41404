#include "client/load/json_scene.h"

#include <gmock/gmock.h>
#include <google/protobuf/util/json_util.h>

#include <cmath>
#include <string>
#include <utility>
#include <vector>

namespace tumble::client {
namespace {

TEST(JsonScene, ReadsShortWordsAndTheStandardFormAlike) {
  const absl::StatusOr<v1::Scene> scene = ParseJsonScene(R"({
    "settings": {"from": 1, "to_time": "2.5", "first_frame": 1001.0, "up_axis": "y", "fps": null},  // A comment.
    "bodies": [{"id": "a", "kind": "Passive", "shape": {"bounds": {"min": [0, 0, 0], "max": [1, 1, 1], "fit": 2}},
                "angular_velocity": [0, 0, 0], "freeze": {"enabled": false}}]})");
  ASSERT_TRUE(scene.ok()) << scene.status();
  std::string standard;
  ASSERT_TRUE(google::protobuf::util::MessageToJsonString(*scene, &standard).ok());
  EXPECT_EQ(standard, R"({"settings":{"from":1,"to":2.5,"firstFrame":1001,"upAxis":"UP_AXIS_Y"},"bodies":[{"id":"a",)"
                      R"("kind":"KIND_PASSIVE","shape":{"bounds":{"min":[0,0,0],"max":[1,1,1],"fit":"FIT_SPHERE"}},)"
                      R"("angularVelocity":[0,0,0],"freeze":{"enabled":false}}]})");
  EXPECT_EQ(ParseJsonScene(standard)->SerializeAsString(), scene->SerializeAsString());
}

TEST(JsonScene, PassesPythonsNanAndInfinityOnToTheChecks) {
  const absl::StatusOr<v1::Scene> scene =
      ParseJsonScene(R"({"bodies": [{"id": "\"NaN", "position": [NaN, -Infinity, 0]}]})");
  ASSERT_TRUE(scene.ok()) << scene.status();
  EXPECT_EQ(scene->bodies(0).id(), "\"NaN");
  EXPECT_TRUE(std::isnan(scene->bodies(0).position(0)));
  EXPECT_EQ(scene->bodies(0).position(1), -INFINITY);
}

TEST(JsonScene, NamesTheFieldAndTheBodyEvenIfTheIdComesLater) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("mas": {"a": [1]})", R"(mas (body "crate"): unknown field "mas"; the fields here are id, kind,)"},
      {R"("mass": 1, "mass": 2)", R"(mass (body "crate"): is given twice)"},
      {R"("mass": "heavy")", R"(mass (body "crate"): must be a number, but is "heavy")"},
      {R"("mass": [1])", R"(mass (body "crate"): must be a number, but is a list)"},
      {R"("position": 1)", R"(position (body "crate"): must be a list, but is 1)"},
      {R"("position": [0, null, 1])", R"(position[1] (body "crate"): must be a number, but is null)"},
      {R"("matrix": [[1, 0], [0, 1]])", R"(matrix[0] (body "crate"): must be a number, but is a list)"},
      {R"("kind": 99)", R"(kind (body "crate"): must be "active" or "passive", but is 99)"},
      {R"("freeze": {"frames": 1.5})", R"(freeze.frames (body "crate"): must be a whole number)"},
      {R"("keys": [{}, {"time": true}])", R"(keys[1].time (body "crate"): must be a number, but is true)"},
      {R"("shape": {"box": {}, "sphere": {}})", R"(shape.sphere (body "crate"): is given along with box)"},
  };
  for (const auto& [fields, message] : cases) {
    const absl::Status status =
        ParseJsonScene(R"({"bodies": [{"id": "a"}, {)" + fields + R"(, "id": "crate"}]})").status();
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
    EXPECT_THAT(std::string(status.message()), testing::StartsWith("bodies[1]." + message));
  }
}

TEST(JsonScene, SaysWhereTheSyntaxBreaks) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{\n\"bodies\": [\n}", "line 3"},
      {"{} {}", "line 1"},
      {"[]", "must be an object"},
      {R"({"settings": {"ground": false}})", "settings.ground: must be an object with the fields enabled"},
      {std::string(100'000, '['), "must be an object"},
      {R"({"settings": {"to": 1e999}})", "settings.to: must be a finite number"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(std::string(ParseJsonScene(text).status().message()), testing::HasSubstr(message));
  }
}

TEST(JsonScene, ReadsNamedShapes) {
  const absl::StatusOr<v1::Scene> scene =
      ParseJsonScene(R"({"shapes": {"a": {"ref": "b"}, "b": {"sphere": {"radius": 2}}}, "bodies": [{}]})");
  ASSERT_TRUE(scene.ok()) << scene.status();
  EXPECT_EQ(scene->shapes().at(scene->shapes().at("a").ref()).sphere().radius(), 2);
  EXPECT_EQ(scene->bodies_size(), 1);

  std::string deep = R"({"a": )";
  for (int i = 0; i < 10'000; ++i) deep += R"({"compound": {"parts": [{"shape": )";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[]", "shapes: must be an object of names and shapes, but is a list"},
      {"1", "shapes: must be an object of names and shapes, but is 1"},
      {R"({"a": null})", R"(shapes["a"]: must be an object with the fields box)"},
      {R"({"a": {}, "a": {}})", R"(shapes["a"]: is given twice)"},
      {R"({"a": {"box": {}, "ref": "b"}})", R"(shapes["a"].ref: is given along with box)"},
      {deep, "is nested too deep"},
  };
  for (const auto& [shapes, message] : cases) {
    EXPECT_THAT(std::string(ParseJsonScene(R"({"shapes": )" + shapes + "}").status().message()),
                testing::HasSubstr(message));
  }
}

}  // namespace
}  // namespace tumble::client
