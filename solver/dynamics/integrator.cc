#include "solver/dynamics/integrator.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/body/locks.h"

namespace tumble {
namespace {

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
  stepped_ = 0;
  if (rate > 1) StepMultiplier(rate * tuning::kSolvesPerFineStep, keyed);
  for (int multiplier = kMaxPlainMultiplier; rate == 1 && multiplier >= 1; --multiplier)
    StepMultiplier(multiplier, keyed);
  stages_.push_back({Stage::Kind::kFinish, rate == 1 ? 1 : rate * tuning::kSolvesPerFineStep});
  for (int partition = 0; partition < context_.partitions; ++partition)
    items_ += awake_set_.AwakeAtRate(partition, rate).size();
  RunStages();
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

// Lists the stages of all bodies that have this multiplier. Joints and moving keyed bodies belong to no partition, so
// the stages so far are run before each of their steps.
void Integrator::StepMultiplier(int multiplier, std::span<const int> keyed) {
  std::size_t count = 0;
  for (int i = 0; i < context_.partitions; ++i) count += awake_set_.AwakeAt(i, multiplier).size();
  const bool has_joints = joint_solver_.Has(multiplier);
  if (count == 0 && !has_joints) return;

  const StepSettings& settings = context_.settings;
  const double step = settings.step / multiplier;
  Inputs& inputs = inputs_[RankOf(multiplier)];
  inputs.predict = {&bodies_, step, settings.gravity * settings.step * (1.0 / multiplier), 1.0 / multiplier};
  AllowedAxes* axes = settings.long_rows ? bodies_.allowed_axes.data() : nullptr;
  inputs.position = {Pass::kPosition, bodies_.motion.data(), axes, step, 1 / step, settings.LookAheadAt(multiplier)};
  inputs.relax = inputs.position;
  inputs.relax.pass = Pass::kRelax;
  if (context_.partitions > 1) inputs.neighbours = contacts_.NeighboursAt(multiplier, context_.partitions);
  inputs.has_neighbours =
      !std::ranges::all_of(std::span(inputs.neighbours).first(context_.partitions), std::has_single_bit<std::uint64_t>);
  stepped_ |= 1ULL << RankOf(multiplier);

  const std::uint64_t colours = contacts_.ColoursUsed(multiplier) & ~(1ULL << ContactStore::kJointed);
  const auto add_pass = [&](Stage::Kind kind, bool ends_step) {
    for (std::uint64_t left = colours; left != 0; left &= left - 1)
      stages_.push_back({kind, multiplier, std::countr_zero(left), ends_step});
  };
  const int parts = multiplier / RateOf(multiplier);
  for (int part = 0; part < parts; ++part) {
    const bool last = part + 1 == parts;
    stages_.push_back({Stage::Kind::kPredict, multiplier});
    items_ += count;
    if (has_joints) {
      RunStages();
      joint_solver_.Step(multiplier, last);
      items_ += count;
    }
    add_pass(Stage::Kind::kSolve, last);
    stages_.push_back({Stage::Kind::kAdvance, multiplier});
    if (!keyed.empty()) {
      RunStages();
      for (const int body : keyed) Displace(bodies_.motion[body].velocity, step, bodies_.motion[body].displacement);
      items_ += count;
    }
    add_pass(Stage::Kind::kRelax, false);
  }
  if (keyed.empty()) return;
  RunStages();
  for (const int body : keyed) bodies_.motion[body].displacement = bodies_.state[body].displacement;
}

void Integrator::RunStages() {
  const auto waits = [this](const Stage& stage) {
    return stage.kind == Stage::Kind::kSolve && inputs_[RankOf(stage.multiplier)].has_neighbours;
  };
  context_.ForEachStage(
      std::exchange(items_, 0) / (1 + (context_.partitions > 1 ? std::ranges::count_if(stages_, waits) : 0)),
      static_cast<int>(stages_.size()),
      [this](int partition, int stage) { return WaitsFor(partition, stages_[stage]); },
      [this](int partition, int stage) { Run(partition, stages_[stage]); });
  stages_.clear();
}

// A partition that has nothing to do in a stage need not wait.
std::uint64_t Integrator::WaitsFor(int partition, const Stage& stage) const {
  const std::uint64_t neighbours = inputs_[RankOf(stage.multiplier)].neighbours[partition];
  switch (stage.kind) {
    case Stage::Kind::kPredict:
    case Stage::Kind::kAdvance:
      return neighbours;
    case Stage::Kind::kSolve:
      return (contacts_.ColoursUsed(partition, stage.multiplier) >> stage.colour & 1U) != 0 ? neighbours : 0;
    case Stage::Kind::kRelax:
      return (colours_to_relax_[partition].load(std::memory_order_relaxed) >> stage.colour & 1U) != 0 ? neighbours : 0;
    case Stage::Kind::kFinish:
      break;
  }
  std::uint64_t all = 0;
  for (std::uint64_t left = stepped_; left != 0; left &= left - 1)
    all |= inputs_[std::countr_zero(left)].neighbours[partition];
  return all;
}

inline void Integrator::Run(int partition, const Stage& stage) {
  const auto [kind, multiplier, colour, ends_step] = stage;
  const Inputs& inputs = inputs_[RankOf(multiplier)];
  std::atomic<std::uint64_t>& to_relax = colours_to_relax_[partition];
  switch (kind) {
    case Stage::Kind::kPredict:
      to_relax.store(0, std::memory_order_relaxed);
      return body_kernel_.predict(inputs.predict, awake_set_.AwakeAt(partition, multiplier));
    case Stage::Kind::kSolve:
      if ((contacts_.ColoursUsed(partition, multiplier) >> colour & 1U) != 0 &&
          contact_kernel_.solve(inputs.position, contacts_.ColoursOf(partition, multiplier)[colour],
                                ends_step ? &contacts_.impact_candidates[partition] : nullptr))
        to_relax.store(to_relax.load(std::memory_order_relaxed) | 1ULL << colour, std::memory_order_relaxed);
      return;
    case Stage::Kind::kAdvance:
      return Advance(inputs.predict, awake_set_.AwakeAt(partition, multiplier));
    case Stage::Kind::kRelax:
      if ((to_relax.load(std::memory_order_relaxed) >> colour & 1U) != 0)
        contact_kernel_.solve(inputs.relax, contacts_.ColoursOf(partition, multiplier)[colour], nullptr);
      return;
    case Stage::Kind::kFinish:
      return Finish(awake_set_.AwakeAtRate(partition, RateOf(multiplier)), context_.settings.step / RateOf(multiplier));
  }
}

void Integrator::Advance(const PredictInput& input, std::span<const int> bodies) {
  for (const int body : bodies_.any_speed_limit ? bodies : std::span<const int>()) {
    if (bodies_.IsLoaded(body) && !bodies_.properties[body].gravity_only)
      bodies_.free_velocity[body] += bodies_.LimitVelocity(body);
  }
  (bodies_.loads_applied ? body_kernel_.advance_loaded : body_kernel_.advance)(input, bodies);
}

void Integrator::Finish(std::span<const int> bodies, double step) {
  const StepSettings& settings = context_.settings;
  if (bodies_.loads_applied && bodies_.any_speed_limit) {
    for (const int body : bodies) LimitTravel(context_, bodies_, body, step);
  }
  if (settings.long_rows) RotateWithOneLock(bodies_, bodies);
  body_kernel_.finish(
      {&bodies_, step, context_.EarliestRest(), settings.settle_speed, settings.settle_spin, &pairs_, &joints_},
      bodies);
}

}  // namespace tumble
