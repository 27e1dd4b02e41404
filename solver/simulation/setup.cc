#include "solver/simulation/setup.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "solver/dynamics/tuning.h"

namespace tumble {
namespace {

// The contact count at which a scene is refused as too crowded. Dense packing gives about six contacts per convex body,
// and a concave body can have several with each neighbour.
std::int64_t MaxContacts(const Bodies& bodies) {
  std::int64_t limit = 100'000;
  for (const Traits& traits : bodies.traits) limit += IsConvex(traits.collider) ? 30 : 300;
  return limit;
}

// The median of measure(body) over the active bodies, or 0 if there are none.
template <class Measure>
double ActiveMedian(const Bodies& bodies, const Measure& measure) {
  std::vector<double> values;
  for (int body = 0; body < bodies.size(); ++body) {
    if (bodies.IsActive(body)) values.push_back(measure(body));
  }
  if (values.empty()) return 0;
  const auto median = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, median);
  return *median;
}

StepSettings ToStepSettings(const Scene& scene, const Bodies& bodies) {
  const Settings& settings = scene.settings;
  const double step = 1 / settings.fps / settings.substeps;
  const double steps_per_tick = std::round(1 / tuning::kTickRate / step);
  const Settle& settle = settings.settle;
  const auto threshold = [&](const std::optional<double>& given, double usual) {
    return given.value_or(settle.speed || settle.spin ? usual : std::numeric_limits<double>::infinity());
  };
  const StepSettings defaults{};
  return {.gravity = GravityOf(settings),
          .step = step,
          .from_time = settings.from_time,
          .substeps = settings.substeps,
          .tick_steps = static_cast<int>(std::clamp<double>(steps_per_tick, 1, settings.substeps)),
          .settle_speed = threshold(settle.speed, kDefaultRestSpeed),
          .settle_spin = threshold(settle.spin, kDefaultRestSpin),

          .typical_width = ActiveMedian(bodies, [&](int body) { return Width(bodies.traits[body].collider); }),
          .long_rows = NeedsLongRows(scene),
          .max_contacts = MaxContacts(bodies),
          .friction_combine = settings.friction_combine.value_or(defaults.friction_combine),
          .bounce_combine = settings.bounce_combine.value_or(defaults.bounce_combine)};
}

Vec3 MedianPosition(const Bodies& bodies) {
  Vec3 median{};
  for (int axis = 0; axis < 3; ++axis) {
    median[axis] = ActiveMedian(bodies, [&](int body) { return bodies.motion[body].displacement.position[axis]; });
  }
  return median;
}

BroadPhase MakeBroadPhase(const Scene& scene, const Bodies& bodies, const ShapeStore& shapes, Vec3 median) {
  std::vector<BroadPhase::Proxy> proxies;
  proxies.reserve(bodies.size());
  std::vector<int> with_surfaces;  // Bodies with child shapes that have a material or layers of their own.
  const auto has_surface = [](const ChildShape& child) { return child.surface != kNone; };
  for (const Traits& traits : bodies.traits) {
    const CompoundShape* compound = traits.collider.compound;
    if (compound != nullptr && std::ranges::any_of(compound->children, has_surface)) {
      with_surfaces.push_back(static_cast<int>(proxies.size()));
    }
    proxies.push_back({traits.role, traits.collider.type});
  }
  const std::int64_t max_pairs = 1'000'000 + std::int64_t{100} * bodies.size();  // A pile has about ten per body.
  BroadPhase pairs(std::move(proxies),
                   Layers(scene.bodies, shapes.surfaces, with_surfaces, bodies.ground() - bodies.scene_count), median,
                   max_pairs);
  const Ground& ground = scene.settings.ground;
  if (ground.enabled) pairs.SetGround(UpIndex(scene.settings), ground.height);
  return pairs;
}

// For each body that has a weld, a surface with its own material and layers. Empty if there are no welds.
std::vector<int> MemberSurfaces(const Scene& scene, const Joints& joints, ShapeLibrary& library) {
  std::vector<int> surfaces;
  for (const JointTraits& joint : joints.traits) {
    if (!joint.layout.IsWeld()) continue;
    surfaces.resize(scene.bodies.size(), kNone);
    for (const int index : joint.members) {
      if (index >= std::ssize(scene.bodies) || surfaces[index] != kNone) continue;
      const Body& body = scene.bodies[index];
      surfaces[index] = library.IndexOf({MaterialOf(body), body.layers, body.collides_with});
    }
  }
  return surfaces;
}

}  // namespace

Setup SetUp(const Scene& scene, const std::stop_token& stop) {
  Setup setup;
  ShapeLibrary library(scene);
  const std::vector<BondSite> bonds = FindBonds(scene, library, stop);
  Bodies bodies = MakeBodies(scene, bonds, library, setup);
  LimitCrushing(scene, bonds, bodies);
  IndexById index_of;
  if (!scene.forces.empty() || !scene.impulses.empty() || !scene.fields.empty() || !scene.targets.empty() ||
      !scene.joints.empty()) {
    for (const Body& body : scene.bodies) index_of.emplace(body.id, index_of.size());
  }
  ScheduleEvents(scene, index_of, bodies, setup);
  Joints joints = MakeJoints(scene, index_of, bonds, bodies, setup.issues);
  std::vector<int> member_surfaces = MemberSurfaces(scene, joints, library);

  const Vec3 median = MedianPosition(bodies);
  const StepSettings settings = ToStepSettings(scene, bodies);
  HoldKeyedBodies(scene, setup.script.keyed, bodies);
  BroadPhase pairs = MakeBroadPhase(scene, bodies, library.store(), median);
  setup.world = std::make_unique<World>(settings, std::move(bodies), std::move(pairs), std::move(library.store()),
                                        std::move(joints), std::move(member_surfaces));
  return setup;
}

}  // namespace tumble
