#pragma once

#include <nlohmann/json.hpp>

namespace tumble::client {

using Json = nlohmann::json;

inline constexpr const char* kPhysicsExtension = "KHR_physics_rigid_bodies";
inline constexpr const char* kShapesExtension = "KHR_implicit_shapes";
inline constexpr const char* kBakedMark = "tumbleBake";  // In the extras of the clip that a bake adds.

// An absent member reads as an empty object, and so as an empty list too.
inline const Json& Member(const Json& object, const char* key) {
  static const Json* const empty = new Json(Json::object());
  const auto found = object.find(key);
  return found == object.end() ? *empty : *found;
}

inline const Json& Extension(const Json& object, const char* name) {
  return Member(Member(object, "extensions"), name);
}

}  // namespace tumble::client
