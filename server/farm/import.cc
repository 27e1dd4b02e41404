#include "server/farm/import.h"

#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "server/access/caller.h"
#include "server/farm/shipment.h"
#include "server/jobs/folder_recovery.h"
#include "tumble/text.h"

namespace tumble::server {
namespace {

// Leaves only the jobs that the farm has never had.
absl::Status DropKnownJobs(const Queries& queries, std::vector<Job>& jobs) {
  std::vector<Job> unknown;
  for (const Job& job : jobs) {
    TUMBLE_TRY_ASSIGN(const std::vector<Job> same, queries.Jobs("id = $1", {job.id}));
    TUMBLE_TRY_ASSIGN(const std::optional<Tombstone> tombstone, queries.FindTombstone(job.id));
    if (same.empty() && !tombstone) unknown.push_back(job);
  }
  jobs = std::move(unknown);
  return absl::OkStatus();
}

// Separate servers may each have had a job with the same request id. The first to be imported keeps it.
absl::Status AddImportedJob(Transaction& change, Bake& bake, Job job) {
  TUMBLE_TRY_ASSIGN(const std::vector<Job> same, change.Jobs("request_id = $1 AND request_id <> '' AND account = $2",
                                                             {job.request_id, bake.account}));
  if (!same.empty()) {
    change.OnCommit([job] {
      Log(LogLevel::kWarn, "imported without its request id " + Quote(job.request_id) + ", which another job has",
          {{"job", job.id}});
    });
    job.request_id.clear();
  }
  return change.AddJob(bake, std::move(job)).status();
}

absl::Status ImportBake(const BakeFolder& files, const Delta::BakeChange& source, const std::vector<Job>& jobs,
                        Farm& farm) {
  Catalog& catalog = *farm.catalog;
  Bake bake = source.after;
  bake.demand = {};
  bake.phase = Phase::kIdle;
  bake.ready_at = 0;
  TUMBLE_TRY_ASSIGN(bake.number, catalog.NextNumber(Sequence::kBakes));
  Shipment shipment(*farm.objects, bake.number);
  TUMBLE_TRY(shipment.AddResult(files));
  std::vector<Path> others = {files.PathOf(Blob::kScene), files.PathOf(Blob::kCheckpoint)};
  for (const KeptCheckpoint& kept : *source.kept) others.push_back(files.path() / kept.FileName());
  for (const Path& path : others) {
    if (Exists(path)) TUMBLE_TRY(shipment.Add(path));
  }
  TUMBLE_TRY(shipment.Send());
  TUMBLE_TRY(catalog.WindClock());
  return catalog.Change([&](Transaction& change) -> absl::Status {
    TUMBLE_TRY(change.LockAccount(bake.account));
    Bake& added = change.Add(bake);
    added.used_at = change.now();
    added.usage.repair = 0;
    change.SetKept(added, *source.kept);
    for (const Job& job : jobs) TUMBLE_TRY(AddImportedJob(change, added, job));
    return shipment.Commit(change);
  });
}

absl::Status ImportTombstones(std::span<const Tombstone> tombstones, Catalog& catalog) {
  constexpr std::size_t kBatch = 100;  // A transaction must not take long.
  for (; !tombstones.empty(); tombstones = tombstones.subspan(std::min(kBatch, tombstones.size()))) {
    TUMBLE_TRY(catalog.Change([&](Transaction& change) {
      for (const Tombstone& tombstone : tombstones.first(std::min(kBatch, tombstones.size())))
        change.AddTombstone(tombstone);
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ImportDataFolder(const Path& path, const std::string& project, Farm& farm) {
  if (!DataFolder::IsDataFolder(path)) {
    return absl::InvalidArgumentError("--import " + path.string() +
                                      ": is not a data folder, since it has no FORMAT file");
  }
  TUMBLE_TRY_ASSIGN(const std::unique_ptr<DataFolder> folder, DataFolder::Open(path));
  TUMBLE_TRY_ASSIGN(RecoveredFolder recovered, RecoverFolder(*folder));
  Delta& rows = recovered.rows;
  const auto assign = [&project](std::string& account) {
    if (account.empty()) account = AccountOf("", project);
  };
  const std::size_t total = rows.added_jobs.size();
  TUMBLE_TRY(farm.catalog->Read([&rows](const Queries& queries) { return DropKnownJobs(queries, rows.added_jobs); }));
  std::map<std::int64_t, std::vector<Job>> by_bake;
  for (Job& job : rows.added_jobs) {  // They are numbered first, so that they are listed in their old order.
    TUMBLE_TRY_ASSIGN(job.number, farm.catalog->NextNumber(Sequence::kJobs));
    by_bake[job.bake].push_back(job);
  }
  for (const auto& [number, jobs] : by_bake) {
    Delta::BakeChange& source = rows.bakes.at(number);
    assign(source.after.account);
    TUMBLE_TRY(ImportBake(folder->Bake(number), source, jobs, farm));
    for (const Job& job : jobs) Log(LogLevel::kInfo, "copied into the farm", {{"job", job.id}, {"label", job.label}});
  }
  for (Tombstone& tombstone : rows.tombstones) assign(tombstone.account);
  TUMBLE_TRY(ImportTombstones(rows.tombstones, *farm.catalog));
  Log(LogLevel::kInfo,
      absl::StrCat("imported ", rows.added_jobs.size(), " jobs with ", by_bake.size(), " bakes from ", path.string(),
                   ", and skipped ", total - rows.added_jobs.size(), " that the farm already knew"));
  return absl::OkStatus();
}

}  // namespace tumble::server
