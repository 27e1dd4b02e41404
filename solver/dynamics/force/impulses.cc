#include "solver/dynamics/force/impulses.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/force/load.h"
#include "solver/geometry/placement.h"

namespace tumble {

Impulses::Impulses(const StepContext& context, const Bodies& bodies, Journal& journal, AwakeSet& awake_set,
                   ImpactSolver& impacts, std::vector<TimedImpulse> impulses)
    : context_(context),
      bodies_(bodies),
      journal_(journal),
      awake_set_(awake_set),
      impacts_(impacts),
      impulses_(std::move(impulses)) {
  std::ranges::stable_sort(impulses_, {}, &TimedImpulse::at);
}

std::span<const int> Impulses::Deliver() {
  struck_.clear();
  const auto now = static_cast<double>(context_.steps);
  for (const auto& [body, at, impulse] : context_.Due(impulses_)) {
    const double seconds = (at - now) * context_.settings.step;
    const Velocity kick = Response(bodies_, body, seconds, ToVec3OrZero(impulse.impulse),
                                   ToVec3OrZero(impulse.angular_impulse), impulse.point);
    awake_set_.WakeAt(body, at);
    impacts_.ApplyKick(body, kick, seconds);
    journal_.NoteDrive(body, context_.steps, Journal::kAnySpeed);
    struck_.push_back(body);
  }
  SortUnique(struck_);
  return struck_;
}

}  // namespace tumble
