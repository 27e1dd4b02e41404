#pragma once

#include <deque>

#include "proto/common/checksum.h"
#include "server/jobs/stream_cursor.h"
#include "server/rpc/reactors.h"

namespace tumble::server {

// A half-open range of frame indices. Index 0 is the bake's first frame, whatever its number.
struct FrameRange {
  int begin = 0;
  int end = 0;
};

// Fails with kOutOfRange if the options ask for frames that the bake does not have.
absl::StatusOr<FrameRange> ChooseRange(const v1::StreamOptions& options, int first_frame, int frame_count);

// Produces the messages of a Bake or StreamJob call as the frames are solved. Each is well under gRPC's default limit
// of 4 MiB.
class BakeSource final : public MessageSource {
 public:
  BakeSource(std::unique_ptr<StreamCursor> cursor, v1::StreamOptions options, FrameRange range);

  absl::StatusOr<Step> Next(grpc::ByteBuffer& message) override;

 private:
  // Leaves `response` empty if there is nothing to send yet.
  absl::Status MakeNext(const Progress& progress, v1::BakeResponse& response);
  void AddIds(const v1::Header& full, google::protobuf::RepeatedPtrField<std::string>& ids);
  void CopyHeader(const v1::Header& full, v1::Header& header);
  absl::Status MakeFrames(const Progress& progress, v1::BakeResponse& response);
  absl::StatusOr<std::optional<v1::FrameChunk>> MakeChunk(const Progress& progress);
  bool MakeBreaks(const Progress& progress, v1::BakeResponse& response);
  void PrepareSummary(const Progress& progress);
  void MakeReportOrSummary(v1::BakeResponse& response);

  const std::unique_ptr<StreamCursor> cursor_;
  const v1::StreamOptions options_;
  FrameRange range_;
  const LogLayout layout_;
  bool header_sent_ = false;
  int next_id_ = 0;
  Settings clock_;       // This and the next are set with the header.
  int next_sample_ = 0;  // Counted from the bake's first.
  int next_block_ = 0;
  int next_part_ = 0;  // The next part of this sample in the recording log.
  int next_break_ = 0;
  Checksum checksum_;  // Covers the matrices sent so far.
  std::optional<v1::Summary> summary_;
  std::deque<v1::Report> more_report_;  // The parts of the report that do not fit in the summary.
  bool summary_sent_ = false;
};

// Produces the messages of a WatchJob call.
class JobSource final : public MessageSource {
 public:
  explicit JobSource(std::unique_ptr<StreamCursor> cursor) : cursor_(std::move(cursor)) {}

  absl::StatusOr<Step> Next(grpc::ByteBuffer& message) override;

 private:
  const std::unique_ptr<StreamCursor> cursor_;
  bool done_ = false;
};

// Produces the messages of a GetScene call.
class SceneSource final : public MessageSource {
 public:
  explicit SceneSource(std::unique_ptr<StreamCursor> cursor) : cursor_(std::move(cursor)) {}

  absl::StatusOr<Step> Next(grpc::ByteBuffer& message) override;

 private:
  const std::unique_ptr<StreamCursor> cursor_;
  bool done_ = false;
};

// Produces the messages of an ExpandScene call. The bytes stay charged to `memory` until it ends.
class ExpandedSceneSource final : public MessageSource {
 public:
  ExpandedSceneSource(std::string bytes, std::unique_ptr<MemoryAccount> memory)
      : memory_(std::move(memory)), bytes_(std::move(bytes)) {}

  absl::StatusOr<Step> Next(grpc::ByteBuffer& message) override;

 private:
  const std::unique_ptr<MemoryAccount> memory_;
  const std::string bytes_;
  std::size_t sent_ = 0;
};

}  // namespace tumble::server
