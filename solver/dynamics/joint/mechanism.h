#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "solver/dynamics/joint/chain.h"
#include "solver/dynamics/joint/joint_constraint.h"
#include "solver/dynamics/kernels.h"
#include "solver/math/block_cholesky.h"

namespace tumble {

// Active bodies that are connected by joints, and the direct solve for their velocities.
//
// Each row of a joint gives the impulse push - drag × speed, where the drag of a locked row is thousands of times the
// mechanism's mass. The change of the velocities then solves (M + Jᵀ drag J) Δv = the impulses at the old velocities.
// This matrix has the graph of the bodies, so a tree factors in linear time. It is positive definite whatever the
// joints are, so loops, redundant joints and singular poses need no care, and a contradiction gives a least-squares
// fit.
//
// A row's speed is measured to the pose that the bodies will really have, as in SHAKE (Ryckaert and others, 1977). So
// the joints close at the end of each step, and energy does not drift. The velocities are those of the middle of a
// step.
//
// Tension makes a light link swing faster than the step can follow. Such a link gets just enough extra inertia to be
// stable, after the adaptive damping of Andrews, Teichmann and Kry (2017). Only a part of it damps.
class Mechanism {
 public:
  // `members` are the joints, in ascending order.
  Mechanism(const StepContext& context, Bodies& bodies, Joints& joints, std::span<const int> members);

  // Its active bodies. The index of one in this list is its *node*.
  std::span<const int> bodies() const { return body_ids_; }
  double mass() const { return mass_; }

  std::span<const JointConstraint> constraints() const { return constraints_; }

  // Starts a divided substep, and adds the impulse of gravity or of the unconstrained motion. Balance asks for
  // `rigid` joints, since one that gave would take a part of the load off the contacts.
  // `workspace` is as in Chain::BeginStep().
  void BeginStep(int multiplier, bool rigid, std::unique_ptr<Chain::Workspace>* workspace = nullptr);

  // Call after turning one of its bodies between steps, as the correction of an impact does.
  void MarkTurned() { was_turned_ = true; }

  // Starts an impact, in which only the rigid parts of the joints act.
  void BeginImpact();

  // Adds an impulse and an angular impulse about the centre of mass. They count until the step or the impact ends.
  void AddImpulse(int node, const Vec6& impulse);
  void ClearImpulses();

  // Solves the step for the impulses so far, and writes the velocities. Afterwards, ForEachResponse() gives the
  // response to any further impulse. Returns whether a limit, a bound or the curvature made the result differ from that
  // response.
  bool SolveStep();

  // Solves the impact. If that overloads a joint or pulls on a limit, releases it and returns
  // false. `speed` is the impact's closing speed, which sets how long the joints can take to pass it on.
  bool SolveImpact(double speed);

  // The response to an impulse along a row whose Jacobian is at one or two nodes. The other is kNone. It is a sum over
  // *slots*: calls visit(slot, read, write), where a unit impulse adds `write` to the slot, and the row's speed grows
  // by `read` · the slot. `zeros` is scratch space, with one for each slot.
  int slots() const { return chain_solves_ ? chain_->slots() : static_cast<int>(nodes_.size()); }
  template <class Visit>
  void ForEachResponse(std::array<int, 2> nodes, const std::array<Vec6, 2>& jacobians, std::span<Vec6> zeros,
                       const Visit& visit) const {
    if (chain_solves_) return chain_->ForEachResponse(nodes, jacobians, visit);
    for (const int side : {0, 1}) {
      if (nodes[side] != kNone) zeros[nodes[side]] = jacobians[side];
    }
    matrix_.SolveLower(nodes[0], nodes[1], zeros, visit);
  }
  // What the solve adds to a body's velocity.
  Velocity ChangeAt(int node) const { return {changes_[node].linear(), changes_[node].angular()}; }

  // Moves the bodies, writes the joints' states, and appends those that break.
  void EndStep(bool ends_step, std::vector<int>& breaking);

 private:
  struct Node {
    JointBody body;
    Mat3 axes;
    double mass;
    Vec3 inertia;        // The principal moments.
    Vec3 added_inertia;  // For stability under tension.
    Vec3 stiffness;      // The joints' geometric stiffness about each principal axis, times the step squared.
    int turned;          // Its index in `turning_`, or kNone.
    Vec6 given;          // From the joints, along Jacobians that they no longer have.
  };

  // Where a JointConstraint's bodies are in the matrix.
  struct Link {
    std::array<int, 2> nodes;  // kNone for a passive body.
    int block;
    std::array<Vec3, 2> levers{};          // How far the anchor is from each principal axis of a and b.
    Vec3 closed_lever{};                   // The same for b's own anchor.
    std::array<Vec3, 2> measured_spins{};  // What the solve had added to their spins at its last Remeasure().
  };

  void SetWeights();
  void Measure();
  JointBody PassiveBody(int body) const;
  void MeasureAxisMasses();
  void Factor();
  void SolveLinear();
  void RestoreMomentum();
  void WriteVelocities();
  bool IsStale(int link) const;
  bool Remeasure(bool all, bool project);
  Pose EndPose(int link, int side) const;
  void Relinearise();
  bool UpdateGeometricStiffness(double margin);
  bool UpdateYield(bool all);
  bool Revise();
  void AddFreeImpulses();
  void BeginRows(bool rigid);
  void MoveBodies();
  EnergyChange MeasureEnergy() const;
  void RemoveExcessEnergy(const EnergyChange& energy);

  const StepContext* context_;
  Bodies* bodies_;
  Joints* joints_;
  BodyKernel kernel_ = ChooseBodyKernel();
  std::vector<int> body_ids_;
  std::vector<JointConstraint> constraints_;
  std::vector<Link> links_;  // One for each constraint.
  double mass_ = 0;
  bool is_breakable_ = false;
  bool floats_;                      // Whether no joint or lock holds it to anything passive.
  std::vector<int> axes_with_mass_;  // Its free axes that need AxisState::mass.
  BlockCholesky matrix_;

  std::vector<Node> nodes_;
  std::unique_ptr<Chain> chain_;  // Null unless it is one.
  bool chain_solves_ = false;     // Whether that solves the current step or impact.
  std::vector<Vec6> impulses_;    // On each node, from everything but the joints.
  std::vector<Vec6> changes_;     // Of each node's velocity.
  std::vector<int> stale_;        // This and the next three are scratch space for Remeasure().
  std::vector<int> turning_;
  std::vector<Vec3> rotations_;
  std::vector<Quat> orientations_;
  int multiplier_ = 1;
  double step_ = 0;
  int revisions_ = 0;   // How often this step has been factored again.
  int remeasures_ = 0;  // How often it has been solved again for the curvature.
  bool is_factored_ = false;
  bool has_impulses_ = false;    // If not, `impulses_` are all 0.
  bool was_turned_ = true;       // Whether an orientation may be behind its body's displacement.
  std::int64_t impact_at_ = -1;  // The substep for whose impacts the rows are set up, if they are.
};

}  // namespace tumble
