// The bodies' state, split by which loop needs it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "solver/collision/broad_phase.h"
#include "solver/collision/extrusion.h"
#include "solver/dynamics/body/motion.h"
#include "solver/dynamics/body/motion_properties.h"
#include "solver/dynamics/step_context.h"
#include "solver/geometry/collider.h"
#include "solver/geometry/material.h"
#include "solver/math/quat.h"

namespace tumble {

// Brought up to date once a substep, however finely the body's island divides it.
template <class T>
struct alignas(64) BodyStateOf {
  QuatOf<T> orientation;
  DisplacementOf<T> displacement;  // When `orientation` was last updated.
  T travel;                        // How far the surface has moved in all, at most.
  T rotation_travel;               // The part of `travel` that came from turning.
  T surface_speed;                 // How fast `travel` grows now.
  T settled_since;                 // The first substep since which the body has been under the settle thresholds.
  T still_since;                   // Likewise for its freeze thresholds.
  T rotation_speed;                // The part of `surface_speed` that comes from turning.
};
using BodyState = BodyStateOf<double>;

template <class T>
struct MassOf {
  T inverse_mass;  // Like the inverse inertia, 0 for a passive body.
  Vec3Of<T> inverse_inertia;
  Vec3Of<T> inertia;  // For the free body's turn. 0 with a locked rotation, which turns by its own rule.
  T max_extent;
  T freeze_speed;
  T freeze_spin;
};
using Mass = MassOf<double>;

// What only a release changes, besides Mass.
struct Traits {
  Role role;
  bool may_freeze;
  bool has_collider_offset;  // Whether the collider's frame differs from the body's.
  bool locked;               // Whether it is active and has a lock.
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
  double travel_at_update = 0;  // `travel` at the last look at the body's pairs.
  double travel_limit = -1;     // They are safe until `travel` passes this.
  double wanted_multiplier =
      -1;                       // The smoothed level that the body's island asks for. Negative until it is first awake.
  std::int16_t multiplier = 1;  // The parts a substep is divided into. The same for all that touch.
  std::uint8_t frozen = 0;
  std::uint8_t in_large_island = 0;        // Whether its island has many contacts.
  std::uint8_t is_fast = 0;                // See ContactUpdater...
  std::uint8_t updates_every_substep = 0;  // ...for this too.
  std::int16_t padding = 0;
};

// An active body that follows its keys until `at`, with the traits and the mass that it has from then on.
struct Release {
  int body;
  double at;  // Substeps since the first frame.
  Traits traits;
  Mass mass;
};

// Indexed as Scene::bodies, with the ground last.
struct Bodies {
  // Metres. Far beyond any scene, and keeps broad-phase boxes within a float.
  static constexpr double kFarthest = 1e30;
  static constexpr double kRounding = 1e-24;  // A share of a squared velocity. See WarmStart().

  std::vector<Motion> motion;
  // The velocity without the last substep's contact and joint impulses. The difference is carried into the next substep
  // as its first guess, which saves a warm-start pass over the contacts.
  std::vector<PaddedVelocity> free_velocity;
  std::vector<BodyState> state;
  std::vector<Activity> activity;
  std::vector<Mass> mass;
  std::vector<Traits> traits;

  std::vector<Release> releases;        // In order of time.
  std::vector<std::uint8_t> partition;  // See zones.h.

  // These are empty unless the scene is directed.
  std::vector<MotionProperties> properties;
  std::vector<AllowedAxes> allowed_axes;
  std::vector<ColliderPose> collider_poses;
  std::vector<PlacementFrame> placements;
  std::vector<Kicks> kicks;
  std::vector<UnconstrainedMotion> unconstrained;  // Of the awake bodies, if `loads_applied`.

  bool loads_applied =
      false;  // Whether the present substep goes by flights. If not, all just fall. Set in each substep.

  bool has_properties() const { return !properties.empty(); }
  int size() const { return static_cast<int>(motion.size()); }
  int ground() const { return size() - 1; }
  std::optional<int> UnlessGround(int body) const { return body == ground() ? std::nullopt : std::optional(body); }
  bool IsActive(int body) const { return traits[body].role == Role::kActive; }
  bool IsAwake(int body) const { return IsActive(body) && activity[body].frozen == 0; }
  bool HasNeverWoken(int body) const {
    return activity[body].frozen != 0 && activity[body].wanted_multiplier < 0;
  }  // Never woken.
  bool Moves(int body) const { return IsAwake(body) || state[body].surface_speed > 0; }

  Vec3 Offset(int a, int b) const { return motion[b].displacement.position - motion[a].displacement.position; }

