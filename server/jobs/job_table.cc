#include "server/jobs/job_table.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "proto/common/try.h"
#include "server/jobs/adoption.h"
#include "tumble/simulation.h"
#include "tumble/text.h"

namespace tumble::server {
namespace {

// Reads are not each worth a commit, so a crash may take this much off a bake's retention time.
constexpr Milliseconds kFlushInterval = 60'000;

absl::Status Gone(const std::string& id, const std::string& cause) {
  return absl::NotFoundError(absl::StrCat("job ", Quote(id), " ", cause));
}

// Frames of two revisions must never meet in one bake. The old ones fail their checksums, and its checkpoint is
// refused.
void BeginAnew(BakeRecord& bake) {
  if (bake.frames > 0 || bake.crashes > 0 || !bake.checksum.empty()) bake.earlier_revision = bake.revision;
  bake.revision = SolverRevision();
  bake.frames = 0;
  bake.solve_seconds = 0;
  bake.crashes = 0;
  bake.checksum.clear();
  bake.settled_frame.reset();
}

}  // namespace

JobTable::JobTable(std::unique_ptr<DataFolder> folder, Catalog catalog, const FolderRecord& record)
    : folder_(std::move(folder)),
      catalog_(std::move(catalog)),
      opening_time_(record.clock),
      flush_at_(record.clock + kFlushInterval),
      last_bake_(record.last_bake) {}

absl::StatusOr<std::unique_ptr<JobTable>> JobTable::Open(std::unique_ptr<DataFolder> folder,
                                                         const std::string& server_name) {
  TUMBLE_TRY_ASSIGN(Catalog catalog, Catalog::Open(folder->CatalogPath()));
  TUMBLE_TRY_ASSIGN(Catalog::Rows rows, catalog.Load());
  // Where the catalog has no clock, the last use is the last time at which a server is known to have run.
  for (const BakeRecord& bake : rows.bakes) rows.folder.clock = std::max(rows.folder.clock, bake.used_at);
  if (rows.folder.clock == 0) rows.folder.clock = Now();
  TUMBLE_TRY_ASSIGN(const Catalog::Rows adopted, AdoptBakes(*folder, server_name, rows));
  if (!adopted.bakes.empty()) TUMBLE_TRY(catalog.Commit({adopted}));
  std::unique_ptr<JobTable> table(new JobTable(std::move(folder), std::move(catalog), rows.folder));
  table->Restore(std::move(rows));
  return table;
}

void JobTable::Restore(Catalog::Rows rows) {
  const Milliseconds downtime = Now() - Time();
  for (BakeRecord& record : rows.bakes) {
    if (record.state == BakeState::kUnfinished && record.revision != SolverRevision()) BeginAnew(record);
    const auto bake = std::make_shared<Bake>(record, folder_->Bake(record.number));
    if (record.state != BakeState::kUnfinished) {
      bake->folder.Discard(Blob::kCheckpoint);
      bake->folder.ResumeSwap().IgnoreError();  // A read then finds the damage again.
      bake->folder.DiscardRepair();
    }
    bake->footprint = bake->folder.Measure();
    bake->used_at_utc = record.used_at + downtime;
    List(bake);
  }
  for (const Tombstone& tombstone : rows.tombstones) Remember(tombstone);
  for (JobRecord& record : rows.jobs) {
    last_job_ = std::max(last_job_, record.number);
    const auto bake = bakes_.find(record.bake);
    if (bake == bakes_.end()) continue;
    const int revision = bake->second->record.revision;
    if (record.pinned_revision != 0 && record.pinned_revision != revision) {
      record.ending.Update(absl::FailedPreconditionError(
          absl::StrCat("the scene is pinned to solver revision ", record.pinned_revision,
                       ", and the server changed to ", revision, " before it was solved")));
    }
    List(std::move(record), false, bake->second);
  }
  for (const auto& [number, bake] : bakes_) Reindex(*bake);
}

absl::StatusOr<std::shared_ptr<Job>> JobTable::FindJob(const std::string& id) const {
  if (const auto found = jobs_by_id_.find(id); found != jobs_by_id_.end()) return jobs_.at(found->second);
  if (const auto found = tombstones_.find(id); found != tombstones_.end()) return Gone(id, found->second);
  return absl::NotFoundError(
      absl::StrCat("there is no job ", Quote(id), "; it may be on another server, or have gone long ago",
                   folder_->durable() ? "" : ". This server has no --data-dir, so it forgets its jobs when it stops"));
}

std::shared_ptr<Job> JobTable::FindRequest(const std::string& request_id) const {
  const auto found = jobs_by_request_.find(request_id);
  return found == jobs_by_request_.end() ? nullptr : jobs_.at(found->second);
}

std::shared_ptr<Bake> JobTable::FindReusable(const std::string& scene_digest) const {
  for (auto [entry, end] = bakes_by_digest_.equal_range(scene_digest); entry != end; ++entry) {
    const std::shared_ptr<Bake>& bake = bakes_.at(entry->second);
    if (bake->record.revision == SolverRevision() && bake->Reusable()) return bake;
  }
  return nullptr;
}

std::shared_ptr<Bake> JobTable::DraftBake(BakeRecord record) {
  record.number = ++last_bake_;
  return std::make_shared<Bake>(std::move(record), folder_->Bake(last_bake_));
}

absl::StatusOr<std::shared_ptr<Job>> JobTable::AddJob(ChangeLock& lock, JobRecord record, bool attached,
                                                      const std::shared_ptr<Bake>& bake) {
  record.number = ++last_job_;
  record.bake = bake->record.number;
  record.created_at = Now();
  Touch(*bake);
  if (!attached) {
    TUMBLE_TRY(Commit(lock, {{{bake->record}, {record}}}));
  } else if (!bake->listed) {
    TUMBLE_TRY(Commit(lock, {{{bake->record}}}));
  }
  if (!bake->listed) List(bake);
  std::shared_ptr<Job> job = List(std::move(record), attached, bake);
  Reindex(*bake);
  return job;
}

absl::Status JobTable::Update(ChangeLock& lock, Bake& bake, BakeRecord record) {
  record.used_at = bake.record.used_at;
  if (bake.listed) TUMBLE_TRY(Commit(lock, {{{record}}}));
  record.used_at = bake.record.used_at;  // A reader may have come during the commit.
  bake.record = std::move(record);
  return absl::OkStatus();
}

absl::Status JobTable::EndJob(ChangeLock& lock, Job& job, const absl::Status& cause) {
  JobRecord record = job.record;
  record.ending = cause;
  Touch(*job.bake);
  if (!job.attached) TUMBLE_TRY(Commit(lock, {{.jobs = {record}}}));
  job.End(cause);
  return absl::OkStatus();
}

absl::Status JobTable::RemoveJob(ChangeLock& lock, Job& job, const std::string& cause) {
  const Tombstone tombstone = {job.record.id, cause};
  if (!job.attached) TUMBLE_TRY(Commit(lock, {.removed_jobs = {job.record.number}}, {tombstone}));
  Remember(tombstone);
  Unlist(job, Gone(tombstone.id, cause));
  return absl::OkStatus();
}

absl::Status JobTable::RemoveBakes(ChangeLock& lock, const std::vector<std::shared_ptr<Bake>>& bakes,
                                   const std::string& cause) {
  Catalog::Change change;
  std::vector<Tombstone> tombstones;
  for (const std::shared_ptr<Bake>& bake : bakes) {
    change.removed_bakes.push_back(bake->record.number);
    for (const auto& [number, job] : bake->jobs) tombstones.push_back({job->record.id, cause});
  }
  absl::Status status = Commit(lock, change, tombstones);
  if (IsDiskFull(status)) {  // Or a full disk could never be cleared.
    for (const std::shared_ptr<Bake>& bake : bakes) DiscardOutput(lock, *bake);
    status = Commit(lock, change, tombstones);
  }
  TUMBLE_TRY(status);
  for (const Tombstone& tombstone : tombstones) Remember(tombstone);
  for (const std::shared_ptr<Bake>& bake : bakes) Unlist(*bake, cause);
  lock.OnDisk([&] {
    for (const std::shared_ptr<Bake>& bake : bakes) bake->folder.DiscardAll();
    folder_->SyncBakes().IgnoreError();  // At worst a power cut brings the files back, and they are adopted.
  });
  if (std::ranges::any_of(bakes, [](const auto& bake) { return bake->footprint.total() >= kLeastRoom; })) {
    freed_at_ = Clock::now();
  }
  return absl::OkStatus();
}

// On a full disk it leaves out the uses and the tombstones, which may need room that the change itself does not.
absl::Status JobTable::Commit(ChangeLock& lock, Catalog::Change change, const std::vector<Tombstone>& tombstones) {
  change.put.folder = {Time(), last_bake_};
  flush_at_ = Time() + kFlushInterval;
  std::set<std::int64_t> touched = std::exchange(touched_, {});
  Catalog::Change whole = change;
  whole.put.tombstones = tombstones;
  whole.put.bakes.clear();
  for (const std::int64_t number : touched) whole.put.bakes.push_back(bakes_.at(number)->record);
  whole.put.bakes.insert(whole.put.bakes.end(), change.put.bakes.begin(), change.put.bakes.end());

  absl::Status status = lock.OnDisk([&] { return catalog_.Commit(whole); });
  if (!status.ok()) touched_.merge(touched);
  return IsDiskFull(status) ? lock.OnDisk([&] { return catalog_.Commit(change); }) : status;
}

void JobTable::Touch(Bake& bake) {
  const Milliseconds now = Time();
  if (bake.listed) {
    touched_.insert(bake.record.number);
    if (now - bake.record.used_at > kFlushInterval) flush_at_ = now;
  }
  bake.record.used_at = now;
  bake.used_at_utc = Now();
  Reindex(bake);
}

bool JobTable::IsFlushDue() const { return !bakes_.empty() && Time() >= flush_at_; }

void JobTable::Reindex(Bake& bake) {
  const std::int64_t number = bake.record.number;
  for (ByUse* index : {&idle_, &unclaimed_}) index->erase({bake.indexed_at, number});
  if (!bake.listed || bake.readers > 0 || bake.run != nullptr || bake.Wanted()) return;
  // What an abandoned Bake call leaves has expired at once, unless a later one could build on it, or must be
  // blamed for its crashes.
  const bool unfinished = bake.record.state == BakeState::kUnfinished;
  const bool useless =
      bake.jobs.empty() && (!bake.Reusable() || (unfinished && bake.record.frames == 0 && bake.deaths == 0));
  bake.indexed_at = useless ? 0 : bake.record.used_at;
  idle_.emplace(bake.indexed_at, number);
  if (bake.jobs.empty() || (unfinished && bake.footprint.output > 0)) unclaimed_.emplace(bake.indexed_at, number);
}

void JobTable::DiscardOutput(ChangeLock& lock, Bake& bake) {
  lock.OnDisk([&bake] { bake.folder.DiscardAllButScene(); });
  if (bake.footprint.output >= kLeastRoom) freed_at_ = Clock::now();
  Measure(lock, bake);
}

void JobTable::DiscardRepair(ChangeLock& lock, Bake& bake) {
  lock.OnDisk([&bake] { bake.folder.DiscardRepair(); });
  if (bake.footprint.repair >= kLeastRoom) freed_at_ = Clock::now();
  Measure(lock, bake);
}

void JobTable::Measure(ChangeLock& lock, Bake& bake) {
  SetFootprint(bake, lock.OnDisk([&bake] { return bake.folder.Measure(); }));
  Reindex(bake);
}

void JobTable::SetFootprint(Bake& bake, const Footprint& footprint) {
  if (bake.listed) bytes_ += footprint.total() - bake.footprint.total();
  bake.footprint = footprint;
}

Milliseconds JobTable::Time() const {
  return opening_time_ + std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - opened_at_).count();
}

