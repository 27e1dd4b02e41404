#pragma once

#include "server/farm/shipment.h"
#include "server/jobs/bake_store.h"

namespace tumble::server {

// A folder on this server's disk, filled from the object store. A thread of its own ships what the run writes: after
// each checkpoint, and several times a second while any server streams the bake. So the solver never waits for the
// network, and another server can continue from the last checkpoint that was shipped.
class FarmWorkspace final : public Workspace {
 public:
  FarmWorkspace(ObjectStore& store, Path root, const Bake& bake, std::shared_ptr<ProgressPublisher> publisher);
  FarmWorkspace(const FarmWorkspace&) = delete;
  ~FarmWorkspace() override;

  const BakeFolder& folder() const override { return folder_; }
  absl::Status Prepare(const std::stop_token& stop) override;
  absl::StatusOr<BakeFolder> Borrow(std::int64_t bake, const KeptCheckpoint& checkpoint,
                                    const std::stop_token& stop) override;
  void Resumed(LogSize frames, LogSize recording) override ABSL_LOCKS_EXCLUDED(mutex_);
  void Record(const Milestone& milestone) override ABSL_LOCKS_EXCLUDED(mutex_);
  void Follow(const Bake& bake) override;
  absl::Status Close(bool keep, const std::stop_token& stop) override;
  absl::Status SwapInRepair(const std::stop_token& stop) override;

 private:
  using Sizes = std::map<std::string, std::int64_t>;  // Of files, by name.

  void ShipUntilStopped(const std::stop_token& stop) ABSL_LOCKS_EXCLUDED(mutex_);
  bool IsShipmentDue() ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status Ship(bool last, const std::stop_token& stop) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status AddLog(Shipment& shipment, const std::string& name, std::int64_t stored, bool merge,
                      const std::stop_token& stop) const;
  absl::Status AddCheckpoints(Shipment& shipment, Milestone& milestone, const Sizes& stored) const;
  absl::Status AddMetadata(Shipment& shipment, const Progress& progress) const;
  absl::Status Deliver(Shipment& shipment, const std::stop_token& stop,
                       absl::FunctionRef<void(Transaction&, Bake&)> edit);

  ObjectStore& store_;
  const Path root_;
  const BakeFolder folder_;
  const Lease lease_;
  const bool repair_;
  const std::shared_ptr<ProgressPublisher> publisher_;
  bool has_scene_ = false;
  std::atomic<Milliseconds> read_until_ = 0;

  // Only the thread that ships uses these.
  int shipped_frames_ = 0;
  int shipped_breaks_ = 0;

  Mutex mutex_;
  Sizes stored_ ABSL_GUARDED_BY(mutex_);  // Each output file in the store, and how much of it this run has in common.
  Milestone unshipped_ ABSL_GUARDED_BY(mutex_);
  std::jthread shipper_;
};

}  // namespace tumble::server
