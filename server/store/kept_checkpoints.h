// The checkpoints that a bake keeps for later edits of its scene. Each is one file in the bake's folder, and its name
// says all that is needed to choose it. The files are never synced, because a damaged one costs only time.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "server/store/file.h"

namespace tumble::server {

struct KeptCheckpoint {
  int sample = 0;
  int base = 0;                // The sample of the checkpoint that it is a delta from, or its own. A base is no delta.
  std::int64_t log_bytes = 0;  // The size of the frame log up to its sample.
  std::string digest;          // Of the bake's History at its sample.
  std::int64_t bytes = 0;      // The size of its file.

  std::string FileName() const;
  bool is_delta() const { return base != sample; }
  bool operator==(const KeptCheckpoint&) const = default;
};

using KeptCheckpoints = std::vector<KeptCheckpoint>;  // In order of sample.

std::optional<KeptCheckpoint> ParseKeptName(const std::string& name);  // Leaves `bytes` at 0.
KeptCheckpoints ListKept(const Path& folder);
std::int64_t TotalBytes(const KeptCheckpoints& list);

// Returns the result of Simulation::Save(). Fails with kDataLoss if the file or its base is missing or damaged.
absl::StatusOr<std::string> ReadKept(const Path& folder, const KeptCheckpoint& kept);

// `packed` comes from CompressAfter(), with the base's content for a delta. A failure leaves no file.
absl::Status WriteKept(const Path& folder, const KeptCheckpoint& kept, std::span<const std::byte> packed);
absl::Status CopyKept(const Path& from_folder, const KeptCheckpoint& kept, const Path& to_folder);

void DiscardKept(const Path& folder, const KeptCheckpoint& kept);

}  // namespace tumble::server
