#include "server/jobs/disk_space.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "server/observe/quantities.h"

namespace tumble::server {
namespace {

constexpr std::size_t kMostRecords = 1'000'000;  // Each job and bake takes memory, however small its files.
constexpr std::size_t kMostAtOnce = 100;         // In one commit, which other changes wait for.

}  // namespace

void DiskSpace::Maintain(ChangeLock& lock) {
  Expire(lock);
  LookAtDisk(lock);
  if (IsDiskFull(fault_) || HasTooManyRecords()) {
    EvictSome(lock, INT64_MAX);
  } else if (table_.bytes() > HighWaterMark()) {
    EvictSome(lock, table_.bytes() - HighWaterMark());
  }
  if (table_.IsFlushDue()) NoteWrite(table_.Flush(lock));
}

void DiskSpace::LookAtDisk(ChangeLock& lock) {
  const DataFolder& folder = table_.folder();
  free_bytes_ = lock.OnDisk([&folder] { return folder.FreeBytes(); });
  if (limits_.quota_bytes.value_or(0) > 0) {
    quota_ = *limits_.quota_bytes;
  } else if (follows_disk() && free_bytes_) {
    quota_ = std::max<std::int64_t>(1, (table_.bytes() + *free_bytes_) / 10 * 9);
  }
  // Only a write finds a file system's quota, or that a fault has passed.
  const bool first = !std::exchange(probed_, true) && folder.durable();
  if (!first && fault_.ok() && free_bytes_.value_or(kLeastRoom) >= kLeastRoom) return;
  absl::Status status = lock.OnDisk([&folder] { return folder.Probe(kLeastRoom); });
  if (status.ok()) status = table_.Flush(lock);
  fault_ = status;
}

void DiskSpace::Expire(ChangeLock& lock) {
  const auto retention = static_cast<Milliseconds>(1000 * limits_.retention_seconds);
  const Milliseconds cutoff = retention > 0 ? std::max<Milliseconds>(0, table_.Time() - retention) : 0;
  std::vector<std::shared_ptr<Bake>> expired;
  for (const auto& [used_at, number] : table_.idle()) {
    if (used_at > cutoff || expired.size() == kMostAtOnce) break;
    const Bake& bake = *expired.emplace_back(table_.bakes().at(number));
    bake.Tell(used_at == 0 ? LogLevel::kDebug : LogLevel::kInfo,
              used_at == 0 ? "evicting: abandoned" : "evicting: expired");
    if (used_at != 0) metrics_.Add(Count::kBakesEvicted);
  }
  if (expired.empty()) return;
  NoteWrite(
      table_.RemoveBakes(lock, expired,
                         absl::StrCat("expired at ", NowAsText(), ", after ", FormatSeconds(limits_.retention_seconds),
                                      " without use (--retention); submit its scene again")));
}

bool DiskSpace::EvictDownTo(ChangeLock& lock, std::int64_t bytes) {
  bool any = false;
  while (table_.bytes() > bytes && EvictSome(lock, table_.bytes() - bytes)) any = true;
  return any;
}

// Up to about that many bytes. A cancelled job keeps its scene.
bool DiskSpace::EvictSome(ChangeLock& lock, std::int64_t bytes) {
  std::vector<std::shared_ptr<Bake>> jobless;
  std::vector<std::shared_ptr<Bake>> cancelled;
  for (const auto& [used_at, number] : table_.unclaimed()) {
    if (bytes <= 0 || jobless.size() + cancelled.size() == kMostAtOnce) break;
    const std::shared_ptr<Bake>& bake = table_.bakes().at(number);
    (bake->jobs.empty() ? jobless : cancelled).push_back(bake);
    bytes -= bake->footprint.total();
    bake->Tell(LogLevel::kInfo, "evicting: no job claims its frames, and room is short");
    metrics_.Add(Count::kBakesEvicted);
  }
  const std::size_t before = table_.unclaimed().size();
  const std::int64_t bytes_before = table_.bytes();
  for (const std::shared_ptr<Bake>& bake : cancelled) {
    bake->record.frames = 0;
    table_.DiscardOutput(lock, *bake);
  }
  if (!jobless.empty()) NoteWrite(table_.RemoveBakes(lock, jobless, ""));
  return table_.unclaimed().size() < before || table_.bytes() < bytes_before;
}

bool DiskSpace::HasTooManyRecords() const { return table_.bakes().size() >= kMostRecords; }

absl::Status DiskSpace::MakeRoom(ChangeLock& lock, std::int64_t scene_bytes, std::int64_t running_bytes) {
  if (scene_bytes < HighWaterMark()) EvictDownTo(lock, HighWaterMark() - scene_bytes);
  return CheckRoom(scene_bytes, running_bytes);
}

absl::Status DiskSpace::CheckDisk(ChangeLock& lock, std::int64_t running_bytes) {
  if (IsDiskFull(fault_)) LookAtDisk(lock);
  if (IsDiskFull(fault_)) return absl::ResourceExhaustedError(fault().message());
  return follows_disk() ? MakeRoom(lock, 0, running_bytes) : absl::OkStatus();
}

absl::Status DiskSpace::CheckJobCount() const {
  if (table_.jobs().size() < kMostRecords) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("the server holds ", kMostRecords,
                                                   " jobs, the most that it can; delete some, or shorten --retention"));
}

absl::Status DiskSpace::CheckRoom(std::int64_t scene_bytes, std::int64_t running_bytes) const {
  const std::int64_t kept = table_.bytes() - running_bytes;
  if (kept + scene_bytes <= HighWaterMark()) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "there is no room for a new bake: stored jobs take ", FormatBytes(static_cast<double>(kept)), " of ",
      DescribeQuota(), scene_bytes > 0 ? ", and its scene takes " + FormatBytes(static_cast<double>(scene_bytes)) : "",
      "; ", Remedy()));
}

void DiskSpace::NoteWrite(const absl::Status& status) {
  if (absl::IsUnavailable(status) || absl::IsResourceExhausted(status)) fault_ = status;
}

absl::Status DiskSpace::Explain(const absl::Status& status) const {
  return IsDiskFull(status) ? DiskFull(absl::StrCat(status.message(), "; ", Remedy(true)), status.code()) : status;
}

std::string DiskSpace::DescribeQuota() const {
  return absl::StrCat("the quota of ", FormatBytes(static_cast<double>(quota_)),
                      follows_disk() ? " (--quota, by default 90% of the room on the disk)" : " (--quota)");
}

std::string DiskSpace::Remedy(bool disk_is_full) const {
  return absl::StrCat(R"(delete jobs that are done with ("tumble jobs", "tumble delete"), or )",
                      follows_disk() || disk_is_full ? "make room on the disk" : "raise --quota",
                      table_.folder().durable() ? "" : "; TMPDIR sets where frames are kept");
}

}  // namespace tumble::server
