// What is stored about each bake and job, besides its files.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <string>

namespace tumble::server {

// Milliseconds since 1970, in UTC or by the catalog's clock. That clock starts at UTC, but stops while no server is
// running, so that neither bakes nor leases expire during downtime.
using Milliseconds = std::int64_t;

// The catalog stores these numbers.
enum class BakeState : std::uint8_t { kUnfinished = 0, kSucceeded = 1, kFailed = 2 };

// A bake is the result of one scene under one solver revision.
struct BakeRecord {
  std::int64_t number = 0;  // Also the name of its folder.
  std::string scene_digest;
  int revision = 0;
  int earlier_revision = 0;  // The revision that it started under, if an upgrade restarted it. Otherwise 0.
  int body_count = 0;
  int frame_count = 0;
  int first_frame = 0;
  BakeState state = BakeState::kUnfinished;
  int frames = 0;  // How many frames are solved and on disk.
  double solve_seconds = 0;
  int crashes = 0;  // Consecutive crashes with no progress. A run counts as one until it ends normally.
  absl::Status failure;
  std::string checksum;
  std::optional<int> settled_frame;
  Milliseconds used_at = 0;  // By the catalog's clock.
  std::string account;       // Whom its jobs belong to. See Caller::account.

  bool operator==(const BakeRecord&) const = default;
};

// The sizes of a bake's files, in bytes.
struct DiskUsage {
  std::int64_t scene = 0;
  std::int64_t output = 0;  // The logs, the checkpoints and the metadata.
  std::int64_t repair = 0;  // The output in the repair folder.

  std::int64_t total() const { return scene + output + repair; }
  bool operator==(const DiskUsage&) const = default;
};

struct JobRecord {
  std::int64_t number = 0;  // Increases with each job.
  std::string id;
  std::int64_t bake = 0;  // The number of its bake.
  std::string request_id;
  std::string label;
  int priority = 0;
  int threads = 0;          // The most solver threads that it may use. 0 means no limit.
  int pinned_revision = 0;  // The solver revision that its scene requires, or 0.
  bool cached = false;      // Whether another job had already started or finished its bake.
  absl::Status ending;      // Why it ended before its bake did, such as a cancellation. Otherwise OK.
  Milliseconds created_at = 0;
  std::string account;  // That of its bake.
  std::string owner;    // The name of whoever submitted it.
};

// Remembers a job that was deleted or has expired.
struct Tombstone {
  std::string id;
  std::string cause;  // Says when and why, as in "was deleted at ...".
  std::string account;
};

struct FolderRecord {
  Milliseconds clock = 0;  // The catalog's clock at the last commit.
  // The highest bake number so far. Numbers are never reused, so a restored catalog cannot confuse two bakes.
  std::int64_t last_bake = 0;
};

}  // namespace tumble::server
