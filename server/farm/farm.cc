#include "server/farm/farm.h"

#include "proto/common/try.h"
#include "server/farm/farm_workspace.h"
#include "server/farm/object_cache.h"
#include "server/farm/postgres_engine.h"
#include "server/observe/log.h"

namespace tumble::server {
namespace {

class StagedUpload final : public StagedScene {
 public:
  StagedUpload(std::int64_t number, std::unique_ptr<Shipment> shipment)
      : StagedScene(number, shipment->Sizes().at(NameOf(Blob::kScene))), shipment_(std::move(shipment)) {}

  absl::Status Commit(Transaction& change) override { return shipment_->Commit(change); }

 private:
  const std::unique_ptr<Shipment> shipment_;
};

class FarmStore final : public BakeStore {
 public:
  FarmStore(std::unique_ptr<ObjectStore> objects, const DataFolder& folder, std::int64_t cache_bytes)
      : objects_(std::move(objects)), folder_(folder), cache_(*objects_, folder.path() / "cache", cache_bytes) {}

  bool shared() const override { return true; }
  absl::Status Maintain() override { return objects_->Maintain(); }
  absl::Status outage() const override { return objects_->outage(); }
  Clock::time_point space_freed_at() const override { return space_freed_at_; }

  absl::StatusOr<std::unique_ptr<StagedScene>> StageScene(std::int64_t bake, std::string_view scene,
                                                          bool /*replaces*/) override {
    TUMBLE_TRY(outage());  // Otherwise each try of a waiting call would leave garbage to delete.
    auto shipment = std::make_unique<Shipment>(*objects_, bake);
    TUMBLE_TRY(shipment->Add(Blob::kScene, scene));
    TUMBLE_TRY(shipment->Send());
    return std::make_unique<StagedUpload>(bake, std::move(shipment));
  }

  absl::StatusOr<std::unique_ptr<Readable>> Open(std::int64_t bake, const Path& path) override {
    return cache_.OpenFile(bake, path.filename());
  }

  bool DropCopies(std::int64_t bake) override {
    cache_.Drop(bake);
    return true;
  }

  bool EmptyCache() override {
    if (cache_.Drop() < kMinFreeBytes) return false;
    space_freed_at_ = Clock::now();
    return true;
  }

  std::unique_ptr<Workspace> OpenWorkspace(const Bake& bake, std::shared_ptr<ProgressPublisher> publisher) override {
    return std::make_unique<FarmWorkspace>(*objects_, folder_.Bake(bake.token).path(), bake, std::move(publisher));
  }

  absl::Status Discard(Transaction& change, Bake& bake, BakeFiles files) override {
    if (files == BakeFiles::kAll) return RemoveFilesExcept(change, bake.number, "");
    if (files == BakeFiles::kCheckpoint) TUMBLE_TRY(TruncateFile(change, bake.number, NameOf(Blob::kCheckpoint), 0));
    if (files == BakeFiles::kOutput) {
      TUMBLE_TRY(RemoveFilesExcept(change, bake.number, NameOf(Blob::kScene)));
      change.SetKept(bake, {});
    }
    return Measure(change, bake);
  }

  // A repair's files stay in its workspace until they replace the old ones.
  absl::Status Measure(Transaction& change, Bake& bake) override {
    TUMBLE_TRY_ASSIGN(const StoredObjects objects, ListObjects(change.sql(), bake.number));
    bake.usage = {};
    for (const StoredObject& object : objects) {
      (object.name == NameOf(Blob::kScene) ? bake.usage.scene : bake.usage.output) += object.size;
    }
    return absl::OkStatus();
  }

 private:
  const std::unique_ptr<ObjectStore> objects_;
  const DataFolder& folder_;
  ObjectCache cache_;
  std::atomic<Clock::time_point> space_freed_at_;
};

}  // namespace

absl::StatusOr<Farm> Farm::Open(const FarmOptions& options) {
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Bucket> bucket, Bucket::Open(options.object_store));
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Engine> engine, OpenPostgresEngine(options.database));
  Farm farm = {std::make_unique<Catalog>(std::move(engine))};
  TUMBLE_TRY(farm.catalog->WindClock());
  TUMBLE_TRY_ASSIGN(farm.objects, ObjectStore::Open(std::move(bucket), *farm.catalog));
  return farm;
}

absl::StatusOr<Backend> OpenFarmBackend(Farm farm, const FarmOptions& options, const std::string& data_dir) {
  if (!data_dir.empty() && DataFolder::IsDataFolder(data_dir)) {
    Log(LogLevel::kWarn, "the jobs in " + data_dir + " are not in the farm unless you have copied them with --import");
  }
  TUMBLE_TRY_ASSIGN(std::unique_ptr<DataFolder> folder, DataFolder::OpenTemporary(data_dir));
  Log(LogLevel::kInfo, "joining the farm", {{"object_store", farm.objects->url()}, {"data_dir", folder->path()}});
  auto store = std::make_unique<FarmStore>(std::move(farm.objects), *folder, options.cache_bytes);
  return Backend{std::move(folder), std::move(farm.catalog), std::move(store)};
}

}  // namespace tumble::server
