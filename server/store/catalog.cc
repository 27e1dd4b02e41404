#include "server/store/catalog.h"

#include <fcntl.h>

#include "proto/common/try.h"
#include "server/store/file.h"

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

constexpr const char* kTombstones = "CREATE TABLE IF NOT EXISTS tombstones (id TEXT NOT NULL, cause TEXT NOT NULL)";

constexpr const char* kFolder = R"(CREATE TABLE IF NOT EXISTS folder (
  number INTEGER PRIMARY KEY, clock INTEGER NOT NULL, last_bake INTEGER NOT NULL))";

// The journal file is kept at least this large, so that jobs can be cancelled and deleted on a full disk.
constexpr std::int64_t kJournalBytes = std::int64_t{128} << 10U;

absl::Status ReserveJournal(const Path& path) {
  TUMBLE_TRY_ASSIGN(const File journal, File::Open(path, O_WRONLY));
  TUMBLE_TRY_ASSIGN(const std::int64_t size, journal.Size());
  return size < kJournalBytes ? journal.Write(size, std::vector<std::byte>(kJournalBytes - size)) : absl::OkStatus();
}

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
  return database.Run(
      "REPLACE INTO bakes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {bake.number, bake.scene_digest, bake.revision, bake.earlier_revision, bake.body_count, bake.frame_count,
       bake.first_frame, static_cast<int>(bake.state), bake.frames, bake.solve_seconds, bake.crashes,
       bake.failure.raw_code(), std::string(bake.failure.message()), bake.checksum, bake.settled_frame, bake.used_at});
}

absl::Status Write(const JobRecord& job, Database& database) {
  return database.Run(
      "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {job.number, job.id, job.bake, job.request_id, job.label, job.priority, job.threads, job.pinned_revision,
       job.cached ? 1 : 0, job.ending.raw_code(), std::string(job.ending.message()), job.created_at});
}

absl::Status Write(const Catalog::Rows& rows, Database& database) {
  for (const BakeRecord& bake : rows.bakes) TUMBLE_TRY(Write(bake, database));
  for (const JobRecord& job : rows.jobs) TUMBLE_TRY(Write(job, database));
  for (const auto& [id, cause] : rows.tombstones) {
    TUMBLE_TRY(database.Run("INSERT INTO tombstones VALUES (?, ?)", {id, cause}));
    TUMBLE_TRY(
        database.Run("DELETE FROM tombstones WHERE rowid <= last_insert_rowid() - ?", {Catalog::kMaxTombstones}));
  }
  return database.Run("REPLACE INTO folder VALUES (1, ?, ?)", {rows.folder.clock, rows.folder.last_bake});
}

}  // namespace

absl::StatusOr<Catalog> Catalog::Open(const std::string& path) {
  TUMBLE_TRY_ASSIGN(Database database, Database::Open(path));
  // With an exclusive lock SQLite maps no shared memory. Writing to such a mapping on a full disk kills the process.
  TUMBLE_TRY(database.Run("PRAGMA locking_mode = EXCLUSIVE"));
  TUMBLE_TRY(database.Run("PRAGMA synchronous = FULL"));
  std::string result;
  TUMBLE_TRY(database.Run("PRAGMA quick_check(1)", {}, [&result](Database::Row row) { result = row.Text(); }));
  if (result != "ok") return absl::DataLossError(path + " is damaged: " + result);
  Catalog catalog(std::move(database), path);
  if (absl::Status status = catalog.CreateTables(); !status.ok() && !IsDiskFull(status)) return status;
  return catalog;
}

absl::Status Catalog::CreateTables() {
  if (tables_created_) return absl::OkStatus();
  // With a rollback journal, the database file is complete between commits. A write-ahead log would be unsafe: if a
  // killed server left one behind, SQLite would replay it into a catalog that was restored from a backup.
  TUMBLE_TRY(database_.Run("PRAGMA journal_mode = PERSIST"));
  const auto create = [this]() -> absl::Status {
    for (const char* table : {kBakes, kJobs, kTombstones, kFolder}) TUMBLE_TRY(database_.Run(table));
    return database_.Run("CREATE INDEX IF NOT EXISTS jobs_by_bake ON jobs (bake)");
  };
  TUMBLE_TRY(database_.Transaction(create));
  tables_created_ = true;
  return absl::OkStatus();
}

// A table that does not exist counts as empty, because a full disk may have prevented its creation.
absl::Status Catalog::LoadTable(const std::string& name, const std::function<void(Database::Row)>& on_row) {
  bool exists = false;
  TUMBLE_TRY(
      database_.Run("SELECT 1 FROM sqlite_schema WHERE name = ?", {name}, [&](Database::Row) { exists = true; }));
  return exists ? database_.Run(("SELECT * FROM " + name + " ORDER BY rowid").c_str(), {}, on_row) : absl::OkStatus();
}

absl::StatusOr<Catalog::Rows> Catalog::Load() {
  Rows rows;
  TUMBLE_TRY(LoadTable("bakes", [&](Database::Row row) { rows.bakes.push_back(ReadBake(row)); }));
  TUMBLE_TRY(LoadTable("jobs", [&](Database::Row row) { rows.jobs.push_back(ReadJob(row)); }));
  TUMBLE_TRY(LoadTable("tombstones", [&](Database::Row row) { rows.tombstones.push_back({row.Text(), row.Text()}); }));
  TUMBLE_TRY(LoadTable("folder", [&](Database::Row row) {
    row.Long();  // Skips the row's number.
    rows.folder = {row.Long(), row.Long()};
  }));
  return rows;
}

absl::Status Catalog::Commit(const Change& change) {
  TUMBLE_TRY(CreateTables());
  const auto write = [&]() -> absl::Status {
    TUMBLE_TRY(Write(change.put, database_));
    for (const std::int64_t job : change.removed_jobs) {
      TUMBLE_TRY(database_.Run("DELETE FROM jobs WHERE number = ?", {job}));
    }
    for (const std::int64_t bake : change.removed_bakes) {
      TUMBLE_TRY(database_.Run("DELETE FROM jobs WHERE bake = ?", {bake}));
      TUMBLE_TRY(database_.Run("DELETE FROM bakes WHERE number = ?", {bake}));
    }
    return absl::OkStatus();
  };
  TUMBLE_TRY(database_.Transaction(write));
  if (path_ != kInMemory) ReserveJournal(path_ + "-journal").IgnoreError();  // The next commit tries again.
  return absl::OkStatus();
}

}  // namespace tumble::server
