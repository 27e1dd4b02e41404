#pragma once

#include <cstdint>
#include <optional>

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
  std::optional<std::int64_t> quota_bytes;  // If this is empty, the quota is 90% of the available disk space.
  double retention_seconds = 30 * 24 * 3600;
  std::int64_t memory_bytes = 0;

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
