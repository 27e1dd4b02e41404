#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/joint/joint_row.h"
#include "solver/math/union_find.h"

namespace tumble {

struct JointTraits {
  int a;
  int b;  // The ground, for a joint to the world.
  JointLayout layout;
  int first_free_axis;      // Where its free axes start in Joints::free_axes.
  bool disables_collision;  // Whether it keeps its bodies from colliding.
};

struct JointBreak {
  double at;  // The end of the substep in which it broke, in substeps since the first frame.
  std::int64_t joint;
};

// All the joints. `traits`, `rows`, `states` and `broken` are indexed like Scene::joints.
struct Joints {
  std::vector<JointTraits> traits;
  std::vector<JointRow> rows;
  std::vector<FreeAxis> free_axes;
  Lists of_body;  // The joints of each body.

  std::vector<JointState> states;
  std::vector<std::uint8_t> broken;
  std::vector<JointBreak> breaks;  // In order of time, then of joint.

  int size() const { return static_cast<int>(traits.size()); }
  int OtherBody(int joint, int body) const { return traits[joint].a == body ? traits[joint].b : traits[joint].a; }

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
    archive(states, broken, breaks);
  }
};

}  // namespace tumble
