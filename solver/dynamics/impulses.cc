#include "solver/dynamics/impulses.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/load.h"
#include "solver/geometry/placement.h"

namespace tumble {

Impulses::Impulses(World& world, Roster& roster, Impacts& impacts, std::vector<TimedImpulse> impulses)
    : world_(world), roster_(roster), impacts_(impacts), impulses_(std::move(impulses)) {
  std::ranges::stable_sort(impulses_, {}, &TimedImpulse::at);
}

std::span<const int> Impulses::Deliver() {
  struck_.clear();
  const auto now = static_cast<double>(world_.steps);
  for (const auto& [body, at, impulse] : world_.Due(impulses_)) {
    const double seconds = (at - now) * world_.settings.step;
    const Velocity kick = Response(world_.bodies, body, seconds, ToVec3OrZero(impulse.impulse),
                                   ToVec3OrZero(impulse.angular_impulse), impulse.point);
    roster_.WakeAt(body, at);
    impacts_.Strike(body, kick, seconds);
    world_.journal.NoteDrive(body, world_.steps, Journal::kAnySpeed);
    struck_.push_back(body);
  }
  SortUnique(struck_);
  return struck_;
}

}  // namespace tumble
