#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "solver/dynamics/island/awake_set.h"
#include "solver/dynamics/weld/clusters.h"

namespace tumble {

// A target of the scene. Its times are in substeps since the first frame, and 0 <= begin < end.
struct TimedTarget {
  int body;
  double begin;  // A whole number.
  double end;
  Vec3 position;
  Vec3 point;                       // In the body's frame.
  std::optional<Quat> orientation;  // Of the body's frame.
  std::optional<double> max_acceleration;
};

// Contacts and joints take up a part of a push that cannot be foreseen. This factor makes up for that: it grows while
// the body gains much less than the push should give it, and shrinks while it gains more.
class Boost {
 public:
  // Call in each substep, with the body's linear or angular velocity. `wanted` is the push without the boost, of which
  // friction is expected to take `resisted`. Returns the push to give, with `seconds` left.
  Vec3 Apply(Vec3 velocity, Vec3 wanted, double resisted, double seconds, double step);

  // Call instead while nothing holds the body.
  void Skip(double step);

 private:
  double factor_ = 1;
  Vec3 last_velocity_{};
  Vec3 expected_{};  // The acceleration that the last push should have given.
};

// What a target has done so far. The units are those of Report::Mark.
struct TargetState {
  double max_acceleration = -1;  // Negative until it first pushes.
  double push = 0;
  double twist = 0;
  double miss = 0;
  double angle = 0;
  Boost linear;
  Boost angular;
  std::int32_t has_landed = 0;     // Whether something has carried the body since the target began.
  std::int32_t has_taken_off = 0;  // Whether it has since been lifted towards its mark.
};

// Steers bodies to their marks by zero-effort-miss guidance. In each substep it predicts by how much a body would miss
// if it were left alone, and pushes with 3 miss / t², for the time t that is left. In free flight, that is the push
// whose square has the least integral (Bryson and Ho, 1969). A collision only changes the next prediction.
//
// Owns the targets. Reads the bodies, their contacts and joints, and the broad phase. Writes
// MotionProperties::steering, the targets' states and the journal, and keeps the steered bodies awake.
class Steering {
 public:
  // `targets` are in order of `begin`. `states` has an entry for each that has begun.
  Steering(const StepContext& context, Bodies& bodies, const BroadPhase& pairs, const ContactStore& contacts,
           const Joints& joints, const Clusters& clusters, Journal& journal, AwakeSet& awake_set,
           std::vector<TimedTarget> targets, std::vector<TargetState>& states)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        contacts_(contacts),
        joints_(joints),
        clusters_(clusters),
        journal_(journal),
        awake_set_(awake_set),
        targets_(std::move(targets)),
        states_(states) {}

  std::span<const TimedTarget> targets() const { return targets_; }

  // Sets the pushes for the current substep. Returns whether there are any.
  bool BeginSubstep();

  // Clears them, and measures the miss of each target that has ended.
  void EndSubstep();

  // The bodies that have a push in the current substep.
  std::span<const int> steered() const { return steered_; }

 private:
  // When a body comes down, from now, and what it then meets.
  struct Landing {
    Vec3 up;
    double seconds;
    double speed;
    double friction;
  };

  void Steer(const TimedTarget& target, TargetState& state);
  Vec3 PushTowards(int body, Vec3 mark, double seconds, TargetState& state) const;
  Vec3 PushAlongGround(int body, Vec3 way, double seconds, const Landing& landing) const;
  bool IsHung(int body) const;
  std::optional<double> FrictionUnder(int body, Vec3 up) const;
  double GainOf(double seconds, double damping) const;

  const StepContext& context_;
  Bodies& bodies_;
  const BroadPhase& pairs_;
  const ContactStore& contacts_;
  const Joints& joints_;
  const Clusters& clusters_;
  Journal& journal_;
  AwakeSet& awake_set_;
  std::vector<TimedTarget> targets_;
  std::vector<TargetState>& states_;
  std::size_t started_ = 0;          // How many of `targets_` have begun.
  std::vector<std::size_t> acting_;  // Those of them that have not ended.
  std::vector<int> steered_;         // The bodies that have a push.
};

}  // namespace tumble
