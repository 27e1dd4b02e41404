#include "solver/simulation/checkpoint.h"

#include "solver/scene/archive.h"
#include "tumble/simulation.h"

namespace tumble {
namespace {

Status BadCheckpoint(const std::string& cause) { return {StatusCode::kBadCheckpoint, "the checkpoint " + cause}; }

}  // namespace

std::string WriteCheckpoint(const SavedParts& parts, std::uint64_t scene_hash) {
  Writer write;
  write(SolverRevision(), scene_hash);
  parts.Transfer(write);
  write(Hash(write.bytes()));
  return std::move(write.bytes());
}

Status ReadCheckpoint(std::string_view checkpoint, std::uint64_t scene_hash, const SavedParts& parts) {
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
    return BadCheckpoint("is from solver revision " + std::to_string(revision) + ", and this is revision " +
                         std::to_string(SolverRevision()));
  }
  if (saved_scene_hash != scene_hash) return BadCheckpoint("is from another scene");
  parts.Transfer(read);
  return read.ReadExactlyAll() ? Status() : BadCheckpoint("has the wrong length");
}

}  // namespace tumble