void JobTable::List(const std::shared_ptr<Bake>& bake) {
  bake->listed = true;
  bakes_.emplace(bake->record.number, bake);
  bakes_by_digest_.emplace(bake->record.scene_digest, bake->record.number);
  bytes_ += bake->footprint.total();
}

std::shared_ptr<Job> JobTable::List(JobRecord record, bool attached, const std::shared_ptr<Bake>& bake) {
  auto job = std::make_shared<Job>();
  job->record = std::move(record);
  job->attached = attached;
  job->bake = bake;
  job->ended = !job->record.ending.ok();
  const std::int64_t number = job->record.number;
  jobs_.emplace(number, job);
  jobs_by_id_.emplace(job->record.id, number);
  if (!job->record.request_id.empty()) jobs_by_request_.emplace(job->record.request_id, number);
  bake->jobs.emplace(number, job.get());
  return job;
}

void JobTable::Unlist(Bake& bake, const std::string& cause) {
  while (!bake.jobs.empty()) {
    Job& job = *bake.jobs.begin()->second;
    Unlist(job, Gone(job.record.id, cause));
  }
  auto entry = bakes_by_digest_.lower_bound(bake.record.scene_digest);
  while (entry->second != bake.record.number) ++entry;
  bakes_by_digest_.erase(entry);
  bytes_ -= bake.footprint.total();
  bake.listed = false;
  Reindex(bake);
  touched_.erase(bake.record.number);
  bakes_.erase(bake.record.number);
}

void JobTable::Unlist(Job& job, const absl::Status& ending) {
  const std::int64_t number = job.record.number;
  if (job.bake->jobs.erase(number) == 0) return;  // Its call ended while it was being deleted, or the other way round.
  job.End(ending);
  Reindex(*job.bake);
  jobs_by_id_.erase(job.record.id);
  jobs_by_request_.erase(job.record.request_id);
  jobs_.erase(number);
}

void JobTable::Remember(const Tombstone& tombstone) {
  tombstones_[tombstone.id] = tombstone.cause;
  tombstone_ids_.push_back(tombstone.id);
  if (tombstone_ids_.size() <= Catalog::kMostTombstones) return;
  tombstones_.erase(tombstone_ids_.front());
  tombstone_ids_.pop_front();
}

}  // namespace tumble::server
