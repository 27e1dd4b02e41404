#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "client/io/gltf/document.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// Returns an empty string if the value is valid. Otherwise returns the words to put after "must be".
using Test = std::function<std::string(Json& value)>;

constexpr int kMaxJsonDepth =
    100;  // Copying and writing JSON are recursive, so deeper nesting could overflow the stack.
constexpr double kMaxNumber = 1e39;  // Above any 32-bit float, yet far from overflowing a double.

bool IsDeeperThan(const Json& value, int depth) {
  const auto too_deep = [depth](const Json& item) { return IsDeeperThan(item, depth - 1); };
  return value.is_structured() && (depth == 0 || std::ranges::any_of(value, too_deep));
}

bool IsNumber(const Json& value) { return value.is_number() && std::abs(value.get<double>()) < kMaxNumber; }

Test Is(bool (*holds)(const Json&), const char* what) {
  return [=](const Json& value) { return holds(value) ? "" : what; };
}

// Accepts a multiple of `step` from 0 to below `end`, and converts it to an integer.
Test WholeBelow(double end, const std::string& what, int step = 1) {
  return [=](Json& value) {
    const double number = value.is_number() ? value.get<double>() : -1;
    if (number < 0 || number >= end || std::fmod(number, step) != 0) return what;
    value = static_cast<std::uint64_t>(number);
    return std::string();
  };
}

