#include "server/jobs/checkpoint_keeper.h"

#include <algorithm>
#include <ranges>

#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "server/store/compression.h"

namespace tumble::server {
namespace {

// Until one has been measured, a compressed checkpoint is taken to be the larger of these two lower bounds.
constexpr std::int64_t kLeastBytesPerBody = 32;
constexpr std::int64_t kLeastSamplesOfRecords = 3;

bool HasSample(const KeptCheckpoints& list, int sample) {
  return std::ranges::find(list, sample, &KeptCheckpoint::sample) != list.end();
}

}  // namespace

CheckpointKeeper::CheckpointKeeper(Path folder, const Settings& settings, History history, int percent, int sample,
                                   Written written)
    : folder_(std::move(folder)),
      history_(std::move(history)),
      percent_(percent),
      last_sample_(SampleCount(settings) - 1),
      events_(FindEvents(settings, history_)),
      places_(PlanCheckpoints(settings, events_)),
      previous_sample_(sample),
      previous_(written),
      kept_(ListKept(folder_)) {
  KeptCheckpoints earlier = kept_;
  std::erase_if(earlier, [sample](const KeptCheckpoint& kept) { return kept.sample > sample; });
  KeepOnly(std::move(earlier));
  while (IsDue(sample)) ++next_;
  if (const KeptCheckpoint* base = LatestBase()) base_bytes_ = base->bytes;
  if (!kept_.empty() && kept_.back().is_delta()) delta_bytes_ = kept_.back().bytes;
}

absl::Status CheckpointKeeper::Consider(const Simulation& simulation, Written written) {
  const int sample = simulation.FrameIndex();
  bool major = simulation.Done();
  for (; IsDue(sample); ++next_) major = major || places_[next_].major;
  if (simulation.Done()) next_ = places_.size();
  const BakeForecast forecast = Forecast(sample, written, simulation.Done() ? sample : last_sample_);
  const int samples = sample - std::exchange(previous_sample_, sample);
  const std::int64_t records = written.frames.data - std::exchange(previous_, written).frames.data;
  if (sample == 0 || samples == 0) return absl::OkStatus();

  KeptCheckpoint candidate = {sample, sample, written.frames.total(), DigestAt(history_, sample), base_bytes_};
  if (base_bytes_ == 0) {
    candidate.bytes =
        std::max(kLeastBytesPerBody * std::ssize(simulation.Matrices()), kLeastSamplesOfRecords * records / samples);
  }
  const KeptCheckpoint* base = LatestBase();
  if (base != nullptr) {
    // If little has moved since the base, a delta takes next to no space.
    const std::int64_t index_since = written.frames.index / (sample + 1) * (sample - base->sample);
    if (candidate.log_bytes - base->log_bytes - index_since < base->bytes / 2) {
      return major ? Take(simulation, candidate, forecast) : absl::OkStatus();
    }
    if (delta_bytes_ > 0) {
      candidate.base = base->sample;
      candidate.bytes = delta_bytes_;
    }
  }
  return IsWorthTaking(candidate, forecast) ? Take(simulation, candidate, forecast) : absl::OkStatus();
}

void CheckpointKeeper::Trim(int sample, Written written) {
  KeepOnly(ChooseCheckpoints(kept_, Forecast(sample, written, sample)));
}

// Assumes that the files go on growing as they have since the previous place.
BakeForecast CheckpointKeeper::Forecast(int sample, Written written, int last_sample) const {
  const double ahead = static_cast<double>(last_sample - sample) / std::max(1, sample - previous_sample_);
  const auto at_end = [ahead](std::int64_t before, std::int64_t now) {
    return now + static_cast<std::int64_t>(ahead * static_cast<double>(now - before));
  };
  const std::int64_t log_bytes = at_end(previous_.frames.total(), written.frames.total());
  const std::int64_t all_bytes = log_bytes + at_end(previous_.other_bytes, written.other_bytes);
  return {last_sample, log_bytes, all_bytes / 100 * percent_, events_};
}

// Whether it would be chosen, if a checkpoint of the same size could be had at each later place too.
bool CheckpointKeeper::IsWorthTaking(KeptCheckpoint candidate, const BakeForecast& forecast) const {
  if (candidate.bytes > forecast.budget) return false;
  candidate.digest.clear();
  KeptCheckpoints all = kept_;
  all.push_back(candidate);
  for (const CheckpointPlace& place : std::span(places_).subspan(next_)) {
    const double part =
        static_cast<double>(place.sample - candidate.sample) / (forecast.last_sample - candidate.sample);
    KeptCheckpoint& later = all.emplace_back(candidate);
    later.sample = place.sample;
    later.base = candidate.is_delta() ? candidate.base : place.sample;
    later.log_bytes += static_cast<std::int64_t>(part * static_cast<double>(forecast.log_bytes - candidate.log_bytes));
  }
  return HasSample(ChooseCheckpoints(all, forecast), candidate.sample);
}

absl::Status CheckpointKeeper::Take(const Simulation& simulation, KeptCheckpoint candidate,
                                    const BakeForecast& forecast) {
  Result<std::string> state = simulation.Save();
  TUMBLE_TRY(ToAbslStatus(state.status()));
  std::vector<std::byte> packed;
  candidate.base = candidate.sample;
  if (const KeptCheckpoint* base = LatestBase()) {
    const absl::StatusOr<std::string> prefix = ReadKept(folder_, *base);
    if (prefix.ok()) packed = CompressAfter(*prefix, *state);
    // A larger delta would not be worth having to keep its base.
    if (prefix.ok() && std::ssize(packed) <= base->bytes / 2) candidate.base = base->sample;
  }
  if (!candidate.is_delta()) packed = CompressAfter({}, *state);
  candidate.bytes = std::ssize(packed);
  delta_bytes_ = candidate.is_delta() ? candidate.bytes : 0;
  if (!candidate.is_delta()) base_bytes_ = candidate.bytes;

  KeptCheckpoints all = kept_;
  all.push_back(candidate);
  KeptCheckpoints chosen = ChooseCheckpoints(all, forecast);
  if (HasSample(chosen, candidate.sample)) TUMBLE_TRY(WriteKept(folder_, candidate, packed));
  KeepOnly(std::move(chosen));
  return absl::OkStatus();
}

const KeptCheckpoint* CheckpointKeeper::LatestBase() const {
  for (const KeptCheckpoint& kept : std::views::reverse(kept_)) {
    if (!kept.is_delta()) return &kept;
  }
  return nullptr;
}

void CheckpointKeeper::KeepOnly(KeptCheckpoints chosen) {
  for (const KeptCheckpoint& kept : kept_) {
    if (std::ranges::find(chosen, kept) == chosen.end()) DiscardKept(folder_, kept);
  }
  kept_ = std::move(chosen);
}

}  // namespace tumble::server
