// Secondary motion for a keyed skeleton; see docs/reference/rigs.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tumble/types.h"

namespace tumble {

inline constexpr double kDefaultBoneSpring = 100;
inline constexpr double kDefaultBoneDamper = 10;

struct Bone {
  std::string id;
  std::optional<std::string> parent;  // The id of a bone of the same rig. Absent: a root.
  Matrix matrix = kIdentity;          // In world space, at the first frame. Its origin is the bone's start.
  std::vector<Key> keys;              // The rigid pose, in world space. Empty: the bone moves with its parent.
  std::optional<Vector> tip;          // A leaf bone's end, in its local space. Absent: it continues its parent.
  std::optional<double> spring;       // 1/s². Absent: the rig's.
  std::optional<double> damper;       // 1/s. Absent: the rig's.
  bool rigid = false;                 // Whether it follows the rigid pose exactly, as a root does.
  std::optional<double> radius;       // Of its capsule, in metres. Absent: the bone does not collide.
};

struct Rig {
  std::string id;
  std::vector<Bone> bones;
  double internal_strength = 0.5;  // Stiffness of the springs between bones, relative to those to the rigid pose.
  double gravity_scale = 0;
  // Defaults for the bones. Give either a value, or a range from which each bone draws a value of its own.
  std::optional<double> spring;
  std::optional<double> damper;
  std::optional<Range> spring_range;
  std::optional<Range> damper_range;
  bool stretchy = false;  // Whether the bones are held by springs alone, and may change their lengths.
};

}  // namespace tumble