  // The velocity that contacts and joints gave in the last substep, less the rounding that ended contacts leave behind.
  Velocity WarmStart(int body) const {
    const auto difference = [](Vec3 now, Vec3 without) {
      const Vec3 warm_start = now - without;
      return LengthSquared(warm_start) > kRounding * (1 + LengthSquared(now)) ? warm_start : Vec3{};
    };
    const Velocity& velocity = motion[body].velocity;
    return {difference(velocity.linear, free_velocity[body].linear),
            difference(velocity.angular, free_velocity[body].angular)};
  }

  bool IsUnconstrained(int body) const { return LengthSquared(WarmStart(body).linear) == 0; }

  // In m/s², after the body's gravity scale and locks.
  Vec3 GravityOn(int body, const StepSettings& settings) const {
    return has_properties() ? properties[body].gravity : settings.gravity;
  }

  // In m/s²: the mean over the current substep, for an awake body that touches nothing.
  Vec3 Acceleration(int body, const StepSettings& settings) const {
    return loads_applied ? unconstrained[body].gain.linear / settings.step : settings.gravity;
  }

  // In m/s²: an upper bound on that acceleration at any point of the body's surface.
  double SurfaceAcceleration(int body, const StepSettings& settings) const {
    if (!loads_applied) return Length(settings.gravity);
    const Velocity& gain = unconstrained[body].gain;
    return (Length(gain.linear) + Length(gain.angular) * mass[body].max_extent) / settings.step;
  }

  // In m/s: how fast the two centres of mass approach along `axis`. If that is zero, their whole relative speed.
  double ClosingSpeed(const Pair& pair, Vec3 axis) const {
    const Vec3 relative = motion[pair.a].velocity.linear - motion[pair.b].velocity.linear;
    return LengthSquared(axis) == 0 ? Length(relative) : Dot(relative, axis);
  }

  // What is left of a move, or of a change of linear velocity, under the body's lock.
  Vec3 Unlocked(int body, Vec3 change) const {
    return traits[body].locked ? Scale(change, allowed_axes[body].position) : change;
  }

  // Changes the velocity, but not what is carried.
  void AddVelocity(int body, const Velocity& change) {
    motion[body].velocity += change;
    free_velocity[body] += change;
  }

  // Holds a body of a directed scene to its limits, and returns the change, which is not yet in `free_velocity`.
  Velocity LimitVelocity(int body) {
    const Velocity before = motion[body].velocity;
    motion[body].velocity = properties[body].Limited(before);
    return motion[body].velocity - before;
  }

  // The collider's axes, and its centre as seen from the centre of mass, in world space.
  ColliderPose WorldColliderPose(int body) const {
    ColliderPose collider_pose = {ToMatrix(state[body].orientation)};
    if (traits[body].has_collider_offset)
      collider_pose = {collider_pose.axes * collider_poses[body].axes,
                       collider_pose.axes * collider_poses[body].centre};
    return collider_pose;
  }

  // a · I b, for an active body's inertia tensor I in world space.
  double ThroughInertia(int body, Vec3 a, Vec3 b) const {
    const Vec3& inverse = mass[body].inverse_inertia;
    if (inverse.x == inverse.y && inverse.y == inverse.z) return Dot(a, b) / inverse.x;
    const Mat3 axes = ToMatrix(state[body].orientation);
    const Vec3 products = Scale(TransposeTimes(axes, a), TransposeTimes(axes, b));
    return products.x / inverse.x + products.y / inverse.y + products.z / inverse.z;
  }

  bool HasDiverged(int body) const {
    const BodyState& now = state[body];
    const bool in_range =
        now.travel + now.surface_speed + std::abs(now.orientation.w) < kFarthest;  // False for NaN too.
    return !in_range;
  }

  // How fast turning moves the body's surface, at most.
  double RotationSpeed(int body) const { return state[body].rotation_speed; }

  // Whether the body's pairs are safe for `seconds` more at its pace. False for NaN too.
  bool HasMarginFor(int body, double seconds) const {
    return state[body].travel + state[body].surface_speed * seconds <= activity[body].travel_limit;
  }

  void UpdateSurfaceSpeed(int body) {
    const Velocity& velocity = motion[body].velocity;
    state[body].rotation_speed = Length(velocity.angular) * mass[body].max_extent;
    state[body].surface_speed = Length(velocity.linear) + state[body].rotation_speed;
  }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(motion, free_velocity, state, activity);
  }
};

// Turns a keyed body into an active one. It must have no contacts.
inline void Activate(const Release& release, Bodies& bodies, BroadPhase& pairs) {
  bodies.traits[release.body] = release.traits;
  bodies.mass[release.body] = release.mass;
  pairs.Activate(release.body);
}

}  // namespace tumble
