#include "server/jobs/folder_store.h"

#include "proto/common/try.h"
#include "server/catalog/embedded_engine.h"
#include "server/jobs/folder_recovery.h"

namespace tumble::server {
namespace {

class StagedFolder final : public StagedScene {
 public:
  StagedFolder(std::int64_t number, BakeFolder folder, bool keep)
      : StagedScene(number, SizeOrZero(folder.PathOf(Blob::kScene))), folder_(std::move(folder)), keep_(keep) {}
  StagedFolder(const StagedFolder&) = delete;
  ~StagedFolder() override {
    if (!keep_) folder_.DiscardAll();
  }

  absl::Status Commit(Transaction& change) override {
    change.OnCommit([this] { keep_ = true; });
    return absl::OkStatus();
  }

 private:
  const BakeFolder folder_;
  bool keep_;
};

// The run writes straight into the bake's own folder.
class FolderWorkspace final : public Workspace {
 public:
  FolderWorkspace(const DataFolder& data, Catalog& catalog, Lease lease)
      : data_(data), catalog_(catalog), lease_(lease), folder_(data.Bake(lease.bake)) {}

  const BakeFolder& folder() const override { return folder_; }

  absl::StatusOr<BakeFolder> Borrow(std::int64_t bake, const KeptCheckpoint& /*checkpoint*/,
                                    const std::stop_token& /*stop*/) override {
    return data_.Bake(bake);
  }

  // If this is lost, only the reported progress lags, because a run resumes from the checkpoint file itself.
  void Record(const Milestone& milestone) override {
    const auto record = [&milestone](Transaction& change, Bake& bake) {
      change.MayDefer();
      if (!bake.run_damaged) milestone.Apply(change, bake);
      return absl::OkStatus();
    };
    catalog_.ChangeHeld(lease_, record).IgnoreError();
  }

  // The bake's lock keeps it from being removed meanwhile.
  absl::Status SwapInRepair(const std::stop_token& /*stop*/) override {
    return catalog_.ChangeHeld(lease_, [this](Transaction&, Bake&) { return folder_.SwapInRepair(); });
  }

  void CleanUpAfterRemoval() override { folder_.DiscardAll(); }

 private:
  const DataFolder& data_;
  Catalog& catalog_;
  const Lease lease_;
  const BakeFolder folder_;
};

class FolderStore final : public BakeStore {
 public:
  FolderStore(const DataFolder& data, Catalog& catalog) : data_(data), catalog_(catalog) {}

  bool shared() const override { return false; }
  Clock::time_point space_freed_at() const override { return space_freed_at_; }

  absl::StatusOr<std::unique_ptr<StagedScene>> StageScene(std::int64_t bake, std::string_view scene,
                                                          bool replaces) override {
    const absl::Status written = data_.Bake(bake).Create(scene);
    auto staged = std::make_unique<StagedFolder>(bake, data_.Bake(bake), replaces);
    TUMBLE_TRY(written);
    return staged;
  }

  absl::StatusOr<std::unique_ptr<Readable>> Open(std::int64_t bake, const Path& path) override {
    return OpenLocal(data_.Bake(bake).path() / path.filename());
  }

  std::unique_ptr<Workspace> OpenWorkspace(const Bake& bake,
                                           std::shared_ptr<ProgressPublisher> /*publisher*/) override {
    return std::make_unique<FolderWorkspace>(data_, catalog_, bake.lease());
  }

  // What the catalog still needs if the change fails is deleted only after the commit. The rest is deleted at once,
  // because the commit may need its space.
  absl::Status Discard(Transaction& change, Bake& bake, BakeFiles files) override {
    const BakeFolder folder = data_.Bake(bake.number);
    const std::int64_t before = folder.Measure().total();
    if (files == BakeFiles::kAll) {
      change.OnCommit([this, folder, before] {
        folder.DiscardAll();
        data_.SyncBakes().IgnoreError();  // At worst a power cut brings the files back, and they are adopted.
        NoteFreed(before);
      });
      return absl::OkStatus();
    }
    if (files == BakeFiles::kOutput) folder.DiscardAllButScene();
    if (files == BakeFiles::kRepair) folder.DiscardRepair();
    TUMBLE_TRY(Measure(change, bake));
    NoteFreed(before - bake.usage.total());
    if (files == BakeFiles::kCheckpoint) {
      bake.usage.output -= SizeOrZero(folder.PathOf(Blob::kCheckpoint));
      change.OnCommit([folder] { folder.Discard(Blob::kCheckpoint); });
    }
    return absl::OkStatus();
  }

  absl::Status Measure(Transaction& change, Bake& bake) override {
    const BakeFolder folder = data_.Bake(bake.number);
    bake.usage = folder.Measure();
    change.SetKept(bake, ListKept(folder.path()));
    return absl::OkStatus();
  }

 private:
  void NoteFreed(std::int64_t bytes) {
    if (bytes >= kMinFreeBytes) space_freed_at_ = Clock::now();
  }

  const DataFolder& data_;
  Catalog& catalog_;
  std::atomic<Clock::time_point> space_freed_at_;
};

}  // namespace

absl::StatusOr<Backend> OpenFolderBackend(std::unique_ptr<DataFolder> folder) {
  TUMBLE_TRY_ASSIGN(RecoveredFolder recovered, RecoverFolder(*folder));
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Engine> engine, OpenEmbeddedEngine(std::move(recovered.file), recovered.rows,
                                                                       recovered.folder, folder->stall_timer()));
  auto catalog = std::make_unique<Catalog>(std::move(engine));
  auto store = std::make_unique<FolderStore>(*folder, *catalog);
  return Backend{std::move(folder), std::move(catalog), std::move(store)};
}

}  // namespace tumble::server
