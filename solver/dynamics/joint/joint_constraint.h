#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/joint/joint_frames.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/math/vec6.h"

namespace tumble {

// A point's distance from each axis.
inline Vec3 LeversOf(Vec3 point) {
  const Vec3 squares = Scale(point, point);
  return {std::sqrt(squares.y + squares.z), std::sqrt(squares.x + squares.z), std::sqrt(squares.x + squares.y)};
}

// One of a joint's two bodies at the start of a divided substep.
struct JointBody {
  Pose pose;
  Vec6 velocity;
  const AllowedAxes* locks;  // Null unless it is active and has a locked axis.
  bool active;
};

// How hard a joint holds, as the impulse for each unit of speed that it fails to remove. In kg or kg·m².
struct JointWeights {
  double inertia;  // Of the whole mechanism. The others are multiples of it.
  double locked;   // For locked coordinates and limits, which also correct their position.
  double rigid;  // For brakes, friction and impacts, which act on speed alone. It is higher, so that they do not creep.
};

// One joint within a Mechanism, for one divided substep or one impact. Each coordinate is a *row*, whose impulse is a
// linear function of its mean speed over the step. A free axis sums the *terms* of its limits, spring, motor and
// friction. Each term has bounds, and at a bound it gives a constant impulse.
class JointConstraint {
 public:
  struct Row {
    Vec6 on_a;  // The Jacobian: the speed is on_a · a's velocity + on_b · b's.
    Vec6 on_b;
    double push;  // The impulse is push - drag × (speed + change).
    double drag;
    double value;        // The coordinate at the start of the step.
    double start_speed;  // Its speed then.
    double speed;        // Its mean speed if the velocities did not change. That includes the curvature of its path.
    double change;       // What the solved change of the velocities adds to that.
    Vec3 axis;           // The direction of its force or torque on a.
    bool linear;
    bool is_dropped = false;  // Whether locks leave it no freedom.
    double impulse = 0;       // As last solved.
    double solved_speed = 0;  // MeanSpeed() in that solve. Remeasure() may have changed it since.
    double given = 0;         // The part of its impulse that acts along an earlier Jacobian; see Relinearise().

    double MeanSpeed() const { return speed + change; }
  };

  JointConstraint(Joints& joints, int joint) : joints_(&joints), joint_(joint) {}

  int joint() const { return joint_; }
  const JointTraits& traits() const { return joints_->traits[joint_]; }
  JointState& state() const { return joints_->states[joint_]; }
  std::span<const Row> rows() const { return rows_; }
  Vec3 arm_b() const { return arms_[1]; }  // From b's centre of mass to a's anchor.

  // What the joint gives a in the step, as of the last SetChange(), or else in the previous step. In N·s and N·m·s.
  Vec3 impulse() const { return impulse_; }
  Vec3 angular_impulse() const { return angular_impulse_; }

  void SetWeights(JointWeights linear, JointWeights angular) { weights_ = {linear, angular}; }
  const JointWeights& LinearWeights() const { return weights_[0]; }

  // Finds the rows, none of which acts yet. A broken joint has none.
  void Measure(const JointBody& a, const JointBody& b);

  // After Measure(), call one of these two.
  // The rows of a step, which removes the fraction `correction` of each locked coordinate's error. If `rigid`, they
  // do not even give by the micrometres that they usually do.
  void BeginStep(double step, double correction, bool rigid);
  // The rows of an impact: locked coordinates, and if `with_stops`, the limits that press and unlimited motors.
  void BeginImpact(bool with_stops);

  // The largest fraction of its error that the joint may correct in one step.
  double MaxCorrection(double step) const;

  // Sets the rows' curvature from the poses that the bodies will have. Returns whether that changed it noticeably.
  bool Remeasure(const Pose& a, const Pose& b);

  // Also takes the Jacobians from those poses, for any further impulse. The bodies' `velocity` is the solved change of
  // it. Returns the impulses so far on a and b, which the rows no longer give.
  std::array<Vec6, 2> Relinearise(const JointBody& a, const JointBody& b);

  // Takes the solved change of the two bodies' velocities.
  void SetChange(const Vec6& a, const Vec6& b);

  // The active set method: moves terms onto their bounds, if `may_saturate`, and off them. Returns whether any moved.
  bool UpdateBounds(bool may_saturate);
  bool HasBounds() const { return !terms_.empty() && !yields_; }

  // Geometric stiffness across a rod or a rope; see Mechanism. Returns whether it had to grow.
  bool UpdateTransverseMass(double reduced_mass, double margin);
  bool HasTransverseMass() const { return rows_.size() > traits().layout.count && rows_.back().linear && !yields_; }

  // The load as a multiple of the strength, if the impulses take `seconds`. 0 while it yields.
  double Overload(double seconds) const;
  void Yield();    // For the rest of the step, it passes on only what its strength allows.
  void Release();  // For the rest of the impact, it passes on nothing.
  bool ReleasePullingLimits();

  // The energy that the joint may have given its bodies in this step: by its springs, motors and friction, and by the
  // motion of a passive body. `a` and `b` are the bodies' velocities at the start, or 0 for a passive one.
  double SuppliedEnergy(const Vec6& a, const Vec6& b) const;
  bool is_keyed() const { return is_keyed_; }
  bool CanSupplyEnergy() const { return is_keyed_ || !terms_.empty(); }

  // What its locked coordinates absorb in this step as they are forced open, in joules.
  double AbsorbedEnergy() const;

  // Writes the joint's state. Returns whether it breaks.
  bool EndStep();

 private:
  struct Term {
    int row;
    Bound* stored;  // Where `bound` is kept between steps. Null if it is not.
    Bound bound;
    double push;  // As in Row.
    double drag;
    double low;
    double high;
    bool supplies = false;  // Whether it is a spring, a motor or friction.
  };

  const FreeAxis& AxisAt(int row) const { return joints_->free_axes[joints_->AxisIndex(joint_, row)]; }
  AxisState& AxisStateAt(int row) const { return joints_->axis_states[joints_->AxisIndex(joint_, row)]; }
  const JointWeights& WeightsAt(int row) const { return weights_[rows_[row].linear ? 0 : 1]; }
  void ApplyLocks(const JointBody& a, const JointBody& b, Row& row) const;
  void AddRow(const Jacobian& jacobian, bool linear, const JointBody& a, const JointBody& b);
  double MaxCorrectionSpeed(int row) const;
  double LockedDrag(int row, double usual) const;
  double ErrorAt(int row, double value) const;
  void AddTerm(int row, Bound& bound, double push, double drag, double max_force);
  void AddSpring(int row);
  void AddMotorAndFriction(int row);
  void AddBendingDrag(int row);
  void AddLimits(int row, double drag);
  void SumTerms();
  bool IsDriven(int row) const;

  Joints* joints_;
  int joint_;
  std::array<JointWeights, 2> weights_{};  // For linear and for angular coordinates.
  std::vector<Row> rows_;  // One for each coordinate. If the last has a direction that turns, then two across it.
  std::vector<Term> terms_;
  std::array<Vec3, 2> arms_{};
  Vec3 impulse_{};
  Vec3 angular_impulse_{};
  double step_ = 0;
  bool yields_ = false;
  bool is_keyed_ = false;  // Whether one of its bodies is passive and moves.
};

}  // namespace tumble
