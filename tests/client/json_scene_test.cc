#include "client/io/scene/json_scene.h"

#include <gmock/gmock.h>
#include <google/protobuf/util/json_util.h>

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "client/io/scene/scene_files.h"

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

TEST(JsonScene, LeavesNanAndInfinityToValidation) {
  const absl::StatusOr<v1::Scene> scene =
      ParseJsonScene(R"({"bodies": [{"id": "\"NaN", "position": [NaN, -Infinity, 0]}]})");
  ASSERT_TRUE(scene.ok()) << scene.status();
  EXPECT_EQ(scene->bodies(0).id(), "\"NaN");
  EXPECT_TRUE(std::isnan(scene->bodies(0).position(0)));
  EXPECT_EQ(scene->bodies(0).position(1), -INFINITY);
}

TEST(JsonScene, NamesTheFieldAndTheBodyEvenIfTheIdComesLater) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("mas": {"a": [1]})",
       R"(mas (body "crate"): unknown field "mas"; did you mean "mass"? The fields here are id,)"},
      {R"("colour": 1)", R"(colour (body "crate"): unknown field "colour"; the fields here are id, kind,)"},
      {R"("mass": 1, "mass": 2)", R"(mass (body "crate"): is given twice)"},
      {R"("mass": "heavy")", R"(mass (body "crate"): must be a number, but is "heavy")"},
      {R"("mass": [1])", R"(mass (body "crate"): must be a number, but is a list)"},
      {R"("position": 1)", R"(position (body "crate"): must be a list, but is 1)"},
      {R"("position": [0, null, 1])", R"(position[1] (body "crate"): must be a number, but is null)"},
      {R"("matrix": [[1, 0], [0, 1]])", R"(matrix[0] (body "crate"): needs 4 numbers, but has 2)"},
      {R"("matrix": [[1, 0, 0, 0]])", R"(matrix (body "crate"): needs 4 rows, but has 1)"},
      {R"("inertia": [1, [0, 1, 0]])", R"(inertia[1] (body "crate"): must be a number, but is a list)"},
      {R"("inertia": [[1, 0, 0], 1])", R"(inertia[1] (body "crate"): must be a list, like the items before it)"},
      {R"("inertia": [[[1], 0, 0]])", R"(inertia[0][0] (body "crate"): must be a number, but is a list)"},
      {R"("position": [[0, 0, 1]])", R"(position[0] (body "crate"): must be a number, but is a list)"},
      {R"("layers": [1.5])", R"(layers[0] (body "crate"): must be text in quotes, or a whole number)"},
      {R"("kind": 99)", R"(kind (body "crate"): must be "active" or "passive", but is 99)"},
      {R"("freeze": {"frames": 1.5})", R"(freeze.frames (body "crate"): must be a whole number)"},
      {R"("keys": [{}, {"time": true}])", R"(keys[1].time (body "crate"): must be a number, but is true)"},
      {R"("shape": {"box": {}, "sphere": {}})", R"(shape.sphere (body "crate"): is given along with box)"},
  };
  for (const auto& [fields, message] : cases) {
    const absl::Status status =
        ParseJsonScene(R"({"bodies": [{"id": "a"}, {)" + fields + R"(, "id": "crate"}]})").status();
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
    EXPECT_THAT(std::string(status.message()), testing::StartsWith("line 1: bodies[1]." + message));
  }
}

