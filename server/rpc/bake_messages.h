#pragma once

#include <absl/status/statusor.h>

#include <deque>
#include <memory>
#include <optional>

#include "proto/common/checksum.h"
#include "server/jobs/reading.h"
#include "server/rpc/reactors.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

// Frames from `begin` up to `end`, counted from the bake's first.
struct FrameRange {
  int begin = 0;
  int end = 0;
};

// Fails with kOutOfRange if the options ask for frames that the bake does not have.
absl::StatusOr<FrameRange> ChooseRange(const v1::StreamOptions& options, int first_frame, int frame_count);

// Follows a job, and cuts what is solved of a range into the messages of a stream, each far under 4 MiB.
class BakeMessages final : public Source {
 public:
  BakeMessages(std::unique_ptr<Reading> reading, v1::StreamOptions options, FrameRange range);

  absl::StatusOr<Step> Next(grpc::ByteBuffer& message) override;

 private:
  // Leaves `response` empty if nothing is due.
  absl::Status Make(const FeedState& seen, v1::BakeResponse& response);

  void AddIds(const v1::Header& whole, google::protobuf::RepeatedPtrField<std::string>& ids);
  void MakeHeader(const v1::Header& whole, v1::Header& header);
  absl::Status MakeFrames(const FeedState& seen, v1::BakeResponse& response);
  absl::StatusOr<std::optional<v1::FrameChunk>> MakeChunk(const FeedState& seen);
  bool MakeBreaks(const FeedState& seen, v1::BakeResponse& response);
  void DraftSummary(const FeedState& seen);
  void MakeEnding(v1::BakeResponse& response);

  const std::unique_ptr<Reading> reading_;
  const v1::StreamOptions options_;
  FrameRange range_;
  const FrameLayout layout_;
  bool header_made_ = false;
  int next_id_ = 0;
  int next_frame_;
  int next_block_ = 0;
  int next_part_ = 0;  // Of the extras.
  int next_break_ = 0;
  Checksum checksum_;
  std::optional<v1::Summary> summary_;
  std::deque<v1::Report> more_report_;
  bool summary_made_ = false;
};

// Sends a job's scene in parts.
class SceneMessages final : public Source {
 public:
  explicit SceneMessages(std::unique_ptr<Reading> reading) : reading_(std::move(reading)) {}

  absl::StatusOr<Step> Next(grpc::ByteBuffer& message) override;

 private:
  const std::unique_ptr<Reading> reading_;
  bool done_ = false;
};

}  // namespace tumble::server
