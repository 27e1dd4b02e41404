// The bodies' state, split by which loop needs it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "solver/collision/broad_phase.h"
#include "solver/collision/extrusion.h"
#include "solver/dynamics/handling.h"
#include "solver/dynamics/motion.h"
#include "solver/geometry/collider.h"
#include "solver/geometry/material.h"
#include "solver/math/quat.h"

namespace tumble {

// Brought up to date once a substep, however finely the body's island divides it.
template <class T>
struct alignas(64) ProgressOf {
  QuatOf<T> orientation;
  DisplacementOf<T> displacement;  // When `orientation` was last updated.
  T travel;                        // How far the surface has moved in all, at most.
  T swing;                         // The part of `travel` that came from turning.
  T pace;                          // How fast `travel` grows now.
  T settled_since;                 // The first substep since which the body has been under the settle thresholds.
  T still_since;                   // Likewise for its freeze thresholds.
  T swing_speed;                   // The part of `pace` that comes from turning.
};
using Progress = ProgressOf<double>;

template <class T>
struct MassOf {
  T inverse_mass;  // Like the inverse inertia, 0 for a passive body.
  Vec3Of<T> inverse_inertia;
  Vec3Of<T> inertia;  // For the free body's turn. 0 with a locked rotation, which turns by its own rule.
  T reach;
  T freeze_speed;
  T freeze_spin;
};
using Mass = MassOf<double>;

// What only a release changes, besides Mass.
struct Traits {
  Role role;
  bool may_freeze;
  bool mounted;  // Whether the collider's frame differs from the body's.
  bool locked;   // Whether it is active and has a lock.
  FlatAxes flat = kAllAxes;
  int freeze_frames;
  Collider collider;
  double size;
  Material material;
};

// A passive body's thickness sets no tolerance: a floor may be a plane.
inline double PairSize(const Traits& a, const Traits& b) {
  if (a.role != Role::kActive) return b.size;
  return b.role != Role::kActive ? a.size : std::min(a.size, b.size);
}

struct Activity {
  double looked_at = 0;    // `travel` at the last look at the body's pairs.
  double next_look = -1;   // They are safe until `travel` passes this.
  double demand = -1;      // The smoothed level that the body's island asks for. Negative until it is first awake.
  std::int16_t level = 1;  // The parts a substep is divided into. The same for all that touch.
  std::uint8_t frozen = 0;
  std::uint8_t crowded = 0;   // Whether its island has many contacts.
  std::uint8_t cruising = 0;  // See ContactUpdater...
  std::uint8_t wary = 0;      // ...for this too.
  std::int16_t padding = 0;
};

// Indexed as Scene::bodies, with the ground last.
struct Bodies {
  // Metres. Far beyond any scene, and keeps broad-phase boxes within a float.
  static constexpr double kFarthest = 1e30;
  static constexpr double kRounding = 1e-24;  // A share of a squared velocity. See Carried().

  std::vector<Motion> motion;
  // The velocity without the last substep's contact and joint impulses. The difference is carried into the next substep
  // as its first guess, which saves a warm-start pass over the contacts.
  std::vector<LoneVelocity> coasting;
  std::vector<Progress> progress;
  std::vector<Activity> activity;
  std::vector<Mass> mass;
  std::vector<Traits> traits;

  std::vector<std::uint8_t> zone;  // See zones.h.

  // These are empty unless the scene is directed.
  std::vector<Handling> handling;
  std::vector<Freedom> freedom;
  std::vector<Mount> mounts;
  std::vector<PlacementFrame> placements;
  std::vector<Kicks> kicks;
  std::vector<Flight> flights;  // Of the awake bodies, if `planned`.

  bool planned = false;  // Whether the present substep goes by flights. If not, all just fall. Set in each substep.

  bool directed() const { return !handling.empty(); }
  int size() const { return static_cast<int>(motion.size()); }
  int ground() const { return size() - 1; }
  std::optional<int> UnlessGround(int body) const { return body == ground() ? std::nullopt : std::optional(body); }
  bool IsActive(int body) const { return traits[body].role == Role::kActive; }
  bool IsAwake(int body) const { return IsActive(body) && activity[body].frozen == 0; }
  bool IsDormant(int body) const { return activity[body].frozen != 0 && activity[body].demand < 0; }  // Never woken.
  bool Moves(int body) const { return IsAwake(body) || progress[body].pace > 0; }

  Vec3 Offset(int a, int b) const { return motion[b].displacement.position - motion[a].displacement.position; }

  // The velocity that contacts and joints gave in the last substep, less the rounding that ended contacts leave behind.
  Velocity Carried(int body) const {
    const auto difference = [](Vec3 now, Vec3 without) {
      const Vec3 carried = now - without;
      return LengthSquared(carried) > kRounding * (1 + LengthSquared(now)) ? carried : Vec3{};
    };
    const Velocity& velocity = motion[body].velocity;
    return {difference(velocity.linear, coasting[body].linear), difference(velocity.angular, coasting[body].angular)};
  }

  bool IsInFlight(int body) const { return LengthSquared(Carried(body).linear) == 0; }

  // What is left of a move, or of a change of linear velocity, under the body's lock.
  Vec3 Unlocked(int body, Vec3 change) const {
    return traits[body].locked ? Scale(change, freedom[body].position) : change;
  }

  // Changes the velocity, but not what is carried.
  void AddVelocity(int body, const Velocity& change) {
    motion[body].velocity += change;
    coasting[body] += change;
  }

  // Holds a body of a directed scene to its limits, and returns the change, which is not yet in `coasting`.
  Velocity LimitVelocity(int body) {
    const Velocity before = motion[body].velocity;
    motion[body].velocity = handling[body].Limited(before);
    return motion[body].velocity - before;
  }

  // The collider's axes, and its centre as seen from the centre of mass, in world space.
  Mount WorldMount(int body) const {
    Mount mount = {ToMatrix(progress[body].orientation)};
    if (traits[body].mounted) mount = {mount.axes * mounts[body].axes, mount.axes * mounts[body].centre};
    return mount;
  }

  // a · I b, for an active body's inertia tensor I in world space.
  double ThroughInertia(int body, Vec3 a, Vec3 b) const {
    const Vec3& inverse = mass[body].inverse_inertia;
    if (inverse.x == inverse.y && inverse.y == inverse.z) return Dot(a, b) / inverse.x;
    const Mat3 axes = ToMatrix(progress[body].orientation);
    const Vec3 products = Scale(TransposeTimes(axes, a), TransposeTimes(axes, b));
    return products.x / inverse.x + products.y / inverse.y + products.z / inverse.z;
  }

  bool HasDiverged(int body) const {
    const Progress& now = progress[body];
    const bool in_range = now.travel + now.pace + std::abs(now.orientation.w) < kFarthest;  // False for NaN too.
    return !in_range;
  }

  // How fast turning moves the body's surface, at most.
  double SwingSpeed(int body) const { return progress[body].swing_speed; }

  // Whether the body's pairs are safe for `seconds` more at its pace. False for NaN too.
  bool HasSlackFor(int body, double seconds) const {
    return progress[body].travel + progress[body].pace * seconds <= activity[body].next_look;
  }

  void UpdatePace(int body) {
    const Velocity& velocity = motion[body].velocity;
    progress[body].swing_speed = Length(velocity.angular) * mass[body].reach;
    progress[body].pace = Length(velocity.linear) + progress[body].swing_speed;
  }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(motion, coasting, progress, activity);
  }
};

}  // namespace tumble
