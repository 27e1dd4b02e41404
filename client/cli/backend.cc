#include "client/cli/backend.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <utility>

#include "client/cli/common.h"
#include "proto/common/try.h"
#include "server/app/machine.h"
#include "server/app/process.h"
#include "server/app/server.h"

namespace tumble::client {
namespace {

// The cache has a folder of its own, so that it never touches other files, or the data folder of a real server.
constexpr const char* kCacheFolder = "tumble-cache";

// The cache is limited only by its size. It needs this time because its jobs' times of expiry give their order of use.
constexpr double kCacheRetentionSeconds = 100.0 * 365 * 24 * 3600;

// A temporary bake is deleted as soon as it has been read, so that a long batch does not fill TMPDIR.
constexpr double kTemporaryRetentionSeconds = 0.001;

server::JobOptions LocalJobOptions(const Flags& flags, int workers) {
  server::JobOptions jobs = {.workers = workers, .threads = LocalThreads(flags), .limits = server::Limits::None()};
  if (workers > 1) jobs.limits.memory_bytes = server::UsableMemory();  // Bakes that do not fit together take turns.
  return jobs;
}

absl::StatusOr<Client> StartInProcess(const server::ServerOptions& options) {
  struct Embedded {
    server::Metrics metrics;
    std::unique_ptr<server::Server> server;
  };
  server::AllowManyFiles();
  const auto embedded = std::make_shared<Embedded>();
  TUMBLE_TRY_ASSIGN(embedded->server, server::Server::Start(options, embedded->metrics));
  return Client({.embedded_server = embedded, .channel = embedded->server->InProcessChannel()});
}

absl::StatusOr<Client> ConnectOrStart(const Flags& flags, int workers) {
  if (!flags.connect.server.empty()) {
    TUMBLE_TRY_ASSIGN(Connection connection, Connect(flags.connect));
    return Client(std::move(connection));
  }
  server::JobOptions jobs = LocalJobOptions(flags, workers);
  jobs.checkpoint_seconds = std::numeric_limits<double>::infinity();
  jobs.kept_percent = 0;
  jobs.limits.retention_seconds = kTemporaryRetentionSeconds;
  return StartInProcess({.jobs = jobs});
}

absl::StatusOr<std::unique_ptr<Cache>> StartCache(const Flags& flags, int workers) {
  server::JobOptions jobs = LocalJobOptions(flags, workers);
  jobs.kept_percent = flags.kept_percent.value_or(jobs.kept_percent);
  jobs.limits.retention_seconds = kCacheRetentionSeconds;
  std::error_code error;
  std::filesystem::create_directories(flags.cache, error);
  const std::string folder = std::filesystem::path(flags.cache) / kCacheFolder;
  if (error) return absl::FailedPreconditionError("cannot make the folder " + flags.cache + ": " + error.message());
  absl::StatusOr<Client> client = StartInProcess({.data_dir = folder, .jobs = jobs});
  if (client.ok()) return std::make_unique<Cache>(*std::move(client), flags.cache_bytes);
  return absl::FailedPreconditionError(
      absl::StrCat(client.status().message(), "; if no other bake is using ", folder, ", you can delete it"));
}

}  // namespace

int LocalThreads(const Flags& flags) {
  return flags.threads == 0 ? server::UsableCores() : std::min(flags.threads, server::UsableCores());
}

absl::StatusOr<Client> Backend::OpenServer() {
  const std::scoped_lock lock(mutex_);
  if (!server_) server_.emplace(ConnectOrStart(flags_, workers_));
  return *server_;
}

absl::StatusOr<Cache*> Backend::OpenCache() {
  if (flags_.cache.empty() || !flags_.connect.server.empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (!cache_) cache_.emplace(StartCache(flags_, workers_));
  TUMBLE_TRY(cache_->status());
  return cache_->value().get();
}

Cache* Backend::CacheIfUsable() {
  absl::StatusOr<Cache*> cache = OpenCache();
  if (!flags_.cache.empty() && !flags_.connect.server.empty()) {
    cache = absl::FailedPreconditionError("the server " + flags_.connect.server + " stores the bakes itself");
  }
  if (cache.ok()) return *cache;
  std::call_once(warned_, [&] { Warn(absl::StrCat("baking without the cache: ", cache.status().message())); });
  return nullptr;
}

}  // namespace tumble::client
