#pragma once

#include <functional>
#include <list>

#include "server/base/mutex.h"
#include "server/catalog/rows.h"
#include "server/store/bake_folder.h"

namespace tumble::server {

// A snapshot of how far a bake has come.
struct Progress {
  int generation = 0;  // Increases when a run starts, frames are withdrawn or a repair ends. Open files are then stale.
  int revision = 0;
  int frames = 0;               // How many frames may be read. Of the last, only the first sample may.
  int breaks = 0;               // How many joints have broken.
  bool needs_metadata = false;  // The store has a header, breaks or a summary that LoadMetadata() has not yet read.
  std::shared_ptr<const v1::Header> header;    // Null until a frame has been published.
  std::shared_ptr<const v1::Summary> summary;  // Null until the bake has succeeded.
  absl::Status failure;                        // Why the bake has failed permanently.
  int interruptions = 0;                       // How often a temporary error or a shutdown has held the bake up.
  absl::Status interruption;                   // The latest such error. OK again in the next generation.
  absl::Status repair_failure;                 // Why the latest repair failed.
};

// Tells a bake's StreamCursors how far they may read its files. It follows the bake's row in the catalog, and a run
// that writes straight into those files adds its live frames. So live, resumed and stored bakes all look the same
// through it, wherever they run. Thread-safe.
class ProgressPublisher {
 public:
  using Subscription = std::list<std::function<void()>>::iterator;

  Progress Snapshot() const ABSL_LOCKS_EXCLUDED(mutex_);
  Bake bake() const ABSL_LOCKS_EXCLUDED(mutex_);  // The latest row.

  // Returns up to `count` breaks, starting at index `first`. Leaves out those after the frame numbered `last_frame`.
  v1::Breaks CopyBreaks(int first, int count, int last_frame) const ABSL_LOCKS_EXCLUDED(mutex_);

  // Reads the bake's stored metadata, once for all cursors.
  absl::Status LoadMetadata(const BakeFolder& folder, const OpenReadable& open) ABSL_LOCKS_EXCLUDED(loading_, mutex_);

  // `wake` is called after each change, with the publisher locked, and never once Unsubscribe() has returned.
  Subscription Subscribe(std::function<void()> wake) ABSL_LOCKS_EXCLUDED(mutex_);
  void Unsubscribe(Subscription subscription) ABSL_LOCKS_EXCLUDED(mutex_);

  void Follow(const Bake& bake) ABSL_LOCKS_EXCLUDED(mutex_);  // Ignores a row that is not newer than the latest.
  void Interrupt(absl::Status cause) ABSL_LOCKS_EXCLUDED(mutex_);

  // Withdraws all but the first `frames` frames. Returns the new generation.
  int Rewind(int frames) ABSL_LOCKS_EXCLUDED(mutex_);

  // Publishes the first `frames` frames, with their header and breaks. Does nothing if `generation` is out of date.
  void Advance(int generation, int frames, const BakeMetadata& metadata) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  void Notify() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StartGeneration(int frames) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetHeaderAndBreaks(const BakeMetadata& metadata) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex loading_;  // Held while the metadata is read, so that only one cursor reads it.
  mutable Mutex mutex_ ABSL_ACQUIRED_AFTER(loading_);
  Bake bake_ ABSL_GUARDED_BY(mutex_);
  Progress progress_ ABSL_GUARDED_BY(mutex_);
  bool has_final_metadata_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<v1::Break> breaks_ ABSL_GUARDED_BY(mutex_);  // A second run of the same revision finds the same.
  std::list<std::function<void()>> subscribers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tumble::server
