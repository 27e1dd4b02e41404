#include "solver/dynamics/integrator.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/backstop.h"

namespace tumble {
namespace {

constexpr int kBodiesPerBlock = 256;
constexpr int kContactsPerBlock = 64;

template <class Work>
void ForBodies(ThreadPool& pool, std::span<const int> bodies, const Work& work) {
  pool.For(static_cast<int>(bodies.size()), kBodiesPerBlock,
           [&](int begin, int end, int) { work(bodies.subspan(begin, end - begin)); });
}

void Drift(Motion& motion, double step) {
  motion.displacement.position += motion.velocity.linear * step;
  motion.displacement.turn += motion.velocity.angular * step;
}

}  // namespace

void Integrator::Step(std::span<const int> keyed) {
  const WorldSettings& settings = world_.settings;
  outputs_.resize(world_.pool.size());
  for (int level = 1; level <= tuning::kFinestLevel; ++level) {
    if (!roster_.AwakeAt(level).empty()) StepLevel(level, keyed);
  }
  for (PassOutput& output : outputs_) {
    world_.closing.insert(world_.closing.end(), output.closing.begin(), output.closing.end());
    output.closing.clear();
  }
  SortUnique(world_.closing);

  // This substep ends at instant steps + 1. A body that is fast now can be slow from the one after that.
  const FinishInput input = {&world_.bodies, settings.step, static_cast<double>(world_.steps + 2),
                             settings.settle_speed, settings.settle_spin};
  ForBodies(world_.pool, roster_.Awake(), [&](std::span<const int> bodies) {
    StopAtPassiveBodies(world_, bodies);
    finish_(input, bodies);
  });
}

void Integrator::StepLevel(int level, std::span<const int> keyed) {
  const WorldSettings& settings = world_.settings;
  const std::span<const int> awake = roster_.AwakeAt(level);
  Bodies& bodies = world_.bodies;
  const double step = settings.step / level;
  PassInput input = {Pass::kPosition, bodies.motion.data(), step, settings.closing_speed, settings.closing_time};
  for (int part = 0; part < level; ++part) {
    ForBodies(world_.pool, awake, [&](std::span<const int> some) { Predict(some, step); });
    input.pass = Pass::kPosition;
    RunPass(level, input);
    ForBodies(world_.pool, awake, [&](std::span<const int> some) { Advance(some, step); });
    for (const int body : keyed) Drift(bodies.motion[body], step);

    bool pushed = false;
    for (PassOutput& output : outputs_) pushed |= std::exchange(output.pushed, false);
    input.pass = Pass::kRelax;
    if (pushed) RunPass(level, input);
  }
  for (const int body : keyed) bodies.motion[body].displacement = bodies.progress[body].displacement;
}

void Integrator::Predict(std::span<const int> bodies, double step) {
  const Vec3 fall = world_.settings.gravity * step;
  for (const int body : bodies) {
    const Velocity carried = world_.bodies.Carried(body);
    Velocity& velocity = world_.bodies.motion[body].velocity;
    const Velocity coasting = {velocity.linear + fall, velocity.angular};
    world_.bodies.coasting[body] = coasting;
    velocity = {coasting.linear + carried.linear, coasting.angular + carried.angular};
  }
}

void Integrator::Advance(std::span<const int> bodies, double step) {
  // A body in flight moves at its mean velocity instead of its last, which makes its parabola exact.
  const Vec3 overshoot = world_.settings.gravity * (step * step / 2);
  for (const int body : bodies) {
    Motion& motion = world_.bodies.motion[body];
    Drift(motion, step);
    if (world_.bodies.IsInFlight(body)) motion.displacement.position -= overshoot;
  }
}

void Integrator::RunPass(int level, const PassInput& input) {
  const std::span<ContactStore::Colour> colours = world_.contacts.ColoursOf(level);
  for (int index = 0; index < std::ssize(colours); ++index) {
    ContactStore::Colour& groups = colours[index];
    int batches = 0;
    for (const ContactGroup& group : groups) batches += group.batches();
    const int grain = index == ContactStore::kOverflow ? batches : kContactsPerBlock / world_.kernel.width;
    world_.pool.For(batches, grain, [&](int begin, int end, int thread) {
      for (std::size_t i = 0; i < groups.size(); ++i) {
        const int count = groups[i].batches();
        if (std::max(begin, 0) < std::min(end, count)) {
          world_.kernel.solve(input, groups[i], ContactStore::kPointCounts[i], std::max(begin, 0), std::min(end, count),
                              outputs_[thread]);
        }
        begin -= count;
        end -= count;
      }
    });
  }
}

}  // namespace tumble
