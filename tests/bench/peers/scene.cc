#include "tests/bench/peers/scene.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <fstream>
#include <initializer_list>
#include <map>
#include <nlohmann/json.hpp>
#include <string_view>

#include "tests/bench/peers/input_error.h"

namespace tumble::bench {
namespace {

using Json = nlohmann::json;
using BodyIndices = std::multimap<std::string, int>;  // By id.

constexpr double kMaxSpeed = 20;  // In m/s. A faster body would need continuous collision, which is off.
constexpr double kMaxSeconds = 1e6;

void AllowOnly(const Json& object, const std::string& prefix, std::initializer_list<std::string_view> fields) {
  for (const auto& item : object.items()) {
    if (std::ranges::find(fields, item.key()) == fields.end()) {
      throw InputError(prefix + item.key() + " is not supported");
    }
  }
}

template <typename Number>
std::vector<std::array<Number, 3>> ReadTriples(const Json& json, const std::string& name) {
  const auto flat = json.get<std::vector<Number>>();
  if (flat.size() % 3 != 0) throw InputError("the length of " + name + " must be a multiple of 3");
  std::vector<std::array<Number, 3>> triples;
  for (std::size_t i = 0; i < flat.size(); i += 3) triples.push_back({flat[i], flat[i + 1], flat[i + 2]});
  return triples;
}

Capsule ReadCapsule(const Json& json) {
  AllowOnly(json, "capsule.", {"radius", "half_height"});
  const Capsule capsule = {json.at("radius").get<double>(), json.at("half_height").get<double>()};
  if (capsule.radius <= 0 || capsule.half_height <= 0) throw InputError("a capsule's sizes must be positive");
  return capsule;
}

Mesh ReadMesh(const Json& json) {
  AllowOnly(json, "mesh.", {"points", "triangles"});
  Mesh mesh = {ReadTriples<double>(json.at("points"), "mesh.points"),
               ReadTriples<int>(json.at("triangles"), "mesh.triangles")};
  if (mesh.triangles.empty()) throw InputError("a mesh needs one or more triangles");
  for (const auto& triangle : mesh.triangles) {
    for (const int corner : triangle) {
      if (corner < 0 || corner >= std::ssize(mesh.points))
        throw InputError("a mesh has no point " + std::to_string(corner));
    }
  }
  return mesh;
}

Shape ReadShape(const Json& json) {
  AllowOnly(json, "shape.", {"box", "sphere", "capsule", "hull", "mesh"});
  if (json.size() != 1) throw InputError("a body needs exactly one shape");
  const Json& fields = json.front();
  if (json.contains("box")) {
    AllowOnly(fields, "box.", {"half"});
    return Box{fields.at("half").get<Vector>()};
  }
  if (json.contains("sphere")) {
    AllowOnly(fields, "sphere.", {"radius"});
    return Sphere{fields.at("radius").get<double>()};
  }
  if (json.contains("capsule")) return ReadCapsule(fields);
  if (json.contains("mesh")) return ReadMesh(fields);
  AllowOnly(fields, "hull.", {"points"});
  Hull hull = {ReadTriples<double>(fields.at("points"), "hull.points")};
  if (hull.points.size() < 4) throw InputError("a hull needs four or more points");
  return hull;
}

Body ReadBody(const Json& json) {
  AllowOnly(json, "body.", {"id", "kind", "shape", "position", "rotation", "mass", "velocity"});
  const std::string kind = json.value("kind", "active");
  if (kind != "active" && kind != "passive") throw InputError("a body of kind " + kind + " is not supported");
  Body body;
  body.active = kind == "active";
  if (body.active && json.at("shape").contains("mesh")) throw InputError("an active mesh is not supported");
  body.pose = {json.value("position", body.pose.position), Normalized(json.value("rotation", body.pose.rotation))};
  if (!std::isfinite(body.pose.rotation[3])) throw InputError("body.rotation must not be zero");
  body.mass = json.value("mass", body.mass);
  if (body.mass <= 0) throw InputError("body.mass must be positive");
  body.velocity = json.value("velocity", body.velocity);
  const double speed = std::hypot(body.velocity[0], body.velocity[1], body.velocity[2]);
  if (speed > 0 && !body.active) throw InputError("a passive body with a velocity is not supported");
  if (speed > kMaxSpeed) throw InputError("a body this fast is not supported: continuous collision is off");
  return body;
}

int FindBody(const BodyIndices& indices, const std::string& id) {
  if (indices.count(id) != 1) throw InputError("a joint needs exactly one body with the id " + id);
  return indices.find(id)->second;
}

Joint ReadJoint(const Json& json, const BodyIndices& indices, const std::vector<Body>& bodies) {
  AllowOnly(json, "joint.", {"id", "type", "a", "b", "anchor"});
  const auto type = json.at("type").get<std::string>();
  if (type != "ball" && type != "fixed") throw InputError("a joint of type " + type + " is not supported");
  if (!json.contains("anchor")) throw InputError("a joint without an anchor is not supported");
  Joint joint;
  joint.fixed = type == "fixed";
  joint.anchor = json.at("anchor").get<Vector>();
  joint.a = FindBody(indices, json.at("a").get<std::string>());
  if (json.contains("b")) joint.b = FindBody(indices, json.at("b").get<std::string>());
  if (joint.a == joint.b) throw InputError("a joint cannot join a body to itself");
  const bool moves = bodies[joint.a].active || (joint.b && bodies[*joint.b].active);
  if (!moves) throw InputError("a joint without an active body is not supported");
  return joint;
}

Ground GroundUnder(const std::vector<Body>& bodies, double seconds) {
  constexpr double kSpareWidth = 100;
  Ground ground;
  double speed = 0;
  for (const Body& body : bodies) {
    for (const int axis : {0, 1}) ground.centre[axis] += body.pose.position[axis] / static_cast<double>(bodies.size());
    speed = std::max(speed, std::hypot(body.velocity[0], body.velocity[1]));
  }
  for (const Body& body : bodies) {
    for (const int axis : {0, 1}) {
      ground.half_width = std::max(ground.half_width, std::abs(body.pose.position[axis] - ground.centre[axis]));
    }
  }
  ground.half_width += kSpareWidth + speed * seconds;
  return ground;
}

Scene ToScene(const Json& json) {
  AllowOnly(json, "", {"settings", "bodies", "joints"});
  const Json& settings = json.at("settings");
  AllowOnly(settings, "settings.", {"to", "freeze", "ground"});
  const Json freeze = settings.value("freeze", Json::object());
  AllowOnly(freeze, "settings.freeze.", {"enabled"});
  const Json ground = settings.value("ground", Json::object());
  AllowOnly(ground, "settings.ground.", {"enabled"});
  const double seconds = settings.at("to").get<double>();
  if (seconds < 0 || seconds > kMaxSeconds) throw InputError("settings.to is out of range");

  Scene scene;
  scene.frames = static_cast<int>(std::lround(seconds * kFps)) + 1;
  scene.freeze = freeze.value("enabled", true);
  std::map<std::string, int> shape_indices;
  BodyIndices body_indices;
  for (const Json& body : json.at("bodies")) {
    const auto [entry, is_new] = shape_indices.emplace(body.at("shape").dump(), scene.shapes.size());
    if (is_new) scene.shapes.push_back(ReadShape(body.at("shape")));
    if (body.contains("id")) body_indices.emplace(body.at("id").get<std::string>(), scene.bodies.size());
    scene.bodies.push_back(ReadBody(body));
    scene.bodies.back().shape = entry->second;
  }
  if (scene.bodies.empty()) throw InputError("the scene has no bodies");
  for (const Json& joint : json.value("joints", Json::array())) {
    scene.joints.push_back(ReadJoint(joint, body_indices, scene.bodies));
  }
  if (ground.value("enabled", true)) scene.ground = GroundUnder(scene.bodies, seconds);
  return scene;
}

}  // namespace

Scene ReadScene(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw InputError("cannot read " + path);
  try {
    return ToScene(Json::parse(file));
  } catch (const Json::exception& error) {
    throw InputError(path + ": " + error.what());
  }
}

}  // namespace tumble::bench
