#pragma once

#include <cstdint>
#include <optional>

#include "proto/common/wire.h"
#include "tumble/scene.h"

namespace tumble::server {

// What a server takes on. server_info.proto says what each means.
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
  std::optional<std::int64_t> quota_bytes;  // Absent: it follows the disk.
  double retention_seconds = 30 * 24 * 3600;
  std::int64_t memory_bytes = 0;

  // Only the solver's own, for someone who bakes on their own machine.
  static Limits None() {
    constexpr std::int64_t kEndless = INT64_MAX;
    return {.bodies = kEndless,
            .joints = kEndless,
            .items = kEndless,
            .frames = kMostFrames,
            .mesh_size = kEndless,
            .output_bytes = kEndless,
            .solve_seconds = 0,
            .quota_bytes = 0,
            .retention_seconds = 0};
  }
};

}  // namespace tumble::server
