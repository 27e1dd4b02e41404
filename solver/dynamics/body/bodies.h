// The bodies' state, as parallel arrays that are split by which loop reads them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "solver/collision/broad_phase.h"
#include "solver/collision/extrusion.h"
#include "solver/dynamics/body/motion_properties.h"
#include "solver/dynamics/step_context.h"
#include "solver/geometry/collider.h"
#include "solver/geometry/material.h"
#include "solver/geometry/placement.h"
#include "solver/geometry/silhouette.h"
#include "solver/math/quat.h"

namespace tumble {

class DeformingShape;

// Updated at the end of each substep or fine step.
template <class T>
struct alignas(64) BodyStateOf {
  QuatOf<T> orientation;
  DisplacementOf<T> displacement;  // The body's displacement when `orientation` was last updated.
  T travel;                        // An upper bound on how far its surface has moved in total, in metres.
  T rotation_travel;               // The part of `travel` that came from rotation or deformation.
  T surface_speed;                 // The rate at which `travel` grows, in m/s.
  T settled_since;                 // The substep since which the body has been below the settle thresholds.
  T still_since;                   // The substep since which the body has been below its freeze thresholds.
  T rotation_speed;                // The part of `surface_speed` that comes from rotation or deformation.
};
using BodyState = BodyStateOf<double>;

template <class T>
struct MassOf {
  T inverse_mass;             // 1/kg. 0 for a passive body.
  Vec3Of<T> inverse_inertia;  // About the principal axes. 0 for a passive body.
  Vec3Of<T> inertia;          // kg·m². 0 with a rotation lock, which turns off the kernel's gyroscopic step.
  T max_extent;               // The farthest that the surface moves per radian of rotation, in metres.
  T freeze_speed;             // m/s. Infinite if the RestTracker judges the body instead.
  T freeze_spin;              // rad/s.
};
using Mass = MassOf<double>;

// The properties of a body, other than its Mass. Only a release or a change of its cluster changes them.
// Those up to `size` are read in every step, and share a cache line.
struct alignas(64) Traits {
  Role role;
  bool may_freeze;
  bool has_collider_offset;  // Whether the collider's frame differs from the body's.
  bool locked;               // Whether it is active and has a locked axis.
  FlatAxes flat = kAllAxes;  // The world axes that it can neither move along nor tilt away from.
  int freeze_frames;         // How long it must be still before it freezes.
  Collider collider;
  double size;  // One "body thickness" (see tuning.h), in metres.
  // These two are infinite for a fixed or keyed body, so that a pair takes the lesser.
  double thickness = kInfiniteDistance;    // Its real thickness, which for a sheet is less than `size`. In metres.
  double min_rebound = kInfiniteDistance;  // The slowest rebound that could be seen under the world's gravity, in m/s.
  double max_bounce = 0;                   // Of any of its surfaces.
  double crushing_force = kInfiniteDistance;  // The most that a point of contact can bear, in newtons.
  int min_multiplier = 1;                     // See tuning::kSuddenLoad.
  Material material;
};

inline constexpr Traits kSpareTraits = {.role = Role::kWelded, .collider = {ColliderType::kCompound, {}}};

// One "body thickness" for a pair: that of its thinner active body. A passive body may be a plane, so it is ignored.
inline double PairSize(const Traits& a, const Traits& b) {
  if (a.role != Role::kActive) return b.size;
  return b.role != Role::kActive ? a.size : std::min(a.size, b.size);
}

// What the ContactUpdater, the AwakeSet and the Islands keep for each body.
struct Activity {
  double travel_at_update = 0;         // BodyState::travel at the body's last contact update.
  double travel_limit = -1;            // `travel_at_update` plus the body's speculative margin.
  float wanted_multiplier = 0;         // The island's smoothed target for `multiplier`, from its loads.
  std::int16_t needed_multiplier = 0;  // The fine multiplier that its motion needed in the last substep, or 0.
  std::int16_t multiplier = 1;         // The substep multiplier, which is the same throughout an awake island.
  std::uint8_t frozen = 0;
  std::uint8_t in_large_island = 0;  // See tuning::kLargeIsland.
  std::uint8_t is_debris = 0;  // See tuning::kMinPileBodies. Also set for a fixed body, so that a pair needs both.
  std::uint8_t impacts = 0;    // Since it last froze, up to tuning::kTumblingImpacts. A pile counts as that many.
  std::uint8_t is_fast = 0;    // See ContactUpdater.
  std::uint8_t updates_every_substep = 0;  // See ContactUpdater.
  std::uint8_t in_mechanism = 0;           // Whether it is active and has a joint. See Mechanisms.
  std::uint8_t has_started = 0;            // Whether it has been awake, and so has been through the Balance.
};

// What the JointSolver keeps for a body in a mechanism.
struct alignas(64) JointedState {
  Velocity last_change;   // Of its velocity, in the last divided substep.
  Velocity lag;           // Its velocity is that of the middle of that step. This brings it to the end.
  Vec3 added_inertia;     // In that step, about its principal axes. See Mechanism.
  double contact_strain;  // The largest of its contacts' since the last tick. See Islands::Island::strain.
};

// Whether a body is in balance, for one meaning of "slow".
struct SwayState {
  int frames_since_turn = kNone;  // Those of steady motion do not count. kNone if it has been fast since.
  int sway_frames = 0;            // The most between two turns, or 0 if it is not swaying.
  double balance_speed = 0;       // Of its fastest point when it was last in balance, in m/s. 0 once it has been fast.
};

// What the RestTracker keeps for each body, as of the end of the last frame in which the body was awake.
struct RestState {
  Displacement displacement{};
  double travel = 0;            // BodyState::travel.
  Velocity velocity{};          // The mean over that frame.
  Velocity velocity_at_turn{};  // `velocity` when its acceleration last turned round.
  double frames_to_stop = 0;    // At its present deceleration, or 0 if it is not slowing down.
  SwayState freezing;           // This is kept apart from the next, which depends on the sizes of all other bodies.
  SwayState settling;
  double point_speed = 0;  // This and the next are as in Report::Mover.
  double rest_speed = 0;
};

// What a body's island can ask of its supports, as of the last tick. See MaxImpulse().
struct IslandLoad {
  double mass = 0;   // kg. 0 if it is not known, or the island has joints, which can push with any force.
  double force = 0;  // Newtons: its weight with the most leverage, and what would stop it within a tick.
};

// How a body's surface moves by itself.
struct MovingSurface {
  Vec3 conveyor{};                           // Body::surface_velocity in the body's frame, in m/s.
  const DeformingShape* deformer = nullptr;  // It applies while the body is keyed.
};

// The moment at which a keyed body becomes active, with the traits and the mass that it has from then on.
struct Release {
  int body;
  double at;     // Substeps since the first frame.
  double until;  // The `at` of its next Return, or infinity.
  Traits traits;
  Mass mass;
  Pose pose;
  Velocity velocity;
};

// The substep from which a keyed body collides, if that is before the one of its release.
struct Birth {
  int body;
  double at;
};

// The substep at whose start an active body becomes keyed again.
struct Return {
  int body;
  double at;
  Traits traits;
  Mass mass;
};

// Indexed like Scene::bodies, then come the slots for the carriers of clusters, and the ground is last. A body that is
// keyed, fixed or anchored is *passive*.
struct Bodies {
  // A body that travels this many metres has diverged. The limit keeps broad-phase boxes within a float's range.
  static constexpr double kMaxDistance = 1e30;
  // A warm start whose square is below this fraction of the squared velocity is rounding noise.
  static constexpr double kWarmStartNoise = 1e-24;

