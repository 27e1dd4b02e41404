#include "client/sdk/bake_assembler.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "proto/common/samples.h"
#include "proto/common/try.h"
#include "solver/math/assert.h"

namespace tumble::client {
namespace {

absl::Status BrokenStream(const char* cause) {
  return absl::DataLossError(absl::StrCat("the server's stream is broken: ", cause));
}

}  // namespace

BakeAssembler::BakeAssembler(BakeReceiver& receiver, v1::StreamOptions requested)
    : receiver_(receiver), requested_(std::move(requested)) {}

absl::Status BakeAssembler::Take(const v1::BakeResponse& response) {
  if (response.has_header()) {
    stream_.header = response.header();
    stream_.header->clear_ids();
    return TakeIds(response.header().ids());
  }
  if (response.has_more_ids()) return TakeIds(response.more_ids().ids());
  for (const v1::FrameChunk& chunk : response.frames().chunks()) TUMBLE_TRY(TakeChunk(chunk));
  stream_.breaks.insert(stream_.breaks.end(), response.breaks().breaks().begin(), response.breaks().breaks().end());
  if (response.has_more_report()) stream_.more_report.MergeFrom(response.more_report());
  if (response.has_summary()) stream_.summary = response.summary();
  return absl::OkStatus();
}

void BakeAssembler::Resume(v1::StreamOptions& options) {
  stream_ = {};
  if (!begun_) return;
  // A range cannot be empty or start past the end, so the last frame may be requested again. In a bake that ends at
  // rest, any frame may turn out to be the last.
  const BakeInfo& info = outcome_.info;
  const int known_frames = outcome_.header.until_settled() ? FramesIn(outcome_.header, samples_) : info.frame_count;
  const int frame = std::min(samples_ / info.samples, std::max(known_frames, 1) - 1);
  stream_.next_sample = frame * info.samples;
  options.set_first_frame(info.first_frame + frame);
}

absl::Status BakeAssembler::TakeIds(const google::protobuf::RepeatedPtrField<std::string>& ids) {
  stream_.ids.insert(stream_.ids.end(), ids.begin(), ids.end());
  if (!stream_.header || stream_.begun || stream_.ids.size() > stream_.header->body_count()) {
    return BrokenStream("too many ids");
  }
  stream_.begun = stream_.ids.size() == stream_.header->body_count();
  return stream_.begun ? Begin() : absl::OkStatus();
}

absl::Status BakeAssembler::Begin() {
  const v1::Header& header = *stream_.header;
  if (std::exchange(begun_, true)) {
    if (header.solver_revision() != outcome_.header.solver_revision()) {
      return absl::FailedPreconditionError(absl::StrCat("the server changed from solver revision ",
                                                        outcome_.header.solver_revision(), " to ",
                                                        header.solver_revision(), " during the stream; start again"));
    }
    return std::exchange(stream_.ids, {}) == outcome_.info.ids ? absl::OkStatus() : BrokenStream("the ids changed");
  }
  const int first = requested_.has_first_frame() ? requested_.first_frame() : header.first_frame();
  const std::int64_t end = requested_.has_last_frame() ? std::int64_t{requested_.last_frame()} + 1
                                                       : std::int64_t{header.first_frame()} + header.frame_count();
  outcome_.header = header;
  outcome_.info = {.ids = std::move(stream_.ids),
                   .first_frame = first,
                   .frame_count = static_cast<int>(end - first),
                   .has_velocities = header.record().velocities(),
                   .has_impacts = header.record().impacts(),
                   .warnings = {header.warnings().begin(), header.warnings().end()},
                   .samples = SamplesPerFrame(header)};
  return receiver_.Begin(outcome_.info);
}

absl::Status BakeAssembler::TakeChunk(const v1::FrameChunk& chunk) {
  const BakeInfo& info = outcome_.info;
  std::vector<Matrix>& matrices = stream_.matrices;
  const std::span<const std::byte> bytes = std::as_bytes(std::span(chunk.matrix_bytes()));
  const bool in_order = stream_.begun && stream_.next_sample < info.SampleCount() &&
                        chunk.first_body() == matrices.size() &&
                        chunk.frame() == std::int64_t{info.first_frame} + stream_.next_sample / info.samples &&
                        std::cmp_equal(chunk.sample(), stream_.next_sample % info.samples);
  if (!in_order) return BrokenStream("frames are out of order");
  if (bytes.size() != chunk.body_count() * sizeof(Matrix) || matrices.size() + chunk.body_count() > info.ids.size()) {
    return BrokenStream("a frame has the wrong size");
  }
  TUMBLE_TRY(TakeVelocitiesAndImpacts(chunk));
  TUMBLE_TRY(TakeSpins(chunk));
  stream_.checksum.Add(bytes);
  matrices.resize(matrices.size() + chunk.body_count());
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(matrices).subspan(chunk.first_body())).begin());
  if (matrices.size() < info.ids.size()) return absl::OkStatus();

  if (stream_.next_sample++ == samples_) {
    TUMBLE_ASSERT(stream_.velocities.size() == (info.has_velocities ? matrices.size() : 0));
    ++samples_;
    checksum_.Add(std::as_bytes(std::span(matrices)));
    TUMBLE_TRY(receiver_.Receive({chunk.frame(), chunk.time(), matrices, stream_.velocities, stream_.impacts,
                                  static_cast<int>(chunk.sample()), stream_.spins}));
  }
  matrices.clear();
  stream_.velocities.clear();
  stream_.impacts.clear();
  stream_.spins.clear();
  return absl::OkStatus();
}

