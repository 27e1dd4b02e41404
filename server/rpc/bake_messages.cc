#include "server/rpc/bake_messages.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include "proto/common/try.h"

namespace tumble::server {
namespace {

constexpr std::size_t kIdBytes = std::size_t{2} << 20U;
constexpr int kBreaksInMessage = 1000;  // 1 MiB at most.

void SetMatrices(std::span<const Matrix> matrices, v1::MatrixEncoding encoding, v1::FrameChunk& chunk) {
  const std::span<const std::byte> bytes = std::as_bytes(matrices);
  if (encoding == v1::MATRIX_ENCODING_BYTES) {
    chunk.mutable_matrix_bytes()->assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return;
  }
  chunk.mutable_matrices()->Reserve(static_cast<int>(bytes.size() / sizeof(double)));
  for (const Matrix& matrix : matrices) chunk.mutable_matrices()->Add(matrix.begin(), matrix.end());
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

BakeMessages::BakeMessages(std::unique_ptr<Reading> reading, const v1::StreamOptions& options, FrameRange range)
    : reading_(std::move(reading)),
      encoding_(options.matrix_encoding()),
      allow_partial_summary_(options.allow_partial_summary()),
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
  TUMBLE_TRY(seen.failure);
  TUMBLE_TRY(reading_->Setback(seen));
  return Step::kWait;
}

absl::Status BakeMessages::Make(const FeedState& seen, v1::BakeResponse& response) {
  if (!std::exchange(header_made_, true)) {
    MakeHeader(*seen.header, *response.mutable_header());
  } else if (next_id_ < seen.header->ids_size()) {
    AddIds(*seen.header, *response.mutable_more_ids()->mutable_ids());
  } else if (MakeBreaks(seen, response)) {
    return absl::OkStatus();
  } else if (next_frame_ < range_.end) {
    return MakeFrames(seen, response);
  } else if (seen.summary != nullptr || (allow_partial_summary_ && seen.failure.ok())) {
    MakeSummary(seen, *response.mutable_summary());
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
}

absl::Status BakeMessages::MakeFrames(const FeedState& seen, v1::BakeResponse& response) {
  const Settings clock = {.fps = seen.header->fps(), .from_time = seen.header->from_time()};
  const int end = std::min(seen.frames, range_.end);
  for (int room = kBlockBodies; next_frame_ < end && room >= layout_.BodiesIn(next_block_);) {
    TUMBLE_TRY_ASSIGN(const auto matrices, reading_->Read(seen, next_frame_, next_block_));
    if (!matrices) break;
    v1::FrameChunk& chunk = *response.mutable_frames()->add_chunks();
    chunk.set_frame(seen.header->first_frame() + next_frame_);
    chunk.set_time(FrameTime(clock, next_frame_));
    chunk.set_first_body(next_block_ * kBlockBodies);
    chunk.set_body_count(matrices->size());
    SetMatrices(*matrices, encoding_, chunk);
    checksum_.Add(std::as_bytes(*matrices));
    room -= static_cast<int>(matrices->size()) + 1;  // A chunk's other fields take less than a matrix.
    if (++next_block_ < layout_.BlockCount()) continue;
    next_block_ = 0;
    ++next_frame_;
  }
  return absl::OkStatus();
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

void BakeMessages::MakeSummary(const FeedState& seen, v1::Summary& summary) {
  if (seen.summary != nullptr) summary = *seen.summary;
  summary.set_partial(seen.summary == nullptr);
  summary.set_cached(reading_->cached());
  summary.set_break_count(next_break_);
  summary.set_stream_checksum(checksum_.Hex());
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
