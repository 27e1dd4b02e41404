#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/joint/joint_traits.h"
#include "solver/dynamics/tuning.h"
#include "solver/math/union_find.h"

namespace tumble {

struct JointBreak {
  double at;  // The end of the substep in which it broke, in substeps since the first frame.
  std::int64_t joint;
};

// How long a joint can pass on its full strength to stop a relative `speed`, before it has yielded too far. This is the
// contact time of an impact, and does not depend on the substep.
inline double YieldSeconds(const JointTraits& joint, double speed) {
  const double distance = tuning::kYieldStrain * joint.size;
  return speed * tuning::kYieldTime > 2 * distance ? 2 * distance / speed : tuning::kYieldTime;
}

// All the joints. Each list but `free_axes`, `axis_states`, `of_body` and `breaks` is indexed like Scene::joints.
struct Joints {
  std::vector<JointTraits> traits;
  std::vector<FreeAxis> free_axes;
  Lists of_body;  // The joints of each body.

  std::vector<JointState> states;
  std::vector<AxisState> axis_states;  // One for each free axis.
  std::vector<std::uint8_t> broken;
  std::vector<JointBreak> breaks;  // In order of time, then of joint.

  std::int64_t changes = 0;              // A counter that grows whenever a joint breaks, or one of its bodies changes.
  std::vector<std::int64_t> changed_at;  // Its value when that last happened to each joint.

  int size() const { return static_cast<int>(traits.size()); }
  int OtherBody(int joint, int body) const { return traits[joint].a == body ? traits[joint].b : traits[joint].a; }
  bool Holds(int joint) const { return broken[joint] == 0 && traits[joint].a != traits[joint].b; }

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

  void MarkChanged(int joint) { changed_at[joint] = ++changes; }

  // Breaks a joint in the substep that ends at `at`.
  void Break(int joint, double at) {
    TUMBLE_ASSERT(broken[joint] == 0);
    broken[joint] = 1;
    MarkChanged(joint);
    const auto key = [](const JointBreak& other) { return std::pair(other.at, other.joint); };
    breaks.insert(std::ranges::upper_bound(breaks, key({at, joint}), {}, key), {at, joint});
  }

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

  // Whether an unbroken joint keeps two bodies from colliding.
  bool DisablesCollision(int a, int b) const {
    if (traits.empty()) return false;
    if (of_body[b].size() < of_body[a].size()) std::swap(a, b);
    return std::ranges::any_of(of_body[a], [&](int joint) {
      return OtherBody(joint, a) == b && traits[joint].disables_collision && broken[joint] == 0;
    });
  }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(states, axis_states, broken, breaks);
  }
};

}  // namespace tumble
