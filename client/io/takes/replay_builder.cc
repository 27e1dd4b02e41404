#include "client/io/takes/replay_builder.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "client/io/common/in_betweens.h"
#include "client/io/takes/take_file.h"
#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "solver/geometry/key_track.h"
#include "solver/scene/derived.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr std::int64_t kBytesPerKey = 143;  // A Key message with a time and a matrix.
constexpr std::int64_t kMaxReplayKeys = kLargestRequest / kBytesPerKey;

// Radians between two samples. Keys play the shortest arc, which near half a turn may be the wrong way round.
constexpr double kMaxKeyedTurn = 2.5;

// As a share of a body's width. With its origin further than this from its centre of mass, a turning body would wobble.
constexpr double kMaxCentreOffset = 0.1;

absl::Status CheckKeyCount(std::int64_t keys) {
  if (keys <= kMaxReplayKeys) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the kept bodies need more than ", kMaxReplayKeys,
                   " keys, which is the 1 GiB limit of a scene; keep fewer bodies or frames"));
}

bool IsSameTime(double a, double b) { return std::abs(a - b) <= kTimeTolerance + 1e-14 * std::abs(a); }

bool IsFiniteAffine(const Matrix& m) {
  return m[3] == 0 && m[7] == 0 && m[11] == 0 && m[15] == 1 &&
         std::ranges::all_of(m, [](double number) { return std::isfinite(number); });
}

std::optional<Vector> SpinIn(const Frame& frame, int column) {
  if (!frame.velocities.empty()) return frame.velocities[column].angular;
  const auto found = std::ranges::lower_bound(frame.spins, column, {}, &Spin::body);
  if (found == frame.spins.end() || found->body != column) return std::nullopt;
  return found->angular_velocity;
}

std::string NameFirstOf(const std::vector<std::string>& ids) {
  return Quote(ids[0]) + (ids.size() > 1 ? absl::StrCat(" and ", ids.size() - 1, " more") : "");
}

void AddKey(double time, const Affine& placement, v1::Replay& replay) {
  v1::Key& key = *replay.add_keys();
  key.set_time(time);
  const Matrix matrix = MatrixOf(placement);
  key.mutable_matrix()->Add(matrix.begin(), matrix.end());
}

// Finds the keys that a replay needs between the take's samples, so that it pushes other bodies as the take did.
class ExtraKeys {
 public:
  ExtraKeys(const Scene& scene, const Recording& recording) : recording_(recording), fitter_(scene, recording) {}

  // Appends those after `sample` and before the next. Finish one body before starting another.
  void Add(int body, int sample, v1::Replay& replay) {
    if (!AreNeeded(body, sample)) return;
    if (std::exchange(fitted_, body) != body) path_ = fitter_.Fit(body);
    const auto first = std::ranges::upper_bound(path_.samples, sample) - path_.samples.begin();
    for (auto key = first; path_.samples[key] < sample + 1; ++key) {
      AddKey(recording_.TimeAt(path_.samples[key]), path_.placements[key], replay);
    }
  }

 private:
  bool AreNeeded(int body, int sample) {
    const double spin = std::max(Length(recording_.SpinAt(body, sample)), Length(recording_.SpinAt(body, sample + 1)));
    if (spin * (recording_.times()[sample + 1] - recording_.times()[sample]) > kMaxKeyedTurn) return true;
    const Mat3 linear = recording_.At(body, sample).linear;
    return !AreClose(linear, recording_.At(body, sample + 1).linear, 0) &&
           Length(linear * fitter_.masses().CentreOf(body)) > kMaxCentreOffset * fitter_.masses().WidthOf(body);
  }

  const Recording& recording_;
  KeyFitter fitter_;
  int fitted_ = -1;  // The body whose path is in `path_`.
  Path path_;
};

}  // namespace

ReplayBuilder::ReplayBuilder(const Scene& scene, std::span<const KeepRule> rules, std::stop_token stop)
    : scene_(scene),
      rules_(rules),
      stop_(std::move(stop)),
      end_time_(SampleTime(scene.settings, SampleCount(scene.settings) - 1)),
      matrices_(OutputIds(scene).size(), kIdentity) {}