  std::vector<Motion> motion;
  // The velocity without the last divided substep's contact and joint impulses. The difference from `motion` is the
  // warm start, which is applied to each body as a whole and so needs no pass over the contacts.
  std::vector<PaddedVelocity> free_velocity;
  std::vector<BodyState> state;
  std::vector<Activity> activity;
  std::vector<RestState> rest;
  std::vector<IslandLoad> island_loads;  // Kept up to date only if the scene has a keyed body.
  std::vector<Mass> mass;
  std::vector<Traits> traits;

  int scene_count = 0;                  // How many bodies the scene has.
  std::vector<Mass> anchored_mass;      // The mass that an anchored body has when it is active. See Clusters.
  std::vector<Release> releases;        // In order of time.
  std::vector<Birth> births;            // In order of time.
  std::vector<Return> returns;          // In order of time.
  std::vector<std::uint64_t> seeds;     // From each body's id and Settings::seed. Empty if that is 0.
  std::vector<std::uint8_t> partition;  // The partition that owns each body. See Partitioner.

  std::vector<Silhouette> silhouettes;  // Empty unless a field acts by area.
  std::vector<JointedState> jointed;    // Empty in a scene without joints.

  // These are empty unless the scene has forces, damping, locks, releases or the like.
  std::vector<MotionProperties> properties;
  std::vector<AllowedAxes> allowed_axes;
  std::vector<ColliderPose> collider_poses;
  std::vector<PlacementFrame> placements;
  std::vector<MovingSurface> surfaces;
  std::vector<VelocityJump> velocity_jumps;
  std::vector<UnconstrainedMotion> unconstrained;  // Valid for awake bodies, if `loads_applied`.

  // Whether the current substep uses `unconstrained`. If not, every body feels just the world's gravity. This only
  // saves time: what a body does must depend on IsLoaded() alone.
  bool loads_applied = false;
  std::int64_t loads_substep = 0;  // The current substep, if so.

