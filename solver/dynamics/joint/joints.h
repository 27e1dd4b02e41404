#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/joint/bond.h"
#include "solver/dynamics/joint/joint_traits.h"
#include "solver/dynamics/tuning.h"
#include "solver/math/union_find.h"

namespace tumble {

struct JointBreak {
  double at;  // The end of the substep in which it broke, in substeps since the first frame.
  std::int64_t joint;
  Vec3 position;  // This and the next are in world space.
  Vec3 normal;
  double force;  // Newtons.
};

// Something that the scene does to a joint.
struct JointEvent {
  enum class Type : std::uint8_t { kStart, kWeaken, kKey, kEnd };

  double at;  // The substep before which it happens.
  int joint;
  Type type;
  double factor = 1;          // For kWeaken.
  bool takes_length = false;  // For kStart: whether a distance joint has no length of its own.
  int key = kNone;            // For kKey: an index into Joints::keys.
};

// A joint's settings from one of its keys on.
struct KeyedSettings {
  std::vector<FreeAxis> free_axes;
  double break_force;  // This and the next are before any weakening.
  double break_torque;
  bool has_rest;  // As JointTraits::has_keyed_rest.
};

// How a joint that started late holds its bodies.
struct LateStart {
  std::int64_t joint;
  std::array<JointEnd, 2> on_members;
  double length;  // Negative unless it takes its length from them.
};

// A joint's frame in world space, on a body with this pose.
inline Pose FrameOn(const Pose& body, const JointEnd& end) {
  return {body.position + Rotate(body.orientation, end.anchor), body.orientation * end.rotation};
}

// How long a joint can pass on its full strength to stop a relative `speed`, before it has yielded too far. This is the
// contact time of an impact, and does not depend on the substep.
inline double YieldSeconds(const JointTraits& joint, double speed) {
  if (joint.impact_time > 0) return joint.impact_time;
  const double distance = tuning::kYieldStrain * joint.size;
  return speed * tuning::kYieldTime > 2 * distance ? 2 * distance / speed : tuning::kYieldTime;
}

// All the joints: first the scene's, and then the bonds.
struct Joints {
  std::vector<JointTraits> traits;
  std::vector<FreeAxis> free_axes;
  std::vector<Bond> bonds;         // Of the last joints.
  std::vector<JointEvent> events;  // In order of time.
  std::vector<KeyedSettings> keys;
  Lists of_member;  // The joints of each of the scene's bodies.
  Lists of_body;    // The joints that act on each body. Some may have broken, but none is merged.

  std::vector<JointState> states;
  std::vector<AxisState> axis_states;  // One for each free axis.
  std::vector<std::uint8_t> broken;    // Also set before a joint starts, and after it ends.
  std::vector<std::uint8_t> bent;      // Whether it is a bond that has yielded, and is no longer a weld.
  std::vector<std::uint8_t> merged;    // Whether it is one of the welds of a cluster.
  std::vector<JointBreak> breaks;      // In order of time, then of joint.
  std::vector<LateStart> late_starts;

  std::int64_t changes = 0;              // A counter that grows whenever a joint breaks, or one of its bodies changes.
  std::vector<std::int64_t> changed_at;  // Its value when that last happened to each joint.

  int size() const { return static_cast<int>(traits.size()); }
  int first_bond() const { return size() - static_cast<int>(bonds.size()); }
  const Bond* BondOf(int joint) const { return joint < first_bond() ? nullptr : &bonds[joint - first_bond()]; }
  // Whether it is one of the welds of a cluster, and still carries a load.
  bool IsIntactWeld(int joint) const { return merged[joint] != 0 && (broken[joint] | bent[joint]) == 0; }
  int OtherMember(int joint, int member) const {
    return traits[joint].members[traits[joint].members[0] == member ? 1 : 0];
  }
  int OtherBody(int joint, int body) const { return traits[joint].a == body ? traits[joint].b : traits[joint].a; }
  bool Holds(int joint) const { return broken[joint] == 0 && merged[joint] == 0 && traits[joint].a != traits[joint].b; }