Test IndexInto(const Json& owner, const char* list) {
  const std::size_t size = Member(owner, list).is_array() ? Member(owner, list).size() : 0;
  return WholeBelow(static_cast<double>(size), absl::StrCat("an index into ", list, ", of which there are ", size));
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

// Applies rules to a glTF document, and keeps the first failure.
class Rules {
 public:
  explicit Rules(Json& gltf) : gltf_(gltf) {}

  // Tests each of `members`, which are paths relative to `owner`, separated by spaces. In a path, "[]" stands for each
  // element of a list, "*" for each member of an object, and a "!" after a member's name makes it required.
  void Apply(const std::string& owner, const char* members, const Test& test) {
    for (const absl::string_view member : absl::StrSplit(members, ' ')) {
      const std::vector<std::string> steps = absl::StrSplit(absl::StrCat(owner, ".", member), '.', absl::SkipEmpty());
      if (status_.ok()) status_ = Follow(gltf_, steps, "", test);
    }
  }

  const absl::Status& status() const { return status_; }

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

  Json& gltf_;
  absl::Status status_;
};

struct Tests {
  Test text = Is([](const Json& value) { return value.is_string(); }, "text");
  Test flag = Is([](const Json& value) { return value.is_boolean(); }, "true or false");
  Test number = Is(IsNumber, "a number");
  Test not_negative = Is([](const Json& value) { return IsNumber(value) && value >= 0; }, "a number, 0 or more");
  Test size = WholeBelow(0x1p40, "a whole number, 0 or more");
  Test size32 = WholeBelow(0x1p31, "a whole number, 0 or more");
  Test axis = WholeBelow(3, "0, 1 or 2");
};

void CheckBinaryData(const Json& gltf, const Tests& is, Rules& rules) {
  const Test view = IndexInto(gltf, "bufferViews");
  rules.Apply("", "buffers.[].uri images.[].uri", is.text);
  rules.Apply("", "buffers.[].byteLength!", is.size);
  rules.Apply("bufferViews.[]", "buffer!", IndexInto(gltf, "buffers"));
  rules.Apply("bufferViews.[]", "byteLength! byteOffset", is.size);
  rules.Apply("bufferViews.[]", "byteStride", WholeBelow(256, "a multiple of 4, up to 252", 4));
  rules.Apply("accessors.[]", "bufferView sparse.indices!.bufferView! sparse.values!.bufferView!", view);
  rules.Apply("accessors.[]", "byteOffset", is.size);
  rules.Apply("accessors.[]", "count! sparse.count! sparse.indices.byteOffset sparse.values.byteOffset", is.size32);
  rules.Apply("accessors.[]", "componentType!", OneOf({kInt8, kUint8, kInt16, kUint16, kUint32, kFloat32}));
  rules.Apply("accessors.[]", "sparse.indices.componentType!", OneOf({kUint8, kUint16, kUint32}));
  rules.Apply("accessors.[]", "type!", OneOf({"SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"}));
  rules.Apply("accessors.[]", "normalized", is.flag);
}

void CheckSceneGraph(const Json& gltf, const Tests& is, Rules& rules) {
  const Test accessor = IndexInto(gltf, "accessors");
  rules.Apply("", "scene", IndexInto(gltf, "scenes"));
  rules.Apply("", "nodes.[].name skins.[].name animations.[].name", is.text);
  rules.Apply("", "scenes.[].nodes.[] nodes.[].children.[] skins.[].joints!.[] animations.[].channels!.[].target!.node",
              IndexInto(gltf, "nodes"));
  rules.Apply("", "nodes.[].weights.[] meshes.[].weights.[]", is.number);
  rules.Apply("nodes.[]", "mesh", IndexInto(gltf, "meshes"));
  rules.Apply("nodes.[]", "skin", IndexInto(gltf, "skins"));
  rules.Apply("nodes.[]", "translation scale", Numbers(3));
  rules.Apply("nodes.[]", "rotation", Numbers(4));
  rules.Apply("nodes.[]", "matrix", Numbers(16));
  rules.Apply("meshes.[].primitives!.[]", "attributes!.* indices targets.[].*", accessor);
  rules.Apply("meshes.[].primitives.[]", "mode", WholeBelow(7, "from 0 to 6"));
  rules.Apply("meshes.[].primitives.[]", "material", IndexInto(gltf, "materials"));
  rules.Apply("materials.[]", "name alphaMode", is.text);
  rules.Apply("materials.[]", "pbrMetallicRoughness.baseColorFactor", Numbers(4));
  rules.Apply("skins.[]", "inverseBindMatrices", accessor);
  rules.Apply("animations.[]", "samplers!.[].input! samplers.[].output!", accessor);
  rules.Apply("animations.[]", "samplers.[].interpolation", OneOf({"LINEAR", "STEP", "CUBICSPLINE"}));
  rules.Apply("animations.[]", "channels.[].sampler!", is.size32);
  rules.Apply("animations.[]", "channels.[].target.path!", is.text);
}

void CheckExtensions(const Json& gltf, const Tests& is, Rules& rules) {
  rules.Apply("", "extensionsUsed.[] extensionsRequired.[]", is.text);
  rules.Apply(absl::StrCat("nodes.[].extensions.", kInstancingExtension), "attributes!.*",
              IndexInto(gltf, "accessors"));
  rules.Apply(absl::StrCat("animations.[].channels.[].target.extensions.", kPointerExtension), "pointer!", is.text);
  const std::string draco = absl::StrCat("meshes.[].primitives.[].extensions.", kDracoExtension);
  rules.Apply(draco, "bufferView!", IndexInto(gltf, "bufferViews"));
  rules.Apply(draco, "attributes!.*", is.size32);
  for (const char* name : kMeshoptExtensions) {
    const std::string meshopt = absl::StrCat("bufferViews.[].extensions.", name);
    rules.Apply(meshopt, "buffer!", IndexInto(gltf, "buffers"));
    rules.Apply(meshopt, "byteLength! byteOffset", is.size);
    rules.Apply(meshopt, "byteStride! count!", is.size32);
    rules.Apply(meshopt, "mode!", OneOf({"ATTRIBUTES", "TRIANGLES", "INDICES"}));
    rules.Apply(meshopt, "filter", is.text);
  }
}

void CheckNodePhysics(const Json& gltf, const Tests& is, Rules& rules) {
  const Json& physics = Extension(gltf, kPhysicsExtension);
  const std::string node = absl::StrCat("nodes.[].extensions.", kPhysicsExtension);
  rules.Apply(node, "motion.isKinematic collider.geometry!.convexHull joint.enableCollision", is.flag);
  rules.Apply(node, "motion.mass motion.inertiaDiagonal.[]", is.not_negative);
  rules.Apply(node, "motion.gravityFactor", is.number);
  rules.Apply(node + ".motion", "centerOfMass inertiaDiagonal linearVelocity angularVelocity", Numbers(3));
  rules.Apply(node, "motion.inertiaOrientation", Numbers(4));
  rules.Apply(node, "collider.geometry.shape", IndexInto(Extension(gltf, kShapesExtension), "shapes"));
  rules.Apply(node, "collider.geometry.node joint.connectedNode!", IndexInto(gltf, "nodes"));
  rules.Apply(node, "collider.geometry.mesh", IndexInto(gltf, "meshes"));
  rules.Apply(node, "collider.physicsMaterial", IndexInto(physics, "physicsMaterials"));
  rules.Apply(node, "collider.collisionFilter", IndexInto(physics, "collisionFilters"));
  rules.Apply(node, "joint.joint!", IndexInto(physics, "physicsJoints"));
}

void CheckSharedPhysics(const Tests& is, Rules& rules) {
  const std::string shape = absl::StrCat("extensions.", kShapesExtension, ".shapes.[]");
  rules.Apply(shape, "type!", is.text);
  rules.Apply(shape, "box.size", Numbers(3));
  rules.Apply(shape, "box.size.[] sphere.radius plane.sizeX plane.sizeZ", is.not_negative);
  rules.Apply(shape, "plane.doubleSided", is.flag);
  rules.Apply(shape + ".capsule", "height radiusTop radiusBottom", is.not_negative);
  rules.Apply(shape + ".cylinder", "height radiusTop radiusBottom", is.not_negative);

  const std::string physics = absl::StrCat("extensions.", kPhysicsExtension);
  rules.Apply(physics + ".physicsMaterials.[]", "staticFriction dynamicFriction restitution", is.not_negative);
  rules.Apply(physics + ".physicsMaterials.[]", "frictionCombine restitutionCombine",
              OneOf({"average", "minimum", "maximum", "multiply"}));
  rules.Apply(physics + ".collisionFilters.[]", "collisionSystems.[] collideWithSystems.[] notCollideWithSystems.[]",
              is.text);
  const std::string joint = physics + ".physicsJoints.[]";
  rules.Apply(joint, "limits.[].linearAxes.[] limits.[].angularAxes.[] drives.[].axis!", is.axis);
  rules.Apply(joint, "limits.[].min limits.[].max drives.[].positionTarget drives.[].velocityTarget", is.number);
  rules.Apply(joint, "limits.[].stiffness limits.[].damping", is.not_negative);
  rules.Apply(joint + ".drives.[]", "stiffness damping maxForce", is.not_negative);
  rules.Apply(joint, "drives.[].type!", OneOf(Json::array({"linear", "angular"})));
  rules.Apply(joint, "drives.[].mode", OneOf(Json::array({"force", "acceleration"})));
}

}  // namespace

