#include "client/io/common/in_betweens.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "client/io/common/flight.h"
#include "solver/geometry/key_track.h"
#include "solver/math/assert.h"
#include "solver/scene/derived.h"

namespace tumble::client {
namespace {

// The manual promises 1° and 1%. The rest is left for errors of the rebuilt motion, and for Blender's rotation modes.
constexpr double kMaxAngleError = 0.5 * std::numbers::pi / 180;
constexpr double kMaxStray = 0.007;  // Of the body's width.

// Radians. Some players blend quaternions number by number, which is 0.23° off over this angle.
constexpr double kMaxTurnPerKey = 1;
constexpr double kMaxKeysPerSample = 1024;
constexpr double kMaxParts = 16;  // How finely an interval is split at once. An abrupt change so needs few keys.

// Where the error between two keys is measured: at the peaks of a quadratic and of a cubic one.
constexpr std::array kCheckedFractions = {0.2113, 0.5, 0.7887};

constexpr double kOnKeys = 1e-6;  // Metres, or a share of an axis. A body this near to its keys follows them.

// The angle in radians between two placements that differ little. A change of scale counts too.
double AngleError(const Mat3& truth, const Mat3& played) {
  double sum = 0;
  for (int i = 0; i < 3; ++i) sum += LengthSquared(played[i] - truth[i]) / LengthSquared(truth[i]);
  return std::sqrt(sum / 2);
}

// A body's true motion from one sample to the next.
struct TrueMotion {
  std::function<Affine(double fraction)> at;
  double angle = 0;          // Radians that it turns through, if that may be more than the shortest arc.
  std::vector<double> keys;  // Where its speed jumps, in samples and in order.
};

// Finds the keys that one interval needs.
struct Subdivider {
  struct Key {
    double sample;
    Affine local;
  };

  // Appends the keys that are needed strictly between these two.
  void Split(const Key& from, const Key& to, Path& path) const {
    const std::span jumps(std::ranges::upper_bound(motion.keys, from.sample),
                          std::ranges::lower_bound(motion.keys, to.sample));
    const double length = to.sample - from.sample;
    const double needed = std::ceil(CountParts(from, to, jumps));
    if (needed <= 1) return;
    const int parts = jumps.empty() ? static_cast<int>(std::min({needed, kMaxParts, length * kMaxKeysPerSample})) : 2;
    Key last = from;
    for (int part = 1; part < parts; ++part) {
      const double sample = jumps.empty() ? from.sample + length * part / parts : jumps[jumps.size() / 2];
      if (IsDegenerate(ParentAt(sample).linear)) continue;
      const Key key = {sample, RelativeTo(ParentAt(sample), motion.at(sample - start))};
      Split(last, key, path);
      path.Add(key.sample, key.local);
      last = key;
    }
    if (last.sample > from.sample) Split(last, to, path);
  }

  // Into how many parts the interval must be split. An error shrinks with the square of a part's length.
  double CountParts(const Key& from, const Key& to, std::span<const double> jumps) const {
    const Tween tween(from.local, to.local);
    const double length = to.sample - from.sample;
    double error = 0;
    const auto check = [&](double sample) {
      const Affine truth = motion.at(sample - start);
      const Affine played = ParentAt(sample) * tween.At((sample - from.sample) / length);
      error = std::max({error, Length(played * centre - truth * centre) / max_stray,
                        AngleError(truth.linear, played.linear) / kMaxAngleError});
    };
    for (const double fraction : kCheckedFractions) check(from.sample + fraction * length);
    std::ranges::for_each(jumps, check);
    const double turns = std::max(tween.angle(), motion.angle * length) / kMaxTurnPerKey;
    return turns > 1 ? turns : std::sqrt(error);  // The error of a wrong arc says nothing of how many keys are needed.
  }

  Affine ParentAt(double sample) const { return parent.at ? parent.at(sample) : Affine{}; }

  const TrueMotion& motion;
  const ParentSpace& parent;
  int start;    // The interval's first sample.
  Vec3 centre;  // The point whose error is measured, in the body's space.
  double max_stray;
};

}  // namespace

// Tells how one body moves in each interval.
class KeyFitter::BodyMotion {
 public:
  BodyMotion(KeyFitter& fitter, int index)
      : fitter_(fitter),
        index_(index),
        body_(fitter.scene_.bodies[index]),
        times_(fitter.recording_.times()),
        path_(fitter.recording_.PathOf(index)) {
    if (!body_.keys.empty()) track_.emplace(body_.keys);
  }

