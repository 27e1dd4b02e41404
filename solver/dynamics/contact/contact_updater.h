#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <stop_token>
#include <vector>

#include "solver/dynamics/contact/contact_committer.h"

namespace tumble {

// Makes sure that two bodies have a speculative contact before they can meet.
//
// A *contact update* gives a body a *margin*: how far its surface may travel before it needs another update. It refits
// the body's broad-phase box, and builds a contact for each pair whose gap is less than the sum of the two margins. No
// body passes its margin without an update, so nothing tunnels, and a body at rest costs nothing. A contact whose
// bodies have barely moved relative to each other is reused, as in Box3D's contact recycling.
//
// Two flags in Activity give a body an update in every substep:
// - `is_fast`: a full margin would take in everything that flies beside the body. So its box covers only its path, and
//   its margin against another fast body depends on their relative speed.
// - `updates_every_substep`: the body rocks on a round side or tips over an edge, where an outdated lever arm would
//   change its energy. Or it is
//   near a body that started frozen, perhaps in mid-air, which must not get a contact and wake until they really touch.
//
// Owns the requests, a ContactBuilder for each partition, and the ContactCommitter. Reads the bodies' motion, the
// surfaces and the joints. Writes the pairs and the bodies' margins.
class ContactUpdater {
 public:
  ContactUpdater(const StepContext& context, Bodies& bodies, std::span<const Surface> surfaces, BroadPhase& pairs,
                 ContactStore& contacts, const Joints& joints, Journal& journal, AwakeSet& awake_set);

  // Requests a contact update for the body. The next Update() carries out all requests.
  void Request(int body);

  // Requests updates for those of `bodies` that would use up their margin in a step of this rate. A tick looks ahead
  // to the next tick. Once in each frame, it also updates those that have crept since their last update.
  void RequestIfDue(std::span<const int> bodies, int rate);
  // RequestIfDue() for the awake bodies of one rate. It also allows for the acceleration of their UnconstrainedMotion.
  void RequestAwakeIfDue(int rate);
  // Gives fine steps to the islands whose contacts the updates since the last call found too fast for their steps, and
  // requests updates to suit. Only islands of at least `min_rate` are at the start of a step, and so can change.
  void RaiseMultipliers(int min_rate);

  // Drops those findings instead. The next substep updates such fast bodies anyway.
  void ForgetSpeeds() { too_fast_.clear(); }

  // Requests updates for bodies that an impact has sped up beyond their margin, or thrown off their swept path.
  void RequestStruckIfDue(std::span<const int> bodies);

  // Requests an update for a body that was placed, or moved by `shift` without velocity. Any overlap that the update
  // finds is hidden from the contact pass, and left to Depenetrate().
  void RequestAfterShift(int body, Vec3 shift);

  // The same for a piece of a cluster, whose slight overlaps are left to the contact pass. If it was glued, or
  // an impact has ever `crumbled` it, they stay, since a brick that is wedged in a wall has nowhere to go.
  void RequestAfterSplit(int body, bool crumbled);

  // Requests an update for two bodies whose joint has broken. Their overlap is left to Depenetrate() too.
  void RequestAfterBreak(int a, int b);

  // Ends a body's contacts at once, wakes the bodies that it touched, and discards its cached separations.
  void Detach(int body);

  // Also takes it out of the broad phase, until its next update.
  void Remove(int body);

  Fault Update(const std::stop_token& stop);

 private:
  enum class Reason : std::uint8_t { kNotRequested, kMoved, kStruck, kShifted, kSplit, kShattered };

  // Where the current step is among the regular updates.
  struct Phase {
    double until_update;  // Seconds.
    double max_creep;     // In body thicknesses. Infinite except once in each frame.
  };

  std::array<Phase, 2> Phases() const;

  // First in Update(): margins and broad-phase boxes.
  Fault AssignMargins(std::size_t count);
  bool AssignMargin(int body, BoxRequest& box);
  Extents Padded(const BoxMove& move) const;

  // Then the narrow phase, with all partitions in parallel.
  void AddBuilders();
  bool CanReuseContact(const Pair& pair) const;
  bool WasShifted(const Pair& pair) const;
  Depenetration TakeDepenetration(Pair& pair) const;
  void TestRequested(std::size_t count, const std::stop_token& stop);
  void TestPairs(std::span<const int> bodies, int partition, const std::stop_token& stop);

  const StepContext& context_;
  Bodies& bodies_;
  std::span<const Surface> surfaces_;
  BroadPhase& pairs_;
  ContactStore& contacts_;
  const Joints& joints_;
  AwakeSet& awake_set_;
  ContactCommitter committer_;
  const double gravity_ = Length(context_.settings.gravity);
  const BodyKernel kernel_ = ChooseBodyKernel();
  PartitionLists<int> requested_;              // Bodies.
  PartitionLists<int> to_test_;                // Pairs.
  PartitionLists<int> diverged_;               // Bodies.
  std::vector<std::span<const int>> batches_;  // Of `requested_`.
  PartitionLists<BoxMove> moves_;
  std::vector<Reason> reasons_;                // For each body.
  std::vector<Vec3> shifts_;                   // For each body, as given to RequestAfterShift().
  std::vector<Velocity> sweep_velocities_;     // For each fast body, the velocity that its box was swept along.
  std::deque<ContactBuilder> builders_;        // One for each partition.
  std::vector<std::pair<int, int>> too_fast_;  // As in PendingChanges.
  std::array<Phase, 2> phases_{};              // As of the current Update().
};

}  // namespace tumble
