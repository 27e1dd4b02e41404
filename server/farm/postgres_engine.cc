#include "server/farm/postgres_engine.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <deque>

#include "proto/common/checksum.h"
#include "proto/common/try.h"
#include "server/base/outage.h"
#include "server/base/random.h"
#include "server/catalog/schema.h"
#include "server/farm/postgres.h"

namespace tumble::server {
namespace {

constexpr int kDatabaseFormat = 1;
constexpr int kMaxConnections = 4;
constexpr auto kMaxIdleTime = std::chrono::seconds(10);
constexpr auto kReconnectPause = std::chrono::milliseconds(200);
constexpr int kMaxTransactionTries = 5;

// What a farm adds to the catalog's tables. objects.h describes the last.
constexpr std::array kFarmSchema = {
    "CREATE FUNCTION now_ms() RETURNS BIGINT STABLE LANGUAGE SQL AS 'SELECT (extract(epoch FROM statement_timestamp()) "
    "* 1000)::BIGINT'",
    "CREATE SEQUENCE bake_numbers",
    "CREATE SEQUENCE job_numbers",
    "CREATE TABLE farm (format BIGINT, id TEXT, has_store BIGINT)",
    "CREATE TABLE objects (key TEXT PRIMARY KEY, bake BIGINT, name TEXT, start BIGINT, size BIGINT, delete_at BIGINT)",
    "CREATE INDEX live_objects ON objects (bake, name, start) WHERE delete_at IS NULL",
    "CREATE INDEX garbage ON objects (delete_at) WHERE delete_at IS NOT NULL",
};

class PostgresEngine final : public Engine {
 public:
  explicit PostgresEngine(std::string url) : url_(std::move(url)) {}

  absl::Status Use(Work work) override { return Lend(kMaxConnections - 1, work); }
  absl::Status UseReserved(Work work) override { return Lend(kMaxConnections, work); }

  absl::Status Transact(Work work, absl::FunctionRef<void()> on_commit) override {
    const auto transact = [&work](Sql& sql) -> absl::Status {
      TUMBLE_TRY(sql.Run("BEGIN"));
      absl::Status status = work(sql);
      // COMMIT would silently roll back a transaction in which a statement failed, but a SELECT reports that.
      if (status.ok() && static_cast<Postgres&>(sql).has_failed()) status = sql.Run("SELECT 1");
      status.Update(sql.RunOnce(status.ok() ? "COMMIT" : "ROLLBACK"));
      return status;
    };
    absl::Status status = Use(transact);
    for (int tries = 1; absl::IsAborted(status); ++tries) {
      status = tries < kMaxTransactionTries ? Use(transact) : Outage(std::string(status.message()));
    }
    if (status.ok()) on_commit();
    return status;
  }

  absl::Status LockName(Sql& sql, const std::string& name) override {
    return sql.Run("SELECT pg_advisory_xact_lock($1)",
                   {static_cast<std::int64_t>(Checksum::Of(std::as_bytes(std::span(name)), 0))});
  }

  absl::StatusOr<std::int64_t> NextNumber(Sql& sql, Sequence sequence) override {
    return sql.Number(sequence == Sequence::kBakes ? "SELECT nextval('bake_numbers')"
                                                   : "SELECT nextval('job_numbers')");
  }

  absl::Status outage() const override { return availability_.problem(); }

 private:
  struct Idle {
    std::unique_ptr<Postgres> connection;
    Clock::time_point since;
  };

  absl::Status Lend(int limit, Work work) {
    TUMBLE_TRY_ASSIGN(std::unique_ptr<Postgres> connection, Borrow(limit));
    const absl::Cleanup give_back = [&] { GiveBack(std::move(connection)); };
    return work(*connection);
  }

  // Waits until fewer than `limit` connections are in use. If the database allows no more, it makes do with those that
  // it has. During an outage only one thread at a time tries to connect, which may take seconds, and the rest fail.
  absl::StatusOr<std::unique_ptr<Postgres>> Borrow(int limit) ABSL_LOCKS_EXCLUDED(mutex_) {
    const MutexLock lock(mutex_);
    while (idle_.empty() || lent_ >= limit) {
      const bool just_refused = Clock::now() < refused_at_ + kReconnectPause;
      if (idle_.empty() && (connecting_ > 0 || just_refused)) TUMBLE_TRY(outage());
      if (lent_ + connecting_ >= limit || (just_refused && lent_ + connecting_ > 0)) {
        returned_.wait(mutex_);
        continue;
      }
      absl::StatusOr<std::unique_ptr<Postgres>> connected = Connect();
      if (connected.ok()) {
        availability_.Record(absl::OkStatus());
        idle_.push_back({*std::move(connected), Clock::now()});
        continue;
      }
      refused_at_ = Clock::now();
      if (lent_ == 0 && idle_.empty()) availability_.Record(connected.status());
    }
    std::unique_ptr<Postgres> connection = std::move(idle_.back().connection);
    idle_.pop_back();
    ++lent_;
    return connection;
  }

