#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <stop_token>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/contact/contact_builder.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/island/awake_set.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/journal.h"
#include "solver/dynamics/step_context.h"

namespace tumble {

// Keeps contacts ahead of the bodies. A *look* at a body grants it some slack, and makes a contact for every pair that
// could meet within the slack of its two bodies. No body moves past its slack without another look, so nothing tunnels,
// and a body at rest costs nothing. A contact whose bodies have hardly moved against each other is kept as it is.
//
// The slack of a very fast body would take in all that flies along with it. Such a body *cruises*: it is looked at in
// every substep, along its course only, and pairs with another cruiser by their relative speed.
//
// A contact wakes its bodies, and one that started frozen may hang in the air. So a body that comes near such a one
// gets no contact until they are about to touch. It is *wary* instead: looked at in every substep. So is a weighted
// ball, and whatever else rocks on a round side.
class ContactUpdater {
 public:
  ContactUpdater(const StepContext& context, Bodies& bodies, std::span<const Surface> surfaces, BroadPhase& pairs,
                 ContactStore& contacts, const Joints& joints, Journal& journal, AwakeSet& awake_set);

  // Asks for a look at each of `bodies` that would use up its slack within `seconds`, or has moved `sizes` since its
  // last look.
  void RequestIfDue(std::span<const int> bodies, double seconds, double sizes = 1);

  // The same for all that are awake, and for those whose UnconstrainedMotion would take them past their slack in this
  // substep.
  void RequestAwakeIfDue(double seconds, double sizes);

  // The same for bodies whose velocity an impact has just changed. One that is thrown off course stops cruising.
  void RequestStruckIfDue(std::span<const int> bodies);

  // Asks for a look in any case.
  void Request(int body);

  // Asks for a look at a body that was moved out of an overlap.
  void RequestAfterShift(int body, Vec3 shift);

  // Ends a keyed body's contacts, wakes what it touched, and forgets how far away the rest was.
  void Detach(int body);

  // Asks for a look at two bodies whose joint has broken, and forgives the overlap that it allowed.
  void RequestAfterBreak(int a, int b);

  // Takes the looks that were asked for.
  Fault Update(const std::stop_token& stop);

 private:
  enum class Reason : std::uint8_t { kNotAsked, kMoved, kStruck, kShifted };

  struct BoxMove {
    int body;
    Vec3 low;
    Vec3 high;
  };

  Fault AssignMargins(std::size_t count);
  bool AssignMargin(int body);
  void FitBox(int body, double margin);
  void FindPairsToTest(std::span<const int> requested, std::vector<int>& pairs) const;
  bool CanReuseContact(const Pair& pair) const;
  bool WasShifted(const Pair& pair) const;
  Depenetration TakeDepenetration(Pair& pair) const;
  void TestPairs(int partition, const std::stop_token& stop);

  // Once the builders are flushed, their changes are committed in an order that does not depend on the partitions.
  void AddBuilders();
  void CommitIn(int partition);  // The changes that concern one partition alone. Partitions may run this in parallel.
  Fault Commit();                // The rest: begins, moves and ends contacts, and wakes the bodies that they touch.
  void ApplyWarmStarts(int partition);
  void ApplyOverflowWarmStarts();
  Fault CheckContactLimit();
  void Apply(ContactChange& change);

  const StepContext& context_;
  Bodies& bodies_;
  std::span<const Surface> surfaces_;
  BroadPhase& pairs_;
  ContactStore& contacts_;
  const Joints& joints_;
  Journal& journal_;
  AwakeSet& awake_set_;
  PartitionLists<int> requested_;
  PartitionLists<int> to_test_;
  PartitionLists<int> diverged_;
  PartitionLists<BoxMove> moves_;
  std::vector<Reason> reasons_;
  std::vector<Vec3> shifts_;
  std::vector<Velocity> sweep_velocities_;  // Of the cruising bodies, at the start of this substep.
  std::deque<ContactBuilder> builders_;     // One for each partition.
  std::vector<ContactChange*> changes_;
  std::vector<WarmStartChange> overflow_;
  std::vector<int> touching_;
  bool frame_starts_ = false;
  double until_tick_ = 0;  // Seconds.
};

}  // namespace tumble
