// The rows of the catalog.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <string>

namespace tumble::server {

// Since 1970, in UTC unless it is by the folder's clock. That starts in UTC too, but stands still while no server runs.
using Milliseconds = std::int64_t;

// The numbers are stored.
enum class BakeState : std::uint8_t { kUnfinished = 0, kSucceeded = 1, kFailed = 2 };

// One scene under one solver revision.
struct BakeRecord {
  std::int64_t number = 0;  // Names its folder.
  std::string scene_digest;
  int revision = 0;
  int earlier_revision = 0;  // If it was begun under another, and so begun again.
  int body_count = 0;
  int frame_count = 0;
  int first_frame = 0;
  BakeState state = BakeState::kUnfinished;
  int frames = 0;  // Solved, and on the disk.
  double solve_seconds = 0;
  int crashes = 0;  // Runs in a row that the server did not outlive, with no progress between.
  absl::Status failure;
  std::string checksum;
  std::optional<int> settled_frame;
  Milliseconds used_at = 0;  // By the folder's clock.
};

struct JobRecord {
  std::int64_t number = 0;  // Rises with each job.
  std::string id;
  std::int64_t bake = 0;
  std::string request_id;
  std::string label;
  int priority = 0;
  int threads = 0;
  int pinned_revision = 0;  // 0 if any will do.
  bool cached = false;
  absl::Status ending;  // Why it gave up its bake before that was finished. OK if it has not.
  Milliseconds created_at = 0;
};

// What is left of a job that was deleted or has expired.
struct Tombstone {
  std::string id;
  std::string cause;  // When and why it went, for people.
};

struct FolderRecord {
  Milliseconds clock = 0;  // The folder's clock at the last commit.
  // No number is used twice, so an older catalog never takes one bake's files for another's.
  std::int64_t last_bake = 0;
};

}  // namespace tumble::server