absl::Status CheckGltf(Json& gltf) {
  if (IsDeeperThan(gltf, kMaxJsonDepth)) {
    return absl::InvalidArgumentError(absl::StrCat("has lists or objects nested more than ", kMaxJsonDepth, " deep"));
  }
  const Json& version = Member(Member(gltf, "asset"), "version");
  if (!version.is_string()) return absl::InvalidArgumentError("is not glTF: it has no asset.version");
  if (!absl::StartsWith(version.get<std::string>(), "2.")) {
    return absl::InvalidArgumentError("is glTF " + version.dump().substr(0, 20) + "; export it as glTF 2.0");
  }
  const Tests is;
  Rules rules(gltf);
  CheckBinaryData(gltf, is, rules);
  CheckSceneGraph(gltf, is, rules);
  CheckExtensions(gltf, is, rules);
  CheckSharedPhysics(is, rules);
  CheckNodePhysics(gltf, is, rules);
  return rules.status();
}

absl::Status CheckShading(Json& gltf) {
  const Tests is;
  Rules rules(gltf);
  rules.Apply("materials.[]", "emissiveFactor", Numbers(3));
  rules.Apply("materials.[]",
              "alphaCutoff occlusionTexture.strength pbrMetallicRoughness.metallicFactor "
              "pbrMetallicRoughness.roughnessFactor",
              is.number);
  rules.Apply("materials.[].extensions",
              "KHR_materials_ior.ior KHR_materials_transmission.transmissionFactor "
              "KHR_materials_emissive_strength.emissiveStrength KHR_materials_clearcoat.clearcoatFactor "
              "KHR_materials_clearcoat.clearcoatRoughnessFactor",
              is.number);
  for (const char* name : {"pbrMetallicRoughness.baseColorTexture", "pbrMetallicRoughness.metallicRoughnessTexture",
                           "normalTexture", "occlusionTexture", "emissiveTexture"}) {
    const std::string texture = absl::StrCat("materials.[].", name);
    rules.Apply(texture, "index!", IndexInto(gltf, "textures"));
    rules.Apply(texture, "texCoord extensions.KHR_texture_transform.texCoord", is.size32);
    rules.Apply(texture + ".extensions.KHR_texture_transform", "offset scale", Numbers(2));
    rules.Apply(texture + ".extensions.KHR_texture_transform", "rotation", is.number);
  }
  rules.Apply("textures.[]", "source", IndexInto(gltf, "images"));
  rules.Apply("textures.[]", "sampler", IndexInto(gltf, "samplers"));
  rules.Apply("samplers.[]", "wrapS wrapT", is.size32);
  rules.Apply("images.[]", "bufferView", IndexInto(gltf, "bufferViews"));
  return rules.status();
}

}  // namespace tumble::client
