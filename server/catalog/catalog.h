#pragma once

#include <memory>

#include "server/base/outage.h"
#include "server/catalog/transaction.h"

namespace tumble::server {

// The jobs, the bakes and their queue. It is the only place where they are kept, so any number of servers can share
// it. Thread-safe.
class Catalog {
 public:
  using Listener = std::function<void(const Delta&)>;

  explicit Catalog(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}

  // `listener` is told of each change that this server commits. It must not use the catalog. Call before any change.
  void SetListener(Listener listener) { listener_ = std::move(listener); }

  // Returns what work(const Queries&) returns: a status, or a status or a value.
  template <class Work>
  auto Read(const Work& work) {
    std::invoke_result_t<Work, const Queries&> result;
    const absl::Status status = engine_->Use([&](Sql& sql) { return StatusOf(result = work(Queries(sql))); });
    if (!status.ok()) result = status;
    return result;
  }

  // Commits what `work` does if it returns OK. `work` may be called more than once, and must not use the catalog.
  absl::Status Change(absl::FunctionRef<absl::Status(Transaction&)> work);

  // As above, with the leased bake locked. Fails with an error that IsLeaseLost() recognises if the lease has ended.
  absl::Status ChangeHeld(Lease lease, absl::FunctionRef<absl::Status(Transaction&, Bake&)> work);

  // Runs one statement by itself, on a table that no Transaction edits. Returns as Sql::Number() does.
  absl::StatusOr<std::int64_t> Run(const std::string& text, const Sql::Values& values = {}) {
    return Read([&](const Queries& queries) { return queries.sql().Number(text, values); });
  }

  absl::StatusOr<Load> ReadLoad() {
    return Read([](const Queries& queries) { return queries.ReadLoad(); });
  }

  absl::StatusOr<std::int64_t> NextNumber(Sequence sequence);
  void LogEvent(std::int64_t bake, LogLevel level, const std::string& message);

  // Advances the catalog's clock, which records.h describes. Each server must call this at least once a second.
  // It then calls `and_then`, on the engine's reserved connection.
  absl::Status WindClock(Engine::Work and_then = [](Sql&) { return absl::OkStatus(); });
  Milliseconds Now() const;
  Milliseconds ToUtc(Milliseconds time) const;  // As if there were no more downtime.

  absl::Status Flush(bool always) { return engine_->Flush(Now(), always); }
  absl::Status outage() const { return engine_->outage(); }

 private:
  static absl::Status StatusOf(const absl::Status& status) { return status; }

  template <class Value>
  static absl::Status StatusOf(const absl::StatusOr<Value>& result) {
    return result.status();
  }

  const std::unique_ptr<Engine> engine_;
  Listener listener_;
  mutable Mutex clock_mutex_;
  Milliseconds reading_ ABSL_GUARDED_BY(clock_mutex_) = 0;
  Milliseconds downtime_ ABSL_GUARDED_BY(clock_mutex_) = 0;
  Clock::time_point read_at_ ABSL_GUARDED_BY(clock_mutex_);
};

// It is kNotFound if the bake was removed, and otherwise kFailedPrecondition.
bool IsLeaseLost(const absl::Status& status);

}  // namespace tumble::server