absl::Status ReplayBuilder::Begin(const BakeInfo& info) {
  first_frame_ = info.first_frame;
  IndexById columns;
  for (int column = 0; column < std::ssize(info.ids); ++column) {
    if (columns.emplace(info.ids[column], column).second) continue;
    return absl::InvalidArgumentError("has the id " + Quote(info.ids[column]) + " twice in one frame");
  }
  const auto is_in_take = [&](int body) { return columns.contains(scene_.bodies[body].id); };
  std::vector<const KeepRule*> rule_of(scene_.bodies.size());
  for (const KeepRule& rule : rules_) {
    for (const int body : rule.bodies) rule_of[body] = &rule;
    if (rule.until == first_frame_ || std::ranges::any_of(rule.bodies, is_in_take)) continue;
    return absl::InvalidArgumentError(absl::StrCat("has none of the bodies that --keep ", rule.text,
                                                   " matches, such as ", Quote(scene_.bodies[rule.bodies[0]].id)));
  }
  std::vector<std::string> missing;
  for (int body = 0; body < std::ssize(rule_of); ++body) {
    if (rule_of[body] == nullptr) continue;
    if (rule_of[body]->until == first_frame_) {
      redone_.push_back(body);
    } else if (is_in_take(body)) {
      kept_.push_back({body, columns.at(scene_.bodies[body].id), rule_of[body]->until});
    } else {
      missing.push_back(scene_.bodies[body].id);
    }
  }
  if (!missing.empty()) warnings_.push_back("does not have " + NameFirstOf(missing) + ", which will be simulated");
  return absl::OkStatus();
}

absl::Status ReplayBuilder::Receive(const Frame& frame) {
  if (stop_.stop_requested()) return absl::CancelledError("interrupted; nothing was written");
  const std::vector<double>& times = recording_.times();
  if (!times.empty() && times.back() >= end_time_) return absl::OkStatus();
  TUMBLE_TRY(times.empty() ? CheckStart(frame) : CheckTime(frame));
  // A retimed take can show one time in several samples.
  if (const double time = SnapToSample(frame.time); times.empty() || time > times.back()) {
    TUMBLE_TRY(Record(frame, time));
  }
  for (Kept& kept : kept_) {
    if (kept.until == frame.number && frame.sample == 0 && times.back() < end_time_)
      kept.release = recording_.sample_count() - 1;
  }
  return absl::OkStatus();
}

// The take may be from before the scene was retimed.
absl::Status ReplayBuilder::CheckTime(const Frame& frame) const {
  const Settings& settings = scene_.settings;
  const int index = frame.number - first_frame_;
  if (frame.sample != 0 || IsSameTime(frame.time, FrameTime(settings, index))) return absl::OkStatus();
  const double own = index < FrameCount(settings) ? SampleTime(settings, index * settings.samples) : end_time_;
  if (IsSameTime(frame.time, own)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("has another fps or retime than the scene: its frame ", frame.number,
                                                 " is at ", FormatNumber(frame.time), " s, and the scene's at ",
                                                 FormatNumber(own), " s"));
}

// A body that starts elsewhere has been moved or cut again, or belongs to another scene with the same ids.
absl::Status ReplayBuilder::CheckStart(const Frame& frame) const {
  const double start = scene_.settings.from_time;
  if (!IsSameTime(frame.time, start)) {
    return absl::InvalidArgumentError(absl::StrCat("starts with frame ", frame.number, " at ", FormatNumber(frame.time),
                                                   " s, but the simulation starts at ", FormatNumber(start), " s"));
  }
  std::vector<std::string> moved;
  for (const Kept& kept : kept_) {
    const Body& body = scene_.bodies[kept.body];
    if (!IsSamePlacement(PlacementAt(body, start), frame.matrices[kept.column])) moved.push_back(body.id);
  }
  if (moved.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("its first frame differs from the scene's for ", NameFirstOf(moved),
                                                 "; if it is the right take, redo what has changed by adding --keep ",
                                                 Quote(absl::StrCat(moved[0], ":", first_frame_))));
}

// A key gives its matrix to the bit only at exactly its own time.
double ReplayBuilder::SnapToSample(double time) {
  const Settings& settings = scene_.settings;
  const auto distance = [&](int sample) { return std::abs(SampleTime(settings, sample) - time); };
  while (nearest_sample_ + 1 < SampleCount(settings) && distance(nearest_sample_ + 1) <= distance(nearest_sample_)) {
    ++nearest_sample_;
  }
  const double nearest = SampleTime(settings, nearest_sample_);
  return IsSameTime(time, nearest) ? nearest : time;
}

absl::Status ReplayBuilder::Record(const Frame& frame, double time) {
  const int sample = recording_.sample_count();
  std::vector<Spin> spins;
  for (Kept& kept : kept_) {
    if (kept.release && sample > *kept.release + 1) continue;
    const Matrix& matrix = frame.matrices[kept.column];
    if (!IsFiniteAffine(matrix)) {
      return absl::InvalidArgumentError(
          absl::StrCat("has a damaged matrix for ", Quote(scene_.bodies[kept.body].id), " in frame ", frame.number));
    }
    changes_ += std::exchange(matrices_[kept.body], matrix) != matrix ? 1 : 0;
    const std::optional<Vector> spin = SpinIn(frame, kept.column);
    if (spin) spins.push_back({kept.body, *spin});
    if (kept.release) continue;
    kept.spin = spin;
    if (!frame.velocities.empty()) kept.velocity = frame.velocities[kept.column].linear;
  }
  TUMBLE_TRY(CheckKeyCount(changes_));
  recording_.Add({.number = frame.number, .time = time, .matrices = matrices_, .sample = frame.sample, .spins = spins});
  return absl::OkStatus();
}

