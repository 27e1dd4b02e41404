#include "solver/simulation/setup.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/dynamics/tuning.h"

namespace tumble {
namespace {

int UpIndex(const Settings& settings) { return settings.up_axis == UpAxis::kY ? 1 : 2; }

Vec3 Up(const Settings& settings) {
  Vec3 up{};
  up[UpIndex(settings)] = 1;
  return up;
}

// How many times `part` goes into `whole`, to the nearest, within [1, most].
int Parts(double whole, double part, int most) {
  return static_cast<int>(std::clamp(std::round(whole / part), 1.0, static_cast<double>(most)));
}

WorldSettings ToWorldSettings(const Settings& settings) {
  const Vec3 gravity = settings.gravity ? ToVec3(*settings.gravity) : Up(settings) * -kStandardGravity;
  const double step = 1 / settings.fps / settings.substeps;
  // A body at rest must not bounce off the speed that one substep of gravity gives it.
  const double slowest_bounce = std::max(tuning::kSlowestBounce, 2 * Length(gravity) * step);
  return {.gravity = gravity,
          .step = step,
          .substeps = settings.substeps,
          .tick_steps = Parts(1 / tuning::kTickRate, step, settings.substeps),
          .settle_speed = settings.settle.speed,
          .settle_spin = settings.settle.spin,
          .slowest_bounce = slowest_bounce,
          .closing_speed = slowest_bounce / 2,
          .closing_time = 3 * step};
}

void Append(const Traits& traits, const Mass& mass, const Pose& pose, const Velocity& velocity, Bodies& bodies) {
  const Displacement displacement = {pose.position, {}};
  Progress progress{};
  progress.orientation = pose.orientation;
  progress.displacement = displacement;
  bodies.motion.push_back({velocity, displacement});
  bodies.coasting.push_back(velocity);
  bodies.progress.push_back(progress);
  bodies.activity.emplace_back();
  bodies.mass.push_back(mass);
  bodies.traits.push_back(traits);
  bodies.UpdatePace(bodies.size() - 1);
}

void AddBody(const Settings& settings, const Body& body, const Collider& collider, const Pose& pose, Bodies& bodies) {
  const bool active = body.kind == Kind::kActive;
  const Role passive_role = body.keys.empty() ? Role::kFixed : Role::kKeyed;
  const Traits traits = {.role = active ? Role::kActive : passive_role,
                         .collider = collider,
                         .size = Size(collider),
                         .friction = body.friction,
                         .bounce = body.bounce,
                         .freeze_frames = std::max(settings.freeze.frames, body.freeze.frames),
                         .may_freeze = body.freeze.enabled.value_or(settings.freeze.enabled)};
  Mass mass{};
  mass.reach = Reach(collider);
  if (!active) return Append(traits, mass, pose, {}, bodies);

  mass.inverse_mass = 1 / body.mass;
  mass.inertia = UnitInertia(collider) * body.mass;
  // A turned cube's sides differ in their last bits. Without that it needs no gyroscopic step.
  if (Largest(mass.inertia) - Smallest(mass.inertia) < 1e-12 * mass.inertia.y)
    mass.inertia.x = mass.inertia.z = mass.inertia.y;
  mass.inverse_inertia = {1 / mass.inertia.x, 1 / mass.inertia.y, 1 / mass.inertia.z};
  mass.freeze_speed = std::max(settings.freeze.speed, body.freeze.speed);
  mass.freeze_spin = std::max(settings.freeze.spin, body.freeze.spin);
  const Velocity velocity = {ToVec3(body.velocity), ToVec3(body.angular_velocity)};
  Append(traits, mass, pose, velocity, bodies);

  const auto first_slow_step = [&](double speed, double spin) {
    return Length(velocity.linear) > speed || Length(velocity.angular) > spin ? 1 : 0;
  };
  bodies.progress.back().settled_since = first_slow_step(settings.settle.speed, settings.settle.spin);
  bodies.progress.back().still_since = first_slow_step(mass.freeze_speed, mass.freeze_spin);
}

void AddGround(const Settings& settings, Bodies& bodies) {
  const Traits traits = {.role = Role::kFixed,
                         .collider = {ColliderType::kPlane, {}},
                         .size = 0,
                         .friction = settings.ground.friction.value_or(-1),
                         .bounce = settings.ground.bounce.value_or(-1),
                         .freeze_frames = 0,
                         .may_freeze = false};
  // A third of a turn about (1, 1, 1) takes Z to Y with no rounding.
  const Quat z_to_up = settings.up_axis == UpAxis::kY ? Quat{{-0.5, -0.5, -0.5}, 0.5} : kNoRotation;
  Append(traits, {}, {Up(settings) * settings.ground.height, z_to_up}, {}, bodies);
  bodies.activity.back().next_look = 0;
}

// The value that half of the active bodies are under.
template <class Measure>
double ActiveMedian(const Bodies& bodies, const Measure& measure) {
  std::vector<double> values;
  for (int body = 0; body < bodies.size(); ++body) {
    if (bodies.IsActive(body)) values.push_back(measure(body));
  }
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

BroadPhase MakeBroadPhase(const Settings& settings, const Bodies& bodies) {
  std::vector<BroadPhase::Proxy> proxies;
  proxies.reserve(bodies.size());
  for (const Traits& traits : bodies.traits) proxies.push_back({traits.role, traits.collider.type});
  Vec3 middle{};
  for (int axis = 0; axis < 3; ++axis) {
    middle[axis] = ActiveMedian(bodies, [&](int body) { return bodies.motion[body].displacement.position[axis]; });
  }
  const std::int64_t most_pairs = 1'000'000 + std::int64_t{100} * bodies.size();  // A pile has about ten a body.
  BroadPhase pairs(std::move(proxies), middle, most_pairs);
  if (settings.ground.enabled) pairs.SetGround(UpIndex(settings), settings.ground.height);
  return pairs;
}

}  // namespace

Setup SetUp(const Scene& scene) {
  const Settings& settings = scene.settings;
  Setup setup;
  Bodies bodies;
  for (const Body& body : scene.bodies) {
    const int index = bodies.size();
    std::optional<KeyTrack> track;
    if (!body.keys.empty()) track.emplace(body.keys);
    const Matrix placement = track ? track->At(settings.from_time) : body.matrix;
    const Fitting fitting = FitShape(body.shape, placement);
    setup.starts.push_back({placement, PoseOf(fitting, placement)});
    AddBody(settings, body, fitting.collider, setup.starts.back().pose, bodies);
    if (!fitting.exact) setup.approximated.push_back(index);
    if (track) setup.keyed.push_back({index, *std::move(track), fitting});
  }
  AddGround(settings, bodies);

  // A keyed body's slack is on the scale of what it pushes, be it a sheet or a ship.
  const double usual_size = ActiveMedian(bodies, [&](int body) { return bodies.traits[body].size; });
  for (const KeyedBody& keyed : setup.keyed) bodies.traits[keyed.body].size = usual_size;

  BroadPhase pairs = MakeBroadPhase(settings, bodies);
  setup.world = std::make_unique<World>(ToWorldSettings(settings), std::move(bodies), std::move(pairs));
  return setup;
}

}  // namespace tumble
