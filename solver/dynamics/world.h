#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "solver/collision/broad_phase.h"
#include "solver/dynamics/bodies.h"
#include "solver/dynamics/contact_store.h"
#include "solver/dynamics/joints.h"
#include "solver/dynamics/journal.h"
#include "solver/dynamics/kernels.h"
#include "solver/dynamics/zones.h"
#include "solver/geometry/shape_library.h"
#include "solver/parallel/thread_pool.h"
#include "tumble/status.h"

namespace tumble {

struct WorldSettings {
  Vec3 gravity;
  double step;  // Seconds in a substep.
  int substeps;
  int tick_steps;  // Substeps in a tick. Each frame starts with a tick.
  double settle_speed;
  double settle_spin;
  double slowest_bounce;
  double closing_speed;  // A point that closes faster than this...
  double closing_time;   // ...and touches within this many seconds is watched for an impact.
  bool guided;           // Whether the contact pass must heed locks or rolling friction.
  std::int64_t most_contacts;

  double tick() const { return step * tick_steps; }
};

// Why a step was given up, and near which body.
struct Fault {
  StatusCode code = StatusCode::kOk;
  int body = kNone;

  explicit operator bool() const { return code != StatusCode::kOk; }
};

// An active body that is keyed until `at`, with what it has from then on.
struct Release {
  int body;
  double at;  // Substeps since the first frame.
  Traits traits;
  Mass mass;
};

// The state that the stages of a substep share. Between frames it is all the state there is.
struct World {
  static constexpr std::size_t kFewItems = 16;

  World(const WorldSettings& world_settings, Bodies world_bodies, BroadPhase world_pairs,
        std::vector<Release> world_releases, ShapeStore world_shapes, Joints world_joints)
      : settings(world_settings),
        releases(std::move(world_releases)),
        shapes(std::move(world_shapes)),
        bodies(std::move(world_bodies)),
        pairs(std::move(world_pairs)),
        joints(std::move(world_joints)) {
    bodies.zone.resize(bodies.size());
  }

  // How a contact's bodies have moved, for the gaps of its points.
  RelativeMotion Moved(const Contact& contact, const RowFrame& frame) const {
    return frame.Relative(bodies.motion[contact.a].displacement, bodies.motion[contact.b].displacement);
  }

  // Calls work(zone) for each, on its own thread unless there are too few `items` in all to be worth the call.
  template <class Work>
  void InZones(std::size_t items, const Work& work) {
    pool.For(zones, items < kFewItems ? zones : 1, [&](int begin, int end, int) {
      for (int zone = begin; zone < end; ++zone) work(zone);
    });
  }

  // Likewise calls first(zone), then work(zone, colour) for each of the bits of `colours`, then last(zone). All zones
  // end each of these before any begins the next. `first` and `last` may be nullptr.
  template <class First, class Work, class Last>
  void InColours(std::size_t items, std::uint64_t colours, const First& first, const Work& work, const Last& last) {
    constexpr int kBefore = std::is_null_pointer_v<First> ? 0 : 1;
    const int count = std::popcount(colours);
    const int stages = kBefore + count + (std::is_null_pointer_v<Last> ? 0 : 1);
    std::array<std::uint8_t, ContactStore::kOverflow + 1> list;
    for (int i = 0; i < count; ++i, colours &= colours - 1) list[i] = std::countr_zero(colours);
    const auto run = [&](int zone, int stage) {
      if (stage < kBefore) {
        if constexpr (kBefore > 0) first(zone);
      } else if (stage < kBefore + count) {
        work(zone, list[stage - kBefore]);
      } else if constexpr (!std::is_null_pointer_v<Last>) {
        last(zone);
      }
    };
    if (items >= kFewItems * stages) return pool.InStages(zones, stages, run);
    for (int stage = 0; stage < stages; ++stage) {
      for (int zone = 0; zone < zones; ++zone) run(zone, stage);
    }
  }

  template <class Work>
  void InColours(std::size_t items, std::uint64_t colours, const Work& work) {
    if (colours != 0) InColours(items, colours, nullptr, work, nullptr);
  }

  Vec3 GravityOn(int body) const { return bodies.directed() ? bodies.handling[body].gravity : settings.gravity; }

  // Of an awake body in flight, through the present substep.
  Vec3 Acceleration(int body) const {
    return bodies.planned ? bodies.flights[body].gain.linear / settings.step : settings.gravity;
  }

  // How fast that can change the speed of its surface.
  double Surge(int body) const {
    if (!bodies.planned) return Length(settings.gravity);
    const Velocity& gain = bodies.flights[body].gain;
    return (Length(gain.linear) + Length(gain.angular) * bodies.mass[body].reach) / settings.step;
  }

  // Of the two centres of mass, along `axis`, or if that is 0 along any.
  double ClosingSpeed(const Pair& pair, Vec3 axis) const {
    const Vec3 relative = bodies.motion[pair.a].velocity.linear - bodies.motion[pair.b].velocity.linear;
    return LengthSquared(axis) == 0 ? Length(relative) : Dot(relative, axis);
  }

  const Material& MaterialAt(int body, int surface) const {
    return surface == kNone ? bodies.traits[body].material : shapes.surfaces[surface].material;
  }

  // The events of the present substep, from a list in order of `at`.
  template <class Event>
  std::span<const Event> Due(const std::vector<Event>& events) const {
    const auto from = [&](std::int64_t step) {
      return std::ranges::lower_bound(events, static_cast<double>(step), {}, &Event::at);
    };
    return {from(steps), from(steps + 1)};
  }

  // The body must have no contacts.
  void Activate(const Release& release) {
    bodies.traits[release.body] = release.traits;
    bodies.mass[release.body] = release.mass;
    pairs.Activate(release.body);
  }

  template <class Visit>
  void ForEachContactIn(const Pair& pair, const Visit& visit) const {
    for (int contact = pair.contact; contact != kNone; contact = contacts[contact].next) visit(contact);
  }

  // Calls visit(contact's index, other body) for each contact of an active or keyed body.
  template <class Visit>
  void ForEachContactOf(int body, const Visit& visit) const {
    for (const Link& link : pairs.LinksOf(body)) {
      ForEachContactIn(pairs.pair(link.pair), [&](int contact) { visit(contact, link.other); });
    }
  }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(steps, closing[0], parting);
    if constexpr (Archive::kReading) {
      for (const Release& release : releases) {
        if (release.at < static_cast<double>(steps)) Activate(release);
      }
    }
    bodies.Transfer(archive);
    pairs.Transfer(archive);
    contacts.Transfer(archive);
    joints.Transfer(archive);
    journal.Transfer(archive);
  }

  const WorldSettings settings;
  const std::vector<Release> releases;  // In order of time.
  const ShapeStore shapes;
  const ContactKernel kernel = ChooseContactKernel();
  Bodies bodies;
  BroadPhase pairs;
  Joints joints;
  ContactStore contacts{bodies, kernel.width, settings.guided};
  std::int64_t steps = 0;
  int zones = 1;
  // Contacts that may be impacts in the next substep. Some may have ended since. Between frames all are in the first.
  ZoneLists<int> closing;
  std::vector<int> parting;  // Contacts that may still hold overlap from the start. Likewise.
  Journal journal{bodies.size(), settings.substeps};
  ThreadPool pool;
};

inline void SortUnique(std::vector<int>& indices) {
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
}

}  // namespace tumble
