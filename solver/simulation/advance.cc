// How a simulation starts, steps and is saved.
#include <utility>

#include "solver/scene/clock.h"
#include "solver/scene/last_event.h"
#include "solver/scene/scene_hash.h"
#include "solver/simulation/body_setup.h"
#include "solver/simulation/simulation_impl.h"
#include "solver/simulation/warnings.h"
#include "tumble/text.h"

namespace tumble {

Simulation::Impl::Impl(const Scene& scene, Setup setup)
    : settings_(scene.settings),
      scene_hash_(HashScene(scene)),
      last_event_(StepsAt(settings_, LastEventTime(scene))),
      ids_(OutputIds(scene)),
      starts_(std::move(setup.starts)),
      world_(std::move(setup.world)),
      stepper_(*world_, std::move(setup.script)),
      rigs_(scene) {
  for (int body = 0; body < std::ssize(scene.bodies); ++body) {
    if (scene.bodies[body].kind == Kind::kActive) active_.push_back(body);
  }
  for (const Start& start : starts_) {
    Matrix& matrix = matrices_.emplace_back(start.placement);
    SetPlacement(Linear(matrix), Origin(matrix), matrix);
  }
  matrices_.resize(ids_.size());
  if (settings_.record.impacts) stepper_.impact_log().Enable();
  FinishFrame();
}

Result<std::unique_ptr<Simulation::Impl>> Simulation::Impl::Create(const Scene& scene, const std::stop_token& stop) {
  if (Status status = Validate(scene); !status.ok()) return status;
  Setup setup = SetUp(scene);
  const SetupIssues issues = std::move(setup.issues);
  auto impl = std::make_unique<Impl>(scene, std::move(setup));
  if (const Fault fault = impl->stepper_.Start(stop)) return impl->Describe(fault, 0);
  World& world = *impl->world_;
  impl->warnings_ = FindWarnings(scene, world, issues, impl->stepper_.Keyed());
  const Settings& settings = scene.settings;
  const bool ground_holds = settings.ground.enabled && world.context.settings.gravity[UpIndex(settings)] < 0;
  impl->inspector_ = std::make_unique<Inspector>(world, impl->stepper_.Keyed(), settings.first_frame, ground_holds);
  return impl;
}

Status Simulation::Impl::Restore(std::string_view checkpoint) {
  if (Status status = ReadCheckpoint(checkpoint, scene_hash_, Saved()); !status.ok()) return status;
  stepper_.Resume();
  for (const int body : active_) {
    if (world_->bodies.IsActive(body)) PlaceActive(body);
  }
  FinishFrame();
  return {};
}

Status Simulation::Impl::StepFrame(const std::stop_token& stop) {
  if (!failure_.ok()) return failure_;
  const int frame = FrameIndex() + 1;
  Fault fault = stepper_.StepFrame(FrameTime(settings_, frame - 1), FrameTime(settings_, frame), stop);
  if (!fault) fault = FindDivergence();
  if (!fault) fault = rigs_.AdvanceTo(frame, world_->context.pool, stop);
  if (fault) return failure_ = Describe(fault, frame);

  const std::span<const int> awake = stepper_.Awake();
  world_->context.pool.For(static_cast<int>(awake.size()), 512, [&](int begin, int end, int) {
    for (const int body : awake.subspan(begin, end - begin)) PlaceActive(body);
  });
  FinishFrame();
  inspector_->Inspect(frame, awake);
  TakeImpacts();
  return {};
}

Result<std::string> Simulation::Impl::Save() {
  if (!failure_.ok()) return failure_;
  return WriteCheckpoint(Saved(), scene_hash_);
}

void Simulation::Impl::FinishFrame() {
  PlaceKeyed();
  rigs_.Place(FrameIndex(), matrices_);
  for (const auto& [at, joint] : std::span(world_->joints.breaks).subspan(breaks_.size())) {
    breaks_.push_back({static_cast<int>(joint), TimeAt(at), FirstFrameFrom(at)});
  }
}

Fault Simulation::Impl::FindDivergence() {
  for (const int body : stepper_.Awake()) {
    if (world_->bodies.HasDiverged(body)) return {StatusCode::kDiverged, body};
  }
  return {};
}

void Simulation::Impl::PlaceActive(int body) {
  const BodyState& state = world_->bodies.state[body];
  const Pose now = {state.displacement.position, state.orientation};
  MovePlacement(starts_[body].placement, starts_[body].pose, now, matrices_[body]);
}

void Simulation::Impl::PlaceKeyed() {
  for (const KeyedBody& keyed : stepper_.Keyed()) {
    if (world_->bodies.IsActive(keyed.body)) continue;
    const Matrix matrix = keyed.track.At(FrameTime(settings_, FrameIndex()));
    SetPlacement(Linear(matrix), Origin(matrix), matrices_[keyed.body]);
  }
}

void Simulation::Impl::TakeImpacts() {
  impacts_.clear();
  for (const ImpactRecord& hit : stepper_.impact_log().Take()) {
    if (hit.speed < settings_.record.min_impact_speed) continue;
    impacts_.push_back({TimeAt(hit.at), hit.a, world_->bodies.UnlessGround(hit.b), AsVector(hit.point),
                        AsVector(hit.impulse), hit.speed});
  }
}

Status Simulation::Impl::Describe(const Fault& fault, int frame_index) const {
  const std::string frame = "frame " + std::to_string(std::int64_t{settings_.first_frame} + frame_index);
  if (fault.code == StatusCode::kCancelled) return {fault.code, "cancelled at " + frame};
  const std::string body = "body " + Quote(ids_[fault.body]);
  if (fault.code == StatusCode::kTooCrowded) {
    return {fault.code, "too many bodies are in one place at " + frame + ", around " + body +
                            "; spread them out, and check that each has its own position"};
  }
  return {fault.code,
          "the bake diverged at " + frame + ": the motion of " + body +
              " is out of all range; check its velocity, its mass and inertia, and the gravity and forces on it"};
}

}  // namespace tumble
