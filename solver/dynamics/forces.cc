#include "solver/dynamics/forces.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

constexpr int kBodiesPerBlock = 128;

// The loads of one substep. Each counts by its share of the substep, and by how early that share comes.
class LoadSum {
 public:
  LoadSum(const Velocity& velocity, double step) : velocity_(velocity), step_(step) {}

  // `begin` and `end` are in [0, 1].
  void Add(const Load& load, double begin, double end) {
    const double share = end - begin;
    mean_.push += load.push * share;
    mean_.gyration += load.gyration * share;
    mean_.drag += load.drag * share;
    mean_.angular_drag += load.angular_drag * share;
    if (share < 1) lead_ += load.RateAt(velocity_) * (share * (1 - begin - end) / 2 * step_);
  }

  Flight ToFlight() const { return Fly(mean_, lead_, velocity_, step_); }

 private:
  Velocity velocity_;
  double step_;
  Load mean_;
  Velocity lead_{};
};

// A flight that would end past the limit goes straight to it instead.
void Limit(Vec3 first, double most, Vec3& gain, Vec3& mean_gain) {
  if (LengthSquared(first + gain) <= most * most) return;
  const Vec3 last = Clipped(first + gain, most);
  gain = last - first;
  mean_gain = (Clipped(first, most) + last) / 2 - first;
}

// However weak a push is, a body that gives way to it is not at rest.
bool GivesWay(Vec3 velocity, Vec3 push) {
  return LengthSquared(push) > 0 && LengthSquared(velocity) > LengthSquared(push * tuning::kHeldTime);
}

}  // namespace

Forces::Forces(World& world, Roster& roster, std::vector<Influence> influences)
    : world_(world), roster_(roster), influences_(std::move(influences)) {
  std::ranges::stable_sort(influences_, {}, &Influence::begin);
}

void Forces::Advance() {
  const auto now = static_cast<double>(world_.steps);
  const std::size_t begun_before = begun_;
  for (; begun_ < influences_.size() && influences_[begun_].begin < now + 1; ++begun_) {
    acting_.push_back(&influences_[begun_]);
  }
  std::erase_if(acting_, [&](const Influence* influence) { return influence->end <= now; });
  if (begun_ != begun_before) std::ranges::stable_sort(acting_, {}, &Influence::body);

  for (const Influence* influence : acting_) {
    if (influence->begin < now && influence->end > now + 1) continue;
    if (influence->body != kNone) {
      WakeIfPushed(influence->body, *influence);
    } else {
      for (int body = 0; body < world_.bodies.size(); ++body) WakeIfPushed(body, *influence);
    }
  }
}

Load Forces::LoadOn(int body, const Influence& influence, double seconds) const {
  return std::visit([&](const auto& source) { return LoadOf(source, world_.bodies, body, seconds); }, influence.source);
}

void Forces::WakeIfPushed(int body, const Influence& influence) {
  if (!world_.bodies.IsActive(body)) return;
  const Velocity push = LoadOn(body, influence, 0).push;
  if (LengthSquared(push.linear) + LengthSquared(push.angular) > 0) roster_.Wake(body);
}

void Forces::Plan(std::span<const int> bodies) {
  world_.pool.For(static_cast<int>(bodies.size()), kBodiesPerBlock, [&](int begin, int end, int) {
    for (const int body : bodies.subspan(begin, end - begin)) PlanBody(body);
  });
}

void Forces::PlanBody(int body) {
  Bodies& bodies = world_.bodies;
  const Handling& handling = bodies.handling[body];
  const Velocity& velocity = bodies.motion[body].velocity;
  const double step = world_.settings.step;
  const auto now = static_cast<double>(world_.steps);
  const double free_from = std::max(handling.free_from - now, 0.0);

  LoadSum sum(velocity, step);
  sum.Add(OwnLoad(bodies, body), free_from, 1);
  Velocity push{};
  for (const int target : {kNone, body}) {
    for (const Influence* influence : std::ranges::equal_range(acting_, target, {}, &Influence::body)) {
      const double begin = std::max(influence->begin - now, free_from);
      const double end = std::min(influence->end - now, 1.0);
      if (end <= begin) continue;
      const Load load = LoadOn(body, *influence, (begin + end) / 2 * step);
      sum.Add(load, begin, end);
      push += load.push;
    }
  }
  if (GivesWay(velocity.linear, push.linear) || GivesWay(velocity.angular, push.angular)) roster_.KeepAwake(body);

  Flight flight = sum.ToFlight();
  Limit(velocity.linear, handling.max_speed, flight.gain.linear, flight.mean_gain.linear);
  Limit(velocity.angular, handling.max_spin, flight.gain.angular, flight.mean_gain.angular);
  bodies.flights[body] = flight;
}

}  // namespace tumble
