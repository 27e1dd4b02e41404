#pragma once

#include "server/jobs/subscriptions.h"
#include "server/store/compression.h"
#include "server/store/frame_log.h"
#include "server/store/recording_log.h"

namespace tumble::server {

class JobManager;

// Follows one job for one stream, and reads its files. If it finds damage it starts a repair, and treats the damaged
// frames as not yet solved. It does the same with frames that an outage keeps it from reading. Not thread-safe.
class StreamCursor {
 public:
  enum class Use : std::uint8_t {
    kWatch,  // It reads no file.
    kRead,   // It keeps the bake from expiring.
    kOwn,    // Destroying it also removes the job, which may wait for the disk or the database.
  };

  // `wake` is called whenever there may be more to read.
  StreamCursor(JobManager& manager, const JobAndBake& rows, Use use, std::function<void()> wake);
  StreamCursor(const StreamCursor&) = delete;
  ~StreamCursor();

  // Returns the bake's current progress. Fails if the job was cancelled or deleted.
  absl::StatusOr<Progress> Poll();

  // Returns the job if it has changed since the last call. Fails if it was removed, or the server is stopping.
  absl::StatusOr<std::optional<v1::Job>> Watch();

  // These read from a sample that `progress` includes. They return nothing if the sample is damaged or has since been
  // withdrawn. In that case, poll again after the next wake-up.
  absl::StatusOr<std::optional<std::span<const Matrix>>> ReadMatrices(const Progress& progress, int sample, int block);
  absl::StatusOr<std::optional<v1::FrameChunk>> ReadRecording(const Progress& progress, int sample, int part);
  const v1::Spins& spins() const { return frames_->spins(); }  // Of the block that ReadMatrices() has just returned.

  // Appends the next part of the serialised scene to `bytes`, and returns whether it was the last. Returns nothing
  // during an outage.
  absl::StatusOr<std::optional<bool>> ReadScene(std::string& bytes);

  // Whether it has frames to read that must wait for a repair or for the end of an outage.
  bool IsHeldUp(const Progress& progress) const { return stalled_ || damaged_generation_ == progress.generation; }

  // Fails if the bake is held up by an error that occurred after this cursor was opened.
  absl::Status CheckInterruption(const Progress& progress) const;

  const ProgressPublisher& publisher() const { return publisher_; }
  const BakeRecord& bake() const { return bake_; }  // As it was at the start, but for its revision.
  const std::string& job_id() const { return job_.id; }
  bool shares_bake() const { return job_.cached; }  // Whether another job had started or finished the bake.
  bool cached() const { return shares_bake() || bake_.state == BakeState::kSucceeded; }

 private:
  template <class Value, class Reader>
  absl::StatusOr<std::optional<Value>> ReadLog(std::optional<Reader>& reader, const LogLayout& layout,
                                               const Progress& progress, int sample, int index);
  absl::Status HandleReadError(const Progress& progress, const absl::Status& error);
  void Stall();

  JobManager& manager_;
  const Job job_;
  BakeRecord bake_;
  const Use use_;
  const Subscriptions::Handle subscription_;
  ProgressPublisher& publisher_;
  const BakeFolder names_;  // Gives the names of the files, which `open_` finds in the store.
  LogLayout frame_log_ = names_.FrameLog(bake_);
  LogLayout recording_log_ = names_.RecordingLog(bake_);
  const OpenReadable open_;
  const int earlier_interruptions_ = publisher_.Snapshot().interruptions;
  std::optional<FrameReader> frames_;
  std::optional<RecordingReader> recording_;
  int generation_ = 0;  // The generation in which `frames_` and `recording_` were opened.
  std::optional<CompressedFileReader> scene_;
  std::int64_t watched_version_ = 0;
  bool has_header_ = false;      // Its stream has begun, and is bound to that solver revision.
  bool stalled_ = false;         // A read since the last poll is to be tried again shortly.
  bool dropped_copies_ = false;  // It has ruled out that only this server's copies are damaged.
  int damage_reports_ = 0;
  std::optional<int> damaged_generation_;  // The generation in which it last found damage.
};

}  // namespace tumble::server