  // The index in `free_axes` of one of a joint's coordinates.
  int AxisIndex(int joint, int coordinate) const {
    TUMBLE_ASSERT(coordinate >= traits[joint].layout.locked && coordinate <= traits[joint].layout.count);
    return traits[joint].first_free_axis + coordinate - traits[joint].layout.locked;
  }

  std::span<const FreeAxis> FreeAxesOf(int joint) const {
    const JointLayout& layout = traits[joint].layout;
    return std::span(free_axes).subspan(traits[joint].first_free_axis, layout.count - layout.locked);
  }

  bool IsPowered(int joint) const { return std::ranges::any_of(FreeAxesOf(joint), &FreeAxis::IsPowered); }

  void ListByBody(int bodies) {
    std::vector<Lists::Entry> entries;
    for (int joint = 0; joint < size(); ++joint) {
      if (Holds(joint)) entries.insert(entries.end(), {{traits[joint].a, joint}, {traits[joint].b, joint}});
    }
    of_body = Lists(bodies, entries);
  }

  void MarkChanged(int joint) { changed_at[joint] = ++changes; }

  // Breaks a joint in the substep that ends at `at`, under a force in newtons.
  void Break(const Bodies& bodies, int joint, double at, double force);

  // The same for an overloaded one, unless it is a bond that may bend.
  void GiveWay(const Bodies& bodies, int joint, double at, double force);

  // Applies a key, or a weakening by a factor above 0. Any other event changes no setting.
  void ChangeSettings(const JointEvent& event);

  void ApplyLateStart(const LateStart& start);

  // Calls visit(other body) for each unbroken joint of a body.
  template <class Visit>
  void ForEachJoinedTo(int body, const Visit& visit) const {
    for (const int joint : of_body[body]) {
      if (broken[joint] == 0) visit(OtherBody(joint, body));
    }
  }

  // Groups the bodies that are linked by unbroken joints for which links(joint) is true. A body that is not active
  // counts as the ground.
  template <class Links>
  UnionFind GroupBodies(const Bodies& bodies, const Links& links) const {
    UnionFind groups(bodies.size());
    const auto node_of = [&](int body) { return bodies.IsActive(body) ? body : bodies.ground(); };
    for (int joint = 0; joint < size(); ++joint) {
      if (broken[joint] == 0 && links(joint)) groups.Unite(node_of(traits[joint].a), node_of(traits[joint].b));
    }
    return groups;
  }

  // Whether an unbroken joint keeps two of the scene's bodies from colliding. Never so for a carrier.
  bool DisablesCollision(int a, int b) const {
    if (traits.empty()) return false;
    if (of_member[b].size() < of_member[a].size()) std::swap(a, b);
    return std::ranges::any_of(of_member[a], [&](int joint) {
      const auto [first, second] = traits[joint].members;
      return (first == a ? second : first) == b && traits[joint].disables_collision && broken[joint] == 0;
    });
  }

  // Replaces `joined` with the same for the members of two bodies, as in CompoundQuery::joined.
  void ListJoinedMembers(int a, int b, std::vector<std::array<int, 2>>& joined) const {
    joined.clear();
    for (const int index : of_body[of_body[a].size() < of_body[b].size() ? a : b]) {
      const JointTraits& joint = traits[index];
      if (std::minmax(joint.a, joint.b) != std::minmax(a, b) || !joint.disables_collision || broken[index] != 0)
        continue;
      const auto member_of = [&](int body) {
        const int member = joint.members[joint.a == body ? 0 : 1];
        return member == body ? kNone : member;
      };
      joined.push_back({member_of(a), member_of(b)});
    }
  }

  // `steps` is the number of substeps taken.
  template <class Archive>
  void Transfer(Archive& archive, std::int64_t steps) {
    archive(states, axis_states, broken, bent, merged, breaks, late_starts);
    if constexpr (Archive::kReading) RestoreTraits(steps);
  }

 private:
  void Bend(int joint);
  void ApplyLateLength(JointTraits& joint);
  void Weaken(int joint, double factor);
  void ApplyKey(int joint, const KeyedSettings& key);
  void RestoreTraits(std::int64_t steps);
};

}  // namespace tumble
