#include "solver/dynamics/integrator.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/backstop.h"
#include "solver/dynamics/locks.h"

namespace tumble {
namespace {

constexpr int kBodiesPerBlock = 256;
constexpr int kContactsPerBlock = 64;

template <class Work>
void ForBodies(ThreadPool& pool, std::span<const int> bodies, const Work& work) {
  pool.For(static_cast<int>(bodies.size()), kBodiesPerBlock,
           [&](int begin, int end, int) { work(bodies.subspan(begin, end - begin)); });
}

// A body is in flight along each axis on which its contacts do not push: a hinged one, say, along all but its turn.
Vec3 Unopposed(Vec3 vector, Vec3 carried) {
  return {carried.x == 0 ? vector.x : 0, carried.y == 0 ? vector.y : 0, carried.z == 0 ? vector.z : 0};
}

// Impacts also shift a body, which a limit on its velocity would miss. Keys are not limited.
void LimitTravel(World& world, int body) {
  const Handling& handling = world.bodies.handling[body];
  if (handling.plain || handling.free_from > static_cast<double>(world.steps)) return;
  const auto limit = [](Vec3 start, double most, Vec3& end) {
    if (LengthSquared(end - start) > most * most) end = start + Clipped(end - start, most);
  };
  const Displacement& start = world.bodies.flights[body].start;
  Displacement& end = world.bodies.motion[body].displacement;
  limit(start.position, handling.max_speed * world.settings.step, end.position);
  limit(start.turn, handling.max_spin * world.settings.step, end.turn);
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
    if (world_.bodies.planned) {
      for (const int body : bodies) LimitTravel(world_, body);
    }
    StopAtPassiveBodies(world_, bodies);
    if (settings.guided) {
      for (const int body : bodies) TurnWithLock(world_.bodies, body);
    }
    kernel_.finish(input, bodies);
  });
}

void Integrator::StepLevel(int level, std::span<const int> keyed) {
  const WorldSettings& settings = world_.settings;
  const std::span<const int> awake = roster_.AwakeAt(level);
  Bodies& bodies = world_.bodies;
  const double step = settings.step / level;
  PassInput input = {
      Pass::kPosition,        bodies.motion.data(), settings.guided ? bodies.freedom.data() : nullptr, step,
      settings.closing_speed, settings.closing_time};
  const PredictInput prediction = {&bodies, settings.gravity * step, 1.0 / level};
  for (int part = 0; part < level; ++part) {
    ForBodies(world_.pool, awake, [&](std::span<const int> some) { kernel_.predict(prediction, some); });
    joints_.Run(level);
    input.pass = Pass::kPosition;
    RunPass(level, input);
    ForBodies(world_.pool, awake, [&](std::span<const int> some) { Advance(some, level); });
    for (const int body : keyed) Drift(bodies.motion[body].velocity, step, bodies.motion[body].displacement);

    bool pushed = false;
    for (PassOutput& output : outputs_) pushed |= std::exchange(output.pushed, false);
    input.pass = Pass::kRelax;
    if (pushed) RunPass(level, input);
    if (part + 1 < level) TurnJoined(level);
  }
  for (const int body : keyed) bodies.motion[body].displacement = bodies.progress[body].displacement;
}

// Joints are measured in every part, so their bodies' gyroscopic turn cannot wait for the substep's end. A thin link
// would gain energy from the jump.
void Integrator::TurnJoined(int level) {
  ForBodies(world_.pool, joints_.TumblersAt(level), [&](std::span<const int> bodies) {
    if (world_.settings.guided) {
      for (const int body : bodies) TurnWithLock(world_.bodies, body);
    }
    kernel_.turn({&world_.bodies}, bodies);
  });
}

// A body in flight moves at its mean velocity instead of its last, which makes its parabola exact.
void Integrator::Advance(std::span<const int> bodies, int level) {
  if (world_.bodies.planned) return AdvancePlanned(bodies, level);
  const double step = world_.settings.step / level;
  const Vec3 overshoot = world_.settings.gravity * (step * step / 2);
  for (const int body : bodies) {
    Motion& motion = world_.bodies.motion[body];
    Drift(motion.velocity, step, motion.displacement);
    if (world_.bodies.IsInFlight(body)) motion.displacement.position -= overshoot;
  }
}

[[gnu::flatten]] void Integrator::AdvancePlanned(std::span<const int> bodies, int level) {
  Bodies& all = world_.bodies;
  const double step = world_.settings.step / level;
  const double gained = (level + 1) / (2.0 * level);  // The mean share of the gain at the ends of the parts.
  for (const int body : bodies) {
    if (!all.handling[body].plain) all.coasting[body] += all.LimitVelocity(body);
    Motion& motion = all.motion[body];
    Drift(motion.velocity, step, motion.displacement);
    const Flight& flight = all.flights[body];
    const Velocity correction = flight.mean_gain - flight.gain * gained;
    const Velocity carried = all.Carried(body);
    Drift({Unopposed(correction.linear, carried.linear), Unopposed(correction.angular, carried.angular)}, step,
          motion.displacement);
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
