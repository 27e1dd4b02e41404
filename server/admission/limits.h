#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "proto/common/wire.h"
#include "tumble/scene.h"

namespace tumble::server {

// The limits on what a server accepts and keeps. The Limits message in server_info.proto describes each one.
struct Limits {
  std::int64_t request_bytes = kLargestRequest;
  std::int64_t bodies = 2'000'000;
  std::int64_t joints = 4'000'000;
  std::int64_t items = 20'000'000;
  std::int64_t frames = 1'000'000;
  std::int64_t substeps = kMostSubsteps;
  std::int64_t mesh_size = 10'000'000;
  std::int64_t nesting = kDeepestShape;
  std::int64_t output_bytes = std::int64_t{1} << 40U;
  double solve_seconds = 7 * 24 * 3600;
  std::int64_t queue_length = 10'000;
  std::int64_t open_calls = 2000;
  std::int64_t waiting_request_bytes = 4 * kLargestRequest;
  std::optional<std::int64_t> quota_bytes;  // These two are empty unless they were given. See DiskSpace.
  std::optional<double> retention_seconds;
  std::int64_t memory_bytes = 0;
  int owner_percent = 80;

  // How much of a limit one account may use, given what the others use. However many accounts take all that they may,
  // some is left for the next. This is the dynamic threshold of Choudhury and Hahne, for a switch's shared buffer.
  std::int64_t ShareOf(std::int64_t limit, std::int64_t used_by_others, const std::string& account) const {
    if (account.empty() || limit == INT64_MAX) return limit;
    const std::int64_t left = limit - used_by_others;
    return std::max<std::int64_t>(1, left / 100 * owner_percent + left % 100 * owner_percent / 100);
  }

  // Keeps only the limits of the solver itself, for a bake in the user's own process.
  static Limits None() {
    return {.bodies = INT64_MAX,
            .joints = INT64_MAX,
            .items = INT64_MAX,
            .frames = kMostFrames,
            .mesh_size = INT64_MAX,
            .output_bytes = INT64_MAX,
            .solve_seconds = 0,
            .quota_bytes = 0,
            .retention_seconds = 0};
  }
};

}  // namespace tumble::server
