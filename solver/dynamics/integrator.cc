#include "solver/dynamics/integrator.h"

#include <algorithm>

#include "solver/dynamics/backstop.h"
#include "solver/dynamics/locks.h"

namespace tumble {
namespace {

constexpr int kBodiesPerBlock = 64;
// Bodies of a level. With fewer, its threads would mostly wait for each other.
constexpr std::size_t kLeastShared = 192;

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
  const std::size_t awake = roster_.Awake().size();
  // Levels share no active body, so small ones can go to a thread each. Keyed bodies and joints are not split by level.
  const bool may_deal = world_.zones > 1 && keyed.empty() && world_.joints.size() == 0;
  std::array<std::size_t, kMostZones> dealt;
  std::fill_n(dealt.begin(), world_.zones, 0);
  std::array<int, tuning::kFinestLevel + 1> homes;
  homes.fill(kNone);
  for (int level = tuning::kFinestLevel; level >= 1; --level) {
    const std::size_t count = CountAt(level);
    if (count == 0) continue;
    if (!may_deal || count >= kLeastShared) {
      StepLevel(level, keyed, kNone);
      continue;
    }
    homes[level] = static_cast<int>(std::min_element(dealt.begin(), dealt.begin() + world_.zones) - dealt.begin());
    dealt[homes[level]] += count * level;
  }
  if (dealt[0] > 0) {
    world_.InZones(dealt[1], [&](int zone) {
      for (int level = 1; level <= tuning::kFinestLevel; ++level) {
        if (homes[level] == zone) StepLevel(level, {}, zone);
      }
    });
  }
  if (awake > 0) world_.InZones(awake, [this](int zone) { Finish(roster_.AwakeIn(zone)); });
}

std::size_t Integrator::CountAt(int level) const {
  std::size_t count = 0;
  for (int zone = 0; zone < world_.zones; ++zone) count += roster_.AwakeAt(zone, level).size();
  return count;
}

// In blocks, which stay in the cache from one loop to the next.
void Integrator::Finish(std::span<const int> all) {
  const WorldSettings& settings = world_.settings;
  // This substep ends at instant steps + 1. A body that is fast now can be slow from the one after that.
  const FinishInput input = {&world_.bodies, settings.step, static_cast<double>(world_.steps + 2),
                             settings.settle_speed, settings.settle_spin};
  for (std::size_t first = 0; first < all.size(); first += kBodiesPerBlock) {
    const std::span<const int> bodies = all.subspan(first, std::min<std::size_t>(kBodiesPerBlock, all.size() - first));
    if (world_.bodies.planned) {
      for (const int body : bodies) LimitTravel(world_, body);
    }
    StopAtPassiveBodies(world_, bodies);
    if (settings.guided) {
      for (const int body : bodies) TurnWithLock(world_.bodies, body);
    }
    kernel_.finish(input, bodies);
  }
}

void Integrator::StepLevel(int level, std::span<const int> keyed, int home) {
  const std::size_t count = home == kNone ? CountAt(level) : 0;
  const WorldSettings& settings = world_.settings;
  Bodies& bodies = world_.bodies;
  const double step = settings.step / level;
  const PredictInput prediction = {&bodies, step, settings.gravity * step, 1.0 / level};
  const PassInput position = {
      Pass::kPosition,        bodies.motion.data(), settings.guided ? bodies.freedom.data() : nullptr, step, 1 / step,
      settings.closing_speed, settings.closing_time};
  PassInput relax = position;
  relax.pass = Pass::kRelax;
  const std::uint64_t colours = world_.contacts.ColoursUsed(level);
  const bool joined = world_.joints.size() > 0;
  const auto owner = [&](int zone) { return home == kNone ? zone : home; };
  const auto advance = [&](int zone) {
    if (bodies.planned) return AdvancePlanned(roster_.AwakeAt(zone, level), level);
    kernel_.advance(prediction, roster_.AwakeAt(zone, level));
  };

  for (int part = 0; part < level; ++part) {
    const bool last = part + 1 == level;
    const auto predict = [&](int zone) { kernel_.predict(prediction, roster_.AwakeAt(zone, level)); };
    if (joined) {
      world_.InZones(count, predict);
      joints_.Run(level);
    }
    const auto begin = [&](int zone) {
      pushed_[owner(zone)] = 0;
      if (!joined) predict(zone);
    };
    const auto solve = [&](int zone, int colour) {
      const int own = owner(zone);
      if (Solve(position, zone, level, colour, last ? &world_.closing[own] : nullptr)) pushed_[own] |= 1ULL << colour;
    };
    world_.InColours(count, colours, begin, solve, advance);
    for (const int body : keyed) Drift(bodies.motion[body].velocity, step, bodies.motion[body].displacement);

    world_.InColours(count, PushedColours(home),
                     [&](int zone, int colour) { Solve(relax, zone, level, colour, nullptr); });
    if (joined && !last) TurnJoined(level);
  }
  for (const int body : keyed) bodies.motion[body].displacement = bodies.progress[body].displacement;
}

std::uint64_t Integrator::PushedColours(int home) const {
  if (home != kNone) return pushed_[home];
  std::uint64_t pushed = 0;
  for (int zone = 0; zone < world_.zones; ++zone) pushed |= pushed_[zone];
  return pushed;
}

bool Integrator::Solve(const PassInput& input, int zone, int level, int colour, std::vector<int>* closing) const {
  const std::span<const ContactStore::Colour> colours = world_.contacts.ColoursOf(zone, level);
  return colour < std::ssize(colours) && world_.kernel.solve(input, colours[colour], closing);
}

// Joints are measured in every part, so their bodies' gyroscopic turn cannot wait for the substep's end. A thin link
// would gain energy from the jump.
void Integrator::TurnJoined(int level) {
  const std::span<const int> all = joints_.TumblersAt(level);
  world_.pool.For(static_cast<int>(all.size()), 4 * kBodiesPerBlock, [&](int begin, int end, int) {
    const std::span<const int> bodies = all.subspan(begin, end - begin);
    if (world_.settings.guided) {
      for (const int body : bodies) TurnWithLock(world_.bodies, body);
    }
    kernel_.turn({&world_.bodies}, bodies);
  });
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

}  // namespace tumble
