// The store of --cache: a server inside this process, whose data folder outlasts it.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <utility>

#include "client/sdk/client.h"

namespace tumble::client {

// Each bake is a job, so that a later command can name it as a take. Thread-safe.
class Cache {
 public:
  // Cancels any jobs that a killed process left unfinished. Their frames stay, for a bake of the same scene to resume.
  Cache(Client client, std::int64_t max_bytes);

  const Client& client() const { return client_; }

  // Like Client::Bake(). It then deletes the least recently used jobs if the cache is too large.
  absl::StatusOr<BakeOutcome> Bake(const v1::SubmitJobRequest& request, BakeReceiver& receiver,
                                   const std::stop_token& stop);

  // Keeps a job from being deleted by this process.
  void Hold(const std::string& job);

  // Whether a bake that failed in this way might succeed without the cache.
  static bool IsToBlame(const absl::Status& failure);

 private:
  absl::Status Trim();  // Needs `mutex_`.

  Client client_;
  std::int64_t max_bytes_;
  std::mutex mutex_;
  std::set<std::string> held_;
};

}  // namespace tumble::client
