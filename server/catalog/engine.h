#pragma once

#include <absl/functional/function_ref.h>

#include "server/catalog/rows.h"
#include "server/catalog/sql.h"

namespace tumble::server {

enum class Sequence : std::uint8_t { kBakes, kJobs };

// The database behind a Catalog: embedded SQLite, or the PostgreSQL that a farm shares. Thread-safe.
class Engine {
 public:
  using Work = absl::FunctionRef<absl::Status(Sql&)>;

  virtual ~Engine() = default;

  // Lends `work` a connection, on which each statement commits by itself. It waits for no transaction's disk.
  virtual absl::Status Use(Work work) = 0;

  // The same, on a connection that other work cannot exhaust. It is for renewing the lease.
  virtual absl::Status UseReserved(Work work) { return Use(work); }

  // Runs `work` in a transaction, again after a deadlock, and calls `on_commit` once that is durable. After an outage
  // the transaction may or may not have been committed.
  virtual absl::Status Transact(Work work, absl::FunctionRef<void()> on_commit) = 0;

  // Makes other transactions that lock the same name wait until this one has ended.
  virtual absl::Status LockName(Sql& sql, const std::string& name) = 0;

  virtual absl::StatusOr<std::int64_t> NextNumber(Sql& sql, Sequence sequence) = 0;

  // For an engine whose tables are not durable by themselves. Each transaction calls Persist() before it changes them.
  // Flush() stores what that has deferred, if it is due or `always` is true. `now` is by the catalog's clock.
  virtual absl::Status Persist(const Delta& /*delta*/, Milliseconds /*now*/) { return absl::OkStatus(); }
  virtual absl::Status Flush(Milliseconds /*now*/, bool /*always*/) { return absl::OkStatus(); }

  virtual absl::Status outage() const { return absl::OkStatus(); }  // The one that the latest use met, if any.
};

}  // namespace tumble::server
