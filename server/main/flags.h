#pragma once

#include <vector>

#include "server/app/server.h"
#include "server/farm/farm_options.h"
#include "server/observe/log.h"

namespace tumble::server {

inline constexpr int kFailure = 1;
inline constexpr int kBadUsage = 2;

struct Flags {
  ServerOptions server;
  FarmOptions farm;
  std::string import_folder;  // If this is set, the program imports it and exits.
  std::string import_project;
  double idle_seconds = 0;     // 0 keeps an idle server running.
  std::string metrics_listen;  // If empty, metrics are not served.
  bool public_metrics = false;
  double drain_seconds = 25;
  LogLevel log_level = LogLevel::kInfo;
  LogFormat log_format = LogFormat::kJson;
  std::vector<std::string> unknown_variables;  // TUMBLE_SERVER_* variables that match no flag.
};

// Reads the flags from the command line and the environment. Returns an exit status if the program should exit now,
// because it has printed its help, its version or an error.
std::optional<int> ReadFlags(int argc, char** argv, Flags& flags);

}  // namespace tumble::server
