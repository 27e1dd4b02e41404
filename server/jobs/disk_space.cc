#include "server/jobs/disk_space.h"

#include <absl/strings/str_cat.h>

#include "server/observe/quantities.h"

namespace tumble::server {
namespace {

constexpr std::size_t kMaxRecords = 1'000'000;   // Each job and bake takes memory, however small its files are.
constexpr std::size_t kMaxBakesPerCommit = 100;  // Other changes have to wait for the commit that removes them.

int FramesSoFar(const Bake& bake) REQUIRES_STATE {
  return bake.run != nullptr ? bake.run->frames() : bake.record.frames;
}

// Estimates the final size of the bake's output, from its average size per frame so far.
double ProjectedBytes(const Bake& bake) REQUIRES_STATE {
  return static_cast<double>(bake.RunBytes()) / std::max(1, FramesSoFar(bake)) * bake.record.frame_count;
}

}  // namespace

void DiskSpace::Maintain() {
  RemoveExpired();
  CheckDisk();
  if (IsDiskFull(disk_error_) || table_.bakes().size() >= kMaxRecords) {
    EvictBatch(INT64_MAX);
  } else if (table_.stored_bytes() > HighWaterMark()) {
    EvictBatch(table_.stored_bytes() - HighWaterMark());
  }
  if (table_.IsFlushDue()) RecordDiskError(table_.Flush());
}

// Updates the free space, the quota and the disk error.
void DiskSpace::CheckDisk() {
  const DataFolder& folder = table_.folder();
  free_bytes_ = locks_.UseDisk([&folder] { return folder.FreeBytes(); });
  if (limits_.quota_bytes.value_or(0) > 0) {
    quota_ = *limits_.quota_bytes;
  } else if (quota_follows_disk() && free_bytes_) {
    quota_ = std::max<std::int64_t>(1, (table_.stored_bytes() + *free_bytes_) / 10 * 9);
  }
  // Only a write can detect a file system quota, or show that an error has cleared.
  const bool first = !std::exchange(checked_before_, true) && folder.durable();
  if (!first && disk_error_.ok() && free_bytes_.value_or(kMinFreeBytes) >= kMinFreeBytes) return;
  absl::Status status = locks_.UseDisk([&folder] { return folder.Probe(kMinFreeBytes); });
  if (status.ok()) status = table_.Flush();
  disk_error_ = status;
}

void DiskSpace::RemoveExpired() {
  const auto retention = static_cast<Milliseconds>(1000 * limits_.retention_seconds);
  const Milliseconds cutoff = retention > 0 ? std::max<Milliseconds>(0, table_.FolderTime() - retention) : 0;
  std::vector<std::shared_ptr<Bake>> expired;
  for (const auto& [used_at, number] : table_.idle()) {
    if (used_at > cutoff || expired.size() == kMaxBakesPerCommit) break;
    const Bake& bake = *expired.emplace_back(table_.bakes().at(number));
    TUMBLE_ASSERT(bake.run == nullptr && bake.cursors == 0);
    bake.LogEvent(used_at == 0 ? LogLevel::kDebug : LogLevel::kInfo,
                  used_at == 0 ? "evicting a bake that has no job and nothing to reuse" : "evicting an expired bake");
    if (used_at != 0) metrics_.bakes_evicted.Increment();
  }
  if (expired.empty()) return;
  RecordDiskError(table_.RemoveBakes(
      expired, absl::StrCat("expired at ", UtcNowAsText(), ", after ", FormatSeconds(limits_.retention_seconds),
                            " without use (--retention); submit its scene again")));
}

bool DiskSpace::EvictDownTo(std::int64_t bytes) {
  bool any = false;
  while (table_.stored_bytes() > bytes && EvictBatch(table_.stored_bytes() - bytes)) any = true;
  return any;
}

// Evicts about `bytes`, and returns whether it evicted anything. A bake with cancelled jobs keeps its scene.
bool DiskSpace::EvictBatch(std::int64_t bytes) {
  std::vector<std::shared_ptr<Bake>> jobless;
  std::vector<std::shared_ptr<Bake>> cancelled;
  for (const auto& [used_at, number] : table_.evictable()) {
    if (bytes <= 0 || jobless.size() + cancelled.size() == kMaxBakesPerCommit) break;
    const std::shared_ptr<Bake>& bake = table_.bakes().at(number);
    TUMBLE_ASSERT(bake->run == nullptr && bake->cursors == 0);
    (bake->jobs.empty() ? jobless : cancelled).push_back(bake);
    bytes -= bake->usage.total();
    bake->LogEvent(LogLevel::kInfo, "evicting frames that no job needs, to free disk space");
    metrics_.bakes_evicted.Increment();
  }
  const std::size_t count_before = table_.evictable().size();
  const std::int64_t bytes_before = table_.stored_bytes();
  for (const std::shared_ptr<Bake>& bake : cancelled) {
    bake->record.frames = 0;
    table_.DiscardOutput(*bake);
  }
  if (!jobless.empty()) RecordDiskError(table_.RemoveBakes(jobless, ""));
  return table_.evictable().size() < count_before || table_.stored_bytes() < bytes_before;
}

absl::Status DiskSpace::CheckSpace(std::int64_t scene_bytes) const {
  std::int64_t kept = table_.stored_bytes();
  for (const auto& [number, bake] : scheduler_.running()) kept -= bake->in_table ? bake->RunBytes() : 0;
  TUMBLE_ASSERT(kept >= 0);
  if (kept + scene_bytes <= HighWaterMark()) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("there is no space for a new bake: stored jobs use ", FormatBytes(kept), " of ", DescribeQuota(),
                   scene_bytes > 0 ? ", and the new scene needs " + FormatBytes(scene_bytes) : "", "; ", Advice()));
}

