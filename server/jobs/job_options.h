#pragma once

#include "server/admission/limits.h"

namespace tumble::server {

inline constexpr int kMaxKeptPercent = 10'000;

struct JobOptions {
  int workers = 1;                 // The number of bakes that run at the same time.
  int threads = 1;                 // Solver threads, divided evenly among the running bakes. Each gets at least one.
  double checkpoint_seconds = 10;  // The minimum time between checkpoints. 0 writes one after every frame.
  int kept_percent = 15;  // What checkpoints for later edits may add to a bake's size. With 0, none are kept or used.
  double lease_seconds = 15;  // How long a server may be silent before the others take over its bakes.
  Limits limits;
};

}  // namespace tumble::server