  absl::StatusOr<std::unique_ptr<Postgres>> Connect() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    ++connecting_;
    const absl::Cleanup done = [this] {
      mutex_.AssertHeld();
      --connecting_;
      returned_.notify_all();
    };
    const MutexUnlock unlocked(mutex_);
    return Postgres::Connect(url_);
  }

  void GiveBack(std::unique_ptr<Postgres> connection) ABSL_LOCKS_EXCLUDED(mutex_) {
    availability_.Record(connection->outage());
    const MutexLock lock(mutex_);
    --lent_;
    returned_.notify_all();
    if (!connection->outage().ok()) return idle_.clear();  // What broke one has probably broken all.
    if (!connection->in_transaction()) idle_.push_back({std::move(connection), Clock::now()});
    if (idle_.size() > 1 && Clock::now() - idle_.front().since > kMaxIdleTime) idle_.pop_front();
  }

  const std::string url_;
  Availability availability_;
  Mutex mutex_;
  std::condition_variable_any returned_;
  std::deque<Idle> idle_ ABSL_GUARDED_BY(mutex_);  // The most recently used last.
  Clock::time_point refused_at_ ABSL_GUARDED_BY(mutex_);
  int lent_ ABSL_GUARDED_BY(mutex_) = 0;
  int connecting_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Tells a database that refuses this server from one that is away or busy. libpq gives no code for a failure to
// connect.
absl::Status CheckAccess(const std::string& url) {
  absl::Status status = Postgres::Connect(url).status();
  if (status.ok() || !Postgres::Answers(url)) return status;
  status = Postgres::Connect(url).status();  // It may only just have started.
  const auto mentions = [&status](const char* words) { return absl::StrContains(status.message(), words); };
  if (status.ok() || mentions("too many") || mentions("connection slots") || mentions("read-only")) return status;
  return absl::FailedPreconditionError(
      absl::StrReplaceAll(status.message(), {{"is not available", "refuses this server"}}));
}

absl::Status CreateFarmIfMissing(Engine& engine, Sql& sql) {
  TUMBLE_TRY(engine.LockName(sql, "schema"));  // Many servers may start at once.
  TUMBLE_TRY_ASSIGN(const std::int64_t exists,
                    sql.Number("SELECT 1 FROM pg_tables WHERE schemaname = 'tumble' AND tablename = 'farm'"));
  if (exists == 0) {
    TUMBLE_TRY_ASSIGN(const std::int64_t has_schema, sql.Number("SELECT 1 FROM pg_namespace WHERE nspname = 'tumble'"));
    if (has_schema == 0) TUMBLE_TRY(sql.RunOnce("CREATE SCHEMA tumble"));
    for (const char* statement : kFarmSchema) TUMBLE_TRY(sql.RunOnce(statement));
    TUMBLE_TRY(CreateSchema(sql, UtcNow()));
    TUMBLE_TRY(sql.RunOnce("INSERT INTO farm VALUES ($1, $2, 0)", {kDatabaseFormat, RandomId()}));
  }
  TUMBLE_TRY_ASSIGN(const std::int64_t format, sql.Number("SELECT format FROM farm"));
  if (format <= kDatabaseFormat) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("the database has format version ", format,
                                                    ", and this release reads up to ", kDatabaseFormat,
                                                    "; use a newer release. Nothing was changed"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenPostgresEngine(const std::string& url) {
  TUMBLE_TRY(Postgres::CheckUrl(url));
  TUMBLE_TRY(CheckAccess(url));
  auto engine = std::make_unique<PostgresEngine>(url);
  TUMBLE_TRY(engine->Transact([&engine](Sql& sql) { return CreateFarmIfMissing(*engine, sql); }, [] {}));
  return engine;
}

}  // namespace tumble::server
