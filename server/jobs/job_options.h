#pragma once

#include <string>

#include "server/admission/limits.h"

namespace tumble::server {

inline constexpr int kMaxKeptPercent = 10'000;

struct JobOptions {
  int workers = 1;                 // The number of bakes that run at the same time.
  int threads = 1;                 // Solver threads, divided evenly among the running bakes. Each gets at least one.
  double checkpoint_seconds = 10;  // The minimum time between checkpoints. 0 writes one after every frame.
  int kept_percent = 15;  // What checkpoints for later edits may add to a bake's size. With 0, none are kept or used.
  Limits limits;
  std::string server_name;  // The prefix of job ids. May be empty.
};

}  // namespace tumble::server
