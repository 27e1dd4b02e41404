#include "server/store/catalog.h"

#include "proto/common/try.h"

namespace tumble::server {
namespace {

// The columns are read and written in this order.
constexpr const char* kBakes = R"(CREATE TABLE IF NOT EXISTS bakes (
  number INTEGER PRIMARY KEY, scene_digest TEXT NOT NULL, revision INTEGER NOT NULL, earlier_revision INTEGER NOT NULL,
  body_count INTEGER NOT NULL, frame_count INTEGER NOT NULL, first_frame INTEGER NOT NULL, state INTEGER NOT NULL,
  frames INTEGER NOT NULL, solve_seconds REAL NOT NULL, crashes INTEGER NOT NULL, failure_code INTEGER NOT NULL,
  failure TEXT NOT NULL, checksum TEXT NOT NULL, settled_frame INTEGER, used_at INTEGER NOT NULL))";

constexpr const char* kJobs = R"(CREATE TABLE IF NOT EXISTS jobs (
  number INTEGER PRIMARY KEY, id TEXT NOT NULL, bake INTEGER NOT NULL, request_id TEXT NOT NULL, label TEXT NOT NULL,
  priority INTEGER NOT NULL, threads INTEGER NOT NULL, pinned_revision INTEGER NOT NULL, cached INTEGER NOT NULL,
  ending_code INTEGER NOT NULL, ending TEXT NOT NULL, created_at INTEGER NOT NULL))";

Database::Value Whole(std::int64_t value) { return std::optional(value); }

absl::Status ReadStatus(Database::Row& row) {
  const auto code = static_cast<absl::StatusCode>(row.Int());
  return {code, row.Text()};
}

BakeRecord ReadBake(Database::Row row) {
  return {.number = row.Long(),
          .scene_digest = row.Text(),
          .revision = row.Int(),
          .earlier_revision = row.Int(),
          .body_count = row.Int(),
          .frame_count = row.Int(),
          .first_frame = row.Int(),
          .state = static_cast<BakeState>(row.Int()),
          .frames = row.Int(),
          .solve_seconds = row.Real(),
          .crashes = row.Int(),
          .failure = ReadStatus(row),
          .checksum = row.Text(),
          .settled_frame = row.OptionalInt(),
          .used_at = row.Long()};
}

JobRecord ReadJob(Database::Row row) {
  return {.number = row.Long(),
          .id = row.Text(),
          .bake = row.Long(),
          .request_id = row.Text(),
          .label = row.Text(),
          .priority = row.Int(),
          .threads = row.Int(),
          .pinned_revision = row.Int(),
          .cached = row.Int() != 0,
          .ending = ReadStatus(row),
          .created_at = row.Long()};
}

absl::Status Write(const BakeRecord& bake, Database& database) {
  return database.Run("REPLACE INTO bakes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      {Whole(bake.number), bake.scene_digest, Whole(bake.revision), Whole(bake.earlier_revision),
                       Whole(bake.body_count), Whole(bake.frame_count), Whole(bake.first_frame),
                       Whole(static_cast<int>(bake.state)), Whole(bake.frames), bake.solve_seconds, Whole(bake.crashes),
                       Whole(bake.failure.raw_code()), std::string(bake.failure.message()), bake.checksum,
                       std::optional<std::int64_t>(bake.settled_frame), Whole(bake.used_at)});
}

absl::Status Write(const JobRecord& job, Database& database) {
  return database.Run("REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      {Whole(job.number), job.id, Whole(job.bake), job.request_id, job.label, Whole(job.priority),
                       Whole(job.threads), Whole(job.pinned_revision), Whole(job.cached ? 1 : 0),
                       Whole(job.ending.raw_code()), std::string(job.ending.message()), Whole(job.created_at)});
}

}  // namespace

absl::StatusOr<Catalog> Catalog::Open(const std::string& path) {
  TUMBLE_TRY_ASSIGN(Database database, Database::Open(path));
  // With one user, the log needs no shared memory, whose pages would end the process on a full disk.
  TUMBLE_TRY(database.Run("PRAGMA locking_mode = EXCLUSIVE"));
  TUMBLE_TRY(database.Run("PRAGMA journal_mode = WAL"));
  TUMBLE_TRY(database.Run("PRAGMA synchronous = FULL"));
  // SQLite drops a damaged log without a word, so no commit stays in the log alone.
  TUMBLE_TRY(database.Run("PRAGMA wal_autocheckpoint = 1"));
  std::string verdict;
  TUMBLE_TRY(database.Run("PRAGMA quick_check(1)", {}, [&verdict](Database::Row row) { verdict = row.Text(); }));
  if (verdict != "ok") return absl::DataLossError(path + " is damaged: " + verdict);
  const auto make_tables = [&database]() -> absl::Status {
    TUMBLE_TRY(database.Run(kBakes));
    TUMBLE_TRY(database.Run(kJobs));
    return database.Run("CREATE INDEX IF NOT EXISTS jobs_by_bake ON jobs (bake)");
  };
  TUMBLE_TRY(database.Transaction(make_tables));
  return Catalog(std::move(database));
}

absl::StatusOr<Catalog::Rows> Catalog::Load() {
  Rows rows;
  TUMBLE_TRY(database_.Run("SELECT * FROM bakes", {}, [&](Database::Row row) { rows.bakes.push_back(ReadBake(row)); }));
  TUMBLE_TRY(database_.Run("SELECT * FROM jobs", {}, [&](Database::Row row) { rows.jobs.push_back(ReadJob(row)); }));
  return rows;
}

absl::Status Catalog::Put(const Rows& rows) {
  return database_.Transaction([&]() -> absl::Status {
    for (const BakeRecord& bake : rows.bakes) TUMBLE_TRY(Write(bake, database_));
    for (const JobRecord& job : rows.jobs) TUMBLE_TRY(Write(job, database_));
    return absl::OkStatus();
  });
}

absl::Status Catalog::RemoveJob(std::int64_t number) {
  return database_.Transaction([&] { return database_.Run("DELETE FROM jobs WHERE number = ?", {Whole(number)}); });
}

absl::Status Catalog::RemoveBake(std::int64_t number) {
  return database_.Transaction([&]() -> absl::Status {
    TUMBLE_TRY(database_.Run("DELETE FROM jobs WHERE bake = ?", {Whole(number)}));
    return database_.Run("DELETE FROM bakes WHERE number = ?", {Whole(number)});
  });
}

}  // namespace tumble::server
