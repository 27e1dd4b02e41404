#include "server/catalog/embedded_engine.h"

#include "proto/common/try.h"
#include "server/catalog/schema.h"
#include "server/store/file.h"

namespace tumble::server {
namespace {

// Reading a bake is not worth a commit of its own, so a crash may shorten a bake's retention time by this much.
constexpr Milliseconds kFlushInterval = 60'000;

// Lets all threads use one connection, a statement at a time.
class SharedSqlite final : public Sql {
 public:
  explicit SharedSqlite(std::unique_ptr<Sqlite> connection) : connection_(std::move(connection)) {}

  absl::Status RunTogether(std::span<const Statement> statements) override {
    const MutexLock lock(mutex_);
    return connection_->RunTogether(statements);
  }

  absl::Status Execute(const std::string& text, const Values& values, const OnRow& on_row, bool keep) override {
    const MutexLock lock(mutex_);
    return connection_->Execute(text, values, on_row, keep);
  }

 private:
  Mutex mutex_;
  const std::unique_ptr<Sqlite> connection_ ABSL_PT_GUARDED_BY(mutex_);
};

bool DiffersInMoreThanUse(BakeRecord before, const BakeRecord& after) {
  before.used_at = after.used_at;
  return before != after;
}

void AddStoredJobs(const Delta& delta, CatalogFile::Change& change) {
  for (const std::vector<Job>* jobs : {&delta.added_jobs, &delta.ended_jobs}) {
    for (const Job& job : *jobs) {
      if (!job.attached()) change.put.jobs.push_back(job);
    }
  }
  for (const Job& job : delta.removed_jobs) {
    if (!job.attached()) change.removed_jobs.push_back(job.number);
  }
}

class EmbeddedEngine final : public Engine {
 public:
  EmbeddedEngine(std::unique_ptr<Sqlite> tables, std::optional<CatalogFile> file, const FolderRecord& folder,
                 std::int64_t last_job, StallTimer& disk)
      : tables_(std::move(tables)),
        disk_(disk),
        last_bake_(folder.last_bake),
        last_job_(last_job),
        file_(std::move(file)),
        flush_at_(folder.clock + kFlushInterval) {}

  absl::Status Use(Work work) override { return work(tables_); }

  absl::Status Transact(Work work, absl::FunctionRef<void()> on_commit) override {
    const MutexLock lock(changes_);
    const StallTimer::Scope timed(disk_);
    TUMBLE_TRY(work(tables_));
    on_commit();
    return absl::OkStatus();
  }

  absl::Status LockName(Sql& /*sql*/, const std::string& /*name*/) override { return absl::OkStatus(); }

  absl::StatusOr<std::int64_t> NextNumber(Sql& /*sql*/, Sequence sequence) override {
    return ++(sequence == Sequence::kBakes ? last_bake_ : last_job_);
  }

  absl::Status Persist(const Delta& delta, Milliseconds now) override {
    changes_.AssertHeld();
    if (!file_) return absl::OkStatus();
    CatalogFile::Change change;
    AddStoredJobs(delta, change);
    for (const auto& [number, bake] : delta.bakes) {
      if (bake.removed) {
        change.removed_bakes.push_back(number);
      } else if (!bake.before || DiffersInMoreThanUse(*bake.before, bake.after)) {
        change.put.bakes.push_back(bake.after);
      } else if (bake.after.used_at != bake.before->used_at) {
        deferred_[number] = bake.after;
        if (now - bake.before->used_at > kFlushInterval) flush_at_ = now;
      }
    }
    if (change.put.bakes.empty() && change.put.jobs.empty() && change.removed_jobs.empty() &&
        change.removed_bakes.empty()) {
      return absl::OkStatus();
    }
    absl::Status status = Commit(change, delta.tombstones, now);
    if (status.ok() || !delta.may_defer) return status;
    for (const BakeRecord& bake : change.put.bakes) deferred_[bake.number] = bake;
    flush_at_ = now;
    return absl::OkStatus();
  }

  absl::Status Flush(Milliseconds now, bool always) override {
    const MutexLock lock(changes_);
    if (!file_ || (!always && (now < flush_at_ || last_bake_ == 0))) return absl::OkStatus();
    const StallTimer::Scope timed(disk_);
    return Commit({}, {}, now);
  }

 private:
  // Commits the change together with the clock, the deferred bakes and the tombstones. On a full disk it tries again
  // without the last two, which may need space that the change itself does not.
  absl::Status Commit(CatalogFile::Change change, const std::vector<Tombstone>& tombstones, Milliseconds now)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(changes_) {
    change.put.folder = {now, last_bake_};
    flush_at_ = now + kFlushInterval;
    CatalogFile::Change complete = change;
    complete.put.tombstones = tombstones;
    complete.put.bakes.clear();
    for (const auto& [number, bake] : deferred_) complete.put.bakes.push_back(bake);
    complete.put.bakes.insert(complete.put.bakes.end(), change.put.bakes.begin(), change.put.bakes.end());
    absl::Status status = file_->Commit(complete);
    if (status.ok()) deferred_.clear();
    if (!IsDiskFull(status)) return status;
    TUMBLE_TRY(file_->Commit(change));
    for (const BakeRecord& bake : change.put.bakes) deferred_.erase(bake.number);
    for (const std::int64_t number : change.removed_bakes) deferred_.erase(number);
    return absl::OkStatus();
  }

  SharedSqlite tables_;
  StallTimer& disk_;
  std::atomic<std::int64_t> last_bake_;
  std::atomic<std::int64_t> last_job_;
  Mutex changes_;  // Held for the whole of a transaction, so that transactions never overlap.
  std::optional<CatalogFile> file_ ABSL_GUARDED_BY(changes_);
  std::map<std::int64_t, BakeRecord> deferred_ ABSL_GUARDED_BY(changes_);  // Newer than in the file. By number.
  Milliseconds flush_at_ ABSL_GUARDED_BY(changes_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenEmbeddedEngine(std::optional<CatalogFile> file, const Delta& stored,
                                                           const FolderRecord& folder, StallTimer& disk) {
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Sqlite> tables, Sqlite::Open(Sqlite::kInMemory));
  TUMBLE_TRY(tables->Run("PRAGMA temp_store = MEMORY"));
  TUMBLE_TRY(CreateSchema(*tables, folder.clock));
  TUMBLE_TRY(tables->Transaction([&] {
    return ForEachStatement(stored, folder.clock,
                            [&](const Sql::Statement& next) { return tables->Run(next.text, next.values); });
  }));
  TUMBLE_TRY_ASSIGN(const std::int64_t last_job, tables->Number("SELECT max(number) FROM jobs"));
  return std::make_unique<EmbeddedEngine>(std::move(tables), std::move(file), folder, last_job, disk);
}

}  // namespace tumble::server
