#include "server/jobs/checkpoint_plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

namespace tumble::server {
namespace {

constexpr int kPlaces = 16;  // Besides those at events.
constexpr int kPlacesPerMajor = 4;
constexpr int kPausesPerBake = 32;     // A pause lasts at least the bake's length divided by this.
constexpr std::size_t kMostKept = 48;  // Otherwise a long chain of edits would inherit ever more.
constexpr double kCopyCost = 0.05;     // Of solving the same frames.
constexpr double kLongerBy = 0.15;     // An edit may come this much of the bake's length after its end.

// Weights of two kinds of edit, against 1 for all others within the bake: those that change an event, and one at the
// start of the last tenth, which the manual promises to be cheap.
constexpr double kWeightOfEvents = 1;
constexpr double kWeightOfLastTenth = 0.25;

// The mean logarithm of the speed-up over all edits. An edit is the likelier the later it is, because the start of a
// shot is approved first.
double Benefit(const KeptCheckpoints& candidates, const std::vector<bool>& chosen, const BakeForecast& forecast) {
  const double length = forecast.last_sample + 1;
  const auto events_before = [&forecast](double sample) {
    return static_cast<double>(std::ranges::lower_bound(forecast.events, sample, std::less()) -
                               forecast.events.begin());
  };
  const auto edits_before = [&](double sample) {
    const double events = forecast.events.empty() ? 0 : events_before(sample) / std::ssize(forecast.events);
    const double part = sample / length;
    return part * part + kWeightOfEvents * events + (part > 0.9 ? kWeightOfLastTenth : 0);
  };
  double benefit = 0;
  double end = (1 + kLongerBy) * length;
  for (std::size_t i = candidates.size(); i-- > 0;) {
    if (!chosen[i]) continue;
    const double saved = std::clamp(static_cast<double>(candidates[i].log_bytes) / forecast.log_bytes, 0.0, 1.0);
    benefit -= (edits_before(end) - edits_before(candidates[i].sample)) * std::log(1 - saved / (1 + kCopyCost));
    end = candidates[i].sample;
  }
  return benefit;
}

// Marks a candidate and its base as chosen, and returns the bytes that this adds. Returns nothing if it has no base.
std::optional<std::int64_t> AddWithBase(const KeptCheckpoints& candidates, std::size_t index,
                                        std::vector<bool>& chosen) {
  const auto base = std::ranges::find(candidates, candidates[index].base, &KeptCheckpoint::sample);
  if (base == candidates.end() || base->is_delta()) return std::nullopt;
  std::int64_t bytes = 0;
  for (const std::size_t i : {index, static_cast<std::size_t>(base - candidates.begin())}) {
    if (!chosen[i]) bytes += candidates[i].bytes;
    chosen[i] = true;
  }
  return bytes;
}

}  // namespace

std::vector<int> FindEvents(const Settings& settings, const History& history) {
  const int pause = std::max(SampleCount(settings) / kPausesPerBake, settings.samples);
  std::vector<int> events;
  int previous = 0;
  for (const auto& [sample, digest] : history) {
    if (sample - previous > pause) events.push_back((sample - 1) / settings.samples * settings.samples);
    previous = sample;
  }
  return events;
}

std::vector<CheckpointPlace> PlanCheckpoints(const Settings& settings, const std::vector<int>& events) {
  std::map<int, bool> major;
  for (int place = 1; place <= kPlaces; ++place) {
    const double rest = 1 - static_cast<double>(place) / kPlaces;
    const auto frame = static_cast<int>((FrameCount(settings) - 1) * (1 - rest * std::sqrt(rest)));
    if (frame > 0) major[frame * settings.samples] |= place % kPlacesPerMajor == 0;
  }
  for (const int sample : events) major[sample] = true;
  std::vector<CheckpointPlace> places;
  places.reserve(major.size());
  for (const auto& [sample, is_major] : major) places.push_back({sample, is_major});
  return places;
}

// A greedy method for the knapsack problem: it starts with the best single checkpoint, and then adds whatever brings
// the most for each byte.
KeptCheckpoints ChooseCheckpoints(const KeptCheckpoints& candidates, const BakeForecast& forecast) {
  std::vector<bool> chosen(candidates.size());
  std::int64_t left = forecast.budget;
  for (std::size_t round = 0; round < kMostKept; ++round) {
    const double benefit = Benefit(candidates, chosen, forecast);
    std::vector<bool> best;
    std::int64_t best_bytes = 0;
    double best_gain = 0;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (chosen[i]) continue;
      std::vector<bool> trial = chosen;
      const std::optional<std::int64_t> bytes = AddWithBase(candidates, i, trial);
      if (!bytes || *bytes <= 0 || *bytes > left) continue;
      const double gain =
          (Benefit(candidates, trial, forecast) - benefit) / static_cast<double>(round == 0 ? 1 : *bytes);
      if (gain <= best_gain) continue;
      best = std::move(trial);
      best_bytes = *bytes;
      best_gain = gain;
    }
    if (best.empty()) break;
    chosen = std::move(best);
    left -= best_bytes;
  }
  KeptCheckpoints kept;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (chosen[i]) kept.push_back(candidates[i]);
  }
  return kept;
}

}  // namespace tumble::server
