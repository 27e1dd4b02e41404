// The part of Forces that applies the scene's impulses.
#include <algorithm>
#include <utility>

#include "solver/dynamics/body/locks.h"
#include "solver/dynamics/force/forces.h"
#include "solver/scene/derived.h"

namespace tumble {

// The velocity change that the impulse would give its body if that were free.
Velocity Forces::FreeResponseTo(const TimedImpulse& timed) const {
  const auto& [body, at, impulse] = timed;
  if (bodies_.traits[body].role == Role::kWelded) clusters_.UpdateMembers(clusters_.CarrierOf(body));
  return ImpulseResponse(bodies_, body, (at - static_cast<double>(context_.steps)) * context_.settings.step,
                         ToVec3OrZero(impulse.impulse), ToVec3OrZero(impulse.angular_impulse), impulse.point);
}

void Forces::CheckImpulses(WeldBreaker& breaker, const std::vector<int>* pieces) const {
  if (clusters_.InUse().empty()) return;
  const auto is_checked = [&](int body) {
    return clusters_.IndexOf(body) != kNone &&
           (pieces == nullptr || std::ranges::binary_search(*pieces, clusters_.CarrierOf(body)));
  };
  std::vector<WeldBreaker::Push> pushes;
  for (const TimedImpulse& timed : context_.Due(impulses_)) {
    if (is_checked(timed.body)) pushes.push_back({timed.body, bodies_.MomentumOf(timed.body, FreeResponseTo(timed))});
  }
  breaker.CheckPushes(std::exchange(pushes, {}));

  for (const Influence* influence : acting_) {
    const double seconds = (influence->end - influence->begin) * context_.settings.step;
    if (influence->begin < static_cast<double>(context_.steps) || seconds > kMaxPulseTime) continue;

    const bool all = influence->body == kNone;
    for (int body = all ? 0 : influence->body; body < (all ? bodies_.scene_count : influence->body + 1); ++body) {
      if (!is_checked(body)) continue;
      if (clusters_.CarrierOf(body) != body) clusters_.UpdateMember(body);
      pushes.push_back({body, bodies_.MomentumOf(body, LoadOn(body, *influence, 0).acceleration * seconds), seconds});
    }
  }
  breaker.CheckPushes(std::move(pushes));
}

std::span<const int> Forces::ApplyImpulses(ImpactSolver& impacts) {
  struck_.clear();
  for (const TimedImpulse& timed : context_.Due(impulses_)) {
    const int body = clusters_.CarrierOf(timed.body);
    if (!bodies_.IsActive(body)) continue;  // It is anchored.
    const double at = timed.at;
    const double seconds = (at - static_cast<double>(context_.steps)) * context_.settings.step;
    Velocity delta_v = FreeResponseTo(timed);
    if (body != timed.body) delta_v = ResponseTo(bodies_, body, AboutCarrier(timed.body, delta_v));
    awake_set_.WakeAt(body, at);
    std::ranges::copy(impacts.ApplyDeltaVelocity(body, delta_v, seconds), std::back_inserter(struck_));
    journal_.RecordDrive(body, context_.steps, Journal::kAnySpeed);
    struck_.push_back(body);
  }
  SortUnique(struck_);
  return struck_;
}

}  // namespace tumble
