#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "solver/dynamics/contact_builder.h"
#include "solver/dynamics/roster.h"
#include "solver/dynamics/world.h"

namespace tumble {

// Keeps contacts ahead of the bodies. A *look* at a body grants it some slack, and makes a contact for every pair that
// could meet within the slack of its two bodies. No body moves past its slack without another look, so nothing tunnels,
// and a body at rest costs nothing.
//
// The slack of a very fast body would take in all that flies along with it. Such a body *cruises*: it is looked at in
// every substep, along its course only, and pairs with another cruiser by their relative speed.
//
// A contact wakes its bodies, and one that started frozen may hang in the air. So a body that comes near such a one
// gets no contact until they are about to touch. It is *wary* instead: looked at in every substep. So is a weighted
// ball, and whatever else rocks on a round side.
class ContactUpdater {
 public:
  ContactUpdater(World& world, Roster& roster);

  // Asks for a look at each of `bodies` that would use up its slack within `seconds`, or has moved `sizes` since its
  // last look.
  void Watch(std::span<const int> bodies, double seconds, double sizes = 1);

  // The same for bodies whose velocity an impact has just changed. One that is thrown off course stops cruising.
  void WatchStruck(std::span<const int> bodies);

  // The same for bodies whose Flight would take them past their slack in this substep.
  void WatchSurging(std::span<const int> bodies);

  // Asks for a look in any case.
  void Request(int body);

  // Asks for a look at a body that was moved out of an overlap.
  void RequestShoved(int body, Vec3 shift);

  // Ends a keyed body's contacts, wakes what it touched, and forgets how far away the rest was.
  void Detach(int body);

  // Asks for a look at two bodies whose joint has broken, and forgives the overlap that it allowed.
  void RequestFreed(int a, int b);

  // Takes the looks that were asked for.
  Fault Look(const std::stop_token& stop);

 private:
  enum class Reason : std::uint8_t { kNotAsked, kMoved, kStruck, kShoved };

  struct Outcome {
    BuiltContact built;
    bool written;                       // Already stored, by the thread that built it.
    std::vector<BuiltContact> of_form;  // In place of the above.
  };

  Fault GrantSlack(int body);
  void FitBox(int body, double slack);
  double LeastGap(const Pair& pair) const;
  int PasserBy(const Pair& pair, const BuiltContact& built) const;
  void FindSuspects(int body, std::vector<int>& suspects) const;
  void Build(Pair& pair, Outcome& outcome);
  Fault Rebuild(std::span<const int> pairs);
  void Commit(Pair& pair, const BuiltContact& built, bool written);
  void Remove(Pair& pair, int index);
  void AddCarry(int a, int b, const Carry& carry);

  World& world_;
  Roster& roster_;
  std::vector<int> requested_;
  std::vector<Reason> reasons_;
  std::vector<Vec3> shoves_;
  std::vector<Velocity> courses_;  // Of the cruising bodies, at the start of this substep.
  std::vector<int> suspects_;      // Pairs that their last separating axis no longer clears.
  std::vector<Outcome> outcomes_;
  Collector<int> collector_;
};

}  // namespace tumble
