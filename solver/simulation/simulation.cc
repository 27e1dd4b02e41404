#include "tumble/simulation.h"

#include <hwy/targets.h>

#include <utility>

#include "solver/math/float_environment.h"
#include "solver/simulation/simulation_impl.h"

namespace tumble {

int SolverRevision() { return 5; }

const char* VectorTarget() { return ChooseContactKernel().target; }

void LimitVectorBits(int bits) {
  hwy::DisableTargets((bits < 512 ? HWY_AVX3 | HWY_AVX3_DL : 0) | (bits < 256 ? HWY_AVX2 : 0));
}

Simulation::Simulation(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Simulation::Simulation(Simulation&&) noexcept = default;
Simulation& Simulation::operator=(Simulation&&) noexcept = default;
Simulation::~Simulation() = default;

Result<Simulation> Simulation::Create(const Scene& scene, const std::stop_token& stop) {
  const DefaultFloatEnvironment environment;
  Result<std::unique_ptr<Impl>> impl = Impl::Create(scene, stop);
  if (!impl.ok()) return impl.status();
  if (Status status = (*impl)->ShowSample(0, stop); !status.ok()) return status;
  return Simulation(*std::move(impl));
}

Result<Simulation> Simulation::Restore(const Scene& scene, std::string_view checkpoint, const std::stop_token& stop) {
  const DefaultFloatEnvironment environment;
  Result<std::unique_ptr<Impl>> impl = Impl::Create(scene, stop);
  if (!impl.ok()) return impl.status();
  if (Status status = (*impl)->Restore(checkpoint); !status.ok()) return status;
  return Simulation(*std::move(impl));
}

void Simulation::SetThreads(int threads) {
  const DefaultFloatEnvironment environment;
  impl_->world().context.pool.Resize(threads);
}

void Simulation::SetThreadStart(std::function<void()> start) {
  impl_->world().context.pool.SetThreadStart(std::move(start));
}

Status Simulation::StepFrame(const std::stop_token& stop) {
  const DefaultFloatEnvironment environment;
  return impl_->ShowSample(impl_->sample() + 1, stop);
}

std::span<const Matrix> Simulation::Matrices() const { return impl_->matrices(); }

std::vector<BodyVelocity> Simulation::Velocities() const {
  const DefaultFloatEnvironment environment;
  return impl_->Velocities();
}

Report Simulation::MakeReport() const {
  const DefaultFloatEnvironment environment;
  return impl_->MakeReport();
}

bool Simulation::Done() const {
  const DefaultFloatEnvironment environment;
  return impl_->Done();
}

std::span<const ImpactEvent> Simulation::Impacts() const { return impl_->impacts(); }
const std::vector<std::string>& Simulation::Ids() const { return impl_->ids(); }
int Simulation::FrameIndex() const { return impl_->sample(); }
std::int64_t Simulation::Steps() const { return impl_->world().context.steps; }
Rest Simulation::CheckRest() const { return impl_->CheckRest(); }
std::span<const Break> Simulation::Breaks() const { return impl_->breaks(); }
const std::vector<std::string>& Simulation::Warnings() const { return impl_->warnings(); }
Result<std::string> Simulation::Save() const { return impl_->Save(); }

}  // namespace tumble
