#include "solver/dynamics/integrator.h"

#include <algorithm>

#include "solver/dynamics/body/continuous_collision.h"
#include "solver/dynamics/body/locks.h"

namespace tumble {
namespace {

constexpr int kBodiesPerBlock = 64;
// Bodies of a level. With fewer, its threads would mostly wait for each other.
constexpr std::size_t kMinShared = 192;

// A body is in flight along each axis on which its contacts do not push: a hinged one, say, along all but its turn.
Vec3 Unopposed(Vec3 vector, Vec3 warm_start) {
  return {warm_start.x == 0 ? vector.x : 0, warm_start.y == 0 ? vector.y : 0, warm_start.z == 0 ? vector.z : 0};
}

// Impacts also shift a body, which a limit on its velocity would miss. Keys are not limited.
void LimitTravel(const StepContext& context, Bodies& bodies, int body) {
  const MotionProperties& properties = bodies.properties[body];
  if (properties.plain || properties.free_from > static_cast<double>(context.steps)) return;
  const auto limit = [](Vec3 start, double most, Vec3& end) {
    if (LengthSquared(end - start) > most * most) end = start + ClampLength(end - start, most);
  };
  const Displacement& start = bodies.unconstrained[body].start;
  Displacement& end = bodies.motion[body].displacement;
  limit(start.position, properties.max_speed * context.settings.step, end.position);
  limit(start.turn, properties.max_spin * context.settings.step, end.turn);
}

}  // namespace

void Integrator::Step(std::span<const int> keyed) {
  const std::size_t awake = awake_set_.Awake().size();
  // Levels share no active body, so small ones can go to a thread each. Keyed bodies and joints are not split by level.
  const bool may_deal = context_.partitions > 1 && keyed.empty() && joints_.size() == 0;
  std::array<std::size_t, kMaxPartitions> dealt;
  std::fill_n(dealt.begin(), context_.partitions, 0);
  std::array<int, tuning::kMaxMultiplier + 1> homes;
  homes.fill(kNone);
  for (int multiplier = tuning::kMaxMultiplier; multiplier >= 1; --multiplier) {
    const std::size_t count = CountAt(multiplier);
    if (count == 0) continue;
    if (!may_deal || count >= kMinShared) {
      StepMultiplier(multiplier, keyed, kNone);
      continue;
    }
    homes[multiplier] =
        static_cast<int>(std::min_element(dealt.begin(), dealt.begin() + context_.partitions) - dealt.begin());
    dealt[homes[multiplier]] += count * multiplier;
  }
  if (dealt[0] > 0) {
    context_.ForEachPartition(dealt[1], [&](int partition) {
      for (int multiplier = 1; multiplier <= tuning::kMaxMultiplier; ++multiplier) {
        if (homes[multiplier] == partition) StepMultiplier(multiplier, {}, partition);
      }
    });
  }
  if (awake > 0) context_.ForEachPartition(awake, [this](int partition) { Finish(awake_set_.AwakeIn(partition)); });
}

std::size_t Integrator::CountAt(int multiplier) const {
  std::size_t count = 0;
  for (int partition = 0; partition < context_.partitions; ++partition)
    count += awake_set_.AwakeAt(partition, multiplier).size();
  return count;
}

// In blocks, which stay in the cache from one loop to the next.
void Integrator::Finish(std::span<const int> all) {
  const StepSettings& settings = context_.settings;
  // This substep ends at instant steps + 1. A body that is fast now can be slow from the one after that.
  const FinishInput input = {&bodies_, settings.step, static_cast<double>(context_.steps + 2), settings.settle_speed,
                             settings.settle_spin};
  for (std::size_t first = 0; first < all.size(); first += kBodiesPerBlock) {
    const std::span<const int> bodies = all.subspan(first, std::min<std::size_t>(kBodiesPerBlock, all.size() - first));
    if (bodies_.loads_applied) {
      for (const int body : bodies) LimitTravel(context_, bodies_, body);
    }
    ClampMotion(context_.settings, bodies_, pairs_, joints_, bodies);
    if (settings.locks_or_rolling) {
      for (const int body : bodies) TurnWithLock(bodies_, body);
    }
    kernel_.finish(input, bodies);
  }
}

void Integrator::StepMultiplier(int multiplier, std::span<const int> keyed, int home) {
  const std::size_t count = home == kNone ? CountAt(multiplier) : 0;
  const StepSettings& settings = context_.settings;
  const double step = settings.step / multiplier;
  const PredictInput prediction = {&bodies_, step, settings.gravity * step, 1.0 / multiplier};
  const PassInput position = {Pass::kPosition,
                              bodies_.motion.data(),
                              settings.locks_or_rolling ? bodies_.allowed_axes.data() : nullptr,
                              step,
                              1 / step,
                              settings.closing_speed,
                              settings.closing_time};
  PassInput relax = position;
  relax.pass = Pass::kRelax;
  const std::uint64_t colours = contacts_.ColoursUsed(multiplier);
  const bool joined = joints_.size() > 0;
  const auto owner = [&](int partition) { return home == kNone ? partition : home; };
  const auto advance = [&](int partition) {
    if (bodies_.loads_applied) return AdvanceUnderLoads(awake_set_.AwakeAt(partition, multiplier), multiplier);
    kernel_.advance(prediction, awake_set_.AwakeAt(partition, multiplier));
  };

  for (int part = 0; part < multiplier; ++part) {
    const bool last = part + 1 == multiplier;
    const auto predict = [&](int partition) { kernel_.predict(prediction, awake_set_.AwakeAt(partition, multiplier)); };
    if (joined) {
      context_.ForEachPartition(count, predict);
      joint_solver_.Run(multiplier);
    }
    const auto begin = [&](int partition) {
      pushed_[owner(partition)] = 0;
      if (!joined) predict(partition);
    };
    const auto solve = [&](int partition, int colour) {
      const int own = owner(partition);
      if (Solve(position, partition, multiplier, colour, last ? &contacts_.impact_candidates[own] : nullptr))
        pushed_[own] |= 1ULL << colour;
    };
    context_.ForEachColour(count, colours, begin, solve, advance);
    for (const int body : keyed) Drift(bodies_.motion[body].velocity, step, bodies_.motion[body].displacement);

    context_.ForEachColour(count, PushedColours(home),
                           [&](int partition, int colour) { Solve(relax, partition, multiplier, colour, nullptr); });
    if (joined && !last) TurnJoined(multiplier);
  }
  for (const int body : keyed) bodies_.motion[body].displacement = bodies_.state[body].displacement;
}

std::uint64_t Integrator::PushedColours(int home) const {
  if (home != kNone) return pushed_[home];
  std::uint64_t pushed = 0;
  for (int partition = 0; partition < context_.partitions; ++partition) pushed |= pushed_[partition];
  return pushed;
}

bool Integrator::Solve(const PassInput& input, int partition, int multiplier, int colour,
                       std::vector<int>* closing) const {
  const std::span<const ContactStore::Colour> colours = contacts_.ColoursOf(partition, multiplier);
  return colour < std::ssize(colours) && contact_kernel_.solve(input, colours[colour], closing);
}

// Joints are measured in every part, so their bodies' gyroscopic turn cannot wait for the substep's end. A thin link
// would gain energy from the jump.
void Integrator::TurnJoined(int multiplier) {
  const std::span<const int> all = joint_solver_.GyroscopicBodiesAt(multiplier);
  context_.pool.For(static_cast<int>(all.size()), 4 * kBodiesPerBlock, [&](int begin, int end, int) {
    const std::span<const int> bodies = all.subspan(begin, end - begin);
    if (context_.settings.locks_or_rolling) {
      for (const int body : bodies) TurnWithLock(bodies_, body);
    }
    kernel_.turn({&bodies_}, bodies);
  });
}

[[gnu::flatten]] void Integrator::AdvanceUnderLoads(std::span<const int> bodies, int multiplier) {
  const double step = context_.settings.step / multiplier;
  const double gained = (multiplier + 1) / (2.0 * multiplier);  // The mean share of the gain at the ends of the parts.
  for (const int body : bodies) {
    if (!bodies_.properties[body].plain) bodies_.free_velocity[body] += bodies_.LimitVelocity(body);
    Motion& motion = bodies_.motion[body];
    Drift(motion.velocity, step, motion.displacement);
    const UnconstrainedMotion& unconstrained = bodies_.unconstrained[body];
    const Velocity correction = unconstrained.mean_gain - unconstrained.gain * gained;
    const Velocity warm_start = bodies_.WarmStart(body);
    Drift({Unopposed(correction.linear, warm_start.linear), Unopposed(correction.angular, warm_start.angular)}, step,
          motion.displacement);
  }
}

}  // namespace tumble
