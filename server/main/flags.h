#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/app/server.h"
#include "server/observe/log.h"

namespace tumble::server {

inline constexpr int kFailure = 1;
inline constexpr int kBadUsage = 2;

struct Flags {
  ServerOptions server;
  std::string metrics_listen;  // Empty: no metrics.
  bool public_metrics = false;
  double drain_seconds = 25;
  LogLevel log_level = LogLevel::kInfo;
  LogFormat log_format = LogFormat::kJson;
  std::vector<std::string> unknown_variables;  // Those that look like ours.
};

// Reads the command line, and the environment for what is not on it. Returns an exit status if that is all there is to
// do: the help or an error has been printed.
std::optional<int> ReadFlags(int argc, char** argv, Flags& flags);

}  // namespace tumble::server