absl::Status ReplayBuilder::End(const BakeInfo& info) {
  const int last_frame = info.first_frame + info.frame_count - 1;
  for (const KeepRule& rule : rules_) {
    if (!rule.until || (*rule.until >= first_frame_ && *rule.until <= last_frame)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("has the frames ", first_frame_, " to ", last_frame, ", so --keep ", rule.text, " is outside it"));
  }
  if (recording_.times().back() >= end_time_) return absl::OkStatus();
  // Nothing after the take was approved, and a body that held its last key would hang in the air.
  std::vector<std::string> released;
  for (Kept& kept : kept_) {
    if (kept.release) continue;
    kept.release = recording_.sample_count() - 1;
    released.push_back(scene_.bodies[kept.body].id);
  }
  if (!released.empty() && !scene_.settings.until_settled) {
    warnings_.push_back(absl::StrCat("ends before the scene does, so ", NameFirstOf(released),
                                     " will be let go at frame ", last_frame));
  }
  return absl::OkStatus();
}

// Whether the body's placement in this sample differs from that in the one before.
bool ReplayBuilder::Moves(const Kept& kept, int sample) const {
  return sample > 0 && MatrixOf(recording_.At(kept.body, sample)) != MatrixOf(recording_.At(kept.body, sample - 1));
}

// Whether the scene holds the body on the take's path anyway. A replay would let it go before its release_time.
bool ReplayBuilder::FollowsOwnKeys(const Kept& kept) const {
  const Body& body = scene_.bodies[kept.body];
  const std::vector<double>& times = recording_.times();
  if (!kept.release || times[*kept.release] > ActivationTime(scene_.settings, body) + kTimeTolerance) return false;
  const KeyTrack track = TrackOf(body);
  for (int sample = 0; sample <= *kept.release; ++sample) {
    if (!IsSamePlacement(track.At(times[sample]), MatrixOf(recording_.At(kept.body, sample)))) return false;
  }
  return true;
}

// Says when and how the body is let go, if it is. Returns the last sample whose key is needed.
int ReplayBuilder::AddRelease(Kept kept, v1::Replay& replay) const {
  const int last = recording_.sample_count() - 1;
  if (!kept.release) return last;
  if (!kept.velocity && *kept.release > 0 && !Moves(kept, *kept.release)) kept.velocity = kept.spin = Vector();
  replay.set_until(recording_.times()[*kept.release]);
  if (kept.velocity) replay.mutable_velocity()->Add(kept.velocity->begin(), kept.velocity->end());
  if (kept.spin) replay.mutable_angular_velocity()->Add(kept.spin->begin(), kept.spin->end());
  // The solver estimates a missing velocity from the keys on both sides.
  return std::min(last, *kept.release + (kept.velocity ? 0 : 1));
}

absl::Status ReplayBuilder::AddTo(v1::Scene& message, std::vector<std::string>& warnings) const {
  warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
  std::unordered_set<std::string_view> ids;
  for (const Kept& kept : kept_) ids.insert(scene_.bodies[kept.body].id);
  for (const int body : redone_) ids.insert(scene_.bodies[body].id);
  for (int i = message.replays_size() - 1; i >= 0; --i) {
    if (ids.contains(message.replays(i).body())) message.mutable_replays()->DeleteSubrange(i, 1);
  }

  ExtraKeys extra_keys(scene_, recording_);
  std::int64_t keys = 0;
  for (const Kept& kept : kept_) {
    if (stop_.stop_requested()) return absl::CancelledError("interrupted; nothing was written");
    if (FollowsOwnKeys(kept)) continue;
    v1::Replay& replay = *message.add_replays();
    replay.set_body(scene_.bodies[kept.body].id);
    const int last = AddRelease(kept, replay);
    for (int sample = 0; sample <= last; ++sample) {
      const bool moves_on = sample < last && Moves(kept, sample + 1);
      if (sample == 0 || moves_on || Moves(kept, sample))
        AddKey(recording_.times()[sample], recording_.At(kept.body, sample), replay);
      if (moves_on) extra_keys.Add(kept.body, sample, replay);
    }
    keys += replay.keys_size();
    TUMBLE_TRY(CheckKeyCount(keys));
  }
  return absl::OkStatus();
}

}  // namespace tumble::client
