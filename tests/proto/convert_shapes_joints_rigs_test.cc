#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "tests/proto/convert_support.h"

namespace tumble {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Optional;
using testing::StartsWith;

using Cases = std::vector<std::pair<std::string, std::string>>;

v1::Scene WithBodies(const std::string& text) {
  v1::Scene scene = WithCrate("");
  scene.MergeFrom(Parse(text));
  return scene;
}

// A chain of `depth` named compounds, each of which refers to the next one `times` times.
std::string Nest(int depth, int times) {
  std::string text = "shapes { key: '" + std::to_string(depth) + "' value { sphere { radius: 1 } } }";
  for (int level = 0; level < depth; ++level) {
    text += " shapes { key: '" + std::to_string(level) + "' value { compound {";
    for (int i = 0; i < times; ++i) text += " parts { shape { ref: '" + std::to_string(level + 1) + "' } }";
    text += " } } }";
  }
  return text + " bodies { id: 'nest' shape { ref: '0' } }";
}

TEST(ConvertScene, RefusesAnInvalidCyclicOrHugeNamedShape) {
  EXPECT_THAT(ErrorOf(Parse("shapes { key: 'a' value { sphere {} } }")),
              StartsWith(R"(shapes["a"].sphere.radius: must be)"));
  EXPECT_THAT(ErrorOf(Parse("shapes { key: 'a' value { ref: 'b' } } shapes { key: 'b' value { ref: 'a' } }")),
              HasSubstr("contains itself"));
  EXPECT_TRUE(ConvertScene(Parse(Nest(7, 2))).ok());
  EXPECT_THAT(ErrorOf(Parse(Nest(2000, 1))), HasSubstr("more than 16 deep"));
  EXPECT_THAT(ErrorOf(Parse(Nest(7, 100))), HasSubstr("1e+14 parts"));

  v1::Scene newer = Parse("shapes { key: 'a' value { sphere { radius: 1 } } }");
  v1::Sphere& sphere = *newer.mutable_shapes()->at("a").mutable_sphere();
  v1::Sphere::GetReflection()->MutableUnknownFields(&sphere)->AddVarint(99, 1);
  EXPECT_THAT(ErrorOf(newer), StartsWith(R"(shapes["a"].sphere: unknown field number 99)"));
}

TEST(ConvertScene, NamesABadJoint) {
  const std::string ball = "type: JOINT_TYPE_BALL a: 'crate' ";
  const Cases cases = {
      {"a: 'crate'", R"(type (joint "j"): is missing)"},
      {"type: JOINT_TYPE_FIXED a: 'crat'", R"(a (joint "j"): no body has the id "crat")"},
      {ball + "b: 'crate'", R"(b (joint "j"): is the same body)"},
      {ball + "axis: [0, 0, 0]", R"(axis (joint "j"): has zero length)"},
      {ball + "anchor: [0, 0, 0] frame_b {}", R"(frame_b (joint "j"): is given along with an anchor)"},
      {ball + "frame_a { rotation: [0, 0, 0, 0] }", R"(frame_a.rotation (joint "j"): has zero length)"},
      {ball + "limits: [0, 45]", R"(limits[1] (joint "j"): must be at most pi)"},
      {ball + "twist_limits: [1, 0]", R"(twist_limits (joint "j"): must be [low, high])"},
      {ball + "motor {}", R"(motor (joint "j"): is only for a hinge)"},
      {ball + "spring { speed: 1 }", R"(spring.speed (joint "j"): cannot be set on a ball)"},
      {ball + "spring { slack: -1 }", R"(spring.slack (joint "j"): must be 0 or more)"},
      {ball + "spring { max_force: -1 }", R"(spring.max_force (joint "j"): must be 0 or more)"},
      {"type: JOINT_TYPE_TUBE a: 'crate'", R"(axis (joint "j"): is missing)"},
      {"type: JOINT_TYPE_ANGLE a: 'crate' limits: [0, 45]", R"(limits[1] (joint "j"): must be at most pi)"},
      {ball + "linear_y {}", R"(linear_y (joint "j"): is only for a generic)"},
      {ball + "break_force: -1", R"(break_force (joint "j"): must be 0 or more)"},
      {ball + "impact_time: 1", R"(break_force (joint "j"): is missing)"},
      {ball + "keys { time: 2 } keys { time: 1 }", R"(keys (joint "j"): must be in order)"},
      {ball + "keys { break_force: 1 }", R"(keys[0].break_force (joint "j"): can only replace one)"},
      {ball + "spring {} keys { spring { speed: 1 } }", R"(keys[0].spring.speed (joint "j"): cannot be set on a ball)"},
      {ball + "keys { axis: 'x' }", R"(keys[0].axis (joint "j"): "x" is not the name of an axis)"},
      {"type: JOINT_TYPE_GENERIC a: 'crate' keys { motor {} }", R"(keys[0].axis (joint "j"): is missing)"},
      {"type: JOINT_TYPE_HINGE a: 'crate'", R"(axis (joint "j"): is missing)"},
      {"type: JOINT_TYPE_DISTANCE a: 'crate'", R"(anchor (joint "j"): is missing)"},
      {"type: JOINT_TYPE_GENERIC a: 'crate' angular_z { spring { damping: -1 } }",
       R"(angular_z.spring.damping (joint "j"): must be)"},
  };
  for (const auto& [fields, message] : cases) {
    EXPECT_THAT(ErrorOf(WithBodies("joints { id: 'j' " + fields + " }")), StartsWith("joints[0]." + message));
  }
}

TEST(ConvertScene, NamesABadRigOrBone) {
  const Cases cases = {
      {"", R"(bones (rig "r"): is missing)"},
      {"bones { id: 'a' } internal_strength: 2", R"(internal_strength (rig "r"): must be from 0 to 1)"},
      {"bones { id: 'a' } spring: 1 spring_range: [1, 2]", R"(spring_range (rig "r"): is given along with spring)"},
      {"bones { id: 'a' } bones { id: 'a' }", R"(bones[1].id (bone "a"): is also the id of bones[0])"},
      {"bones { id: 'a' parent: 'b' }", R"(bones[0].parent (bone "a"): no bone of this rig)"},
      {"bones { id: 'a' parent: 'b' } bones { id: 'b' parent: 'a' }",
       R"(bones[0].parent (bone "a"): leads into a loop)"},
      {"bones { id: 'a' keys {} keys {} }", R"(bones[0].keys[1].time (bone "a"): must be after)"},
      {"bones { id: 'taken' }", R"(bones[0].id (bone "taken"): gives the output id "r/taken")"},
  };
  for (const auto& [fields, message] : cases) {
    EXPECT_THAT(
        ErrorOf(Parse("bodies { id: 'r/taken' shape { sphere { radius: 1 } } } rigs { id: 'r' " + fields + " }")),
        StartsWith("rigs[0]." + message));
  }
}

TEST(ConvertScene, CarriesEachFieldOfAPart) {
  const Scene scene = *ConvertScene(WithCrate(R"(shape { compound { parts {
      shape { cylinder { radius: 1 half_height: 2 } } position: [1, 2, 3] scale: [1, 1, -1] density: 4 friction: 0.1
      bounce: 0.2 rolling_friction: 0.3 friction_combine: COMBINE_MIN bounce_combine: COMBINE_MAX layers: 'a'
      collides_with: 'b' static_friction: 0.4 } } })"));
  EXPECT_THAT(std::get<Compound>(scene.bodies[1].shape).parts,
              ElementsAre(FieldsAre(testing::VariantWith<Cylinder>(FieldsAre(1, 2)),
                                    ComposeMatrix({1, 2, 3}, {0, 0, 0, 1}, {1, 1, -1}), std::nullopt, 4, 0.1, 0.2, 0.3,
                                    Combine::kMin, Combine::kMax, ElementsAre("a"), ElementsAre("b"), 0.4)));
}

