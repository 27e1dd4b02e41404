// Creates a simulation and steps it.
#include <functional>
#include <utility>

#include "solver/fracture/expand.h"
#include "solver/scene/archive.h"
#include "solver/simulation/obstacle_setup.h"
#include "solver/simulation/simulation_impl.h"
#include "solver/simulation/warnings.h"
#include "tumble/text.h"

namespace tumble {

Simulation::Impl::Impl(const Scene& scene, Setup setup)
    : settings_(scene.settings),
      history_(HashHistory(scene)),
      last_event_(StepsAt(settings_, LastEventTime(scene))),
      ids_(OutputIds(scene)),
      initial_(std::move(setup.initial)),
      world_(std::move(setup.world)),
      stepper_(*world_, std::move(setup.script)),
      rigs_(scene, MakeObstacles(scene, world_->bodies, stepper_.Keyed())) {
  for (int body = 0; body < std::ssize(scene.bodies); ++body) {
    if (scene.bodies[body].kind == Kind::kActive) active_.push_back(body);
  }
  matrices_.reserve(ids_.size());
  for (const InitialPlacement& initial : initial_) {
    Matrix& matrix = matrices_.emplace_back(initial.placement);
    SetPlacement(Linear(matrix), Origin(matrix), matrix);  // Turns -0 into 0, as in every later frame.
  }
  matrices_.resize(ids_.size());
  if (settings_.record.impacts) stepper_.impact_log().Enable();
  PlaceKeyed(0, matrices_);
  rigs_.FollowCarriers(0, world_->bodies);
}

Result<std::unique_ptr<Simulation::Impl>> Simulation::Impl::Create(const Scene& scene, const std::stop_token& stop) {
  if (Status status = Validate(scene); !status.ok()) return status;
  if (NeedsExpansion(scene)) {
    Result<Scene> expanded = ExpandValid(scene, stop);
    return expanded.ok() ? Create(*expanded, stop) : expanded.status();
  }
  Setup setup = SetUp(scene, stop);
  if (stop.stop_requested())
    return Status(StatusCode::kCancelled, "cancelled at frame " + std::to_string(scene.settings.first_frame));
  SetupIssues issues = std::move(setup.issues);
  auto impl = std::make_unique<Impl>(scene, std::move(setup));
  if (const Fault fault = impl->stepper_.Start(stop)) return impl->ToStatus(impl->InSceneTerms(fault), 0);
  issues.weak_bonds = impl->stepper_.CheckOwnWeight();
  const std::span<const KeyedBody> keyed = impl->stepper_.Keyed();
  impl->warnings_ = FindWarnings(scene, *impl->world_, issues, keyed);
  const Settings& settings = scene.settings;
  const bool ground_stops_falls = settings.ground.enabled && GravityOf(settings)[UpIndex(settings)] < 0;
  impl->inspector_ = std::make_unique<Inspector>(*impl->world_, keyed, ground_stops_falls);
  return impl;
}

Status Simulation::Impl::ShowSample(int sample, const std::stop_token& stop) {
  if (!failure_.ok()) return failure_;
  const double steps = SampleSteps(settings_, sample);
  Fault fault;
  while (!fault && static_cast<double>(world_->context.steps) < steps) fault = SolveFrame(stop);
  if (!fault) fault = rigs_.AdvanceTo(SecondsAt(steps), world_->context.pool, stop);
  if (fault) return failure_ = ToStatus(fault, FirstFrameFrom(settings_, steps) - settings_.first_frame);
  sample_ = sample;
  shown_steps_ = steps;
  // Bones can still fail after the bodies have been solved, so the matrices change only here.
  UpdateMatrices();
  FinishSample();
  CollectImpacts();
  return {};
}

Fault Simulation::Impl::SolveFrame(const std::stop_token& stop) {
  const int frame = SolvedFrames() + 1;
  if (const Fault fault = rigs_.AdvanceTo((frame - 1) / settings_.fps, world_->context.pool, stop)) return fault;
  UpdateMatrices();
  sampler_.BeginFrame();
  Fault fault = stepper_.StepFrame(
      FrameTime(settings_, frame - 1), FrameTime(settings_, frame), [this] { sampler_.Observe(); }, stop);
  if (!fault) fault = FindDivergence();
  if (fault) return InSceneTerms(fault);
  TUMBLE_ASSERT(world_->context.steps == std::int64_t{frame} * settings_.substeps);
  sampler_.Observe();
  has_new_frame_ = true;
  rigs_.FollowCarriers(frame, world_->bodies);
  inspector_->Inspect(frame, stepper_.Awake(), stepper_.Moved());
  std::ranges::copy(stepper_.impact_log().Take(), std::back_inserter(later_impacts_));
  return {};
}

void Simulation::Impl::UpdateMatrices() {
  if (!std::exchange(has_new_frame_, false)) return;
  const std::span<const int> moved = stepper_.Moved();
  world_->context.pool.For(static_cast<int>(moved.size()), 512, [&](int begin, int end, int) {
    for (const int body : moved.subspan(begin, end - begin)) UpdateActiveMatrix(body);
  });
  PlaceKeyed(static_cast<double>(world_->context.steps), matrices_);
}

void Simulation::Impl::PlaceKeyed(double steps, std::span<Matrix> matrices) const {
  for (const KeyedBody& keyed : stepper_.Keyed()) {
    if (world_->bodies.IsSimulated(keyed.body) && steps == static_cast<double>(world_->context.steps)) continue;
    const Matrix matrix = keyed.track.At(TimeAt(settings_, steps));
    SetPlacement(Linear(matrix), Origin(matrix), matrices[keyed.body]);
  }
}

void Simulation::Impl::FinishSample() {
  if (shown_steps_ < static_cast<double>(world_->context.steps)) {
    inside_matrices_ = matrices_;
    PlaceKeyed(shown_steps_, inside_matrices_);
    const std::vector<FrameSampler::State> states = sampler_.StatesAt(shown_steps_);
    for (std::size_t i = 0; i < active_.size(); ++i) {
      const InitialPlacement& initial = initial_[active_[i]];
      if (states[i].is_simulated != 0)
        MovePlacement(initial.placement, initial.pose, states[i].pose, inside_matrices_[active_[i]]);
    }
  } else {
    inside_matrices_.clear();
    sampler_.Clear();
  }
  rigs_.Place(SecondsAt(shown_steps_), IsInsideFrame() ? inside_matrices_ : matrices_);

  TUMBLE_ASSERT(breaks_.size() <= world_->joints.breaks.size());
  const Joints& joints = world_->joints;
  for (const auto& [at, index, position, normal, force] : std::span(joints.breaks).subspan(breaks_.size())) {
    if (at > shown_steps_) break;
    const int joint = static_cast<int>(index);
    const Bond* bond = joints.BondOf(joint);
    const auto [a, b] = joints.traits[joint].members;
    breaks_.push_back({bond != nullptr ? Break::kBond : joint, TimeAt(settings_, at), FrameShowing(at), a,
                       world_->bodies.UnlessGround(b), AsVector(position), AsVector(normal),
                       bond != nullptr ? bond->section.area : 0, force});
  }
}

Fault Simulation::Impl::FindDivergence() {
  for (const int body : stepper_.Awake()) {
    if (world_->bodies.HasDiverged(body)) return {StatusCode::kDiverged, body};
  }
  return {};
}

Fault Simulation::Impl::InSceneTerms(Fault fault) const {
  if (fault.body != kNone) fault.body = world_->clusters.MembersOf(fault.body)[0];
  return fault;
}

void Simulation::Impl::UpdateActiveMatrix(int body) {
  const BodyState& state = world_->bodies.state[body];
  const Pose now = {state.displacement.position, state.orientation};
  MovePlacement(initial_[body].placement, initial_[body].pose, now, matrices_[body]);
}

void Simulation::Impl::CollectImpacts() {
  impacts_.clear();
  const auto is_later = [this](const ImpactRecord& impact) { return IsInsideFrame() && impact.at > shown_steps_; };
  for (const ImpactRecord& impact : later_impacts_) {
    if (is_later(impact) || impact.speed < settings_.record.min_impact_speed) continue;
    impacts_.push_back({TimeAt(settings_, impact.at), impact.a, world_->bodies.UnlessGround(impact.b),
                        AsVector(impact.point), AsVector(impact.impulse), impact.speed});
  }
  std::erase_if(later_impacts_, std::not_fn(is_later));
}

Status Simulation::Impl::ToStatus(const Fault& fault, int frame_index) const {
  const std::string frame = "frame " + std::to_string(std::int64_t{settings_.first_frame} + frame_index);
  if (fault.code == StatusCode::kCancelled) return {fault.code, "cancelled at " + frame};
  TUMBLE_ASSERT(fault.body >= 0 && fault.body < std::ssize(ids_));
  const std::string body = "body " + Quote(ids_[fault.body]);
  if (fault.code == StatusCode::kTooCrowded) {
    return {fault.code, "too many bodies are in one place at " + frame + ", around " + body +
                            "; spread them out, and check that each has its own position"};
  }
  return {fault.code,
          "the bake diverged at " + frame + " because " + body +
              " moved impossibly fast or far; check its velocity, mass and inertia, and the gravity and forces on it"};
}

}  // namespace tumble
