// A checkpoint holds the solver revision, a hash of the scene up to its time, the state as it lies in memory, and a
// hash of all of those. Only the revision that wrote it reads it, so it needs no portable format.
#include <utility>

#include "solver/scene/archive.h"
#include "solver/simulation/simulation_impl.h"

namespace tumble {
namespace {

Status BadCheckpoint(const std::string& cause) { return {StatusCode::kBadCheckpoint, "the checkpoint " + cause}; }

}  // namespace

std::map<int, std::uint64_t> HashHistory(const Scene& scene) {
  std::map<int, std::uint64_t> history;
  std::uint64_t hash = 0;
  EncodeHistory(scene, [&](int sample, std::string_view bytes) { history[sample] = hash = Hash(bytes, hash); });
  return history;
}

template <class Archive>
void Simulation::Impl::Transfer(Archive& archive) {
  world_->Transfer(archive);
  rigs_.Transfer(archive);
  inspector_->Transfer(archive);
  sampler_.Transfer(archive);
  archive(later_impacts_);
}

Result<std::string> Simulation::Impl::Save() {
  if (!failure_.ok()) return failure_;
  TUMBLE_ASSERT(world_->context.steps % settings_.substeps == 0);
  Writer write;
  write(SolverRevision(), sample_, HistoryAt(sample_));
  Transfer(write);
  write(Hash(write.bytes()));
  return std::move(write.bytes());
}

Status Simulation::Impl::Restore(std::string_view checkpoint) {
  TUMBLE_ASSERT(world_->context.steps == 0);
  std::uint64_t hash = 0;
  if (checkpoint.size() < sizeof hash) return BadCheckpoint("is cut short");
  const std::string_view content = checkpoint.substr(0, checkpoint.size() - sizeof hash);
  Reader(checkpoint.substr(content.size()))(hash);
  if (hash != Hash(content)) return BadCheckpoint("is damaged or cut short");

  Reader read(content);
  int revision = 0;
  int sample = 0;
  std::uint64_t history = 0;
  read(revision, sample, history);
  if (revision != SolverRevision()) {
    return BadCheckpoint("is from solver revision " + std::to_string(revision) + ", but this is revision " +
                         std::to_string(SolverRevision()));
  }
  if (sample < 0 || history != HistoryAt(sample)) return BadCheckpoint("is from another scene");
  Transfer(read);
  if (!read.ReadExactlyAll()) return BadCheckpoint("has the wrong length");

  stepper_.Resume();
  for (const int body : active_) {
    if (world_->bodies.IsSimulated(body)) UpdateActiveMatrix(body);
  }
  PlaceKeyed(static_cast<double>(world_->context.steps), matrices_);
  sample_ = sample;
  shown_steps_ = SampleSteps(settings_, sample);
  FinishSample();
  return {};
}

}  // namespace tumble
