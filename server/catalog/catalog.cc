#include "server/catalog/catalog.h"

#include "proto/common/try.h"

namespace tumble::server {
namespace {

constexpr const char* kLeaseLostPayload = "tumble/lease-lost";

// The clock runs for at most this long after a server last wound it. Any more time is downtime.
constexpr Milliseconds kClockReserve = 2000;

// The clock never runs backwards, even if the database's own does.
constexpr const char* kAdvancedReading =
    "reading + CASE WHEN now_ms() > read_at + $1 THEN $1 WHEN now_ms() < read_at THEN 0 ELSE now_ms() - read_at END";

absl::Status LeaseLost(bool removed) {
  absl::Status status = removed ? absl::NotFoundError("the bake was removed")
                                : absl::FailedPreconditionError("the server's lease on the bake has expired");
  status.SetPayload(kLeaseLostPayload, {});
  return status;
}

}  // namespace

bool IsLeaseLost(const absl::Status& status) { return status.GetPayload(kLeaseLostPayload).has_value(); }

absl::Status Catalog::Change(absl::FunctionRef<absl::Status(Transaction&)> work) {
  std::optional<Transaction> transaction;
  const auto attempt = [&](Sql& sql) {
    TUMBLE_TRY(work(transaction.emplace(*engine_, sql, Now())));
    return transaction->Write();
  };
  return engine_->Transact(attempt, [&] {
    for (const std::function<void()>& action : transaction->on_commit_) action();
    if (listener_) listener_(transaction->delta_);
  });
}

absl::Status Catalog::ChangeHeld(Lease lease, absl::FunctionRef<absl::Status(Transaction&, Bake&)> work) {
  return Change([&](Transaction& change) -> absl::Status {
    TUMBLE_TRY_ASSIGN(Bake* const bake, change.Lock(lease.bake));
    return bake != nullptr && bake->token == lease.token ? work(change, *bake) : LeaseLost(bake == nullptr);
  });
}

absl::StatusOr<std::int64_t> Catalog::NextNumber(Sequence sequence) {
  return Read([&](const Queries& queries) { return engine_->NextNumber(queries.sql(), sequence); });
}

void Catalog::LogEvent(std::int64_t bake, LogLevel level, const std::string& message) {
  if (!IsLogged(level)) return;
  const absl::Status status = Read([&](const Queries& queries) {
    queries.PrepareEvent(bake, level, message)();
    return absl::OkStatus();
  });
  if (!status.ok()) Log(level, message, {{"bake", std::to_string(bake)}});
}

absl::Status Catalog::WindClock(Engine::Work and_then) {
  return engine_->UseReserved([&](Sql& sql) {
    // The condition keeps a large farm's servers from all writing to this one row.
    TUMBLE_TRY(sql.Run(std::string("UPDATE clock SET reading = ") + kAdvancedReading +
                           ", read_at = now_ms() WHERE abs(now_ms() - read_at) > 250",
                       {kClockReserve}));
    TUMBLE_TRY(sql.Run(std::string("SELECT read_at - reading, ") + kAdvancedReading + " FROM clock", {kClockReserve},
                       [this](Sql::Row& row) {
                         const MutexLock lock(clock_mutex_);
                         downtime_ = row.Long();
                         reading_ = row.Long();
                         read_at_ = Clock::now();
                       }));
    return and_then(sql);
  });
}

Milliseconds Catalog::Now() const {
  const MutexLock lock(clock_mutex_);
  return reading_ + std::min(kClockReserve, (Clock::now() - read_at_) / std::chrono::milliseconds(1));
}

Milliseconds Catalog::ToUtc(Milliseconds time) const {
  const MutexLock lock(clock_mutex_);
  return time + downtime_;
}

}  // namespace tumble::server
