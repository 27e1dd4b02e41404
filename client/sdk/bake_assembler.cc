#include "client/sdk/bake_assembler.h"

#include <absl/strings/str_cat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace tumble::client {
namespace {

absl::Status BrokenStream(const char* cause) {
  return absl::DataLossError(absl::StrCat("the server's stream is broken: ", cause));
}

}  // namespace

struct BakeAssembler::Checksum {
  XXH64_state_t state;
};

BakeAssembler::BakeAssembler(BakeReceiver& receiver) : receiver_(receiver), checksum_(std::make_unique<Checksum>()) {
  XXH64_reset(&checksum_->state, 0);
}

BakeAssembler::~BakeAssembler() = default;

absl::Status BakeAssembler::Take(const v1::BakeResponse& response) {
  if (response.has_header()) {
    outcome_.header = response.header();
    outcome_.header.clear_ids();
    outcome_.info.frame_count = static_cast<int>(response.header().frame_count());
    outcome_.info.warnings.assign(response.header().warnings().begin(), response.header().warnings().end());
    return TakeIds(response.header().ids());
  }
  if (response.has_more_ids()) return TakeIds(response.more_ids().ids());
  for (const v1::FrameChunk& chunk : response.frames().chunks()) {
    if (absl::Status status = TakeChunk(chunk); !status.ok()) return status;
  }
  outcome_.breaks.insert(outcome_.breaks.end(), response.breaks().breaks().begin(), response.breaks().breaks().end());
  if (response.has_summary()) {
    outcome_.summary = response.summary();
    summarised_ = true;
  }
  return absl::OkStatus();
}

absl::Status BakeAssembler::TakeIds(const google::protobuf::RepeatedPtrField<std::string>& ids) {
  std::vector<std::string>& all = outcome_.info.ids;
  all.insert(all.end(), ids.begin(), ids.end());
  if (begun_ || all.size() > outcome_.header.body_count()) return BrokenStream("too many ids");
  begun_ = all.size() == outcome_.header.body_count();
  return begun_ ? receiver_.Begin(outcome_.info) : absl::OkStatus();
}

absl::Status BakeAssembler::TakeChunk(const v1::FrameChunk& chunk) {
  const std::size_t bodies = outcome_.info.ids.size();
  const std::string& bytes = chunk.matrix_bytes();
  const bool in_order = begun_ && frames_ < outcome_.info.frame_count && chunk.first_body() == matrices_.size() &&
                        chunk.frame() == std::int64_t{outcome_.header.first_frame()} + frames_;
  if (!in_order) return BrokenStream("frames are out of order");
  if (bytes.size() != chunk.body_count() * sizeof(Matrix) || matrices_.size() + chunk.body_count() > bodies) {
    return BrokenStream("a frame has the wrong size");
  }
  XXH64_update(&checksum_->state, bytes.data(), bytes.size());
  matrices_.resize(matrices_.size() + chunk.body_count());
  std::ranges::copy(std::as_bytes(std::span(bytes)),
                    std::as_writable_bytes(std::span(matrices_).subspan(chunk.first_body())).begin());
  if (matrices_.size() < bodies) return absl::OkStatus();

  absl::Status status = receiver_.Receive({chunk.frame(), chunk.time(), matrices_});
  matrices_.clear();
  ++frames_;
  return status;
}

absl::StatusOr<BakeOutcome> BakeAssembler::Finish() {
  if (!begun_ || !summarised_ || frames_ != outcome_.info.frame_count) return BrokenStream("it ended early");
  if (absl::StrCat(absl::Hex(XXH64_digest(&checksum_->state), absl::kZeroPad16)) != outcome_.summary.checksum()) {
    return BrokenStream("the frames do not match their checksum");
  }
  if (outcome_.breaks.size() != outcome_.summary.break_count()) return BrokenStream("breaks are missing");
  const std::string& mask = outcome_.summary.unsettled_mask();
  for (std::size_t body = 0; body < std::min(outcome_.info.ids.size(), 8 * mask.size()); ++body) {
    if ((mask[body / 8] >> body % 8 & 1) != 0) outcome_.unsettled.push_back(outcome_.info.ids[body]);
  }
  return std::move(outcome_);
}

}  // namespace tumble::client
