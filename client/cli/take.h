#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/cli/backend.h"
#include "client/io/takes/take_file.h"

namespace tumble::client {

// The approved bake that --take names: a file, or a job on the server or in the cache.
class Take {
 public:
  explicit Take(Backend& backend) : backend_(backend) {}

  // Adds the replays that --keep asks for to the scene, and prints any warnings. Without --take, it does nothing.
  absl::Status Keep(const Flags& flags, LoadedScene& loaded, const std::stop_token& stop);

 private:
  absl::Status ReadJob(const Flags& flags, BakeReceiver& receiver, const std::stop_token& stop);
  absl::Status ReadFile(const Flags& flags, const Scene& scene, BakeReceiver& receiver,
                        std::vector<std::string>& warnings);

  Backend& backend_;
  std::optional<TakeFile> file_;  // It stays open, so that all of a batch reads the same take if a task replaces it.
};

}  // namespace tumble::client
