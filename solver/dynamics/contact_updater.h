#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "solver/dynamics/contact_crew.h"
#include "solver/dynamics/roster.h"
#include "solver/dynamics/world.h"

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
  ContactUpdater(World& world, Roster& roster);

  // Asks for a look at each of `bodies` that would use up its slack within `seconds`, or has moved `sizes` since its
  // last look.
  void Watch(std::span<const int> bodies, double seconds, double sizes = 1);

  // The same for all that are awake, and for those whose Flight would take them past their slack in this substep.
  void WatchAwake(double seconds, double sizes);

  // The same for bodies whose velocity an impact has just changed. One that is thrown off course stops cruising.
  void WatchStruck(std::span<const int> bodies);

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

  struct BoxMove {
    int body;
    Vec3 low;
    Vec3 high;
  };

  Fault GrantSlacks(std::size_t count);
  bool GrantSlack(int body);
  void FitBox(int body, double slack);
  void FindSuspects(std::span<const int> requested, std::vector<int>& pairs) const;
  bool IsFresh(const Pair& pair) const;
  bool IsShoved(const Pair& pair) const;
  Shove TakeShove(Pair& pair) const;
  void TestPairs(int zone, const std::stop_token& stop);

  World& world_;
  Roster& roster_;
  ZoneLists<int> requested_;
  ZoneLists<int> suspects_;
  ZoneLists<int> diverged_;
  ZoneLists<BoxMove> moves_;
  std::vector<Reason> reasons_;
  std::vector<Vec3> shoves_;
  std::vector<Velocity> courses_;  // Of the cruising bodies, at the start of this substep.
  ContactCrew crew_;
  bool frame_starts_ = false;
  double until_tick_ = 0;  // Seconds.
};

}  // namespace tumble
