#include "server/catalog/catalog_file.h"

#include <fcntl.h>

#include <algorithm>
#include <map>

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

// These two exist only once a job has had a name. They are apart from the others, so that release 1.0.0 can still open
// the folder. A job's row lasts as long as its tombstone.
constexpr const char* kBakeOwners =
    "CREATE TABLE IF NOT EXISTS bake_owners (bake INTEGER PRIMARY KEY, account TEXT NOT NULL)";
constexpr const char* kJobOwners =
    "CREATE TABLE IF NOT EXISTS job_owners (id TEXT PRIMARY KEY, account TEXT NOT NULL, owner TEXT NOT NULL)";

constexpr const char* kOldTombstones = "FROM tombstones WHERE rowid <= (SELECT max(rowid) FROM tombstones) - ?";

// The journal file is kept at least this large, so that jobs can be cancelled and deleted on a full disk.
constexpr std::int64_t kJournalBytes = std::int64_t{128} << 10U;

absl::Status ReserveJournal(const Path& path) {
  TUMBLE_TRY_ASSIGN(const File journal, File::Open(path, O_WRONLY));
  TUMBLE_TRY_ASSIGN(const std::int64_t size, journal.Size());
  return size < kJournalBytes ? journal.Write(size, std::vector<std::byte>(kJournalBytes - size)) : absl::OkStatus();
}

absl::Status ReadStatus(Sql::Row& row) {
  const auto code = static_cast<absl::StatusCode>(row.Int());
  return {code, row.Text()};
}

BakeRecord ReadBakeRecord(Sql::Row& row) {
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

JobRecord ReadJobRecord(Sql::Row& row) {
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

absl::Status Write(const BakeRecord& bake, Sql& database) {
  return database.Run(
      "REPLACE INTO bakes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {bake.number, bake.scene_digest, bake.revision, bake.earlier_revision, bake.body_count, bake.frame_count,
       bake.first_frame, static_cast<int>(bake.state), bake.frames, bake.solve_seconds, bake.crashes,
       bake.failure.raw_code(), std::string(bake.failure.message()), bake.checksum, bake.settled_frame, bake.used_at});
}

absl::Status Write(const JobRecord& job, Sql& database) {
  return database.Run(
      "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {job.number, job.id, job.bake, job.request_id, job.label, job.priority, job.threads, job.pinned_revision,
       job.cached ? 1 : 0, job.ending.raw_code(), std::string(job.ending.message()), job.created_at});
}

absl::Status Write(const CatalogFile::Rows& rows, Sql& database) {
  for (const BakeRecord& bake : rows.bakes) TUMBLE_TRY(Write(bake, database));
  for (const JobRecord& job : rows.jobs) TUMBLE_TRY(Write(job, database));
  for (const Tombstone& tombstone : rows.tombstones) {
    TUMBLE_TRY(database.Run("INSERT INTO tombstones VALUES (?, ?)", {tombstone.id, tombstone.cause}));
  }
  return database.Run("REPLACE INTO folder VALUES (1, ?, ?)", {rows.folder.clock, rows.folder.last_bake});
}

}  // namespace

absl::StatusOr<CatalogFile> CatalogFile::Open(const std::string& path) {
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Sqlite> database, Sqlite::Open(path));
  // With an exclusive lock SQLite maps no shared memory. Writing to such a mapping on a full disk kills the process.
  TUMBLE_TRY(database->Run("PRAGMA locking_mode = EXCLUSIVE"));
  TUMBLE_TRY(database->Run("PRAGMA synchronous = FULL"));
  std::string result;
  TUMBLE_TRY(database->Run("PRAGMA quick_check(1)", {}, [&result](Sql::Row& row) { result = row.Text(); }));
  if (result != "ok") return absl::DataLossError(path + " is damaged: " + result);
  CatalogFile catalog(std::move(database), path);
  if (absl::Status status = catalog.CreateTables(); !status.ok() && !IsDiskFull(status)) return status;
  return catalog;
}

absl::Status CatalogFile::CreateTables() {
  if (tables_created_) return absl::OkStatus();
  // With a rollback journal, the database file is complete between commits. A write-ahead log would be unsafe: if a
  // killed server left one behind, SQLite would replay it into a catalog that was restored from a backup.
  TUMBLE_TRY(database_->Run("PRAGMA journal_mode = PERSIST"));
  const auto create = [this]() -> absl::Status {
    for (const char* table : {kBakes, kJobs, kTombstones, kFolder}) TUMBLE_TRY(database_->Run(table));
    return database_->Run("CREATE INDEX IF NOT EXISTS jobs_by_bake ON jobs (bake)");
  };
  TUMBLE_TRY(database_->Transaction(create));
  tables_created_ = true;
  return absl::OkStatus();
}

