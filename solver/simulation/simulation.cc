#include "tumble/simulation.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <utility>

#include "solver/dynamics/stepper.h"
#include "solver/simulation/checkpoint.h"
#include "solver/simulation/clock.h"
#include "solver/simulation/rigs.h"
#include "solver/simulation/scene_hash.h"
#include "solver/simulation/setup.h"
#include "solver/simulation/warnings.h"
#include "tumble/text.h"

namespace tumble {
namespace {

// A host program may flush denormals, trap or round another way. Threads started meanwhile inherit the default too.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace

class Simulation::Impl {
 public:
  Impl(const Scene& scene, Setup setup)
      : settings_(scene.settings),
        scene_hash_(HashScene(scene)),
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
    FinishFrame();
  }

  static Result<std::unique_ptr<Impl>> Create(const Scene& scene, const std::stop_token& stop) {
    if (Status status = Validate(scene); !status.ok()) return status;
    Setup setup = SetUp(scene);
    const Doubts doubts = std::move(setup.doubts);
    auto impl = std::make_unique<Impl>(scene, std::move(setup));
    if (const Fault fault = impl->stepper_.Start(stop)) return impl->Describe(fault, 0);
    impl->warnings_ = FindWarnings(scene, *impl->world_, doubts, impl->stepper_.Keyed());
    return impl;
  }

  Status Restore(std::string_view checkpoint) {
    if (Status status = ReadCheckpoint(checkpoint, scene_hash_, *world_, rigs_); !status.ok()) return status;
    stepper_.Resume();
    for (const int body : active_) {
      if (world_->bodies.IsActive(body)) PlaceActive(body);
    }
    FinishFrame();
    return {};
  }

  Status StepFrame(const std::stop_token& stop) {
    if (!failure_.ok()) return failure_;
    const int frame = FrameIndex() + 1;
    Fault fault = stepper_.StepFrame(FrameTime(settings_, frame - 1), FrameTime(settings_, frame), stop);
    if (!fault) fault = FindDivergence();
    if (!fault) fault = rigs_.AdvanceTo(frame, world_->pool, stop);
    if (fault) return failure_ = Describe(fault, frame);

    const std::span<const int> awake = stepper_.Awake();
    world_->pool.For(static_cast<int>(awake.size()), 512, [&](int begin, int end, int) {
      for (const int body : awake.subspan(begin, end - begin)) PlaceActive(body);
    });
    FinishFrame();
    return {};
  }

  int FrameIndex() const { return static_cast<int>(world_->steps / settings_.substeps); }

  Rest CheckRest() const {
    const auto now = static_cast<double>(world_->steps);
    const double hold_steps = settings_.settle.hold / world_->settings.step * (1 - 1e-12);
    Rest rest;
    double latest = 0;
    const auto note = [&](int index, double since) {
      if (now - since < hold_steps) rest.unsettled.push_back(index);
      latest = std::max(latest, since);
    };
    for (const int body : active_) note(body, world_->bodies.progress[body].settled_since);
    rigs_.ForEachSettledSince([&](int bone, double seconds) { note(bone, StepsIn(settings_, seconds) * (1 - 1e-12)); });
    rest.settled = rest.unsettled.empty();
    if (rest.settled) rest.settled_frame = FirstFrameFrom(latest);
    return rest;
  }

  Result<std::string> Save() {
    if (!failure_.ok()) return failure_;
    return WriteCheckpoint(*world_, rigs_, scene_hash_);
  }

  World& world() const { return *world_; }
  std::span<const Matrix> matrices() const { return matrices_; }
  std::span<const Break> breaks() const { return breaks_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  // The number of the first frame at or after so many substeps.
  int FirstFrameFrom(double steps) const {
    return settings_.first_frame + static_cast<int>(std::ceil(steps / settings_.substeps));
  }

  // Brings all but the active bodies up to the current frame.
  void FinishFrame() {
    PlaceKeyed();
    rigs_.Place(FrameIndex(), matrices_);
    for (const auto& [at, joint] : std::span(world_->joints.breaks).subspan(breaks_.size())) {
      const double time = settings_.from_time + at / settings_.substeps / settings_.fps;
      breaks_.push_back({static_cast<int>(joint), time, FirstFrameFrom(at)});
    }
  }

  Fault FindDivergence() {
    for (const int body : stepper_.Awake()) {
      if (world_->bodies.HasDiverged(body)) return {StatusCode::kDiverged, body};
    }
    return {};
  }

  void PlaceActive(int body) {
    const Progress& progress = world_->bodies.progress[body];
    const Pose now = {progress.displacement.position, progress.orientation};
    MovePlacement(starts_[body].placement, starts_[body].pose, now, matrices_[body]);
  }

  void PlaceKeyed() {
    for (const KeyedBody& keyed : stepper_.Keyed()) {
      if (world_->bodies.IsActive(keyed.body)) continue;
      const Matrix matrix = keyed.track.At(FrameTime(settings_, FrameIndex()));
      SetPlacement(Linear(matrix), Origin(matrix), matrices_[keyed.body]);
    }
  }

  Status Describe(const Fault& fault, int frame_index) const {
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

  Settings settings_;
  std::uint64_t scene_hash_;
  std::vector<std::string> ids_;
  std::vector<int> active_;  // Includes those not yet released.
  std::vector<Start> starts_;
  std::vector<Matrix> matrices_;
  std::vector<std::string> warnings_;
  std::unique_ptr<World> world_;
  Stepper stepper_;
  Rigs rigs_;
  std::vector<Break> breaks_;
  Status failure_;
};

int SolverRevision() { return 3; }

const char* VectorTarget() { return ChooseContactKernel().target; }

void LimitVectorBits(int bits) {
  hwy::DisableTargets((bits < 512 ? HWY_AVX3 | HWY_AVX3_DL : 0) | (bits < 256 ? HWY_AVX2 : 0));
}

Simulation::Simulation(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Simulation::Simulation(Simulation&&) noexcept = default;
Simulation& Simulation::operator=(Simulation&&) noexcept = default;
Simulation::~Simulation() = default;

Result<Simulation> Simulation::Create(const Scene& scene, const std::stop_token& stop) {
  const DefaultArithmetic arithmetic;
  Result<std::unique_ptr<Impl>> impl = Impl::Create(scene, stop);
  if (!impl.ok()) return impl.status();
  return Simulation(*std::move(impl));
}

Result<Simulation> Simulation::Restore(const Scene& scene, std::string_view checkpoint, const std::stop_token& stop) {
  const DefaultArithmetic arithmetic;
  Result<Simulation> simulation = Create(scene, stop);
  if (!simulation.ok()) return simulation;
  if (Status status = simulation->impl_->Restore(checkpoint); !status.ok()) return status;
  return simulation;
}

void Simulation::SetThreads(int threads) {
  const DefaultArithmetic arithmetic;
  impl_->world().pool.Resize(threads);
}

Status Simulation::StepFrame(const std::stop_token& stop) {
  const DefaultArithmetic arithmetic;
  return impl_->StepFrame(stop);
}

std::span<const Matrix> Simulation::Matrices() const { return impl_->matrices(); }
int Simulation::FrameIndex() const { return impl_->FrameIndex(); }
std::int64_t Simulation::Steps() const { return impl_->world().steps; }
Rest Simulation::CheckRest() const { return impl_->CheckRest(); }
std::span<const Break> Simulation::Breaks() const { return impl_->breaks(); }
const std::vector<std::string>& Simulation::Warnings() const { return impl_->warnings(); }
Result<std::string> Simulation::Save() const { return impl_->Save(); }

}  // namespace tumble
