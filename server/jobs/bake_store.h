// Where the files of bakes are kept: in a data folder, or in the object store of a farm.
#pragma once

#include <stop_token>

#include "server/catalog/catalog.h"
#include "server/jobs/progress_publisher.h"
#include "server/store/data_folder.h"

namespace tumble::server {

// A disk with less free space than this counts as full, and freeing less than this is no help on a full disk.
inline constexpr std::int64_t kMinFreeBytes = std::int64_t{256} << 10U;

// A scene that is stored, but that no bake refers to yet. It is removed with this object, unless it was committed.
class StagedScene {
 public:
  StagedScene(std::int64_t number, std::int64_t size) : bake(number), bytes(size) {}
  virtual ~StagedScene() = default;

  virtual absl::Status Commit(Transaction& change) = 0;

  const std::int64_t bake;
  const std::int64_t bytes;
};

// What a run has reached. The catalog may say so only once the store has the files.
struct Milestone {
  struct Checkpoint {
    int frames;
    int reused_frames;
    double solve_seconds;
    bool advanced;  // False if the run has solved no frame.
  };

  void Add(const Milestone& later);
  void Apply(Transaction& change, Bake& bake) const;

  std::optional<Checkpoint> checkpoint;
  std::optional<KeptCheckpoints> kept;
};

// The local folder in which one run works. Calls that take a stop token wait out any outage until that is stopped.
class Workspace {
 public:
  virtual ~Workspace() = default;

  virtual const BakeFolder& folder() const = 0;

  // Puts the scene into the folder, and whatever an earlier run has left.
  virtual absl::Status Prepare(const std::stop_token& /*stop*/) { return absl::OkStatus(); }

  // Returns a folder that has another bake's files, at least up to the checkpoint. It lasts until the next call.
  virtual absl::StatusOr<BakeFolder> Borrow(std::int64_t bake, const KeptCheckpoint& checkpoint,
                                            const std::stop_token& stop) = 0;

  // Says that the run keeps this much of the logs that Prepare() provided, and their checkpoints.
  virtual void Resumed(LogSize /*frames*/, LogSize /*recording*/) {}

  virtual void Record(const Milestone& milestone) = 0;
  virtual void Follow(const Bake& /*bake*/) {}  // Gets each new version of the row. Any thread may call this.

  // Call once the run has ended. With `keep`, all that it wrote is in the store when this returns OK.
  virtual absl::Status Close(bool /*keep*/, const std::stop_token& /*stop*/) { return absl::OkStatus(); }

  virtual absl::Status SwapInRepair(const std::stop_token& stop) = 0;
  virtual void CleanUpAfterRemoval() {}  // The run may have written more after its bake was removed.
};

enum class BakeFiles : std::uint8_t { kCheckpoint, kOutput, kRepair, kAll };  // The output is all but the scene.

// Thread-safe.
class BakeStore {
 public:
  virtual ~BakeStore() = default;

  virtual bool shared() const = 0;  // Whether other servers use it too.

  // `replaces` says that the bake exists, and has a damaged scene.
  virtual absl::StatusOr<std::unique_ptr<StagedScene>> StageScene(std::int64_t bake, std::string_view scene,
                                                                  bool replaces) = 0;

  // Opens a file by the last part of its path. A read fails with kAborted if the file has been replaced since.
  virtual absl::StatusOr<std::unique_ptr<Readable>> Open(std::int64_t bake, const Path& path) = 0;

  // Forgets any local copies of the bake's files, and returns whether there may have been some.
  virtual bool DropCopies(std::int64_t /*bake*/) { return false; }

  // `bake` must be leased to this server, and `publisher` is that of its run.
  virtual std::unique_ptr<Workspace> OpenWorkspace(const Bake& bake, std::shared_ptr<ProgressPublisher> publisher) = 0;

  // Both update the bake's usage and its kept checkpoints. kOutput may be deleted even if the change then fails.
  virtual absl::Status Discard(Transaction& change, Bake& bake, BakeFiles files) = 0;
  virtual absl::Status Measure(Transaction& change, Bake& bake) = 0;

  virtual absl::Status Maintain() { return absl::OkStatus(); }      // Call it every few seconds.
  virtual bool EmptyCache() { return false; }                       // Returns whether that freed disk space.
  virtual absl::Status outage() const { return absl::OkStatus(); }  // The one that it is in, if any.

  // When deleting files last freed at least kMinFreeBytes on this server's disk.
  virtual Clock::time_point space_freed_at() const = 0;
};

// What a server keeps its jobs in.
struct Backend {
  std::unique_ptr<DataFolder> folder;  // In a farm it is temporary, and holds the cache and the workspaces.
  std::unique_ptr<Catalog> catalog;
  std::unique_ptr<BakeStore> store;

  bool durable() const { return store->shared() || folder->durable(); }
};

}  // namespace tumble::server
