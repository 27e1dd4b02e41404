#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <mutex>
#include <optional>

#include "client/cli/cache.h"
#include "client/cli/commands.h"
#include "client/sdk/client.h"

namespace tumble::client {

// The number of threads that --threads allows on this machine.
int LocalThreads(const Flags& flags);

// Where a command's work is done: on the server that the flags name, or else in this process. Each part is opened on
// its first use, which starts threads. Thread-safe.
class Backend {
 public:
  // `workers` is how many bakes may run at the same time in this process.
  explicit Backend(const Flags& flags, int workers = 1) : flags_(flags), workers_(workers) {}

  // Connects to the server, or starts one with a temporary folder.
  absl::StatusOr<Client> OpenServer();

  // Returns null if there is no --cache, or if there is a server. Fails if the cache is in use or cannot be opened.
  absl::StatusOr<Cache*> OpenCache();

  // As above, but a --cache that cannot be used gives null, and a warning the first time.
  Cache* CacheIfUsable();

 private:
  const Flags& flags_;
  int workers_;
  std::mutex mutex_;
  std::optional<absl::StatusOr<Client>> server_;
  std::optional<absl::StatusOr<std::unique_ptr<Cache>>> cache_;
  std::once_flag warned_;
};

}  // namespace tumble::client
