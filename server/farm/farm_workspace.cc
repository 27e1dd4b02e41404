#include "server/farm/farm_workspace.h"

#include <absl/cleanup/cleanup.h>

#include "proto/common/try.h"
#include "server/jobs/errors.h"

namespace tumble::server {
namespace {

constexpr Clock::duration kShipmentInterval = std::chrono::milliseconds(200);

// Frames that nobody streams are shipped before their checkpoint once they fill a few objects, so that handing the bake
// over has little left to upload.
constexpr std::int64_t kMaxUnshippedBytes = std::int64_t{32} << 20U;

// Copies the objects that `wanted` picks into the folder. One that cannot be had is left out, which the run finds as
// damage.
absl::Status DownloadInto(const Path& folder, ObjectStore& store, const StoredObjects& objects,
                          const std::stop_token& stop, absl::FunctionRef<bool(const StoredObject&)> wanted) {
  TUMBLE_TRY(MakeFolder(folder, Durability::kTemporary));
  for (const StoredObject& object : objects) {
    if (stop.stop_requested()) return absl::CancelledError();
    if (!wanted(object)) continue;
    const absl::StatusOr<std::string> content = WaitOutOutage(stop, [&] { return store.Download(object); });
    if (IsOutage(content)) return content.status();
    if (!content.ok()) continue;
    TUMBLE_TRY_ASSIGN(const File file, File::Open(folder / Path(object.name).filename(), O_WRONLY | O_CREAT));
    TUMBLE_TRY(file.Write(object.start, std::as_bytes(std::span(*content))));
  }
  return absl::OkStatus();
}

absl::StatusOr<StoredObjects> ListPatiently(ObjectStore& store, std::int64_t bake, const std::stop_token& stop) {
  const auto list = [bake](const Queries& queries) { return ListObjects(queries.sql(), bake); };
  return WaitOutOutage(stop, [&] { return store.catalog().Read(list); });
}

std::int64_t StoredSize(const std::map<std::string, std::int64_t>& sizes, const std::string& name) {
  const auto found = sizes.find(name);
  return found == sizes.end() ? 0 : found->second;
}

}  // namespace

FarmWorkspace::FarmWorkspace(ObjectStore& store, Path root, const Bake& bake,
                             std::shared_ptr<ProgressPublisher> publisher)
    : store_(store),
      root_(std::move(root)),
      folder_(root_ / std::to_string(bake.number), Durability::kTemporary),
      lease_(bake.lease()),
      repair_(bake.repairing),
      publisher_(std::move(publisher)) {}

FarmWorkspace::~FarmWorkspace() {
  shipper_ = {};
  RemoveTree(root_);
}

absl::Status FarmWorkspace::Prepare(const std::stop_token& stop) {
  TUMBLE_TRY_ASSIGN(const StoredObjects objects, ListPatiently(store_, lease_.bake, stop));
  const bool resumes = !repair_ && std::ranges::count(objects, NameOf(Blob::kCheckpoint), &StoredObject::name) > 0;
  TUMBLE_TRY(DownloadInto(folder_.path(), store_, objects, stop, [resumes](const StoredObject& object) {
    return object.name == NameOf(Blob::kScene) || (resumes && object.name != NameOf(Blob::kMetadata));
  }));
  has_scene_ = Exists(folder_.PathOf(Blob::kScene));
  if (repair_) return absl::OkStatus();
  const MutexLock lock(mutex_);
  for (const StoredObject& object : objects) {
    if (object.name != NameOf(Blob::kScene)) stored_[object.name] = 0;
  }
  shipper_ = std::jthread([this](const std::stop_token& stopped) { ShipUntilStopped(stopped); });
  return absl::OkStatus();
}

absl::StatusOr<BakeFolder> FarmWorkspace::Borrow(std::int64_t bake, const KeptCheckpoint& checkpoint,
                                                 const std::stop_token& stop) {
  BakeFolder borrowed(root_ / "borrowed", Durability::kTemporary);
  RemoveTree(borrowed.path());
  TUMBLE_TRY_ASSIGN(const StoredObjects objects, ListPatiently(store_, bake, stop));
  TUMBLE_TRY(DownloadInto(borrowed.path(), store_, objects, stop, [&checkpoint](const StoredObject& object) {
    if (const std::optional<KeptCheckpoint> kept = ParseKeptName(object.name)) return kept->sample <= checkpoint.sample;
    return object.name.starts_with("extras.") ||
           (object.name.starts_with("frames.") && object.start < checkpoint.log_bytes);
  }));
  return borrowed;
}

void FarmWorkspace::Resumed(LogSize frames, LogSize recording) {
  const std::array sizes = {frames.index, frames.data, recording.index, recording.data};  // In the order of kLogNames.
  const MutexLock lock(mutex_);
  for (auto& [name, size] : stored_) size = SizeOrZero(folder_.path() / name);
  for (std::size_t log = 0; log < sizes.size(); ++log) stored_[kLogNames[log]] = sizes[log];
}

void FarmWorkspace::Record(const Milestone& milestone) {
  const MutexLock lock(mutex_);
  unshipped_.Add(milestone);
}

void FarmWorkspace::Follow(const Bake& bake) {
  read_until_ = bake.demand.attached_jobs > 0 ? INT64_MAX : bake.read_until;
}

// After an error it tries again, since Close() reports any that lasts. A slow shipment lengthens the pause.
void FarmWorkspace::ShipUntilStopped(const std::stop_token& stop) {
  for (Clock::duration pause = kShipmentInterval; SleepFor(pause, stop);) {
    const Clock::time_point start = Clock::now();
    if (IsLeaseLost(CatchExceptions([&] { return IsShipmentDue() ? Ship(false, stop) : absl::OkStatus(); }))) return;
    pause = std::clamp<Clock::duration>(Clock::now() - start, kShipmentInterval, std::chrono::seconds(1));
  }
}

bool FarmWorkspace::IsShipmentDue() {
  const int frames = publisher_->Snapshot().frames;
  if (frames > shipped_frames_ && read_until_ > store_.catalog().Now()) return true;
  const MutexLock lock(mutex_);
  std::int64_t unshipped = 0;
  for (const char* name : kLogNames) unshipped += SizeOrZero(folder_.path() / name) - StoredSize(stored_, name);
  return unshipped_.checkpoint.has_value() || unshipped >= kMaxUnshippedBytes;
}

absl::Status FarmWorkspace::Close(bool keep, const std::stop_token& stop) {
  const bool ships = shipper_.joinable();
  shipper_ = {};
  if (has_scene_ && !Exists(folder_.PathOf(Blob::kScene))) {
    return absl::UnavailableError(folder_.path().string() + " was erased while the bake ran");
  }
  if (!keep || !ships) return absl::OkStatus();
  const absl::Status status = CatchExceptions([&] { return Ship(true, stop); });
  return absl::IsDataLoss(status) ? absl::UnavailableError(status.message()) : status;  // The fault is this disk's.
}

// The checkpoints are opened before the logs are measured, and the frames are counted before that too. So the store
// never has a checkpoint or a count that is ahead of its logs.
absl::Status FarmWorkspace::Ship(bool last, const std::stop_token& stop) {
  if (publisher_->Snapshot().frames == 0) return absl::OkStatus();  // The run may still truncate or replace its files.
  RemoveTree(root_ / "borrowed");
  Milestone milestone;
  Sizes stored;
  {
    const MutexLock lock(mutex_);
    milestone = std::exchange(unshipped_, {});
    stored = stored_;
  }
  absl::Cleanup restore = [&] {
    const MutexLock lock(mutex_);
    milestone.Add(unshipped_);
    unshipped_ = milestone;
  };
  if (last) milestone.kept = ListKept(folder_.path());
  Shipment shipment(store_, lease_.bake);
  for (const auto& [name, size] : stored) shipment.Keep(name, size);
  TUMBLE_TRY(AddCheckpoints(shipment, milestone, stored));
  const Progress progress = publisher_->Snapshot();
  for (const char* name : kLogNames) {
    const bool exists = std::string_view(name).starts_with("frames.") || progress.header->has_record();
    if (exists) TUMBLE_TRY(AddLog(shipment, name, StoredSize(stored, name), last || milestone.checkpoint, stop));
  }
  const bool finished = last && Exists(folder_.PathOf(Blob::kMetadata));
  TUMBLE_TRY(finished ? shipment.Add(folder_.PathOf(Blob::kMetadata)) : AddMetadata(shipment, progress));
  Sizes sizes = shipment.Sizes();
  TUMBLE_TRY(Deliver(shipment, stop, [&](Transaction& change, Bake& bake) {
    if (shipped_frames_ == 0) ++bake.generation;  // The frames after an earlier run's checkpoint are being replaced.
    if (StoredSize(sizes, NameOf(Blob::kCheckpoint)) == 0) bake.frames = 0;
    bake.shipped_frames = progress.frames;
    bake.shipped_breaks = progress.breaks;
    milestone.Apply(change, bake);
  }));
  std::move(restore).Cancel();
  shipped_frames_ = progress.frames;
  shipped_breaks_ = progress.breaks;
  std::erase_if(sizes, [](const auto& file) { return file.second == 0; });
  const MutexLock lock(mutex_);
  stored_ = std::move(sizes);
  return absl::OkStatus();
}

// Shipments for live streams leave many small objects. With `merge`, it replaces those.
absl::Status FarmWorkspace::AddLog(Shipment& shipment, const std::string& name, std::int64_t stored, bool merge,
                                   const std::stop_token& stop) const {
  const Path path = folder_.path() / name;
  if (merge && stored > 0) {
    const auto find = [&](const Queries& queries) {
      return FindStartOfMerge(queries.sql(), lease_.bake, name, stored, SizeOrZero(path));
    };
    TUMBLE_TRY_ASSIGN(stored, WaitOutOutage(stop, [&] { return store_.catalog().Read(find); }));
  }
  return shipment.Add(path, stored);
}

absl::Status FarmWorkspace::AddCheckpoints(Shipment& shipment, Milestone& milestone, const Sizes& stored) const {
  if (milestone.checkpoint) TUMBLE_TRY(shipment.Add(folder_.PathOf(Blob::kCheckpoint)));
  if (!milestone.kept) return absl::OkStatus();
  for (const auto& [name, size] : stored) {
    if (ParseKeptName(name)) shipment.Keep(name, 0);
  }
  // The run may have deleted one since it listed them.
  std::erase_if(*milestone.kept, [&](const KeptCheckpoint& kept) {
    return !shipment
                .Add(folder_.path() / kept.FileName(),
                     StoredSize(stored, kept.FileName()) == kept.bytes ? kept.bytes : 0)
                .ok();
  });
  return absl::OkStatus();
}

// An unfinished bake's metadata is the header and the breaks so far, which streams need to send its frames.
absl::Status FarmWorkspace::AddMetadata(Shipment& shipment, const Progress& progress) const {
  if (shipped_frames_ > 0 && progress.breaks == shipped_breaks_) return absl::OkStatus();
  const v1::Breaks breaks = publisher_->CopyBreaks(0, progress.breaks, INT_MAX);
  TUMBLE_TRY_ASSIGN(const std::string bytes,
                    SerializeMetadata({progress.header, {breaks.breaks().begin(), breaks.breaks().end()}}));
  return shipment.Add(Blob::kMetadata, bytes);
}

// The commit checks the lease, so a server that has lost it cannot change the bake's files.
absl::Status FarmWorkspace::Deliver(Shipment& shipment, const std::stop_token& stop,
                                    absl::FunctionRef<void(Transaction&, Bake&)> edit) {
  return WaitOutOutage(stop, [&] {
    TUMBLE_TRY(shipment.Send(lease_, stop));
    return store_.catalog().ChangeHeld(lease_, [&](Transaction& change, Bake& bake) {
      if (bake.run_damaged) return absl::CancelledError();
      edit(change, bake);
      return shipment.Commit(change);
    });
  });
}

absl::Status FarmWorkspace::SwapInRepair(const std::stop_token& stop) {
  Shipment shipment(store_, lease_.bake);
  TUMBLE_TRY(shipment.AddResult(folder_.RepairFolder()));
  return Deliver(shipment, stop, [](Transaction&, Bake&) {});
}

}  // namespace tumble::server
