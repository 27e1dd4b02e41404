#include "server/rpc/bake_messages.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include "proto/common/try.h"
#include "server/rpc/split_report.h"

namespace tumble::server {
namespace {

constexpr std::size_t kIdBytes = std::size_t{2} << 20U;
constexpr int kBreaksInMessage = 1000;  // 3 MiB at most, with the longest ids.

void SetMatrices(std::span<const Matrix> matrices, v1::MatrixEncoding encoding, v1::FrameChunk& chunk) {
  const std::span<const std::byte> bytes = std::as_bytes(matrices);
  if (encoding == v1::MATRIX_ENCODING_BYTES) {
    chunk.mutable_matrix_bytes()->assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return;
  }
  chunk.mutable_matrices()->Reserve(static_cast<int>(bytes.size() / sizeof(double)));
  for (const Matrix& matrix : matrices) chunk.mutable_matrices()->Add(matrix.begin(), matrix.end());
}

void UnpackVelocities(v1::FrameChunk& chunk) {
  const std::string& bytes = chunk.velocity_bytes();
  if (bytes.empty()) return;
  chunk.mutable_velocities()->Resize(static_cast<int>(bytes.size() / sizeof(double)), 0);
  std::memcpy(chunk.mutable_velocities()->mutable_data(), bytes.data(), chunk.velocities_size() * sizeof(double));
  chunk.clear_velocity_bytes();
}

}  // namespace

absl::StatusOr<FrameRange> ChooseRange(const v1::StreamOptions& options, int first_frame, int frame_count) {
  const int last_frame = first_frame + (frame_count - 1);
  const int first = options.has_first_frame() ? options.first_frame() : first_frame;
  const int last = options.has_last_frame() ? options.last_frame() : last_frame;
  for (const int frame : {first, last}) {
    if (frame >= first_frame && frame <= last_frame) continue;
    return absl::OutOfRangeError(
        absl::StrCat("there is no frame ", frame, ": the bake has frames ", first_frame, " to ", last_frame));
  }
  if (last < first) return absl::OutOfRangeError(absl::StrCat("the range from ", first, " to ", last, " is backwards"));
  return FrameRange{first - first_frame, last - first_frame + 1};
}

BakeMessages::BakeMessages(std::unique_ptr<Reading> reading, v1::StreamOptions options, FrameRange range)
    : reading_(std::move(reading)),
      options_(std::move(options)),
      range_(range),
      layout_{.body_count = reading_->bake().body_count},
      next_frame_(range.begin) {}

absl::StatusOr<Source::Step> BakeMessages::Next(grpc::ByteBuffer& message) {
  if (summary_made_) return Step::kEnd;
  TUMBLE_TRY_ASSIGN(const FeedState seen, reading_->Look());
  // Only the frames that led up to a divergence are worth sending after a failure.
  if (!absl::IsAborted(seen.failure)) TUMBLE_TRY(seen.failure);
  v1::BakeResponse response;
  if (seen.header != nullptr) TUMBLE_TRY(Make(seen, response));
  if (response.event_case() != v1::BakeResponse::EVENT_NOT_SET) {
    TUMBLE_TRY(Serialize(response, message));
    return Step::kMessage;
  }
  if (reading_->feed().Look().generation != seen.generation) return Step::kWait;
  if (!reading_->AwaitsRepair(seen)) TUMBLE_TRY(seen.failure);
  TUMBLE_TRY(reading_->Setback(seen));
  return Step::kWait;
}

absl::Status BakeMessages::Make(const FeedState& seen, v1::BakeResponse& response) {
  if (seen.summary != nullptr && seen.header->until_settled()) {
    TUMBLE_TRY_ASSIGN(range_, ChooseRange(options_, seen.header->first_frame(), seen.frames));
  }
  if (!std::exchange(header_made_, true)) {
    MakeHeader(*seen.header, *response.mutable_header());
  } else if (next_id_ < seen.header->ids_size()) {
    AddIds(*seen.header, *response.mutable_more_ids()->mutable_ids());
  } else if (summary_) {
    MakeEnding(response);
  } else if (MakeBreaks(seen, response)) {
    return absl::OkStatus();
  } else if (next_frame_ < range_.end) {
    return MakeFrames(seen, response);
  } else if (seen.summary != nullptr || (options_.allow_partial_summary() && seen.failure.ok())) {
    DraftSummary(seen);
    MakeEnding(response);
  }
  return absl::OkStatus();
}

void BakeMessages::AddIds(const v1::Header& whole, google::protobuf::RepeatedPtrField<std::string>& ids) {
  constexpr std::size_t kTagAndLength = 3;
  for (std::size_t bytes = 0; next_id_ < whole.ids_size() && bytes < kIdBytes; ++next_id_) {
    *ids.Add() = whole.ids(next_id_);
    bytes += whole.ids(next_id_).size() + kTagAndLength;
  }
}

void BakeMessages::MakeHeader(const v1::Header& whole, v1::Header& header) {
  AddIds(whole, *header.mutable_ids());
  header.set_body_count(whole.body_count());
  header.set_frame_count(whole.frame_count());
  header.set_fps(whole.fps());
  header.set_first_frame(whole.first_frame());
  header.set_from_time(whole.from_time());
  header.set_solver_revision(whole.solver_revision());
  *header.mutable_warnings() = whole.warnings();
  header.set_job_id(reading_->job_id());
  header.set_until_settled(whole.until_settled());
  if (whole.has_record()) *header.mutable_record() = whole.record();
}

absl::Status BakeMessages::MakeFrames(const FeedState& seen, v1::BakeResponse& response) {
  const int end = std::min(seen.frames, range_.end);
  for (int room = kBlockBodies; next_frame_ < end && room >= layout_.BodiesIn(next_block_);) {
    TUMBLE_TRY_ASSIGN(std::optional<v1::FrameChunk> chunk, MakeChunk(seen));
    if (!chunk) break;
    // An impact takes less room than a matrix, and so do a chunk's other fields.
    room -= static_cast<int>(chunk->body_count()) + chunk->impacts_size() + 1;
    *response.mutable_frames()->add_chunks() = *std::move(chunk);
  }
  return absl::OkStatus();
}

// Absent if the frame has been taken back.
absl::StatusOr<std::optional<v1::FrameChunk>> BakeMessages::MakeChunk(const FeedState& seen) {
  std::optional<v1::FrameChunk> chunk = v1::FrameChunk();
  if (seen.header->has_record()) {
    TUMBLE_TRY_ASSIGN(chunk, reading_->ReadExtras(seen, next_frame_, next_part_));
    if (!chunk) return chunk;
    if (options_.matrix_encoding() != v1::MATRIX_ENCODING_BYTES) UnpackVelocities(*chunk);
  }
  chunk->set_frame(seen.header->first_frame() + next_frame_);
  chunk->set_time(FrameTime({.fps = seen.header->fps(), .from_time = seen.header->from_time()}, next_frame_));
  if (!chunk->impacts().empty() && chunk->body_count() == 0) {
    ++next_part_;
    return chunk;
  }
  TUMBLE_TRY_ASSIGN(const auto matrices, reading_->Read(seen, next_frame_, next_block_));
  if (!matrices) return std::optional<v1::FrameChunk>();
  chunk->set_first_body(next_block_ * kBlockBodies);
  chunk->set_body_count(matrices->size());
  SetMatrices(*matrices, options_.matrix_encoding(), *chunk);
  checksum_.Add(std::as_bytes(*matrices));
  ++next_part_;
  if (++next_block_ == layout_.BlockCount()) {
    next_block_ = next_part_ = 0;
    ++next_frame_;
  }
  return chunk;
}

bool BakeMessages::MakeBreaks(const FeedState& seen, v1::BakeResponse& response) {
  if (next_break_ >= seen.breaks || next_frame_ == range_.begin) return false;
  const int last_frame =
      next_frame_ == range_.end ? std::numeric_limits<int>::max() : seen.header->first_frame() + next_frame_ - 1;
  v1::Breaks breaks;
  reading_->feed().CopyBreaks(next_break_, kBreaksInMessage, last_frame, breaks);
  if (breaks.breaks().empty()) return false;
  next_break_ += breaks.breaks_size();
  *response.mutable_breaks() = std::move(breaks);
  return true;
}

void BakeMessages::DraftSummary(const FeedState& seen) {
  v1::Summary& summary = summary_.emplace();
  if (seen.summary != nullptr) {
    summary = *seen.summary;
    summary.set_frame_count(seen.frames);
    if (summary.has_report()) more_report_ = SplitReport(*summary.mutable_report());
  }
  summary.set_partial(seen.summary == nullptr);
  summary.set_cached(reading_->cached());
  summary.set_break_count(next_break_);
  summary.set_stream_checksum(checksum_.Hex());
}

void BakeMessages::MakeEnding(v1::BakeResponse& response) {
  if (!more_report_.empty()) {
    *response.mutable_more_report() = std::move(more_report_.front());
    return more_report_.pop_front();
  }
  *response.mutable_summary() = std::move(summary_).value_or(v1::Summary());
  summary_made_ = true;
}

absl::StatusOr<Source::Step> SceneMessages::Next(grpc::ByteBuffer& message) {
  if (done_) return Step::kEnd;
  v1::GetSceneResponse response;
  TUMBLE_TRY_ASSIGN(done_, reading_->ReadScene(*response.mutable_data()));
  TUMBLE_TRY(Serialize(response, message));
  return Step::kMessage;
}

}  // namespace tumble::server
