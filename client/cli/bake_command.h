#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/exit_status.h"

namespace tumble::client {

struct BakeFlags {
  std::string scene;
  std::vector<std::string> outputs;
  std::string server;  // Empty bakes in this process.
  int threads = 0;     // 0 is all there are.
  std::optional<double> to_time;
  bool require_settled = false;
  bool json = false;
};

// `tumble bake`. Prints its own results and errors.
ExitStatus RunBake(const BakeFlags& flags);

}  // namespace tumble::client