TEST(JsonScene, LocatesSyntaxErrors) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{\n\"bodies\": [\n}", "line 3"},
      {"{} {}", "line 1"},
      {R"({"bodies": [,]})", "line 1, column 13: is not JSON"},
      {R"({"settings": {"gravity": [1,,2]}})", "line 1, column 29: is not JSON"},
      {R"({"settings": {"gravity": [1,,]}})", "is not JSON"},
      {R"({"settings": {"to": ,}})", "is not JSON"},
      {"{,}", "is not JSON"},
      {"", "expected a value, but the file ends"},
      {"{'bodies': []}", R"(expected a key in double quotes or }, but found "'bodies'")"},
      {R"({"settings" {}})", "expected a colon"},
      {R"({"bodies": [{]})", "is not JSON"},
      {R"({"bodies": [{"start_frozen": True}]})", R"(expected a value, but found "True")"},
      {R"({"bodies": [{"mass": 1e}]})", "is not JSON"},
      {R"({"bodies": [{"mass": 1.5.3}]})", "is not JSON"},
      {R"({"bodies": [{"mass": 1 2}]})", "expected a comma or }"},
      {std::string("{}\0{}", 5), "expected the end of the file"},
      {R"({"$schema": )" + std::string(100'000, '['), "nested too deep"},
      {R"({"bodies": [{"id": "\udc00"}]})", "bad escape"},
      {R"({"bodies": [{"id": 007}]})", "begins with 0"},
      {"{\"bodies\": [{\"id\": \"a}]\n}", "line 1, column 20: is not JSON: this text has no closing quote"},
      {R"({"bodies": [{"id": "a\)", "no closing quote"},
      {R"({"bodies": [{"id": "C:\data"}]})", "bad escape"},
      {R"({"bodies": [{"id": "\ud800"}]})", "bad escape"},
      {"{\"bodies\": [{\"id\": \"caf\xE9\"}]}", "UTF-8"},
      {"{}\n/* never closed\n", "line 2, column 1: is not JSON"},
      {"{\"settings\": {\"to\": 1\n\"fps\": 2}}", "line 2"},
      {"{\"settings\":\n{\"to\": -1,25\n}}", "line 2: settings.to: -1,25 has a decimal comma; write -1.25"},
      {R"({"settings": {"to": 1.5,2}})", "is not JSON"},
      {"[]", "must be an object"},
      {R"({"settings": {"ground": false}})", "settings.ground: must be an object with the fields enabled"},
      {std::string(100'000, '['), "must be an object"},
      {R"({"settings": {"to": 1e999}})", "settings.to: must be a finite number"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(std::string(ParseJsonScene(text).status().message()), testing::HasSubstr(message));
  }
}

TEST(JsonScene, LeavesTextInQuotesAlone) {
  const absl::StatusOr<v1::Scene> scene =
      ParseJsonScene(R"({"$schema": {"any": [1]}, /* " */ "bodies": [{"id": "a,] \" // ,} \\", }, /* , */ ], })");
  ASSERT_TRUE(scene.ok()) << scene.status();
  EXPECT_EQ(scene->bodies(0).id(), R"(a,] " // ,} \)");
}

TEST(JsonScene, ReadsNumbersAndEscapesExactly) {
  const absl::StatusOr<v1::Scene> scene = ParseJsonScene(
      R"({"bodies": [{"id": "é\u00e9\ud83d\ude00\n", "matrix": [0.1, -2.5E+3, .5, 5., 1e-999, 4.9e-324, 0e0]}]})");
  ASSERT_TRUE(scene.ok()) << scene.status();
  EXPECT_EQ(scene->bodies(0).id(), "éé\U0001F600\n");
  EXPECT_THAT(scene->bodies(0).matrix(), testing::ElementsAre(0.1, -2500, 0.5, 5, 0, 4.9e-324, 0));
}

TEST(JsonScene, KeepsEveryDigitOfANumericId) {
  const absl::StatusOr<v1::Scene> scene = ParseJsonScene(
      R"({"bodies": [{"layers": [7, 7.0, -3, 9007199254740993, 123456789012345678901234], "mass": 10000000000000000}]})");
  ASSERT_TRUE(scene.ok()) << scene.status();
  EXPECT_THAT(scene->bodies(0).layers(),
              testing::ElementsAre("7", "7", "-3", "9007199254740993", "123456789012345678901234"));
  EXPECT_EQ(scene->bodies(0).mass(), 1e16);
}

TEST(JsonScene, SuggestsTheNearestField) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"Mass", "mass"},
      {"msas", "mass"},
      {"postion", "position"},
      {"pos", "position"},
      {"centreOfMass", "center_of_mass"},
      {"angular-velocity", "angular_velocity"},
  };
  for (const auto& [typed, meant] : cases) {
    EXPECT_THAT(std::string(ParseJsonScene(R"({"bodies": [{")" + typed + R"(": 1}]})").status().message()),
                testing::HasSubstr("did you mean \"" + meant + "\"?"));
  }
}

TEST(JsonScene, FindsTheLineOfAPath) {
  const SceneText scene = {R"(
    {"bodies": [
      {"keys": [{}, {}], "shape": {"ref": "mass"}},
      {"shape": {"hull": {"points": [[0, 0, 0],
                                     [1, 0, 0]]}},
       "keys": [{"position": [0, 0, 1]},
                {"position": null}],
       "maxSpeed": 1}]})",
                           true};
  const std::vector<std::pair<std::string, int>> cases = {
      {"settings.to", 2},
      {"bodies[0].mass", 3},
      {"bodies[0].max_speed", 3},
      {"bodies[1].shape.hull.points[2]", 4},
      {"bodies[1].shape.hull.points[3]", 5},
      {"bodies[1].keys[1].position[0]", 7},
      {"bodies[1].max_speed", 8},
      {"bodies[1].position", 4},
  };
  const auto locate = [&scene](const std::string& field) {
    v1::FieldError error;
    error.set_field(field);
    return WithLine(scene, error, "a message");
  };
  for (const auto& [path, line] : cases) {
    EXPECT_EQ(locate("scene." + path), "line " + std::to_string(line) + ": a message") << path;
  }
  EXPECT_EQ(locate("scene"), "a message");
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