  bool any_speed_limit = false;  // Whether any body has one.
  Vec3 gravity_change{};         // What keys add to the world's gravity in the current substep, in m/s².

  // Whether the body is awake, and feels more than the world's gravity in the current substep.
  bool IsLoaded(int body) const { return loads_applied && unconstrained[body].loaded_until >= loads_substep; }

  bool has_properties() const { return !properties.empty(); }
  int size() const { return static_cast<int>(motion.size()); }
  int ground() const { return size() - 1; }
  std::optional<int> UnlessGround(int body) const { return body == ground() ? std::nullopt : std::optional(body); }
  bool IsActive(int body) const { return traits[body].role == Role::kActive; }
  // The body of a pair to which its contacts belong.
  int FirstActive(int a, int b) const { return IsActive(a) ? a : b; }
  // Whether it is active, or would be but for its welds.
  bool IsSimulated(int body) const { return traits[body].role >= Role::kActive; }
  // The order of two bodies in the outputs: a simulated one first, and the lower index first if both are.
  bool ComesFirst(int a, int b) const { return IsSimulated(a) && (!IsSimulated(b) || a < b); }
  const Mass& OwnMass(int body) const {
    return traits[body].role == Role::kAnchored ? anchored_mass[body] : mass[body];
  }
  bool IsAwake(int body) const { return IsActive(body) && activity[body].frozen == 0; }
  bool HasNeverWoken(int body) const { return activity[body].frozen != 0 && activity[body].has_started == 0; }
  bool IsConveyor(int body) const { return has_properties() && LengthSquared(surfaces[body].conveyor) > 0; }
  const DeformingShape* DeformerOf(int body) const {
    return traits[body].role == Role::kKeyed && has_properties() ? surfaces[body].deformer : nullptr;
  }
  bool InMechanism(int body) const { return activity[body].in_mechanism != 0; }

  bool AreDebris(int a, int b) const { return (activity[a].is_debris & activity[b].is_debris) != 0; }
  bool Moves(int body) const { return IsAwake(body) || state[body].surface_speed > 0; }
  double RotationSpeed(int body) const { return state[body].rotation_speed; }
  double StepOf(int body, const StepSettings& settings) const { return settings.StepAt(activity[body].multiplier); }
  Vec3 Offset(int a, int b) const { return motion[b].displacement.position - motion[a].displacement.position; }

  // The longer step of the pair's awake bodies, in seconds.
  double StepOf(int a, int b, const StepSettings& settings) const {
    if (!IsFine(activity[a].multiplier | activity[b].multiplier)) return settings.step;
    return std::max(StepOf(IsAwake(a) ? a : b, settings), StepOf(IsAwake(b) ? b : a, settings));
  }

  // The radius of a sphere about a body's centre of mass that holds its collider.
  double BoundingRadius(int body) const {
    const Collider& collider = traits[body].collider;
    return mass[body].max_extent + (collider.type == ColliderType::kSphere ? collider.half.x : 0);
  }

  // Includes the displacement that the body has had since its BodyState was updated.
  Pose CurrentPose(int body) const {
    const Displacement& now = motion[body].displacement;
    return {now.position, Rotated(state[body].orientation, now.rotation - state[body].displacement.rotation)};
  }

  // The velocity at the end of the last substep, for the outputs.
  Velocity CurrentVelocity(int body) const {
    return InMechanism(body) && IsAwake(body) ? motion[body].velocity + jointed[body].lag : motion[body].velocity;
  }

  // What gravity or the unconstrained motion adds to an awake body's velocity in one divided substep.
  Velocity FreeChange(int body, const StepSettings& settings, int multiplier) const {
    if (loads_applied) return unconstrained[body].delta_v * (1.0 / multiplier);
    return {settings.gravity * settings.step * (1.0 / multiplier), {}};
  }

  // The momentum, and the angular momentum about the centre of mass, of a simulated body at this velocity.
  Vec6 MomentumOf(int body, const Velocity& velocity) const {
    const Vec3 linear = velocity.linear / OwnMass(body).inverse_mass;
    if (LengthSquared(velocity.angular) == 0) return {linear, {}};
    const Quat& orientation = state[body].orientation;
    const Vec3 spin = Rotate(Conjugate(orientation), velocity.angular);
    return {linear, Rotate(orientation, Scale(spin, Reciprocal(OwnMass(body).inverse_inertia)))};
  }

  // The velocity change from contacts and joints in the last divided substep. Rounding noise is returned as 0.
  Velocity WarmStart(int body) const {
    const auto difference = [](Vec3 now, Vec3 without) {
      const Vec3 warm_start = now - without;
      return LengthSquared(warm_start) > kWarmStartNoise * (1 + LengthSquared(now)) ? warm_start : Vec3{};
    };
    const Velocity& velocity = motion[body].velocity;
    return {difference(velocity.linear, free_velocity[body].linear),
            difference(velocity.angular, free_velocity[body].angular)};
  }

