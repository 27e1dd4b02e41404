#include "server/jobs/job_table.h"

#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "tumble/simulation.h"
#include "tumble/text.h"

namespace tumble::server {
namespace {

// Reading a bake is not worth a commit of its own, so a crash may shorten a bake's retention time by this much.
constexpr Milliseconds kFlushInterval = 60'000;

absl::Status JobRemovedError(const std::string& id, const std::string& cause) {
  return absl::NotFoundError(absl::StrCat("job ", Quote(id), " ", cause));
}

}  // namespace

JobTable::JobTable(Locks& locks, RecoveredStore store)
    : locks_(locks),
      folder_(std::move(store.folder)),
      folder_time_at_open_(store.rows.folder.clock),
      catalog_(std::move(store.catalog)),
      flush_at_(folder_time_at_open_ + kFlushInterval),
      last_bake_(store.rows.folder.last_bake) {
  const Milliseconds downtime = UtcNow() - FolderTime();
  for (const BakeRecord& record : store.rows.bakes) {
    const auto bake = std::make_shared<Bake>(record, folder_->Bake(record.number));
    bake->usage = bake->folder.Measure();
    bake->used_at_utc = record.used_at + downtime;
    Insert(bake);
    SetKeptCheckpoints(*bake, ListKept(bake->folder.path()));
  }
  for (const Tombstone& tombstone : store.rows.tombstones) Insert(tombstone);
  for (JobRecord& record : store.rows.jobs) {
    last_job_ = std::max(last_job_, record.number);
    const auto bake = bakes_.find(record.bake);
    if (bake == bakes_.end()) continue;
    const int revision = bake->second->record.revision;
    if (record.pinned_revision != 0 && record.pinned_revision != revision) {
      record.ending.Update(absl::FailedPreconditionError(
          absl::StrCat("the scene is pinned to solver revision ", record.pinned_revision,
                       ", but the server changed to revision ", revision, " before the bake finished")));
    }
    Insert(std::move(record), false, bake->second);
  }
  for (const auto& [number, bake] : bakes_) Reindex(*bake);
}

absl::StatusOr<std::shared_ptr<Job>> JobTable::FindJob(const std::string& id) const {
  if (const auto found = jobs_by_id_.find(id); found != jobs_by_id_.end()) return jobs_.at(found->second);
  if (const auto found = tombstones_.find(id); found != tombstones_.end()) return JobRemovedError(id, found->second);
  return absl::NotFoundError(
      absl::StrCat("there is no job ", Quote(id), "; it may be on another server, or have been removed long ago",
                   folder_->durable() ? "" : ". This server has no --data-dir, so it forgets its jobs when it stops"));
}

std::shared_ptr<Job> JobTable::FindByRequestId(const std::string& request_id) const {
  const auto found = jobs_by_request_id_.find(request_id);
  return found == jobs_by_request_id_.end() ? nullptr : jobs_.at(found->second);
}

std::shared_ptr<Bake> JobTable::FindReusableBake(const std::string& scene_digest) const {
  for (auto [entry, end] = bakes_by_digest_.equal_range(scene_digest); entry != end; ++entry) {
    const std::shared_ptr<Bake>& bake = bakes_.at(entry->second);
    if (bake->record.revision == SolverRevision() && bake->IsReusable()) return bake;
  }
  return nullptr;
}

std::vector<ReusableBake> JobTable::FindSameStart(const Bake& bake, const History& history, int last_sample) const {
  std::vector<ReusableBake> found;
  for (const auto& [number, checkpoint] : reusable_.Find(history, last_sample, bake.record.number)) {
    const Bake& other = *bakes_.at(number);
    if (other.record.body_count == bake.record.body_count) found.push_back({other.record, other.folder, checkpoint});
  }
  return found;
}

std::shared_ptr<Bake> JobTable::NewBake(BakeRecord record) {
  record.number = ++last_bake_;
  return std::make_shared<Bake>(std::move(record), folder_->Bake(last_bake_));
}

absl::StatusOr<std::shared_ptr<Job>> JobTable::AddJob(JobRecord record, bool attached,
                                                      const std::shared_ptr<Bake>& bake) {
  record.number = ++last_job_;
  record.bake = bake->record.number;
  record.created_at = UtcNow();
  Touch(*bake);
  if (!attached) {
    TUMBLE_TRY(Commit({{{bake->record}, {record}}}));
  } else if (!bake->in_table) {
    TUMBLE_TRY(Commit({{{bake->record}}}));
  }
  if (!bake->in_table) Insert(bake);
  std::shared_ptr<Job> job = Insert(std::move(record), attached, bake);
  Reindex(*bake);
  return job;
}

absl::Status JobTable::UpdateBake(Bake& bake, BakeRecord record) {
  TUMBLE_ASSERT(record.number == bake.record.number);
  TUMBLE_ASSERT(!bake.HasResult() || record.state == bake.record.state);  // A result is never lost.
  record.used_at = bake.record.used_at;
  if (bake.in_table) TUMBLE_TRY(Commit({{{record}}}));
  record.used_at = bake.record.used_at;  // A cursor may have opened or closed during the commit.
  bake.record = std::move(record);
  return absl::OkStatus();
}

absl::Status JobTable::EndJob(Job& job, const absl::Status& cause) {
  TUMBLE_ASSERT(!job.ended);
  JobRecord record = job.record;
  record.ending = cause;
  Touch(*job.bake);
  if (!job.attached) TUMBLE_TRY(Commit({{.jobs = {record}}}));
  job.End(cause);
  return absl::OkStatus();
}

absl::Status JobTable::RemoveJob(Job& job, const std::string& cause) {
  const Tombstone tombstone = {job.record.id, cause};
  if (!job.attached) TUMBLE_TRY(Commit({.removed_jobs = {job.record.number}}, {tombstone}));
  Insert(tombstone);
  Erase(job, JobRemovedError(tombstone.id, cause));
  return absl::OkStatus();
}

absl::Status JobTable::RemoveBakes(const std::vector<std::shared_ptr<Bake>>& bakes, const std::string& cause) {
  Catalog::Change change;
  std::vector<Tombstone> tombstones;
  for (const std::shared_ptr<Bake>& bake : bakes) {
    change.removed_bakes.push_back(bake->record.number);
    for (const auto& [number, job] : bake->jobs) tombstones.push_back({job->record.id, cause});
  }
  absl::Status status = Commit(change, tombstones);
  if (IsDiskFull(status)) {  // The commit needs space, so a full disk could otherwise never be cleared.
    for (const std::shared_ptr<Bake>& bake : bakes) DiscardOutput(*bake);
    status = Commit(change, tombstones);
  }
  TUMBLE_TRY(status);
  for (const Tombstone& tombstone : tombstones) Insert(tombstone);
  for (const std::shared_ptr<Bake>& bake : bakes) Erase(*bake, cause);
  locks_.UseDisk([&] {
    for (const std::shared_ptr<Bake>& bake : bakes) bake->folder.DiscardAll();
    folder_->SyncBakes().IgnoreError();  // At worst a power cut brings the files back, and they are adopted.
  });
  for (const std::shared_ptr<Bake>& bake : bakes) {
    if (bake->usage.total() >= kMinFreeBytes) space_freed_at_ = Clock::now();
  }
  return absl::OkStatus();
}

// Commits the change together with the clock, the touched bakes and the tombstones. On a full disk it tries again
// without the last two, which may need space that the change itself does not.
absl::Status JobTable::Commit(Catalog::Change change, const std::vector<Tombstone>& tombstones) {
  change.put.folder = {FolderTime(), last_bake_};
  flush_at_ = FolderTime() + kFlushInterval;
  std::set<std::int64_t> touched = std::exchange(touched_, {});
  Catalog::Change complete = change;
  complete.put.tombstones = tombstones;
  complete.put.bakes.clear();
  for (const std::int64_t number : touched) complete.put.bakes.push_back(bakes_.at(number)->record);
  complete.put.bakes.insert(complete.put.bakes.end(), change.put.bakes.begin(), change.put.bakes.end());

  const auto commit = [this](const Catalog::Change& rows) {
    locks_.changes.AssertHeld();
    return catalog_.Commit(rows);
  };
  absl::Status status = locks_.UseDisk([&] { return commit(complete); });
  if (!status.ok()) touched_.merge(touched);
  return IsDiskFull(status) ? locks_.UseDisk([&] { return commit(change); }) : status;
}

void JobTable::Touch(Bake& bake) {
  const Milliseconds now = FolderTime();
  if (bake.in_table) {
    touched_.insert(bake.record.number);
    if (now - bake.record.used_at > kFlushInterval) flush_at_ = now;
  }
  bake.record.used_at = now;
  bake.used_at_utc = UtcNow();
  Reindex(bake);
}

void JobTable::Reindex(Bake& bake) {
  const std::int64_t number = bake.record.number;
  for (LruIndex* index : {&idle_, &evictable_}) index->erase({bake.idle_key, number});
  if (!bake.in_table || bake.cursors > 0 || bake.run != nullptr || bake.IsPending()) return;
  // A bake without jobs gets the key 0, and so expires at once, unless a later job could reuse its result, its frames
  // or its count of crashes.
  const bool unfinished = bake.record.state == BakeState::kUnfinished;
  const bool has_frames = bake.record.frames > 0 || reusable_.Has(number);
  const bool useless = bake.jobs.empty() && (!bake.IsReusable() || (unfinished && !has_frames && bake.crashes == 0));
  bake.idle_key = useless ? 0 : bake.record.used_at;
  idle_.emplace(bake.idle_key, number);
  if (bake.jobs.empty() || (unfinished && bake.usage.output > 0)) evictable_.emplace(bake.idle_key, number);
  TUMBLE_ASSERT(evictable_.size() <= idle_.size() && idle_.size() <= bakes_.size());
}

void JobTable::DiscardOutput(Bake& bake) {
  locks_.UseDisk([&bake] { bake.folder.DiscardAllButScene(); });
  if (bake.usage.output >= kMinFreeBytes) space_freed_at_ = Clock::now();
  MeasureUsage(bake);
}

void JobTable::DiscardRepair(Bake& bake) {
  locks_.UseDisk([&bake] { bake.folder.DiscardRepair(); });
  if (bake.usage.repair >= kMinFreeBytes) space_freed_at_ = Clock::now();
  MeasureUsage(bake);
}

void JobTable::MeasureUsage(Bake& bake) {
  SetUsage(bake, locks_.UseDisk([&bake] { return bake.folder.Measure(); }));
  SetKeptCheckpoints(bake, locks_.UseDisk([&bake] { return ListKept(bake.folder.path()); }));
  Reindex(bake);
}

void JobTable::SetKeptCheckpoints(const Bake& bake, KeptCheckpoints checkpoints) {
  if (bake.in_table) reusable_.Set(bake.record.number, std::move(checkpoints));
}

void JobTable::SetUsage(Bake& bake, const DiskUsage& usage) {
  if (bake.in_table) stored_bytes_ += usage.total() - bake.usage.total();
  bake.usage = usage;
  TUMBLE_ASSERT(!bake.in_table || stored_bytes_ >= usage.total());
}

Milliseconds JobTable::FolderTime() const {
  return folder_time_at_open_ + (Clock::now() - opened_at_) / std::chrono::milliseconds(1);
}

void JobTable::Insert(const std::shared_ptr<Bake>& bake) {
  TUMBLE_ASSERT(!bake->in_table && !bakes_.contains(bake->record.number));
  bake->in_table = true;
  bakes_.emplace(bake->record.number, bake);
  bakes_by_digest_.emplace(bake->record.scene_digest, bake->record.number);
  stored_bytes_ += bake->usage.total();
}

std::shared_ptr<Job> JobTable::Insert(JobRecord record, bool attached, const std::shared_ptr<Bake>& bake) {
  const std::int64_t number = record.number;
  TUMBLE_ASSERT(bake->in_table && record.bake == bake->record.number && !jobs_.contains(number));
  auto job = std::make_shared<Job>();
  job->record = std::move(record);
  job->attached = attached;
  job->bake = bake;
  job->ended = !job->record.ending.ok();
  jobs_.emplace(number, job);
  jobs_by_id_.emplace(job->record.id, number);
  if (!job->record.request_id.empty()) jobs_by_request_id_.emplace(job->record.request_id, number);
  bake->jobs.emplace(number, job.get());
  return job;
}

void JobTable::Insert(const Tombstone& tombstone) {
  tombstones_[tombstone.id] = tombstone.cause;
  tombstone_ids_.push_back(tombstone.id);
  if (std::ssize(tombstone_ids_) <= Catalog::kMaxTombstones) return;
  tombstones_.erase(tombstone_ids_.front());
  tombstone_ids_.pop_front();
}

void JobTable::Erase(Bake& bake, const std::string& cause) {
  TUMBLE_ASSERT(bake.in_table && bakes_by_digest_.size() == bakes_.size());
  while (!bake.jobs.empty()) {
    Job& job = *bake.jobs.begin()->second;
    Erase(job, JobRemovedError(job.record.id, cause));
  }
  auto entry = bakes_by_digest_.lower_bound(bake.record.scene_digest);
  while (entry->second != bake.record.number) ++entry;
  bakes_by_digest_.erase(entry);
  stored_bytes_ -= bake.usage.total();
  SetKeptCheckpoints(bake, {});
  bake.in_table = false;
  Reindex(bake);
  touched_.erase(bake.record.number);
  bakes_.erase(bake.record.number);
  TUMBLE_ASSERT(!bakes_.empty() || (stored_bytes_ == 0 && jobs_.empty() && idle_.empty()));
}

void JobTable::Erase(Job& job, const absl::Status& ending) {
  const std::int64_t number = job.record.number;
  if (job.bake->jobs.erase(number) == 0) return;  // An attached job can be deleted while its call is ending.
  job.End(ending);
  Reindex(*job.bake);
  jobs_by_id_.erase(job.record.id);
  jobs_by_request_id_.erase(job.record.request_id);
  jobs_.erase(number);
}

}  // namespace tumble::server
