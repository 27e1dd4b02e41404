#pragma once

#include "server/catalog/engine.h"
#include "server/catalog/queries.h"

namespace tumble::server {

// One change to the catalog. A bake's lock also guards its jobs and its files. Edit the bakes that this returns in
// place: they are written at the commit, so queries do not see the transaction's own changes.
class Transaction : public Queries {
 public:
  Transaction(Engine& engine, Sql& sql, Milliseconds now) : Queries(sql), engine_(engine), now_(now) {}

  absl::Status LockAccount(const std::string& account);  // Against other submissions. Call it before locking a bake.
  absl::StatusOr<Bake*> Lock(std::int64_t number);       // Null if there is no such bake.
  absl::StatusOr<std::vector<Bake*>> LockAll(const std::string& condition, const Sql::Values& values);

  // Leaves out the bakes that another transaction has locked, and so never waits.
  absl::StatusOr<std::vector<Bake*>> LockFree(const std::string& condition, const Sql::Values& values);

  Bake& Add(Bake bake);
  void SetKept(Bake& bake, KeptCheckpoints kept);

  // Returns the job with its bake and account set, and with a new number unless it has one.
  absl::StatusOr<Job> AddJob(Bake& bake, Job job);
  absl::Status EndJobs(Bake& bake, std::span<const Job> jobs);  // Each has its `ending` set.

  // `cause` completes the sentence "job ID ...". Without one, the job leaves no tombstone.
  absl::Status RemoveJob(Bake& bake, Job job, const std::string& cause);
  absl::Status Remove(Bake& bake, const std::string& cause);  // With its jobs.
  void AddTombstone(Tombstone tombstone) { delta_.tombstones.push_back(std::move(tombstone)); }

  void MayDefer() { delta_.may_defer = true; }  // See Delta::may_defer.
  void OnCommit(std::function<void()> action) { on_commit_.push_back(std::move(action)); }
  void LogEvent(const Bake& bake, LogLevel level, std::string message) {
    OnCommit(PrepareEvent(bake.number, level, std::move(message)));
  }

  Milliseconds now() const { return now_; }  // By the catalog's clock.

 private:
  friend class Catalog;

  absl::Status Write();
  absl::Status Recount(Bake& bake, std::span<const Job> changed, bool removed);
  void Erase(Job job, const std::string& cause);

  Engine& engine_;
  const Milliseconds now_;
  Delta delta_;
  std::map<std::int64_t, Delta::BakeChange> unchanged_;  // They are not written, but `on_commit_` may refer to them.
  std::vector<std::function<void()>> on_commit_;
};

}  // namespace tumble::server