  // Whether no contact or joint pushed the body in the last divided substep.
  bool IsUnconstrained(int body) const { return LengthSquared(WarmStart(body).linear) == 0; }

  // In m/s², after the body's gravity scale and locks.
  Vec3 GravityOn(int body, const StepSettings& settings) const {
    return has_properties() ? properties[body].gravity : settings.gravity;
  }

  // The same with keyed gravity, for the current substep.
  Vec3 KeyedGravityOn(int body) const {
    return properties[body].gravity +
           Scale(gravity_change * properties[body].gravity_scale, allowed_axes[body].position);
  }

  // In m/s²: the mean over the current substep, for an awake body that touches nothing.
  Vec3 Acceleration(int body, const StepSettings& settings) const {
    return IsLoaded(body) ? unconstrained[body].delta_v.linear / settings.step : settings.gravity;
  }

  // In m/s²: an upper bound on the unconstrained acceleration of any point of the body's surface.
  double SurfaceAcceleration(int body, const StepSettings& settings) const {
    if (!IsLoaded(body)) return Length(settings.gravity);
    const Velocity& delta_v = unconstrained[body].delta_v;
    return (Length(delta_v.linear) + Length(delta_v.angular) * mass[body].max_extent) / settings.step;
  }

  // In m/s: how fast the centres of mass approach along `axis`, or their whole relative speed if `axis` is zero.
  double ClosingSpeed(const Pair& pair, Vec3 axis) const {
    const Vec3 relative = motion[pair.a].velocity.linear - motion[pair.b].velocity.linear;
    return LengthSquared(axis) == 0 ? Length(relative) : Dot(relative, axis);
  }

  // A displacement or a linear velocity, with the body's locked axes zeroed.
  Vec3 AllowedPart(int body, Vec3 change) const {
    return traits[body].locked ? Scale(change, allowed_axes[body].position) : change;
  }

  // Applies the body's locks and speed limits to a velocity.
  Velocity Constrained(int body, const Velocity& velocity) const {
    return has_properties() ? properties[body].Limited(Allowed(allowed_axes[body], velocity)) : velocity;
  }

  // Changes the velocity and leaves the warm start as it is.
  void AddVelocity(int body, const Velocity& change) {
    motion[body].velocity += change;
    free_velocity[body] += change;
  }

  // Applies the body's speed limits, and returns the change, which the caller must add to `free_velocity`.
  Velocity LimitVelocity(int body) {
    TUMBLE_ASSERT(has_properties());
    const Velocity before = motion[body].velocity;
    motion[body].velocity = properties[body].Limited(before);
    return motion[body].velocity - before;
  }

  // The collider's axes and centre in the body's frame.
  ColliderPose LocalColliderPose(int body) const {
    return traits[body].has_collider_offset ? collider_poses[body] : ColliderPose();
  }

  // The collider's axes, and its centre relative to the centre of mass, both in world space.
  ColliderPose WorldColliderPose(int body) const {
    const Mat3 axes = ToMatrix(state[body].orientation);
    if (!traits[body].has_collider_offset) return {axes};
    return {axes * collider_poses[body].axes, axes * collider_poses[body].centre};
  }

  // a · I b, for an active body's inertia tensor I in world space.
  double InertiaProduct(int body, Vec3 a, Vec3 b) const {
    TUMBLE_ASSERT(IsActive(body));
    const Vec3& inverse = mass[body].inverse_inertia;
    if (inverse.x == inverse.y && inverse.y == inverse.z) return Dot(a, b) / inverse.x;
    const Mat3 axes = ToMatrix(state[body].orientation);
    const Vec3 products = Scale(TransposeTimes(axes, a), TransposeTimes(axes, b));
    return products.x / inverse.x + products.y / inverse.y + products.z / inverse.z;
  }

  bool HasDiverged(int body) const {
    const BodyState& now = state[body];
    const bool in_range =
        now.travel + now.surface_speed + std::abs(now.orientation.w) < kMaxDistance;  // False for NaN.
    return !in_range;
  }

  // Whether the body stays within its margin for `seconds` more at its current speed. False for NaN.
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
    archive(motion, free_velocity, state, activity, rest, island_loads, jointed);
  }
};

// Makes a keyed body active. Its existing contacts treat it as passive, so the caller must end or replace them.
inline void Activate(const Release& release, Bodies& bodies, BroadPhase& pairs) {
  TUMBLE_ASSERT(bodies.traits[release.body].role == Role::kKeyed && release.traits.role == Role::kActive);
  bodies.traits[release.body] = release.traits;
  bodies.mass[release.body] = release.mass;
  bodies.properties[release.body].simulated_from = release.at;
  pairs.Activate(release.body);
}

}  // namespace tumble
