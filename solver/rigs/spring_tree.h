#pragma once

#include <span>
#include <vector>

#include "solver/math/lists.h"
#include "solver/math/mat3.h"

namespace tumble {

// Stiffness in 1/s² and damping in 1/s, both per unit mass.
struct SpringDamper {
  double spring;
  double damper;
};

struct SpringPoint {
  int point;
  int parent;         // A point that is earlier in the list, or kNone.
  bool fixed;         // Whether it follows its target exactly.
  bool by_length;     // Whether its link keeps only its distance from the parent, rather than the whole offset.
  SpringDamper own;   // Pulls it to its target.
  SpringDamper link;  // Connects it to its parent.
};

// Owns a tree of linked unit masses, each of which is also on a spring-damper to a moving target. It integrates with
// the second-order backward difference formula (BDF2), which is accurate for soft springs and stable for stiff ones.
// Gaussian elimination along the tree solves each step exactly.
class SpringTree {
 public:
  // The points start at `targets`, with the velocity that brings them from `earlier_targets` in `step` seconds.
  SpringTree(std::vector<SpringPoint> points, Vec3 gravity, double step, std::span<const Vec3> earlier_targets,
             std::span<const Vec3> targets);

  void Step(std::span<const Vec3> targets);

  // A point's offset from its target, at a fraction of the way through the last step.
  Vec3 OffsetAt(int point, double fraction) const {
    return before_[point].offset * (1 - fraction) + now_[point].offset * fraction;
  }

  Vec3 TargetOf(int point) const { return now_[point].target; }
  Vec3 VelocityOf(int point) const { return now_[point].velocity; }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(before_, now_);
  }

 private:
  struct State {
    Vec3 target;
    Vec3 offset;
    Vec3 velocity;
  };

  // One point's equation: matrix * change = rhs + link * (parent's change - change), where change = offset - predicted.
  struct Equation {
    Vec3 predicted;
    Vec3 target_velocity;
    Mat3 matrix;
    Vec3 rhs;
    Mat3 link;
    Vec3 change;
  };

  void Eliminate(const SpringPoint& point, std::span<const Vec3> targets);

  std::vector<SpringPoint> points_;
  Vec3 gravity_;
  double h_;  // BDF2's effective step in seconds: two thirds of the real one.
  std::vector<State> before_;
  std::vector<State> now_;
  std::vector<Equation> equations_;
};

}  // namespace tumble