absl::Status BakeAssembler::TakeVelocitiesAndImpacts(const v1::FrameChunk& chunk) {
  const BakeInfo& info = outcome_.info;
  const std::size_t count = info.has_velocities ? chunk.body_count() : 0;
  if (chunk.velocity_bytes().size() != count * sizeof(BodyVelocity)) return BrokenStream("velocities are missing");
  stream_.velocities.resize(stream_.velocities.size() + count);
  std::ranges::copy(std::as_bytes(std::span(chunk.velocity_bytes())),
                    std::as_writable_bytes(std::span(stream_.velocities).last(count)).begin());
  for (const v1::Impact& impact : chunk.impacts()) {
    if (std::max(impact.a(), impact.b()) >= info.ids.size() || impact.point_size() != 3 || impact.impulse_size() != 3) {
      return BrokenStream("an impact is malformed");
    }
    stream_.impacts.push_back({.time = impact.time(),
                               .a = static_cast<int>(impact.a()),
                               .b = impact.has_b() ? std::optional<int>(impact.b()) : std::nullopt,
                               .point = {impact.point(0), impact.point(1), impact.point(2)},
                               .impulse = {impact.impulse(0), impact.impulse(1), impact.impulse(2)},
                               .speed = impact.speed()});
  }
  return absl::OkStatus();
}

absl::Status BakeAssembler::TakeSpins(const v1::FrameChunk& chunk) {
  const auto& numbers = chunk.spins().angular_velocities();
  if (numbers.size() != 3 * chunk.spins().bodies_size()) return BrokenStream("a spin is malformed");
  std::uint32_t least = chunk.first_body();
  for (int i = 0; i < chunk.spins().bodies_size(); ++i) {
    const std::uint32_t body = chunk.spins().bodies(i);
    if (body < least || body >= chunk.first_body() + chunk.body_count()) return BrokenStream("a spin is malformed");
    stream_.spins.push_back({static_cast<int>(body), {numbers[3 * i], numbers[3 * i + 1], numbers[3 * i + 2]}});
    least = body + 1;
  }
  return absl::OkStatus();
}

absl::StatusOr<BakeOutcome> BakeAssembler::Finish() {
  if (!stream_.begun || !stream_.summary) return BrokenStream("it ended early");
  v1::Summary& summary = outcome_.summary = *std::move(stream_.summary);
  const v1::Header& header = outcome_.header;
  const bool may_end_early = header.until_settled() && !summary.partial();
  const auto bake_frames = static_cast<int>(may_end_early ? summary.frame_count() : header.frame_count());
  BakeInfo& info = outcome_.info;
  if (!requested_.has_last_frame()) info.frame_count = bake_frames - (info.first_frame - header.first_frame());
  if (samples_ != info.SampleCount()) return BrokenStream("it ended early");
  const bool whole = !summary.partial() && info.frame_count == bake_frames;
  if (summary.has_report()) summary.mutable_report()->MergeFrom(stream_.more_report);
  if (stream_.checksum.Hex() != summary.stream_checksum() || (whole && checksum_.Hex() != summary.checksum())) {
    return BrokenStream("the frames do not match their checksum");
  }
  if (stream_.breaks.size() != summary.break_count()) return BrokenStream("breaks are missing");
  outcome_.breaks = std::move(stream_.breaks);
  outcome_.range_checksum = checksum_.Hex();
  const std::string& mask = summary.unsettled_mask();
  for (std::size_t body = 0; body < std::min(outcome_.info.ids.size(), 8 * mask.size()); ++body) {
    if ((mask[body / 8] >> body % 8 & 1) != 0) outcome_.unsettled.push_back(outcome_.info.ids[body]);
  }
  TUMBLE_TRY(receiver_.End(info));
  return std::move(outcome_);
}

}  // namespace tumble::client
