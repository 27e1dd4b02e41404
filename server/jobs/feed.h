#pragma once

#include <absl/status/status.h>

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "server/store/outline.h"

namespace tumble::server {

struct FeedState {
  int generation = 0;  // Rises when frames are taken back or a repair ends. What was open on the files is then stale.
  int frames = 0;      // That may be read.
  int breaks = 0;
  bool unloaded = false;  // The bake is finished, and its outline is yet to be read from the disk.
  std::shared_ptr<const v1::Header> header;
  std::shared_ptr<const v1::Summary> summary;  // Once it has succeeded.
  absl::Status failure;                        // Once it has failed for good.
  int setbacks = 0;                            // Times that its run was put off...
  absl::Status setback;                        // ...and why, until it goes on.
  absl::Status repair_failure;                 // Of the repair that ended the last generation.
};

// How far a bake has come, for all its readers. Live, resumed and stored bakes look alike through it. Thread-safe.
class Feed {
 public:
  using Listener = std::list<std::function<void()>>::iterator;

  explicit Feed(FeedState state) : state_(std::move(state)) {}

  FeedState Look() const;

  // Adds up to `most` breaks from the `first`, as long as they are at or before the frame numbered `last_frame`.
  void CopyBreaks(int first, int most, int last_frame, v1::Breaks& breaks) const;

  // Reads the outline of an unloaded bake, once for all readers.
  absl::Status Load(const BakeFolder& folder);

  // `wake` is called after each change, and never once Unlisten() has returned. It must not call the feed.
  Listener Listen(std::function<void()> wake);
  void Unlisten(Listener listener);
  void Wake();

  // Takes back all frames from `frames` on, and any ending. Returns the new generation.
  int Rewind(int frames);

  // Ignored if the generation is over. `so_far` holds the breaks of all those frames.
  void Advance(int generation, int frames, const Outline& so_far);

  void Finish(std::shared_ptr<const v1::Summary> summary, absl::Status failure);
  void SetBack(absl::Status cause);
  void EndRepair(absl::Status failure);

 private:
  void Change(const std::function<void()>& change);
  void Adopt(const Outline& outline);

  std::mutex loading_;
  mutable std::mutex mutex_;
  FeedState state_;
  std::vector<v1::Break> breaks_;  // Never taken back: a second run finds the same.
  std::list<std::function<void()>> listeners_;
};

}  // namespace tumble::server
