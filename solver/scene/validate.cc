// Validates a scene, and in particular its joints and rigs. The other parts have files of their own.
#include "solver/scene/validate.h"

#include <algorithm>
#include <cmath>

#include <numbers>
#include <unordered_set>

#include "solver/math/assert.h"
#include "solver/math/lists.h"
#include "solver/rigs/skeleton.h"

namespace tumble {
namespace {

constexpr std::size_t kMaxIdBytes = 1024;

void CheckMatrix(const Matrix& matrix, Checker& check) {
  // Whether three elements are 0 and the last is 1, as in the bottom row of an affine matrix.
  const auto is_affine_row = [&](int x, int y, int z) {
    return std::abs(matrix[x]) + std::abs(matrix[y]) + std::abs(matrix[z]) + std::abs(matrix[15] - 1) <= 1e-6;
  };
  if (!is_affine_row(3, 7, 11)) {
    const std::string cause = is_affine_row(12, 13, 14)
                                  ? "looks transposed (row-major): its translation is in elements 3, 7 and 11"
                                  : "is projective: elements 3, 7, 11 and 15 must be 0, 0, 0 and 1";
    check.Fail("matrix", cause + ". Matrices are column-major, with the translation in 12, 13 and 14");
  }
  const Mat3 linear = Linear(matrix);
  const Vec3 lengths = ColumnLengths(linear);
  for (int column = 0; column < 3; ++column) {
    if (lengths[column] >= kShortestLength) continue;
    check.Fail("matrix", "column " + std::to_string(column) + " has zero length; give that axis a scale other than 0");
  }
  if (std::abs(Determinant(linear)) < 1e-9 * lengths.x * lengths.y * lengths.z) {
    check.Fail("matrix", "is flat: its first three columns lie in one plane; give it three independent axes");
  }
}

void CheckJointBodies(const Joint& joint, const IndexById& bodies, Checker& check) {
  if (joint.a.empty()) check.FailMissing("a", "give the id of a body");
  if (!bodies.contains(joint.a)) check.Fail("a", "no body has the id " + Quote(joint.a));
  if (joint.b && !bodies.contains(*joint.b)) {
    check.Fail("b", "no body has the id " + Quote(*joint.b) + "; to join a body to the world, leave b out");
  }
  if (joint.b == joint.a) check.Fail("b", "is the same body as a; a joint needs two different bodies");
}

// Refuses the fields that the joint's type does not support.
void CheckJointType(const Joint& joint, Checker& check) {
  using enum JointType;
  const JointType type = joint.type;
  const auto only_for = [&](const char* field, const auto& value, bool supported, const char* types) {
    if (value && !supported) check.Fail(field, "is only for a " + std::string(types) + " joint; remove it");
  };
  constexpr const char* kTypesWithLimits = "ball, hinge, slider, distance, tube, cone or angle";
  only_for("anchor_a", joint.anchor_a, type == kDistance, "distance");
  only_for("limits", joint.limits, type != kFixed && type != kGeneric, kTypesWithLimits);
  only_for("spring", joint.spring, type != kFixed && type != kGeneric, kTypesWithLimits);
  if (type == kBall && joint.spring && (joint.spring->rest || joint.spring->speed != 0)) {
    check.Fail(joint.spring->rest ? "spring.rest" : "spring.speed", "cannot be set on a ball joint; remove it");
  }
  only_for("motor", joint.motor, type == kHinge || type == kSlider || type == kDistance, "hinge, slider or distance");
  if (type == kFixed && joint.friction != 0) check.Fail("friction", "has no effect on a fixed joint; remove it");
  only_for("twist_limits", joint.twist_limits, type == kBall, "ball");
  for (int i = 0; i < 6; ++i) only_for(kJointAxisNames[i], joint.axes[i], type == kGeneric, "generic");
}

void CheckJointPlacement(const Joint& joint, Checker& check) {
  using enum JointType;
  if (joint.axis && Length(ToVec3(*joint.axis)) < kShortestLength) check.Fail("axis", "has zero length");
  if (joint.frame_a) CheckRotation("frame_a.rotation", joint.frame_a->rotation, check);
  if (joint.frame_b) CheckRotation("frame_b.rotation", joint.frame_b->rotation, check);
  const bool needs_axis = joint.type == kHinge || joint.type == kSlider || joint.type == kTube || joint.type == kCone;
  if (joint.frame_a || joint.frame_b) {
    if (!joint.anchor && !joint.anchor_a && !joint.axis) return;
    check.FailConflict(joint.frame_a ? "frame_a" : "frame_b", "an anchor or an axis");
  } else if (needs_axis && !joint.axis) {
    check.FailMissing("axis", "give the direction of a hinge, slider, tube or cone, in world space");
  } else if (joint.type == kDistance && !joint.b && !joint.anchor) {
    check.FailMissing("anchor", "give the point in the world that the body is tied to");
  }
}

// Some types limit a distance, or the angle between two axes. Neither can be negative, and the angle cannot exceed pi.
void CheckJointLimits(const Joint& joint, Checker& check) {
  using enum JointType;
  const bool is_angle = joint.type == kBall || joint.type == kCone || joint.type == kAngle;
  if (!is_angle && !ConstrainsMagnitude(joint.type)) return;
  const auto [low, high] = joint.limits.value_or(Range{});
  check.Require(!is_angle || high <= std::numbers::pi + 0.01, "limits[1]", "at most pi (angles are in radians)", high);
  check.Within("limits[0]", low, 0, kLongestLength);
  if (joint.spring) check.Within("spring.rest", joint.spring->rest.value_or(0), 0, kLongestLength);
}

// A key may change a setting, but not add one, since that would change which coordinates the joint has.
void CheckJointKey(const Joint& joint, const JointKey& key, Checker& check) {
  JointAxis owner = {.spring = joint.spring, .motor = joint.motor};
  if (key.axis) {
    const auto* const name = std::ranges::find(kJointAxisNames, *key.axis);
    if (name == kJointAxisNames.end())
      return check.Fail("axis", Quote(*key.axis) + R"( is not the name of an axis, such as "angular_x")");
    owner = joint.axes[name - kJointAxisNames.begin()].value_or(JointAxis());
  } else if (joint.type == JointType::kGeneric && (key.spring || key.motor)) {
    check.FailMissing("axis", "give the name of the axis that has this spring or motor");
  }
  const auto needs = [&](const char* field, const auto& value, const auto& first) {
    if (value && !first) check.Fail(field, "can only replace one that the joint starts with; give it one");
  };
  needs("spring", key.spring, owner.spring);
  needs("motor", key.motor, owner.motor);
  needs("break_force", key.break_force, joint.break_force);
  needs("break_torque", key.break_torque, joint.break_torque);
  if (!key.spring || key.axis) return;
  const Joint changed = {.type = joint.type, .spring = key.spring};
  CheckJointType(changed, check);
  CheckJointLimits(changed, check);
}

void CheckJoints(const Scene& scene, const IndexById& bodies, Checker& check) {
  IndexById joints;
  check.InEach("joints", scene.joints, [&](const Joint& joint) {
    check.About(joint.id, "joint");
    CheckId(joint.id, "joints", "joint", joints, check);
    CheckJointBodies(joint, bodies, check);
    CheckJointType(joint, check);
    CheckJointPlacement(joint, check);
    CheckJointLimits(joint, check);
    if (joint.impact_time && !joint.break_force)
      check.FailMissing("break_force", "give the force that, times impact_time, is the impulse that breaks it");
    if (!std::ranges::is_sorted(joint.keys, {}, &JointKey::time)) check.Fail("keys", "must be in order of time");
    check.InEach("keys", joint.keys, [&](const JointKey& key) { CheckJointKey(joint, key, check); });
  });
}

void CheckBoneParents(const Rig& rig, Checker& check) {
  const std::vector<int> parents = ParentsOf(rig);
  std::vector<bool> has_root(parents.size());
  for (const int bone : RootsFirst(parents)) has_root[bone] = true;
  check.InEach("bones", rig.bones, [&](const Bone& bone) {
    const std::ptrdiff_t index = &bone - rig.bones.data();
    check.About(bone.id, "bone");
    if (bone.parent && parents[index] == kNone) {
      check.Fail("parent", "no bone of this rig has the id " + Quote(*bone.parent) + "; for a root, leave it out");
    }
    if (!has_root[index]) check.Fail("parent", "leads into a loop of parents; every chain must end at a root bone");
  });
}

void CheckRigs(const Scene& scene, const IndexById& bodies, Checker& check) {
  IndexById rigs;
  std::unordered_set<std::string> outputs;
  check.InEach("rigs", scene.rigs, [&](const Rig& rig) {
    check.About(rig.id, "rig");
    CheckId(rig.id, "rigs", "rig", rigs, check);
    if (rig.spring && rig.spring_range) check.FailConflict("spring_range", "spring");
    if (rig.damper && rig.damper_range) check.FailConflict("damper_range", "damper");
    if (rig.bones.empty()) check.FailMissing("bones", "give the rig at least one bone");
    IndexById bones;
    check.InEach("bones", rig.bones, [&](const Bone& bone) {
      check.About(bone.id, "bone");
      CheckId(bone.id, "bones", "bone", bones, check);
      const std::string output = OutputId(rig, bone);
      if (output.size() > kMaxIdBytes) {
        check.Fail("id", "is longer than " + std::to_string(kMaxIdBytes) + " bytes with its rig's id; shorten it");
      }
      if (bodies.contains(output) || !outputs.insert(output).second) {
        check.Fail("id", "gives the output id " + Quote(output) + ", which a body or bone already has; rename one");
      }
      CheckPlacement(bone.matrix, bone.keys, check);
    });
    CheckBoneParents(rig, check);
  });
}

}  // namespace

void CheckId(const std::string& id, const char* list, const char* noun, IndexById& indices, Checker& check) {
  if (id.empty()) check.FailMissing("id", "give each " + std::string(noun) + " a unique id");
  if (id.size() > kMaxIdBytes) check.Fail("id", "is longer than " + std::to_string(kMaxIdBytes) + " bytes; shorten it");
  const auto [first, is_new] = indices.emplace(id, indices.size());
  if (is_new) return;
  check.Fail("id", "is also the id of " + std::string(list) + "[" + std::to_string(first->second) + "]; rename one");
}

void CheckRotation(const char* field, const Quaternion& rotation, Checker& check) {
  if (std::ranges::any_of(rotation, [](double x) { return std::abs(x) >= kShortestLength; })) return;
  check.Fail(field, "has zero length; a quaternion is [x, y, z, w], and [0, 0, 0, 1] is no rotation");
}

void CheckPlacement(const Matrix& matrix, const std::vector<Key>& keys, Checker& check) {
  CheckMatrix(matrix, check);
  const auto is_mirrored = [](const Key& key) { return Determinant(Linear(key.matrix)) < 0; };
  CheckKeyTimes("keys", keys, check);
  check.InEach("keys", keys, [&](const Key& key) {
    CheckMatrix(key.matrix, check);
    if (&key == keys.data() || is_mirrored(key) == is_mirrored(*(&key - 1))) return;
    check.Fail("matrix", "is mirrored relative to the key before it; mirror all of the keys or none of them");
  });
}

Status Validate(const Scene& scene) {
  Checker check;
  CheckRanges(scene, check);
  if (!check.ok()) return check.status();
  check.In("settings", [&] { CheckSettings(scene.settings, check); });
  const IndexById bodies = CheckBodies(scene, check);
  TUMBLE_ASSERT(!check.ok() || bodies.size() == scene.bodies.size());
  CheckScript(scene, bodies, check);
  CheckJoints(scene, bodies, check);
  CheckRigs(scene, bodies, check);
  CheckDestruction(scene, bodies, check);
  return check.status();
}

}  // namespace tumble
