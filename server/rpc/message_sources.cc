#include "server/rpc/message_sources.h"

#include <absl/strings/str_cat.h>

#include <cstring>

#include "proto/common/samples.h"
#include "proto/common/try.h"
#include "server/jobs/result_messages.h"

namespace tumble::server {
namespace {

constexpr std::size_t kMaxIdBytes = std::size_t{2} << 20U;
constexpr int kMaxBreaksPerMessage = 1000;  // They take at most 3 MiB, even with the longest ids.
constexpr std::size_t kMaxReportBytes = std::size_t{1} << 20U;
constexpr std::size_t kTagAndLength = 3;  // The bytes that protobuf adds to each entry of a list.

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

// Leaves about 1 MiB of entries in `report`, and returns the rest in order, in parts of that size.
std::deque<v1::Report> SplitReport(v1::Report& report) {
  std::deque<v1::Report> more;
  std::size_t bytes = 0;
  const auto split = [&]<class Entry>(google::protobuf::RepeatedPtrField<Entry>* (v1::Report::*list_of)()) {
    auto& list = *(report.*list_of)();
    int kept = 0;
    for (Entry& entry : list) {
      if (bytes >= kMaxReportBytes) {
        more.emplace_back();
        bytes = 0;
      }
      bytes += entry.ByteSizeLong() + kTagAndLength;
      if (more.empty()) {
        ++kept;
      } else {
        (more.back().*list_of)()->Add(std::move(entry));
      }
    }
    list.DeleteSubrange(kept, list.size() - kept);
  };
  // The most serious findings come first, for a client that reads only the summary.
  split(&v1::Report::mutable_joint_conflicts);
  split(&v1::Report::mutable_pass_throughs);
  split(&v1::Report::mutable_marks);
  split(&v1::Report::mutable_energy_gains);
  split(&v1::Report::mutable_fallen);
  split(&v1::Report::mutable_breaks);
  split(&v1::Report::mutable_moving);
  return more;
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

BakeSource::BakeSource(std::unique_ptr<StreamCursor> cursor, v1::StreamOptions options, FrameRange range)
    : cursor_(std::move(cursor)),
      options_(std::move(options)),
      range_(range),
      layout_{.body_count = cursor_->bake().body_count} {}

absl::StatusOr<MessageSource::Step> BakeSource::Next(grpc::ByteBuffer& message) {
  if (summary_sent_) return Step::kEnd;
  TUMBLE_TRY_ASSIGN(const Progress progress, cursor_->Poll());
  // A diverged bake sends the frames before the divergence first. Any other failure ends the stream at once.
  if (!absl::IsAborted(progress.failure)) TUMBLE_TRY(progress.failure);
  v1::BakeResponse response;
  if (progress.header != nullptr) TUMBLE_TRY(MakeNext(progress, response));
  if (response.event_case() != v1::BakeResponse::EVENT_NOT_SET) {
    TUMBLE_TRY(Serialize(response, message));
    return Step::kMessage;
  }
  // There is nothing to send. Errors in `progress` are final only if no run or repair has started or ended since.
  if (cursor_->publisher().Snapshot().generation != progress.generation) return Step::kWait;
  if (!cursor_->IsHeldUp(progress)) TUMBLE_TRY(progress.failure);
  TUMBLE_TRY(cursor_->CheckInterruption(progress));
  return Step::kWait;
}

absl::Status BakeSource::MakeNext(const Progress& progress, v1::BakeResponse& response) {
  if (progress.summary != nullptr && progress.header->until_settled()) {
    TUMBLE_TRY_ASSIGN(range_, ChooseRange(options_, progress.header->first_frame(), progress.frames));
  }
  if (!std::exchange(header_sent_, true)) {
    CopyHeader(*progress.header, *response.mutable_header());
    clock_ = ClockOf(*progress.header);
    next_sample_ = range_.begin * clock_.samples;
  } else if (next_id_ < progress.header->ids_size()) {
    AddIds(*progress.header, *response.mutable_more_ids()->mutable_ids());
  } else if (summary_) {
    MakeReportOrSummary(response);
  } else if (MakeBreaks(progress, response)) {
    return absl::OkStatus();
  } else if (next_sample_ < SamplesIn(*progress.header, range_.end)) {
    return MakeFrames(progress, response);
  } else if (progress.summary != nullptr || (options_.allow_partial_summary() && progress.failure.ok())) {
    PrepareSummary(progress);
    MakeReportOrSummary(response);
  }
  return absl::OkStatus();
}

void BakeSource::AddIds(const v1::Header& full, google::protobuf::RepeatedPtrField<std::string>& ids) {
  for (std::size_t bytes = 0; next_id_ < full.ids_size() && bytes < kMaxIdBytes; ++next_id_) {
    *ids.Add() = full.ids(next_id_);
    bytes += full.ids(next_id_).size() + kTagAndLength;
  }
}

// Copying the whole message would copy every id, so this copies the other fields one by one.
void BakeSource::CopyHeader(const v1::Header& full, v1::Header& header) {
  AddIds(full, *header.mutable_ids());
  header.set_body_count(full.body_count());
  header.set_frame_count(full.frame_count());
  header.set_fps(full.fps());
  header.set_first_frame(full.first_frame());
  header.set_from_time(full.from_time());
  header.set_solver_revision(full.solver_revision());
  *header.mutable_warnings() = full.warnings();
  header.set_job_id(cursor_->job_id());
  header.set_until_settled(full.until_settled());
  if (full.has_record()) *header.mutable_record() = full.record();
  header.set_samples(SamplesPerFrame(full));
  *header.mutable_retime() = full.retime();
  header.set_substeps(full.substeps());
}

absl::Status BakeSource::MakeFrames(const Progress& progress, v1::BakeResponse& response) {
  const int end = SamplesIn(*progress.header, std::min(progress.frames, range_.end));
  for (int budget = kBlockBodies; next_sample_ < end && budget >= layout_.BodiesIn(next_block_);) {
    TUMBLE_TRY_ASSIGN(std::optional<v1::FrameChunk> chunk, MakeChunk(progress));
    if (!chunk) break;
    // The budget is in matrices. An impact is smaller than one matrix, and so are a chunk's other fields together.
    budget -= static_cast<int>(chunk->body_count()) + chunk->impacts_size() + 1;
    *response.mutable_frames()->add_chunks() = *std::move(chunk);
  }
  return absl::OkStatus();
}

// Returns nothing if the sample is damaged or has been withdrawn.
absl::StatusOr<std::optional<v1::FrameChunk>> BakeSource::MakeChunk(const Progress& progress) {
  std::optional<v1::FrameChunk> chunk = v1::FrameChunk();
  if (progress.header->has_record()) {
    TUMBLE_TRY_ASSIGN(chunk, cursor_->ReadRecording(progress, next_sample_, next_part_));
    if (!chunk) return chunk;
    if (options_.matrix_encoding() != v1::MATRIX_ENCODING_BYTES) UnpackVelocities(*chunk);
  }
  chunk->set_frame(progress.header->first_frame() + next_sample_ / clock_.samples);
  chunk->set_sample(next_sample_ % clock_.samples);
  chunk->set_time(SampleTime(clock_, next_sample_));
  if (!chunk->impacts().empty() && chunk->body_count() == 0) {
    ++next_part_;
    return chunk;
  }
  TUMBLE_TRY_ASSIGN(const auto matrices, cursor_->ReadMatrices(progress, next_sample_, next_block_));
  if (!matrices) return std::optional<v1::FrameChunk>();
  chunk->set_first_body(next_block_ * kBlockBodies);
  chunk->set_body_count(matrices->size());
  SetMatrices(*matrices, options_.matrix_encoding(), *chunk);
  if (!cursor_->spins().bodies().empty()) *chunk->mutable_spins() = cursor_->spins();
  checksum_.Add(std::as_bytes(*matrices));
  ++next_part_;
  if (++next_block_ == layout_.BlockCount()) {
    next_block_ = next_part_ = 0;
    ++next_sample_;
  }
  return chunk;
}

// Sends the breaks up to the last frame that was sent, or all of them once the range is complete.
bool BakeSource::MakeBreaks(const Progress& progress, v1::BakeResponse& response) {
  if (next_break_ >= progress.breaks || next_sample_ == range_.begin * clock_.samples) return false;
  const int frames = FramesIn(*progress.header, next_sample_);
  const int last_frame = frames == range_.end ? std::numeric_limits<int>::max() : clock_.first_frame + (frames - 1);
  v1::Breaks breaks = cursor_->publisher().CopyBreaks(next_break_, kMaxBreaksPerMessage, last_frame);
  if (breaks.breaks().empty()) return false;
  next_break_ += breaks.breaks_size();
  *response.mutable_breaks() = std::move(breaks);
  return true;
}

void BakeSource::PrepareSummary(const Progress& progress) {
  v1::Summary& summary = summary_.emplace();
  if (progress.summary != nullptr) {
    summary = *progress.summary;
    summary.set_frame_count(progress.frames);
    if (cursor_->shares_bake()) summary.set_reused_frames(progress.frames);
    if (summary.has_report()) more_report_ = SplitReport(*summary.mutable_report());
  }
  summary.set_partial(progress.summary == nullptr);
  summary.set_cached(cursor_->cached());
  summary.set_break_count(next_break_);
  summary.set_stream_checksum(checksum_.Hex());
}

void BakeSource::MakeReportOrSummary(v1::BakeResponse& response) {
  if (!more_report_.empty()) {
    *response.mutable_more_report() = std::move(more_report_.front());
    return more_report_.pop_front();
  }
  *response.mutable_summary() = std::move(summary_).value_or(v1::Summary());
  summary_sent_ = true;
}

absl::StatusOr<MessageSource::Step> JobSource::Next(grpc::ByteBuffer& message) {
  if (done_) return Step::kEnd;
  TUMBLE_TRY_ASSIGN(const std::optional<v1::Job> job, cursor_->Watch());
  if (!job) return Step::kWait;
  done_ = job->state() != v1::JOB_STATE_QUEUED && job->state() != v1::JOB_STATE_RUNNING;
  TUMBLE_TRY(Serialize(*job, message));
  return Step::kMessage;
}

absl::StatusOr<MessageSource::Step> SceneSource::Next(grpc::ByteBuffer& message) {
  if (done_) return Step::kEnd;
  v1::GetSceneResponse response;
  TUMBLE_TRY_ASSIGN(const std::optional<bool> last, cursor_->ReadScene(*response.mutable_data()));
  if (!last) return Step::kWait;
  done_ = *last;
  TUMBLE_TRY(Serialize(response, message));
  return Step::kMessage;
}

absl::StatusOr<MessageSource::Step> ExpandedSceneSource::Next(grpc::ByteBuffer& message) {
  constexpr std::size_t kPartBytes = std::size_t{1} << 20U;
  if (sent_ == bytes_.size()) return Step::kEnd;
  v1::ExpandSceneResponse response;
  response.set_data(bytes_.substr(sent_, kPartBytes));
  sent_ += response.data().size();
  TUMBLE_TRY(Serialize(response, message));
  return Step::kMessage;
}

}  // namespace tumble::server
