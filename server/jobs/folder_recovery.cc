#include "server/jobs/folder_recovery.h"

#include <absl/strings/str_cat.h>

#include <set>

#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"
#include "server/admission/bake_key.h"
#include "server/base/random.h"
#include "server/jobs/errors.h"
#include "server/jobs/result_messages.h"
#include "server/jobs/run.h"
#include "server/jobs/transitions.h"

namespace tumble::server {
namespace {

// Rebuilds a bake's catalog row from its files.
absl::StatusOr<BakeRecord> RebuildRecord(const DataFolder& data, std::int64_t number) {
  const BakeFolder folder = data.Bake(number);
  BakeRecord record;
  const auto read = [&]() -> absl::Status {
    TUMBLE_TRY_ASSIGN(const Scene scene, ReadStoredScene(folder));
    TUMBLE_TRY_ASSIGN(const Scene expanded, WithPieces(scene));
    record = NewBakeRecord(SceneDigest(scene), expanded);
    record.number = number;
    if (!Exists(folder.PathOf(Blob::kMetadata))) return absl::OkStatus();
    TUMBLE_TRY_ASSIGN(const BakeMetadata metadata, folder.ReadMetadata());
    if (metadata.summary == nullptr) return absl::OkStatus();
    MarkSucceeded(*metadata.summary, record);
    record.revision = static_cast<int>(metadata.header->solver_revision());
    record.frames = static_cast<int>(metadata.summary->frame_count());
    // Solver revisions before 5 stored no count, and had no retime.
    if (record.frames == 0) record.frames = static_cast<int>(metadata.summary->steps() / scene.settings.substeps) + 1;
    return absl::OkStatus();
  };
  TUMBLE_TRY(CatchExceptions(read));
  return record;
}

absl::Status SetAside(const DataFolder& folder, std::int64_t number, absl::string_view cause) {
  TUMBLE_TRY_ASSIGN(const Path path, folder.SetAside(number));
  Log(LogLevel::kWarn, absl::StrCat("set aside a bake that jobs.sqlite does not list, in ", path.string(), ": ", cause),
      {{"bake", std::to_string(number)}});
  return absl::OkStatus();
}

// Updates the row of an unfinished bake whose files show that it has since succeeded, and adds the row to `changed`.
absl::Status UpdateIfFinished(const DataFolder& folder, BakeRecord& row, CatalogFile::Rows& changed) {
  if (row.state != BakeState::kUnfinished || !Exists(folder.Bake(row.number).PathOf(Blob::kMetadata))) {
    return absl::OkStatus();
  }
  absl::StatusOr<BakeRecord> found = RebuildRecord(folder, row.number);
  if (!found.ok() || found->state != BakeState::kSucceeded) return absl::OkStatus();
  if (found->scene_digest != row.scene_digest) return SetAside(folder, row.number, "another scene has its number");
  found->used_at = changed.folder.clock;
  found->account = row.account;
  changed.bakes.push_back(row = *found);
  Log(LogLevel::kInfo, "marked as succeeded, because its files are complete", {{"bake", std::to_string(row.number)}});
  return absl::OkStatus();
}

// An unfinished bake may no longer be wanted, so its job is cancelled. Submitting its scene again resumes it.
JobRecord NewJobFor(const BakeRecord& bake, std::int64_t number) {
  JobRecord job = {
      .number = number, .id = RandomId(), .bake = bake.number, .label = absl::StrCat("adopted bake ", bake.number)};
  job.created_at = UtcNow();
  if (bake.state == BakeState::kUnfinished) job.ending = absl::CancelledError("the bake was adopted unfinished");
  Log(LogLevel::kWarn, "adopted a bake that jobs.sqlite did not list, under a new job",
      {{"job", job.id}, {"bake", std::to_string(bake.number)}});
  return job;
}

// Brings `rows` and the catalog up to date with the bakes' folders, which are newer if the catalog is from a backup.
absl::Status AdoptBakes(const DataFolder& folder, CatalogFile& catalog, CatalogFile::Rows& rows) {
  CatalogFile::Rows changed = {.folder = rows.folder};
  const std::vector<std::int64_t> numbers = folder.BakeNumbers();
  std::set<std::int64_t> unlisted(numbers.begin(), numbers.end());
  for (BakeRecord& row : rows.bakes) {
    unlisted.erase(row.number);
    changed.folder.last_bake = std::max(changed.folder.last_bake, row.number);
    TUMBLE_TRY(UpdateIfFinished(folder, row, changed));
  }
  for (const std::int64_t number : unlisted) {
    changed.folder.last_bake = std::max(changed.folder.last_bake, number);
    if (folder.Bake(number).Measure().total() == 0) {
      folder.Bake(number).DiscardAll();
    } else if (absl::StatusOr<BakeRecord> found = RebuildRecord(folder, number); !found.ok()) {
      TUMBLE_TRY(SetAside(folder, number, found.status().message()));
    } else {
      found->used_at = rows.folder.clock;
      const std::int64_t job_number = rows.jobs.empty() ? 1 : rows.jobs.back().number + 1;
      const JobRecord job = NewJobFor(*found, job_number);
      rows.bakes.push_back(changed.bakes.emplace_back(*found));
      rows.jobs.push_back(changed.jobs.emplace_back(job));
    }
  }
  rows.folder = changed.folder;
  return changed.bakes.empty() ? absl::OkStatus() : catalog.Commit({changed});
}

Delta::BakeChange CleanUpAndMeasure(const BakeRecord& record, const BakeFolder& files) {
  if (record.state != BakeState::kUnfinished) {
    files.Discard(Blob::kCheckpoint);
    files.ResumeSwap().IgnoreError();  // If this fails, a read finds the damage again.
    files.DiscardRepair();
  }
  if (record.revision != SolverRevision()) files.DiscardKeptCheckpoints();
  Delta::BakeChange change = {.after = {record}, .kept = ListKept(files.path())};
  Bake& bake = change.after;
  bake.version = 1;
  bake.suspect = bake.crashes > 0;
  bake.usage = files.Measure();
  bake.has_kept = !change.kept->empty();
  bake.EstimateMemory();
  return change;
}

}  // namespace

absl::StatusOr<RecoveredFolder> RecoverFolder(const DataFolder& folder) {
  if (!folder.durable()) return RecoveredFolder{.folder = {.clock = UtcNow()}};
  TUMBLE_TRY_ASSIGN(CatalogFile file, CatalogFile::Open(folder.CatalogPath()));
  TUMBLE_TRY_ASSIGN(CatalogFile::Rows stored, file.Load());
  // An old catalog may have no clock. The latest use of a bake is then the last time a server is known to have run.
  for (const BakeRecord& bake : stored.bakes) stored.folder.clock = std::max(stored.folder.clock, bake.used_at);
  if (stored.folder.clock == 0) stored.folder.clock = UtcNow();
  TUMBLE_TRY(AdoptBakes(folder, file, stored));

  Delta rows = {.tombstones = std::move(stored.tombstones)};
  for (const BakeRecord& bake : stored.bakes)
    rows.bakes[bake.number] = CleanUpAndMeasure(bake, folder.Bake(bake.number));
  for (JobRecord& job : stored.jobs) {
    const auto change = rows.bakes.find(job.bake);
    if (change == rows.bakes.end()) continue;
    Bake& bake = change->second.after;
    job.ending.Update(CheckPin(job, bake.revision));
    bake.demand.Add(rows.added_jobs.emplace_back(Job{std::move(job)}));
  }
  for (auto& [number, change] : rows.bakes) change.after.Derive(stored.folder.clock);
  return RecoveredFolder{std::move(file), stored.folder, std::move(rows)};
}

}  // namespace tumble::server
