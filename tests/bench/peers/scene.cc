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

constexpr double kMaxSpeed = 20;  // In m/s. A faster body would need continuous collision, which is off.
constexpr double kMaxSeconds = 1e6;

void AllowOnly(const Json& object, const std::string& prefix, std::initializer_list<std::string_view> fields) {
  for (const auto& item : object.items()) {
    if (std::ranges::find(fields, item.key()) == fields.end()) {
      throw InputError(prefix + item.key() + " is not supported");
    }
  }
}

Shape ReadShape(const Json& json) {
  AllowOnly(json, "shape.", {"box", "sphere", "hull"});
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
  AllowOnly(fields, "hull.", {"points"});
  const auto flat = fields.at("points").get<std::vector<double>>();
  if (flat.size() % 3 != 0 || flat.size() < 12) throw InputError("a hull needs the x, y and z of four or more points");
  Hull hull;
  for (std::size_t i = 0; i < flat.size(); i += 3) hull.points.push_back({flat[i], flat[i + 1], flat[i + 2]});
  return hull;
}

Body ReadBody(const Json& json) {
  AllowOnly(json, "body.", {"id", "kind", "shape", "position", "rotation", "mass", "velocity"});
  const std::string kind = json.value("kind", "active");
  if (kind != "active" && kind != "passive") throw InputError("a body of kind " + kind + " is not supported");
  Body body;
  body.active = kind == "active";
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
  AllowOnly(json, "", {"settings", "bodies"});
  const Json& settings = json.at("settings");
  AllowOnly(settings, "settings.", {"to", "freeze"});
  const Json freeze = settings.value("freeze", Json::object());
  AllowOnly(freeze, "settings.freeze.", {"enabled"});
  const double seconds = settings.at("to").get<double>();
  if (seconds < 0 || seconds > kMaxSeconds) throw InputError("settings.to is out of range");

  Scene scene;
  scene.frames = static_cast<int>(std::lround(seconds * kFps)) + 1;
  scene.freeze = freeze.value("enabled", true);
  std::map<std::string, int> shape_indices;
  for (const Json& body : json.at("bodies")) {
    const auto [entry, is_new] = shape_indices.emplace(body.at("shape").dump(), scene.shapes.size());
    if (is_new) scene.shapes.push_back(ReadShape(body.at("shape")));
    scene.bodies.push_back(ReadBody(body));
    scene.bodies.back().shape = entry->second;
  }
  if (scene.bodies.empty()) throw InputError("the scene has no bodies");
  scene.ground = GroundUnder(scene.bodies, seconds);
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