absl::StatusOr<bool> CatalogFile::HasTable(const std::string& name) {
  bool exists = false;
  TUMBLE_TRY(database_->Run("SELECT 1 FROM sqlite_schema WHERE name = ?", {name}, [&](Sql::Row&) { exists = true; }));
  return exists;
}

// A table that does not exist counts as empty, because a full disk may have prevented its creation.
absl::Status CatalogFile::LoadTable(const std::string& name, const Sql::OnRow& on_row) {
  TUMBLE_TRY_ASSIGN(const bool exists, HasTable(name));
  return exists ? database_->RunOnce("SELECT * FROM " + name + " ORDER BY rowid", {}, on_row) : absl::OkStatus();
}

absl::Status CatalogFile::LoadOwners(Rows& rows) {
  std::map<std::int64_t, std::string> bakes;
  std::map<std::string, std::pair<std::string, std::string>> jobs;
  TUMBLE_TRY(LoadTable("bake_owners", [&](Sql::Row& row) { bakes.insert({row.Long(), row.Text()}); }));
  TUMBLE_TRY(LoadTable("job_owners", [&](Sql::Row& row) { jobs.insert({row.Text(), {row.Text(), row.Text()}}); }));
  if (bakes.empty() && jobs.empty()) return absl::OkStatus();
  for (BakeRecord& bake : rows.bakes) bake.account = bakes[bake.number];
  for (JobRecord& job : rows.jobs) std::tie(job.account, job.owner) = jobs[job.id];
  for (Tombstone& tombstone : rows.tombstones) tombstone.account = jobs[tombstone.id].first;
  return absl::OkStatus();
}

absl::Status CatalogFile::WriteOwners(const Change& change) {
  std::vector<Sql::Statement> statements;
  for (const BakeRecord& bake : change.put.bakes) {
    if (!bake.account.empty())
      statements.push_back({"REPLACE INTO bake_owners VALUES (?, ?)", {bake.number, bake.account}});
  }
  for (const JobRecord& job : change.put.jobs) {
    if (!job.owner.empty())
      statements.push_back({"REPLACE INTO job_owners VALUES (?, ?, ?)", {job.id, job.account, job.owner}});
  }
  TUMBLE_TRY_ASSIGN(const bool exists, HasTable("job_owners"));
  if (!exists && statements.empty()) return absl::OkStatus();
  if (!exists) statements.insert(statements.begin(), {{kBakeOwners}, {kJobOwners}});
  for (const std::int64_t bake : change.removed_bakes) {
    statements.push_back({"DELETE FROM bake_owners WHERE bake = ?", {bake}});
  }
  statements.push_back(
      {std::string("DELETE FROM job_owners WHERE id IN (SELECT id ") + kOldTombstones + ")", {kMaxTombstones}});
  for (const Sql::Statement& statement : statements) TUMBLE_TRY(database_->Run(statement.text, statement.values));
  return absl::OkStatus();
}

absl::StatusOr<CatalogFile::Rows> CatalogFile::Load() {
  Rows rows;
  TUMBLE_TRY(LoadTable("bakes", [&](Sql::Row& row) { rows.bakes.push_back(ReadBakeRecord(row)); }));
  TUMBLE_TRY(LoadTable("jobs", [&](Sql::Row& row) { rows.jobs.push_back(ReadJobRecord(row)); }));
  TUMBLE_TRY(LoadTable("tombstones", [&](Sql::Row& row) { rows.tombstones.push_back({row.Text(), row.Text()}); }));
  TUMBLE_TRY(LoadTable("folder", [&](Sql::Row& row) {
    row.Long();  // Skips the row's number.
    rows.folder = {row.Long(), row.Long()};
  }));
  TUMBLE_TRY(LoadOwners(rows));
  return rows;
}

absl::Status CatalogFile::Commit(const Change& change) {
  TUMBLE_TRY(CreateTables());
  const auto write = [&]() -> absl::Status {
    TUMBLE_TRY(Write(change.put, *database_));
    for (const std::int64_t job : change.removed_jobs) {
      TUMBLE_TRY(database_->Run("DELETE FROM jobs WHERE number = ?", {job}));
    }
    for (const std::int64_t bake : change.removed_bakes) {
      TUMBLE_TRY(database_->Run("DELETE FROM jobs WHERE bake = ?", {bake}));
      TUMBLE_TRY(database_->Run("DELETE FROM bakes WHERE number = ?", {bake}));
    }
    TUMBLE_TRY(WriteOwners(change));
    return database_->Run(std::string("DELETE ") + kOldTombstones, {kMaxTombstones});
  };
  TUMBLE_TRY(database_->Transaction(write));
  ReserveJournal(path_ + "-journal").IgnoreError();  // The next commit tries again.
  return absl::OkStatus();
}

}  // namespace tumble::server
