// A checkpoint holds the solver revision, a hash of the scene, the state as it lies in memory, and a hash of all of
// those. Only the revision that wrote it reads it, so it needs no portable format.
#include <utility>

#include "solver/scene/archive.h"
#include "solver/simulation/simulation_impl.h"

namespace tumble {
namespace {

Status BadCheckpoint(const std::string& cause) { return {StatusCode::kBadCheckpoint, "the checkpoint " + cause}; }

}  // namespace

template <class Archive>
void Simulation::Impl::Transfer(Archive& archive) {
  world_->Transfer(archive);
  rigs_.Transfer(archive);
  inspector_->Transfer(archive);
}

Result<std::string> Simulation::Impl::Save() {
  if (!failure_.ok()) return failure_;
  TUMBLE_ASSERT(world_->context.steps % settings_.substeps == 0);
  Writer write;
  write(SolverRevision(), scene_hash_);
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
  std::uint64_t saved_scene_hash = 0;
  read(revision, saved_scene_hash);
  if (revision != SolverRevision()) {
    return BadCheckpoint("is from solver revision " + std::to_string(revision) + ", but this is revision " +
                         std::to_string(SolverRevision()));
  }
  if (saved_scene_hash != scene_hash_) return BadCheckpoint("is from another scene");
  Transfer(read);
  if (!read.ReadExactlyAll()) return BadCheckpoint("has the wrong length");

  stepper_.Resume();
  for (const int body : active_) {
    if (world_->bodies.IsSimulated(body)) UpdateActiveMatrix(body);
  }
  FinishFrame();
  return {};
}

}  // namespace tumble