absl::Status DiskSpace::MakeSpace(std::int64_t scene_bytes) {
  if (scene_bytes < HighWaterMark()) EvictDownTo(HighWaterMark() - scene_bytes);
  return CheckSpace(scene_bytes);
}

absl::Status DiskSpace::CheckDiskNotFull() {
  if (IsDiskFull(disk_error_)) CheckDisk();
  if (IsDiskFull(disk_error_)) return absl::ResourceExhaustedError(disk_error().message());
  return quota_follows_disk() ? MakeSpace(0) : absl::OkStatus();
}

absl::Status DiskSpace::CheckJobCount() const {
  if (table_.jobs().size() < kMaxRecords) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the server holds its maximum of ", kMaxRecords, " jobs; delete some, or shorten --retention"));
}

// A bake that is already stopping comes first, because its space is about to be freed. Next comes one that would not
// fit even alone, and then the one with the most left to write. Preempted bakes are candidates too.
std::shared_ptr<Bake> DiskSpace::ChooseBakeToFail(bool disk_full) const {
  const std::int64_t min_bytes = disk_full ? kMinFreeBytes : 1;
  std::vector<std::shared_ptr<Bake>> candidates;
  for (const auto& [number, bake] : scheduler_.running()) {
    if (bake->RunBytes() < min_bytes) continue;
    if (bake->IsStopping()) return bake;
    candidates.push_back(bake);
  }
  for (const auto& [rank, bake] : scheduler_.queue()) {
    if (bake->RunBytes() >= min_bytes && !bake->HasResult()) candidates.push_back(bake);
  }
  if (candidates.empty()) return nullptr;
  double space = 0;  // The candidates' output fills all the space that there is for them.
  for (const std::shared_ptr<Bake>& bake : candidates) space += static_cast<double>(bake->RunBytes());
  return std::ranges::max(candidates, {}, [space](const std::shared_ptr<Bake>& bake) REQUIRES_STATE {
    const double projected = ProjectedBytes(*bake);
    return std::pair(projected > space, projected - static_cast<double>(bake->RunBytes()));
  });
}

absl::Status DiskSpace::OutOfSpaceError(const Bake& bake, const std::string& shortage, bool disk_full) const {
  const std::string message = absl::StrCat(shortage, ", and this bake needs about ", FormatBytes(ProjectedBytes(bake)),
                                           ": ", FramesSoFar(bake), " of its ", bake.record.frame_count,
                                           " frames took ", FormatBytes(bake.RunBytes()), "; ", Advice(disk_full));
  const bool never_fits = !disk_full && ProjectedBytes(bake) > static_cast<double>(quota_);
  return never_fits ? absl::OutOfRangeError(message) : DiskFull(message, absl::StatusCode::kOutOfRange);
}

void DiskSpace::RecordDiskError(const absl::Status& status) {
  if (absl::IsUnavailable(status) || absl::IsResourceExhausted(status)) disk_error_ = status;
}

std::string DiskSpace::DescribeQuota() const {
  return absl::StrCat("the quota of ", FormatBytes(quota_),
                      quota_follows_disk() ? " (--quota, by default 90% of the available disk space)" : " (--quota)");
}

std::string DiskSpace::Advice(bool disk_full) const {
  return absl::StrCat(R"(delete jobs that you no longer need (see "tumble jobs" and "tumble delete"), or )",
                      quota_follows_disk() || disk_full ? "free some disk space" : "raise --quota",
                      table_.folder().durable() ? "" : "; set TMPDIR to keep the frames on another disk");
}

absl::Status DiskSpace::WithAdvice(const absl::Status& status) const {
  return IsDiskFull(status) ? DiskFull(absl::StrCat(status.message(), "; ", Advice(true)), status.code()) : status;
}

}  // namespace tumble::server
