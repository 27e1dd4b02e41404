#pragma once

#include <span>
#include <vector>

#include "solver/math/mat3.h"
#include "solver/rigs/bone_contact.h"
#include "solver/rigs/field_load.h"
#include "solver/rigs/point_state.h"
#include "solver/rigs/rig_dynamics.h"
#include "solver/rigs/skeleton.h"

namespace tumble {

// The motion of a stretchy rig. The start and the end of each bone are unit masses, each on a spring-damper to its
// place in the rigid pose, and weaker ones link them into a tree. Gaussian elimination along the tree solves each
// implicit step exactly.
class SpringTree {
 public:
  // The bones start in `pose`, with the velocity that brings them there from `earlier` in one step.
  SpringTree(const Skeleton& skeleton, const RigDynamics& dynamics, const RigidPose& earlier, const RigidPose& pose);

  // See SpringRig for the meaning of these.
  std::span<const int> bones() const { return bones_; }
  void BeginStep(const RigidPose& pose, const FieldLoad& fields);
  void Solve(const RigidPose& pose, std::span<BoneContact> contacts);
  void EndStep(const RigidPose& pose, bool pushed);
  const PointState& StateOf(int index, int end) const { return now_[2 * bones_[index] + end]; }
  Vec3 NextOffsetOf(int index, int end) const { return equations_[2 * bones_[index] + end].Offset(); }
  bool SpinsFasterThan(int index, double spin) const;
  void Place(double fraction, const RigidPose& pose, std::span<Matrix> placements) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(before_, now_, pushed_);
  }

 private:
  struct Point {
    int point;
    int parent;         // A point that is earlier in the list, or kNone.
    bool fixed;         // Whether it follows its target exactly.
    bool by_length;     // Whether its link keeps only its distance from the parent, rather than the whole offset.
    SpringDamper own;   // Pulls it to its target.
    SpringDamper link;  // Connects it to its parent.
  };

  // One point's equation: matrix * change = rhs + link * (parent's change - change), where change = offset - predicted.
  struct Equation {
    Vec3 predicted;
    Vec3 target_velocity;
    double own_weight;  // With `own_rhs`, the equation without links and contacts.
    Vec3 own_rhs;
    Mat3 matrix;
    Vec3 rhs;
    Mat3 link;
    Vec3 change;

    Vec3 Offset() const { return predicted + change; }
  };

  void AddContact(const BoneContact& contact);
  void Eliminate(const Point& point, std::span<const Vec3> targets);

  std::vector<int> bones_;
  std::vector<Point> points_;
  double gravity_scale_;
  std::vector<PointState> before_;
  std::vector<PointState> now_;
  bool pushed_ = false;  // Whether a contact acted in the last step.
  std::vector<Equation> equations_;
};

}  // namespace tumble