  // Returns nothing if it is certain that the samples alone play well enough under this parent.
  std::optional<TrueMotion> From(int sample, const ParentSpace& parent) const {
    const double seconds = times_[sample + 1] - times_[sample];
    if (seconds <= 0) return std::nullopt;
    const Affine& from = path_[sample];
    const Affine& to = path_[sample + 1];
    const FreeRotation::Spins spins = {fitter_.recording_.SpinAt(index_, sample) * seconds,
                                       fitter_.recording_.SpinAt(index_, sample + 1) * seconds};
    std::vector<double> keys = KeysWithin(sample);
    const bool is_still = keys.empty() && LengthSquared(spins.first) == 0 && AreNear(from, to, 0);
    if (is_still && !parent.moves) return std::nullopt;

    if (IsOnKeys(sample) && IsOnKeys(sample + 1)) {
      const auto at = [=, this](double fraction) { return ToAffine(track_->At(times_[sample] + fraction * seconds)); };
      return TrueMotion{at, 0, std::move(keys)};
    }
    const Quat whole = RotationBetween(from, to);
    if (is_still || body_.kind == Kind::kPassive || !AreClose(to.linear, ToMatrix(whole) * from.linear, kOnKeys))
      return TrueMotion{[tween = Tween(from, to)](double fraction) { return tween.At(fraction); }};

    const Settings& settings = fitter_.scene_.settings;
    Flight flight({path_, times_, sample, GravityOf(settings) * body_.gravity_scale, StepsIn(settings, seconds),
                   body_.lock.rotation != Lock().rotation},
                  fitter_.masses_.OfCluster(index_, sample), spins);
    const double angle = flight.rotation().angle();
    if (!parent.at && flight.rotation().is_even() && angle <= kMaxTurnPerKey && flight.MaxStray() <= MaxStray())
      return std::nullopt;
    return TrueMotion{[flight = std::move(flight)](double fraction) { return flight.At(fraction); }, angle};
  }

  double MaxStray() const { return kMaxStray * fitter_.masses_.WidthOf(index_); }

 private:
  bool IsOnKeys(int sample) const {
    return track_ && AreNear(path_[sample], ToAffine(track_->At(times_[sample])), kOnKeys);
  }

  // The body's keys that lie between a sample and the next, in samples.
  std::vector<double> KeysWithin(int sample) const {
    const double begin = times_[sample];
    const double end = times_[sample + 1];
    std::vector<double> keys;
    for (auto key = std::ranges::upper_bound(body_.keys, begin + kTimeTolerance, {}, &Key::time);
         key != body_.keys.end() && key->time < end - kTimeTolerance; ++key) {
      keys.push_back(sample + (key->time - begin) / (end - begin));
    }
    return keys;
  }

  KeyFitter& fitter_;
  int index_;
  const Body& body_;
  std::span<const double> times_;
  std::vector<Affine> path_;
  std::optional<KeyTrack> track_;
};

KeyFitter::KeyFitter(const Scene& scene, const Recording& recording)
    : scene_(scene), recording_(recording), masses_(scene, recording) {}

Path KeyFitter::Fit(int body, std::span<const Affine> local, const ParentSpace& parent) {
  TUMBLE_ASSERT(std::ssize(local) == recording_.sample_count());
  std::optional<BodyMotion> motions;
  if (body < std::ssize(scene_.bodies)) motions.emplace(*this, body);
  const auto is_hidden = [&](int sample) {
    return parent.at && IsDegenerate(parent.at(sample).linear * local[sample].linear);
  };
  Path path;
  for (int sample = 0; sample < std::ssize(local); ++sample) {
    path.Add(sample, local[sample]);
    if (!motions || sample + 1 == std::ssize(local)) continue;
    std::optional<TrueMotion> motion = motions->From(sample, parent);
    if (!motion || is_hidden(sample) || is_hidden(sample + 1)) continue;
    motion->keys.insert(motion->keys.end(), std::ranges::upper_bound(parent.keys, sample),
                        std::ranges::lower_bound(parent.keys, sample + 1));
    std::ranges::sort(motion->keys);
    const Subdivider subdivider = {*motion, parent, sample, masses_.CentreOf(body), motions->MaxStray()};
    subdivider.Split({static_cast<double>(sample), local[sample]}, {sample + 1.0, local[sample + 1]}, path);
  }
  return path;
}

}  // namespace tumble::client
