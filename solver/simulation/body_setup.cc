// Builds the solver's bodies from the scene's.
#include <algorithm>
#include <limits>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "solver/dynamics/body/locks.h"
#include "solver/geometry/solid.h"
#include "solver/scene/archive.h"
#include "solver/simulation/joint_rules.h"
#include "solver/simulation/setup.h"

namespace tumble {
namespace {

constexpr std::array<bool, 3> kUnlocked = {};

bool IsLocked(const Body& body) {
  return body.kind == Kind::kActive && (body.lock.position != kUnlocked || body.lock.rotation != kUnlocked);
}

template <class BodyOrSettings>
bool HasDampingOrLimits(const BodyOrSettings& owner) {
  return owner.linear_damping != 0 || owner.angular_damping != 0 || owner.max_speed || owner.max_spin;
}

bool NeedsMotionProperties(const Body& body) {
  return body.kind == Kind::kActive && (HasDampingOrLimits(body) || body.gravity_scale != 1 || body.release_time ||
                                        !body.keys.empty() || body.center_of_mass || body.inertia);
}

// Takes a body, a part or the ground.
bool HasRollingOrStaticFriction(const auto& owner) { return owner.rolling_friction > 0 || owner.static_friction; }

bool HasPartWithLongRows(const Shape& shape) {
  if (const auto* mesh = std::get_if<Mesh>(&shape)) return !mesh->keys.empty();
  const auto* compound = std::get_if<Compound>(&shape);
  return compound != nullptr && std::ranges::any_of(compound->parts, [](const Part& part) {
           return HasRollingOrStaticFriction(part) || HasPartWithLongRows(part.shape);
         });
}

AllowedAxes ToAllowedAxes(const Lock& lock) {
  const auto mask = [](const std::array<bool, 3>& locked) {
    return Vec3{locked[0] ? 0.0 : 1.0, locked[1] ? 0.0 : 1.0, locked[2] ? 0.0 : 1.0};
  };
  return {mask(lock.position), mask(lock.rotation)};
}

double LowerLimit(const std::optional<double>& a, const std::optional<double>& b) {
  constexpr double kNoLimit = std::numeric_limits<double>::infinity();
  return std::min(a.value_or(kNoLimit), b.value_or(kNoLimit));
}

void Append(const Traits& traits, const Mass& mass, const Pose& pose, Bodies& bodies) {
  const Displacement displacement = {pose.position, {}};
  bodies.motion.push_back({.displacement = displacement});
  bodies.free_velocity.emplace_back();
  bodies.state.push_back({.orientation = pose.orientation, .displacement = displacement});
  bodies.activity.push_back({.is_debris = static_cast<std::uint8_t>(traits.role == Role::kFixed)});
  bodies.island_loads.emplace_back();
  bodies.rest.push_back({.displacement = displacement});
  bodies.mass.push_back(mass);
  bodies.traits.push_back(traits);
}

// Whether anything other than gravity, contacts and joints affects the motion. If not, no body gets MotionProperties.
bool HasMotionProperties(const Scene& scene) {
  return !scene.forces.empty() || !scene.impulses.empty() || !scene.fields.empty() || !scene.targets.empty() ||
         !scene.settings.gravity_keys.empty() || HasDampingOrLimits(scene.settings) || NeedsLongRows(scene) ||
         std::ranges::any_of(scene.bodies, NeedsMotionProperties);
}

// Without any threshold the RestTracker judges the body, and a large one needs more time to show that it is in balance.
void SetFreezing(const Settings& settings, const Body& body, Traits& traits, Mass& mass) {
  const Freeze& world = settings.freeze;
  if (world.speed || world.spin || body.freeze.speed > 0 || body.freeze.spin > 0) {
    mass.freeze_speed = std::max(world.speed.value_or(kDefaultRestSpeed), body.freeze.speed);
    mass.freeze_spin = std::max(world.spin.value_or(kDefaultRestSpin), body.freeze.spin);
    return;
  }
  mass.freeze_speed = mass.freeze_spin = std::numeric_limits<double>::infinity();
  const double gravity = Length(GravityOf(settings) * body.gravity_scale);
  if (gravity == 0 || traits.freeze_frames != Freeze().frames) return;
  const double frames = std::ceil(tuning::kBalanceTime * std::sqrt(Width(traits.collider) / gravity) * settings.fps);
  traits.freeze_frames = static_cast<int>(std::clamp<double>(frames, traits.freeze_frames, kMostFrames));
}

double MaxBounce(const Traits& traits, std::span<const Surface> surfaces) {
  double bounce = traits.material.bounce.value;
  if (traits.collider.compound == nullptr) return bounce;
  for (const ChildShape& child : traits.collider.compound->children) {
    if (child.surface != kNone) bounce = std::max(bounce, surfaces[child.surface].material.bounce.value);
  }
  return bounce;
}

void AddBody(const Settings& settings, const Body& body, const Solid& solid, const Pose& pose, Bodies& bodies) {
  const Collider& collider = solid.fitting.collider;
  const ColliderPose collider_pose = solid.collider_pose.value_or(ColliderPose());
  Traits traits = {.role = Role::kFixed,
                   .may_freeze = body.freeze.enabled.value_or(settings.freeze.enabled),
                   .has_collider_offset = solid.collider_pose.has_value(),
                   .locked = IsLocked(body),
                   .freeze_frames = std::max(settings.freeze.frames, body.freeze.frames),
                   .collider = collider,
                   .size = Size(collider),
                   .material = MaterialOf(body)};
  Mass mass = {.max_extent = MaxExtent(collider) + Length(collider_pose.centre)};
  if (body.kind == Kind::kPassive) return Append(traits, mass, pose, bodies);

  traits.role = Role::kActive;
  traits.flat = FlatAxesOf(ToAllowedAxes(body.lock));
  // A body that is locked to a plane is measured within that plane, so that a sprite does not count as thin.
  if (traits.flat != 0) {
    traits.size = Size(Extruded(traits.flat, collider, ToMatrix(pose.orientation) * collider_pose.axes));
  }
  mass.inverse_mass = 1 / solid.mass;
  mass.inverse_inertia = {1 / solid.inertia.x, 1 / solid.inertia.y, 1 / solid.inertia.z};
  if (body.lock.rotation == kUnlocked) mass.inertia = solid.inertia;
  SetFreezing(settings, body, traits, mass);
  traits.thickness = traits.flat == 0 ? Thickness(collider) : traits.size;
  traits.min_rebound = tuning::kMinReboundSpeed * std::sqrt(Length(GravityOf(settings)) * traits.size);
  const double sag = Length(GravityOf(settings)) / Square(settings.fps * settings.substeps * tuning::kStiffness);
  const double crush = tuning::kSuddenLoad * sag / traits.thickness;
  traits.min_multiplier =
      static_cast<int>(std::clamp<double>(std::ceil(std::sqrt(crush / tuning::kMaxCrush)), 1, kMaxPlainMultiplier));
  Append(traits, mass, pose, bodies);
  if (body.keys.empty() && !body.release_time)
    bodies.activity.back().multiplier = static_cast<std::int16_t>(traits.min_multiplier);
  bodies.activity.back().frozen = body.start_frozen ? 1 : 0;
}

// Completes the body that AddBody() appended last. `pose` is the body's pose under `placement`.
void AddMotionProperties(const Settings& settings, const Body& body, const Solid& solid, const Matrix& placement,
                         const Pose& pose, Bodies& bodies) {
  const Mat3 axes = ToMatrix(pose.orientation);
  const AllowedAxes allowed_axes = ToAllowedAxes(body.lock);
  const Vec3 gravity = Scale(GravityOf(settings) * body.gravity_scale, allowed_axes.position);
  const bool has_world_gravity = LengthSquared(gravity - GravityOf(settings)) == 0;
  const double linear_damping = settings.linear_damping + body.linear_damping;
  bodies.properties.push_back(
      {.gravity = gravity,
       .charge = body.charge,
       .linear_damping = linear_damping,
       .angular_damping = settings.angular_damping + body.angular_damping,
       .max_speed = LowerLimit(settings.max_speed, body.max_speed),
       .max_spin = LowerLimit(settings.max_spin, body.max_spin),
       .may_fall_slowly = body.gravity_scale != 1 || linear_damping > 0 || settings.max_speed || body.max_speed,
       .gravity_only = body.kind == Kind::kPassive ||
                       (has_world_gravity && !HasDampingOrLimits(settings) && !HasDampingOrLimits(body)),
       .gravity_scale = body.gravity_scale});
  bodies.allowed_axes.push_back(allowed_axes);
  bodies.collider_poses.push_back(solid.collider_pose.value_or(ColliderPose()));
  const Mat3 linear = TransposeTimes(axes, Linear(placement));
  bodies.placements.push_back({linear, -(linear * solid.fitting.centre)});
  const Vec3 conveyor = ToVec3(body.surface_velocity);
  const Vec3 scales = ColumnLengths(linear);
  bodies.surfaces.push_back({NormalizedOr(linear * Scale(conveyor, Reciprocal(scales)), {}) * Length(conveyor)});
  bodies.velocity_jumps.emplace_back();
  bodies.unconstrained.emplace_back();
}

// How many bodies have a joint that may lock them to something else.
int CountWeldedBodies(const Scene& scene, std::span<const BondSite> bonds) {
  std::unordered_set<std::string_view> welded;
  for (const BondSite& bond : bonds) {
    welded.insert({scene.bodies[bond.a].id, scene.bodies[bond.b == kNone ? bond.a : bond.b].id});
  }
  for (const Joint& joint : scene.joints) {
    if (RulesOf(joint, 0).layout.IsWeld()) welded.insert({joint.a, joint.b ? *joint.b : joint.a});
  }
  return static_cast<int>(welded.size());
}

void AddCarrierSlots(int count, Bodies& bodies) {
  for (int i = 0; i < count; ++i) Append(kSpareTraits, {}, {{}, kNoRotation}, bodies);
  if (!bodies.has_properties()) return;
  bodies.properties.resize(bodies.size(), {.gravity_only = true});
  bodies.allowed_axes.resize(bodies.size());
  bodies.surfaces.resize(bodies.size());
  bodies.velocity_jumps.resize(bodies.size());
  bodies.unconstrained.resize(bodies.size());
}

void AddGround(const Settings& settings, Bodies& bodies) {
  const Ground& ground = settings.ground;
  const Traits traits = {
      .role = Role::kFixed,
      .collider = {ColliderType::kPlane, {}},
      .max_bounce = ground.bounce.value_or(0),
      .material = {{ground.friction.value_or(Coefficient::kUseOther)},
                   {ground.bounce.value_or(Coefficient::kUseOther)},
                   ground.rolling_friction,
                   {ground.static_friction.value_or(ground.friction.value_or(Coefficient::kUseOther))}}};
  // The plane's normal is its Z axis. A third of a turn about (1, 1, 1) takes Z to Y with no rounding error.
  const Quat z_to_up = settings.up_axis == UpAxis::kY ? Quat{{-0.5, -0.5, -0.5}, 0.5} : kNoRotation;
  Append(traits, {}, {Up(settings) * ground.height, z_to_up}, bodies);
  bodies.activity.back().travel_limit = 0;
  if (!bodies.has_properties()) return;
  bodies.unconstrained.emplace_back();
  bodies.allowed_axes.emplace_back();
  bodies.surfaces.emplace_back();
}

// A body that starts above its thresholds cannot count as at rest before substep 1.
void SetInitialVelocity(const Settings& settings, int body, const Velocity& velocity, Bodies& bodies) {
  bodies.AddVelocity(body, velocity);
  bodies.UpdateSurfaceSpeed(body);
  const auto first_slow_step = [&](double speed, double spin) {
    return Length(velocity.linear) > speed || Length(velocity.angular) > spin ? 1 : 0;
  };
  bodies.state[body].settled_since =
      first_slow_step(settings.settle.speed.value_or(0), settings.settle.spin.value_or(0));
  bodies.state[body].still_since = first_slow_step(bodies.mass[body].freeze_speed, bodies.mass[body].freeze_spin);
}

void SetUpBody(const Settings& settings, const Body& body, bool has_properties, ShapeLibrary& library, Bodies& bodies,
               Setup& setup) {
  const int index = bodies.size();
  const double activation_time = ActivationTime(settings, body);
  std::optional<KeyTrack> track;
  if (!body.keys.empty() || body.release_time) track = TrackOf(body);
  // The mass and the collider have the scale that the body has when it starts to be simulated. If that is the same at
  // all times, they come from the first frame, so that their rounding does not depend on when that is.
  const Matrix placement = track ? track->At(track->Deforms() ? activation_time : settings.from_time) : body.matrix;
  const Solid solid = MakeSolid(body, placement, library);
  const Pose pose = PoseOf(solid.fitting, placement);
  const Matrix released = track ? track->At(activation_time) : placement;
  setup.initial.push_back({released, track ? PoseOf(solid.fitting, released) : pose});
  if (solid.low_inertia) setup.issues.low_inertia.push_back(index);
  if (solid.far_centre) setup.issues.far_centre.push_back(index);
  AddBody(settings, body, solid, track ? PoseOf(solid.fitting, track->At(settings.from_time)) : pose, bodies);
  bodies.traits[index].max_bounce = MaxBounce(bodies.traits[index], library.store().surfaces);
  if (has_properties) AddMotionProperties(settings, body, solid, placement, pose, bodies);

  // A passive body whose surface moves counts as keyed, even if it stays in place.
  const bool surface_moves = !solid.mesh_tracks.empty() || body.surface_velocity != Vector{};
  if (!track && surface_moves && body.kind == Kind::kPassive) track.emplace(std::vector<Key>{{0, body.matrix}});

  const Velocity velocity = {ToVec3(body.velocity), ToVec3(body.angular_velocity)};
  if (!track) return SetInitialVelocity(settings, index, bodies.Constrained(index, velocity), bodies);
  KeyedBody& keyed = setup.script.keyed.emplace_back(KeyedBody{index, *std::move(track), solid.fitting});
  if (!solid.mesh_tracks.empty() || keyed.track.Deforms()) {
    keyed.deformer = std::make_unique<DeformingShape>(solid, keyed.track, activation_time);
    const Interval first_frame = {settings.from_time, FrameTime(settings, 1)};
    keyed.deformer->BeginSubstep(first_frame, first_frame);
    bodies.surfaces[index].deformer = keyed.deformer.get();
  }
}

}  // namespace

bool NeedsLongRows(const Scene& scene) {
  const auto long_rows = [](const Body& body) {
    return HasRollingOrStaticFriction(body) || IsLocked(body) || HasPartWithLongRows(body.shape) ||
           body.surface_velocity != Vector{} || (body.keys.size() > 1 && KeyTrack(body.keys).Deforms());
  };
  return HasRollingOrStaticFriction(scene.settings.ground) || std::ranges::any_of(scene.bodies, long_rows) ||
         std::ranges::any_of(scene.shapes, [](const auto& named) { return HasPartWithLongRows(named.second); });
}

Bodies MakeBodies(const Scene& scene, std::span<const BondSite> bonds, ShapeLibrary& library, Setup& setup) {
  const bool has_properties = HasMotionProperties(scene);
  const bool has_area_field = std::ranges::any_of(scene.fields, ActsByArea);
  const int carriers = CountWeldedBodies(scene, bonds);
  Bodies bodies;
  const auto reserve = [&](auto&... lists) { (lists.reserve(scene.bodies.size() + carriers + 1), ...); };
  reserve(bodies.motion, bodies.free_velocity, bodies.state, bodies.activity, bodies.rest, bodies.island_loads,
          bodies.mass, bodies.traits, setup.initial);
  for (const Body& body : scene.bodies) SetUpBody(scene.settings, body, has_properties, library, bodies, setup);
  TUMBLE_ASSERT(bodies.properties.size() == (has_properties ? scene.bodies.size() : 0));
  bodies.scene_count = bodies.size();
  AddCarrierSlots(carriers, bodies);
  AddGround(scene.settings, bodies);
  if (scene.settings.seed != 0) {
    for (const Body& body : scene.bodies) bodies.seeds.push_back(Hash(body.id, scene.settings.seed));
    bodies.seeds.resize(bodies.size());
  }
  for (int body = 0; body < bodies.scene_count && has_area_field; ++body)
    bodies.silhouettes.emplace_back(bodies.traits[body].collider, bodies.LocalColliderPose(body).axes);
  if (!scene.joints.empty() || !bonds.empty()) bodies.jointed.resize(bodies.size());
  return bodies;
}

}  // namespace tumble