TEST(ConvertScene, CarriesEachFieldOfAJoint) {
  const Scene scene = *ConvertScene(WithBodies(R"(
      joints { id: 'rope' type: JOINT_TYPE_DISTANCE a: 'crate' b: 'first' anchor: [1, 0, 0] anchor_a: [2, 0, 0] limits: [0, 3]
               spring { stiffness: 4 damping: 5 rest: 6 speed: 1 slack: 2 max_force: 3 per_mass: true }
               motor { speed: 7 max_force: 8 } break_force: 9 collide: true }
      joints { id: 'strut' type: JOINT_TYPE_GENERIC a: 'crate' frame_a { position: [1, 2, 3] }
               frame_b { rotation: [1, 0, 0, 0] } linear_z {} angular_y { limits: [1, 2] } break_torque: 10 })"));
  const Joint& rope = scene.joints[0];
  EXPECT_THAT(std::tie(rope.b, rope.anchor, rope.anchor_a, rope.limits, rope.break_force, rope.collide),
              FieldsAre("first", Vector{1, 0, 0}, Vector{2, 0, 0}, Range{0, 3}, 9, true));
  EXPECT_THAT(rope.spring, Optional(FieldsAre(4, 5, 6, 1, 2, 3, true)));
  EXPECT_THAT(rope.motor, Optional(FieldsAre(7, 8)));
  const Joint& strut = scene.joints[1];
  EXPECT_THAT(std::tie(strut.frame_a->position, strut.frame_b->rotation, strut.axes[4]->limits, strut.break_torque),
              FieldsAre(Vector{1, 2, 3}, Quaternion{1, 0, 0, 0}, Range{1, 2}, 10));
  EXPECT_TRUE(strut.axes[2] && !strut.axes[3] && !strut.b);
}

TEST(ConvertScene, CarriesEachFieldOfARig) {
  const Scene scene =
      *ConvertScene(Parse(R"(rigs { id: 'r' internal_strength: 0 gravity_scale: 2 damper: 3 spring_range: [4, 5]
      stretchy: true bones { id: 'a' position: [1, 2, 3] keys { time: 6 } }
      bones { id: 'b' parent: 'a' tip: [0, 0, 7] spring: 8 damper: 9 rigid: true radius: 0.5 } })"));
  const Rig& rig = scene.rigs[0];
  EXPECT_THAT(rig, FieldsAre("r", testing::SizeIs(2), 0, 2, std::nullopt, 3, Range{4, 5}, std::nullopt, true));
  EXPECT_THAT(rig.bones[0].keys, ElementsAre(FieldsAre(6, ComposeMatrix({1, 2, 3}))));
  EXPECT_THAT(rig.bones[1], FieldsAre("b", "a", kIdentity, testing::IsEmpty(), Vector{0, 0, 7}, 8, 9, true, 0.5));
}

}  // namespace
}  // namespace tumble
