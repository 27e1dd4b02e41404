#include "solver/dynamics/integrator.h"

#include <algorithm>

#include "solver/dynamics/body/continuous_collision.h"
#include "solver/dynamics/body/locks.h"

namespace tumble {
namespace {

constexpr int kBodiesPerBlock = 64;
// If fewer bodies have one multiplier, threads that shared them would mostly wait for each other.
constexpr std::size_t kMinBodiesToShare = 192;

// Applies the body's speed limits to its displacement, because impact corrections move it without any velocity. The
// substep of its release is exempt, since keys are not limited.
void LimitTravel(const StepContext& context, Bodies& bodies, int body, double step) {
  const MotionProperties& properties = bodies.properties[body];
  if (properties.gravity_only || properties.simulated_from > static_cast<double>(context.steps)) return;
  const auto limit = [](Vec3 start, double max_length, Vec3& end) {
    if (LengthSquared(end - start) > max_length * max_length) end = start + ClampLength(end - start, max_length);
  };
  const Displacement& start = bodies.unconstrained[body].start;
  Displacement& end = bodies.motion[body].displacement;
  limit(start.position, properties.SpeedLimit() * step, end.position);
  limit(start.rotation, properties.SpinLimit() * step, end.rotation);
}

}  // namespace

void Integrator::Step(int rate, std::span<const int> keyed) {
  TUMBLE_ASSERT(std::ranges::none_of(keyed, [&](int body) { return bodies_.IsActive(body); }));
  if ((awake_set_.Rates() & rate) == 0) return;
  if (rate == 1) {
    StepPlainMultipliers(keyed);
  } else {
    StepMultiplier(rate * tuning::kSolvesPerFineStep, keyed, kNone);
  }
  awake_set_.ForEachPartitionAt(rate,
                                [&](std::span<const int> bodies) { Finish(bodies, context_.settings.step / rate); });
}

void Integrator::Coast(int body, double seconds) {
  Motion& motion = bodies_.motion[body];
  Displace(motion.velocity, seconds, motion.displacement);
  const StepSettings& settings = context_.settings;
  if (settings.long_rows) RotateWithOneLock(bodies_, {&body, 1});
  body_kernel_.finish(
      {&bodies_, std::abs(seconds), context_.EarliestRest(), settings.settle_speed, settings.settle_spin}, {&body, 1});
  if (bodies_.loads_applied) bodies_.unconstrained[body].start = motion.displacement;
}

void Integrator::StepPlainMultipliers(std::span<const int> keyed) {
  // Bodies with different multipliers never touch, so each small set can run whole on the least busy thread. Moving
  // keyed bodies are shared by all the sets, and rule that out.
  const bool independent = context_.partitions > 1 && keyed.empty();
  std::array<std::size_t, kMaxPartitions> work;
  std::fill_n(work.begin(), context_.partitions, 0);
  std::array<int, kMaxPlainMultiplier + 1> owners;
  owners.fill(kNone);
  for (int multiplier = kMaxPlainMultiplier; multiplier >= 1; --multiplier) {
    const std::size_t count = CountAt(multiplier);
    const bool has_joints = joint_solver_.Has(multiplier);
    if (count == 0 && !has_joints) continue;
    if (independent && !has_joints && count < kMinBodiesToShare) {
      owners[multiplier] =
          static_cast<int>(std::min_element(work.begin(), work.begin() + context_.partitions) - work.begin());
      work[owners[multiplier]] += count * multiplier;
    } else {
      StepMultiplier(multiplier, keyed, kNone);
    }
  }
  if (work[0] > 0) {
    context_.ForEachPartition(work[1], [&](int partition) {  // Other threads wake only if the second has enough work.
      for (int multiplier = 1; multiplier <= kMaxPlainMultiplier; ++multiplier) {
        if (owners[multiplier] == partition) StepMultiplier(multiplier, {}, partition);
      }
    });
  }
}

std::size_t Integrator::CountAt(int multiplier) const {
  std::size_t count = 0;
  for (int i = 0; i < context_.partitions; ++i) count += awake_set_.AwakeAt(i, multiplier).size();
  return count;
}

// Steps all bodies that have this multiplier: on the thread of the partition `owner`, or on all threads for kNone.
void Integrator::StepMultiplier(int multiplier, std::span<const int> keyed, int owner) {
  const bool has_joints = owner == kNone && joint_solver_.Has(multiplier);
  TUMBLE_ASSERT(owner == kNone || keyed.empty());
  const std::size_t count = owner == kNone ? CountAt(multiplier) : 0;  // With 0 items, the loops stay on this thread.
  const StepSettings& settings = context_.settings;
  const double step = settings.step / multiplier;
  const PredictInput input = {&bodies_, step, settings.gravity * settings.step * (1.0 / multiplier), 1.0 / multiplier};
  AllowedAxes* axes = settings.long_rows ? bodies_.allowed_axes.data() : nullptr;
  const PassInput position = {Pass::kPosition, bodies_.motion.data(),           axes, step,
                              1 / step,        settings.LookAheadAt(multiplier)};

  const auto thread_of = [&](int partition) { return owner == kNone ? partition : owner; };
  const auto predict = [&](int partition) { body_kernel_.predict(input, awake_set_.AwakeAt(partition, multiplier)); };
  const auto begin = [&](int partition) {
    colours_to_relax_[thread_of(partition)] = 0;
    if (!has_joints) predict(partition);
  };
  const auto advance = [&](int partition) {
    if (bodies_.loads_applied) return AdvanceUnderLoads(input, awake_set_.AwakeAt(partition, multiplier), multiplier);
    body_kernel_.advance(input, awake_set_.AwakeAt(partition, multiplier));
  };

  const std::uint64_t colours = contacts_.ColoursUsed(multiplier) & ~(1ULL << ContactStore::kJointed);
  const int parts = multiplier / RateOf(multiplier);
  for (int part = 0; part < parts; ++part) {
    const bool last = part + 1 == parts;
    if (has_joints) {
      context_.ForEachPartition(count, predict);
      joint_solver_.Step(multiplier, last);
    }
    const auto solve_positions = [&](int partition, int colour) {
      std::vector<int>* candidates = last ? &contacts_.impact_candidates[thread_of(partition)] : nullptr;
      const bool pushed = Solve(position, partition, multiplier, colour, candidates);
      if (pushed) colours_to_relax_[thread_of(partition)] |= 1ULL << colour;
    };
    context_.ForEachColour(count, colours, begin, solve_positions, advance);
    for (const int body : keyed) Displace(bodies_.motion[body].velocity, step, bodies_.motion[body].displacement);
    Relax(position, multiplier, count, owner);
  }
  for (const int body : keyed) bodies_.motion[body].displacement = bodies_.state[body].displacement;
}

bool Integrator::Solve(const PassInput& input, int partition, int multiplier, int colour,
                       std::vector<int>* candidates) const {
  const std::span<const ContactStore::Colour> colours = contacts_.ColoursOf(partition, multiplier);
  return colour < std::ssize(colours) && contact_kernel_.solve(input, colours[colour], candidates);
}

// Runs the relax pass, on only the colours in which the position pass pushed bodies apart fast.
void Integrator::Relax(PassInput input, int multiplier, std::size_t count, int owner) const {
  input.pass = Pass::kRelax;
  std::uint64_t colours = 0;
  for (int i = 0; i < context_.partitions; ++i) colours |= colours_to_relax_[owner == kNone ? i : owner];
  const auto solve = [&](int partition, int colour) { Solve(input, partition, multiplier, colour, nullptr); };
  if (colours != 0) context_.ForEachColour(count, colours, nullptr, solve, nullptr);
}

// Moving at the end velocity of each divided substep would overshoot. Along axes on which nothing pushes the body, a
// correction makes its displacement that of the exact UnconstrainedMotion.
[[gnu::flatten]] void Integrator::AdvanceUnderLoads(const PredictInput& input, std::span<const int> bodies,
                                                    int multiplier) {
  const double step = input.step;
  thread_local std::vector<int> unloaded;
  unloaded.clear();
  const double mean_fraction = (multiplier + 1) / (2.0 * multiplier);  // The mean of 1/n, 2/n, ..., n/n.
  for (const int body : bodies) {
    if (!bodies_.IsLoaded(body)) {
      unloaded.push_back(body);
      continue;
    }
    if (!bodies_.properties[body].gravity_only) bodies_.free_velocity[body] += bodies_.LimitVelocity(body);
    Motion& motion = bodies_.motion[body];
    Displace(motion.velocity, step, motion.displacement);
    const UnconstrainedMotion& unconstrained = bodies_.unconstrained[body];
    const Velocity correction = unconstrained.mean_delta_v - unconstrained.delta_v * mean_fraction;
    Displace(Unopposed(correction, bodies_.WarmStart(body), unconstrained.delta_v * (1.0 / multiplier)), step,
             motion.displacement);
  }
  body_kernel_.advance(input, unloaded);
}

// Ends the step, in blocks of bodies that stay in the cache from one loop to the next.
void Integrator::Finish(std::span<const int> all, double step) {
  const StepSettings& settings = context_.settings;
  const FinishInput input = {&bodies_, step, context_.EarliestRest(), settings.settle_speed, settings.settle_spin};
  for (std::size_t first = 0; first < all.size(); first += kBodiesPerBlock) {
    const std::span<const int> bodies = all.subspan(first, std::min<std::size_t>(kBodiesPerBlock, all.size() - first));
    if (bodies_.loads_applied) {
      for (const int body : bodies) LimitTravel(context_, bodies_, body, step);
    }
    ClampMotion(step, bodies_, pairs_, joints_, bodies);
    if (settings.long_rows) RotateWithOneLock(bodies_, bodies);
    body_kernel_.finish(input, bodies);
  }
}

}  // namespace tumble
