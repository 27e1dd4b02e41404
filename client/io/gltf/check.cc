#include "client/io/gltf/check.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "proto/common/try.h"

namespace tumble::client {
namespace {

// Returns what the value must be, if it is not.
using Test = std::function<std::string(Json& value)>;

// In a path, "[]" is each element of a list, "*" each member of an object, and a final "!" makes a member required.
struct Rule {
  std::string path;
  Test test;
};

constexpr double kLargestNumber = 1e39;  // Beyond any 32-bit float, and far from overflow.

bool IsNumber(const Json& value) { return value.is_number() && std::abs(value.get<double>()) < kLargestNumber; }

bool MakeWhole(Json& value, double end) {
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number < 0 || number >= end || number != std::floor(number)) return false;
  value = static_cast<std::uint64_t>(number);
  return true;
}

Test Is(bool (*holds)(const Json&), const char* what) {
  return [=](const Json& value) { return holds(value) ? "" : what; };
}

Test Below(double end, const std::string& what) {
  return [=](Json& value) { return MakeWhole(value, end) ? "" : what; };
}

Test IndexInto(const Json& owner, const char* list) {
  const std::size_t size = Member(owner, list).is_array() ? Member(owner, list).size() : 0;
  return Below(static_cast<double>(size), absl::StrCat("an index into ", list, ", of which there are ", size));
}

Test Numbers(std::size_t count) {
  return [=](const Json& value) {
    const bool fits = value.is_array() && value.size() == count && std::ranges::all_of(value, IsNumber);
    return fits ? "" : absl::StrCat("a list of ", count, " numbers");
  };
}

Test OneOf(const Json& choices) {
  return [=](Json& value) {
    const auto found = std::ranges::find(choices, value);
    if (found == choices.end()) return "one of " + choices.dump();
    value = *found;
    return std::string();
  };
}

class Rules {
 public:
  // `members` are separated by spaces.
  void Add(const std::string& owner, const char* members, const Test& test) {
    for (const absl::string_view member : absl::StrSplit(members, ' ')) {
      rules_.push_back({absl::StrCat(owner, owner.empty() ? "" : ".", member), test});
    }
  }

  absl::Status Apply(Json& gltf) const {
    for (const Rule& rule : rules_) {
      const std::vector<std::string> steps = absl::StrSplit(rule.path, '.');
      TUMBLE_TRY(Follow(gltf, steps, "", rule.test));
    }
    return absl::OkStatus();
  }

 private:
  static absl::Status Expect(const std::string& path, const std::string& what, const Json& value) {
    if (what.empty()) return absl::OkStatus();
    const std::string shown = value.dump(-1, ' ', true);
    return absl::InvalidArgumentError(absl::StrCat(path.substr(1), ": must be ", what, ", but is ",
                                                   shown.size() > 60 ? shown.substr(0, 60) + "..." : shown));
  }

  static absl::Status Follow(Json& value, std::span<const std::string> steps, const std::string& path,
                             const Test& test) {
    if (steps.empty()) return Expect(path, test(value), value);
    const std::string& step = steps.front();
    const bool list = step == "[]";
    if (list ? !value.is_array() : !value.is_object()) return Expect(path, list ? "a list" : "an object", value);
    if (list || step == "*") {
      for (const auto& [key, element] : value.items()) {
        TUMBLE_TRY(Follow(element, steps.subspan(1), absl::StrCat(path, list ? "[" : ".", key, list ? "]" : ""), test));
      }
      return absl::OkStatus();
    }
    const std::string key = step.substr(0, step.find('!'));
    if (value.contains(key)) return Follow(value[key], steps.subspan(1), absl::StrCat(path, ".", key), test);
    if (key == step) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(path, ".", key, ": is missing").substr(1));
  }

  std::vector<Rule> rules_;
};

struct Tests {
  Test text = Is([](const Json& value) { return value.is_string(); }, "text");
  Test flag = Is([](const Json& value) { return value.is_boolean(); }, "true or false");
  Test number = Is(IsNumber, "a number");
  Test amount = Is([](const Json& value) { return IsNumber(value) && value >= 0; }, "a number from 0 up");
  Test size = Below(0x1p40, "a whole number from 0 up");
  Test small_size = Below(0x1p31, "a whole number from 0 up");
  Test axis = Below(3, "0, 1 or 2");
};

void AddDataRules(const Json& gltf, const Tests& is, Rules& rules) {
  const Test view = IndexInto(gltf, "bufferViews");
  rules.Add("", "buffers.[].uri images.[].uri", is.text);
  rules.Add("", "buffers.[].byteLength!", is.size);
  rules.Add("bufferViews.[]", "buffer!", IndexInto(gltf, "buffers"));
  rules.Add("bufferViews.[]", "byteLength! byteOffset byteStride", is.size);
  rules.Add("accessors.[]", "bufferView sparse.indices!.bufferView! sparse.values!.bufferView!", view);
  rules.Add("accessors.[]", "byteOffset", is.size);
  rules.Add("accessors.[]", "count! sparse.count! sparse.indices.byteOffset sparse.values.byteOffset", is.small_size);
  rules.Add("accessors.[]", "componentType!", OneOf({5120, 5121, 5122, 5123, 5125, 5126}));
  rules.Add("accessors.[]", "sparse.indices.componentType!", OneOf({5121, 5123, 5125}));
  rules.Add("accessors.[]", "type!", OneOf({"SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"}));
  rules.Add("accessors.[]", "normalized", is.flag);
}

