#include "server/rpc/bake_messages.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

namespace tumble::server {
namespace {

constexpr std::size_t kIdBytes = std::size_t{2} << 20U;
constexpr int kMatricesInMessage = 8192;  // 1 MiB.
constexpr int kUnsettledIds = 1000;       // 1 MiB at most.
constexpr int kBreaksInMessage = 1000;    // Likewise.

}  // namespace

BakeMessages::BakeMessages(std::shared_ptr<Job> job, v1::MatrixEncoding encoding)
    : job_(std::move(job)), encoding_(encoding), body_count_(static_cast<int>(job_->ids().size())) {}

BakeMessages::Step BakeMessages::Next(v1::BakeResponse& response) {
  const JobProgress progress = job_->progress();
  // Only the frames that led up to a divergence are worth sending after a failure.
  const bool failed = progress.state == JobState::kFailed;
  const bool all_sent = next_frame_ == progress.frames && next_break_ == progress.breaks;
  if (failed && (!absl::IsAborted(progress.failure) || all_sent)) return {false, progress.failure};
  if (summary_made_) return {false, absl::OkStatus()};
  if (progress.frames == 0) return {};

  response.Clear();
  if (!std::exchange(header_made_, true)) {
    MakeHeader(*response.mutable_header());
  } else if (next_id_ < body_count_) {
    AddIds(*response.mutable_more_ids()->mutable_ids());
  } else if (IsBreakDue(progress.breaks)) {
    MakeBreaks(progress.breaks, *response.mutable_breaks());
  } else if (next_frame_ < progress.frames) {
    if (absl::Status status = MakeFrames(progress.frames, *response.mutable_frames()); !status.ok())
      return {false, status};
  } else if (progress.state == JobState::kSucceeded) {
    MakeSummary(*response.mutable_summary());
    summary_made_ = true;
  } else {
    return {};
  }
  return {true, std::nullopt};
}

void BakeMessages::AddIds(google::protobuf::RepeatedPtrField<std::string>& ids) {
  constexpr std::size_t kTagAndLength = 3;
  for (std::size_t bytes = 0; next_id_ < body_count_ && bytes < kIdBytes; ++next_id_) {
    *ids.Add() = job_->ids()[next_id_];
    bytes += job_->ids()[next_id_].size() + kTagAndLength;
  }
}

void BakeMessages::MakeHeader(v1::Header& header) {
  const Settings& settings = job_->settings();
  AddIds(*header.mutable_ids());
  header.set_body_count(body_count_);
  header.set_frame_count(FrameCount(settings));
  header.set_fps(settings.fps);
  header.set_first_frame(settings.first_frame);
  header.set_from_time(settings.from_time);
  header.set_solver_revision(SolverRevision());
  header.mutable_warnings()->Add(job_->warnings().begin(), job_->warnings().end());
}

absl::Status BakeMessages::MakeFrames(int solved_frames, v1::Frames& frames) {
  const auto position = [this] { return std::int64_t{next_frame_} * body_count_ + next_body_; };
  int room = kMatricesInMessage;
  do {
    const int count = std::min(body_count_ - next_body_, room);
    v1::FrameChunk& chunk = *frames.add_chunks();
    chunk.set_frame(job_->settings().first_frame + next_frame_);
    chunk.set_time(FrameTime(job_->settings(), next_frame_));
    chunk.set_first_body(next_body_);
    chunk.set_body_count(count);
    std::span<std::byte> bytes;
    if (encoding_ == v1::MATRIX_ENCODING_BYTES) {
      chunk.mutable_matrix_bytes()->resize(count * sizeof(Matrix));
      bytes = std::as_writable_bytes(std::span(*chunk.mutable_matrix_bytes()));
    } else {
      chunk.mutable_matrices()->Resize(count * static_cast<int>(Matrix().size()), 0);
      bytes = std::as_writable_bytes(std::span(chunk.mutable_matrices()->mutable_data(), chunk.matrices_size()));
    }
    if (absl::Status status = job_->log().Read(position(), bytes); !status.ok()) return status;

    room -= count + 1;  // A chunk's other fields take less than a matrix.
    next_body_ += count;
    if (next_body_ == body_count_) {
      next_body_ = 0;
      ++next_frame_;
    }
  } while (next_frame_ < solved_frames && room >= body_count_);  // Only a frame too large for a message is split.
  job_->log().DiscardBefore(position());
  return absl::OkStatus();
}

bool BakeMessages::IsBreakDue(int breaks) const {
  return next_break_ < breaks && job_->BreakAt(next_break_).frame - job_->settings().first_frame < next_frame_;
}

void BakeMessages::MakeBreaks(int breaks, v1::Breaks& message) {
  while (IsBreakDue(breaks) && message.breaks_size() < kBreaksInMessage) {
    const Break& event = job_->BreakAt(next_break_++);
    v1::Break& sent = *message.add_breaks();
    sent.set_joint(job_->joint_ids()[event.joint]);
    sent.set_time(event.time);
    sent.set_frame(event.frame);
  }
}

void BakeMessages::MakeSummary(v1::Summary& summary) const {
  const JobResult& result = job_->result();
  summary.set_settled(result.rest.settled);
  if (result.rest.settled_frame) summary.set_settled_frame(*result.rest.settled_frame);
  summary.set_unsettled_count(result.rest.unsettled.size());
  std::string& mask = *summary.mutable_unsettled_mask();
  if (!result.rest.settled) mask.resize((body_count_ + 7) / 8);
  for (const int body : result.rest.unsettled) {
    mask[body / 8] = static_cast<char>(mask[body / 8] | 1 << body % 8);
    if (summary.unsettled_size() < kUnsettledIds) summary.add_unsettled(job_->ids()[body]);
  }
  summary.set_break_count(next_break_);
  summary.set_steps(result.steps);
  summary.set_solve_seconds(result.solve_seconds);
  summary.set_checksum(result.checksum);
}

}  // namespace tumble::server
