#include "server/jobs/adoption.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <set>

#include "proto/common/try.h"
#include "server/jobs/bake.h"
#include "server/jobs/errors.h"
#include "server/jobs/readout.h"
#include "server/jobs/run.h"
#include "server/store/outline.h"

namespace tumble::server {
namespace {

// What the files alone tell.
absl::StatusOr<BakeRecord> Inspect(const DataFolder& data, std::int64_t number) {
  const BakeFolder folder = data.Bake(number);
  BakeRecord record;
  const auto read = [&]() -> absl::Status {
    TUMBLE_TRY_ASSIGN(const Scene scene, ReadScene(folder));
    record = RecordOf(scene);
    record.number = number;
    if (!Exists(folder.PathOf(Blob::kOutline))) return absl::OkStatus();
    TUMBLE_TRY_ASSIGN(const Outline outline, ReadOutline(folder));
    if (outline.summary == nullptr) return absl::OkStatus();
    MarkSucceeded(*outline.summary, record);
    record.revision = static_cast<int>(outline.header->solver_revision());
    record.frames = static_cast<int>(outline.summary->steps() / scene.settings.substeps) + 1;
    return absl::OkStatus();
  };
  TUMBLE_TRY(Guarded(read));
  return record;
}

absl::Status SetAside(const DataFolder& folder, std::int64_t number, absl::string_view cause) {
  TUMBLE_TRY_ASSIGN(const Path place, folder.SetAside(number));
  Log(LogLevel::kWarn,
      absl::StrCat("set aside a bake that jobs.sqlite does not list, in ", place.string(), ": ", cause),
      {{"bake", std::to_string(number)}});
  return absl::OkStatus();
}

// Takes in that a bake has finished since its row was written.
absl::Status CatchUp(const DataFolder& folder, BakeRecord& row, Catalog::Rows& changed) {
  if (row.state != BakeState::kUnfinished || !Exists(folder.Bake(row.number).PathOf(Blob::kOutline))) {
    return absl::OkStatus();
  }
  absl::StatusOr<BakeRecord> found = Inspect(folder, row.number);
  if (!found.ok() || found->state != BakeState::kSucceeded) return absl::OkStatus();
  if (found->scene_digest != row.scene_digest) return SetAside(folder, row.number, "its number is another scene's");
  found->used_at = changed.folder.clock;
  changed.bakes.push_back(row = *found);
  Log(LogLevel::kInfo, "found finished on the disk", {{"bake", std::to_string(row.number)}});
  return absl::OkStatus();
}

// Nobody may want an unfinished one any more, so its job is cancelled. Its scene, submitted again, carries on.
absl::StatusOr<JobRecord> NewJobFor(const BakeRecord& bake, std::int64_t number, const std::string& server_name) {
  JobRecord job = {.number = number, .bake = bake.number, .label = absl::StrCat("adopted bake ", bake.number)};
  TUMBLE_TRY_ASSIGN(job.id, NewJobId(server_name, ""));
  job.created_at = Now();
  if (bake.state == BakeState::kUnfinished) job.ending = absl::CancelledError("it was unfinished when it was adopted");
  Log(LogLevel::kWarn, "adopted a bake that jobs.sqlite did not list, under a new job",
      {{"job", job.id}, {"bake", std::to_string(bake.number)}});
  return job;
}

}  // namespace

absl::StatusOr<Catalog::Rows> AdoptBakes(const DataFolder& folder, const std::string& server_name,
                                         Catalog::Rows& rows) {
  Catalog::Rows changed = {.folder = rows.folder};
  const std::vector<std::int64_t> numbers = folder.BakeNumbers();
  std::set<std::int64_t> unlisted(numbers.begin(), numbers.end());
  for (BakeRecord& row : rows.bakes) {
    unlisted.erase(row.number);
    changed.folder.last_bake = std::max(changed.folder.last_bake, row.number);
    TUMBLE_TRY(CatchUp(folder, row, changed));
  }
  for (const std::int64_t number : unlisted) {
    changed.folder.last_bake = std::max(changed.folder.last_bake, number);
    if (folder.Bake(number).Measure().total() == 0) {
      folder.Bake(number).DiscardAll();
    } else if (absl::StatusOr<BakeRecord> found = Inspect(folder, number); !found.ok()) {
      TUMBLE_TRY(SetAside(folder, number, found.status().message()));
    } else {
      found->used_at = rows.folder.clock;
      TUMBLE_TRY_ASSIGN(const JobRecord job,
                        NewJobFor(*found, rows.jobs.empty() ? 1 : rows.jobs.back().number + 1, server_name));
      for (Catalog::Rows* each : {&rows, &changed}) {
        each->bakes.push_back(*found);
        each->jobs.push_back(job);
      }
    }
  }
  rows.folder = changed.folder;
  return changed;
}

}  // namespace tumble::server
