#pragma once

#include <string>

#include "server/admission/limits.h"

namespace tumble::server {

struct JobOptions {
  int workers = 1;                 // Bakes that run at once.
  int threads = 1;                 // Solver threads, shared out evenly among them. Each has at least one.
  double checkpoint_seconds = 10;  // The least time between a run's checkpoints. 0 is after every frame.
  Limits limits;
  std::string server_name;  // May be empty.
};

}  // namespace tumble::server
