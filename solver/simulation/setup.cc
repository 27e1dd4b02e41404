#include "solver/simulation/setup.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/dynamics/tuning.h"
#include "solver/scene/clock.h"
#include "solver/simulation/body_setup.h"
#include "solver/simulation/joint_setup.h"
#include "solver/simulation/timeline.h"

namespace tumble {
namespace {

// How many times `part` goes into `whole`, to the nearest, within [1, most].
int Parts(double whole, double part, int most) {
  return static_cast<int>(std::clamp(std::round(whole / part), 1.0, static_cast<double>(most)));
}

// Dense packing gives about six contacts a body, or some for each pair if it is concave.
std::int64_t MostContacts(const Bodies& bodies) {
  std::int64_t most = 100'000;
  for (const Traits& traits : bodies.traits) most += IsConvex(traits.collider) ? 30 : 300;
  return most;
}

StepSettings ToStepSettings(const Scene& scene, const Bodies& bodies) {
  const Settings& settings = scene.settings;
  const Vec3 gravity = GravityOf(settings);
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
          .closing_time = 3 * step,
          .locks_or_rolling = HasLocksOrRolling(scene),
          .max_contacts = MostContacts(bodies)};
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

Vec3 MiddleOf(const Bodies& bodies) {
  Vec3 middle{};
  for (int axis = 0; axis < 3; ++axis) {
    middle[axis] = ActiveMedian(bodies, [&](int body) { return bodies.motion[body].displacement.position[axis]; });
  }
  return middle;
}

BroadPhase MakeBroadPhase(const Scene& scene, const Bodies& bodies, const ShapeStore& shapes, Vec3 middle) {
  std::vector<BroadPhase::Proxy> proxies;
  proxies.reserve(bodies.size());
  std::vector<int> parted;
  const auto has_surface = [](const ChildShape& child) { return child.surface != kNone; };
  for (const Traits& traits : bodies.traits) {
    const CompoundShape* compound = traits.collider.compound;
    if (compound != nullptr && std::ranges::any_of(compound->children, has_surface))
      parted.push_back(static_cast<int>(proxies.size()));
    proxies.push_back({traits.role, traits.collider.type});
  }
  const std::int64_t max_pairs = 1'000'000 + std::int64_t{100} * bodies.size();  // A pile has about ten a body.
  BroadPhase pairs(std::move(proxies), Layers(scene.bodies, shapes.surfaces, parted), middle, max_pairs);
  const Ground& ground = scene.settings.ground;
  if (ground.enabled) pairs.SetGround(UpIndex(scene.settings), ground.height);
  return pairs;
}

void NoteIssues(int body, const Solid& solid, SetupIssues& issues) {
  if (!solid.fitting.exact) issues.approximated.push_back({body, solid.inexact_child});
  if (solid.low_inertia) issues.low_inertia.push_back(body);
  if (solid.far_centre) issues.far_centre.push_back(body);
}

void SetUpBody(const Settings& settings, const Body& body, bool has_properties, ShapeLibrary& library, Bodies& bodies,
               Setup& setup) {
  const int index = bodies.size();
  const double free_time = FreeTime(settings, body);
  std::optional<KeyTrack> track;
  if (!body.keys.empty() || body.release_time) {
    track.emplace(body.keys.empty() ? std::vector<Key>{{0, body.matrix}} : body.keys);
  }
  const Matrix placement = track ? track->At(free_time) : body.matrix;
  const Solid solid = MakeSolid(body, placement, library);
  const Pose pose = PoseOf(solid.fitting, placement);
  setup.starts.push_back({placement, pose});
  NoteIssues(index, solid, setup.issues);
  AddBody(settings, body, solid, track ? PoseOf(solid.fitting, track->At(settings.from_time)) : pose, bodies);
  if (has_properties) AddMotionProperties(settings, body, solid, placement, pose, bodies);

  const Velocity velocity = {ToVec3(body.velocity), ToVec3(body.angular_velocity)};
  if (!track) return Launch(settings, index, velocity, bodies);
  KeyedBody& keyed = setup.script.keyed.emplace_back(KeyedBody{index, *std::move(track), solid.fitting});
  if (!body.release_time) return;
  const KeyTrack::Rate rate = keyed.track.RateBefore(free_time);
  const Vec3 linear = rate.linear + Cross(rate.angular, pose.position - Origin(placement));
  keyed.last_pose = pose;
  keyed.last_velocity = Permitted(bodies, index, velocity + Velocity{linear, rate.angular});
  bodies.properties[index].free_from = StepsAt(settings, free_time);
}

// Makes each keyed body act as one, and returns how to undo that for those that are active.
std::vector<Release> HoldKeyedBodies(std::span<const KeyedBody> all, Bodies& bodies) {
  // A keyed body's slack is on the scale of what it pushes, be it a sheet or a ship.
  const double usual_size = ActiveMedian(bodies, [&](int body) { return bodies.traits[body].size; });
  std::vector<Release> releases;
  for (const KeyedBody& keyed : all) {
    Traits& traits = bodies.traits[keyed.body];
    Mass& mass = bodies.mass[keyed.body];
    if (traits.role == Role::kActive)
      releases.push_back({keyed.body, bodies.properties[keyed.body].free_from, traits, mass});
    traits.role = Role::kKeyed;
    traits.locked = false;
    traits.flat = kAllAxes;
    traits.size = usual_size;
    mass = {.max_extent = mass.max_extent};
  }
  std::ranges::stable_sort(releases, {}, &Release::at);
  return releases;
}

}  // namespace

Setup SetUp(const Scene& scene) {
  const bool has_properties = HasMotionProperties(scene);
  Setup setup;
  Bodies bodies;
  ShapeLibrary library(scene);
  for (const Body& body : scene.bodies) SetUpBody(scene.settings, body, has_properties, library, bodies, setup);
  AddGround(scene.settings, bodies);
  setup.issues.idle = Schedule(scene, setup.script);
  Joints joints = MakeJoints(scene, bodies, setup.issues.joints);

  const Vec3 middle = MiddleOf(bodies);
  bodies.releases = HoldKeyedBodies(setup.script.keyed, bodies);
  BroadPhase pairs = MakeBroadPhase(scene, bodies, library.store(), middle);
  const StepSettings settings = ToStepSettings(scene, bodies);
  setup.world = std::make_unique<World>(settings, std::move(bodies), std::move(pairs), std::move(library.store()),
                                        std::move(joints));
  return setup;
}

}  // namespace tumble