void AddSceneRules(const Json& gltf, const Tests& is, Rules& rules) {
  const Test accessor = IndexInto(gltf, "accessors");
  rules.Add("", "scene", IndexInto(gltf, "scenes"));
  rules.Add("", "nodes.[].name skins.[].name animations.[].name", is.text);
  rules.Add("", "scenes.[].nodes.[] nodes.[].children.[] skins.[].joints!.[] animations.[].channels!.[].target!.node",
            IndexInto(gltf, "nodes"));
  rules.Add("", "nodes.[].weights.[] meshes.[].weights.[]", is.number);
  rules.Add("nodes.[]", "mesh", IndexInto(gltf, "meshes"));
  rules.Add("nodes.[]", "skin", IndexInto(gltf, "skins"));
  rules.Add("nodes.[]", "translation scale", Numbers(3));
  rules.Add("nodes.[]", "rotation", Numbers(4));
  rules.Add("nodes.[]", "matrix", Numbers(16));
  rules.Add("meshes.[].primitives!.[]", "attributes!.* indices targets.[].*", accessor);
  rules.Add("meshes.[].primitives.[]", "mode", Below(7, "from 0 to 6"));
  rules.Add("skins.[]", "inverseBindMatrices", accessor);
  rules.Add("animations.[]", "samplers!.[].input! samplers.[].output!", accessor);
  rules.Add("animations.[]", "samplers.[].interpolation", OneOf({"LINEAR", "STEP", "CUBICSPLINE"}));
  rules.Add("animations.[]", "channels.[].sampler!", is.small_size);
  rules.Add("animations.[]", "channels.[].target.path!", is.text);
}

void AddNodePhysicsRules(const Json& gltf, const Tests& is, Rules& rules) {
  const Json& physics = Extension(gltf, kPhysicsExtension);
  const std::string node = absl::StrCat("nodes.[].extensions.", kPhysicsExtension);
  rules.Add(node, "motion.isKinematic collider.geometry!.convexHull joint.enableCollision", is.flag);
  rules.Add(node, "motion.mass motion.inertiaDiagonal.[]", is.amount);
  rules.Add(node, "motion.gravityFactor", is.number);
  rules.Add(node + ".motion", "centerOfMass inertiaDiagonal linearVelocity angularVelocity", Numbers(3));
  rules.Add(node, "motion.inertiaOrientation", Numbers(4));
  rules.Add(node, "collider.geometry.shape", IndexInto(Extension(gltf, kShapesExtension), "shapes"));
  rules.Add(node, "collider.geometry.node joint.connectedNode!", IndexInto(gltf, "nodes"));
  rules.Add(node, "collider.geometry.mesh", IndexInto(gltf, "meshes"));
  rules.Add(node, "collider.physicsMaterial", IndexInto(physics, "physicsMaterials"));
  rules.Add(node, "collider.collisionFilter", IndexInto(physics, "collisionFilters"));
  rules.Add(node, "joint.joint!", IndexInto(physics, "physicsJoints"));
}

void AddSharedPhysicsRules(const Tests& is, Rules& rules) {
  const std::string shape = absl::StrCat("extensions.", kShapesExtension, ".shapes.[]");
  rules.Add(shape, "type!", is.text);
  rules.Add(shape, "box.size", Numbers(3));
  rules.Add(shape, "box.size.[] sphere.radius plane.sizeX plane.sizeZ", is.amount);
  rules.Add(shape, "plane.doubleSided", is.flag);
  for (const char* round : {".capsule", ".cylinder"})
    rules.Add(shape + round, "height radiusTop radiusBottom", is.amount);

  const std::string physics = absl::StrCat("extensions.", kPhysicsExtension);
  rules.Add(physics + ".physicsMaterials.[]", "staticFriction dynamicFriction restitution", is.amount);
  rules.Add(physics + ".physicsMaterials.[]", "frictionCombine restitutionCombine",
            OneOf({"average", "minimum", "maximum", "multiply"}));
  rules.Add(physics + ".collisionFilters.[]", "collisionSystems.[] collideWithSystems.[] notCollideWithSystems.[]",
            is.text);
  const std::string joint = physics + ".physicsJoints.[]";
  rules.Add(joint, "limits.[].linearAxes.[] limits.[].angularAxes.[] drives.[].axis!", is.axis);
  rules.Add(joint, "limits.[].min limits.[].max drives.[].positionTarget drives.[].velocityTarget", is.number);
  rules.Add(joint, "limits.[].stiffness limits.[].damping", is.amount);
  rules.Add(joint + ".drives.[]", "stiffness damping maxForce", is.amount);
  rules.Add(joint, "drives.[].type!", OneOf(Json::array({"linear", "angular"})));
  rules.Add(joint, "drives.[].mode", OneOf(Json::array({"force", "acceleration"})));
}

}  // namespace

absl::Status CheckGltf(Json& gltf) {
  const Json& version = Member(Member(gltf, "asset"), "version");
  if (!version.is_string()) return absl::InvalidArgumentError("is not glTF: it has no asset.version");
  if (!absl::StartsWith(version.get<std::string>(), "2.")) {
    return absl::InvalidArgumentError("is glTF " + version.dump().substr(0, 20) + "; export it as glTF 2.0");
  }
  const Tests is;
  Rules rules;
  AddDataRules(gltf, is, rules);
  AddSceneRules(gltf, is, rules);
  AddSharedPhysicsRules(is, rules);
  AddNodePhysicsRules(gltf, is, rules);
  return rules.Apply(gltf);
}

}  // namespace tumble::client
