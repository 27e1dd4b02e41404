#include "solver/fracture/replays.h"

#include <algorithm>
#include <utility>

#include "solver/geometry/key_track.h"
#include "solver/geometry/solid.h"
#include "solver/scene/derived.h"

namespace tumble {
namespace {

// The velocity at `time`, from the means over the intervals before and after it. mean(end) gives that over the interval
// which ends then. An impact spoils one of the two estimates of the acceleration, so the smaller is used.
template <class Mean>
Vec3 EstimateVelocity(const Mean& mean, double time, double interval) {
  const Vec3 last = mean(time);
  const Vec3 earlier = last - mean(time - interval);
  const Vec3 later = mean(time + interval) - last;
  return last + (LengthSquared(earlier) < LengthSquared(later) ? earlier : later) / 2;
}

// Gives the body what it needs on top of the velocity of its keys.
void LetGo(const Settings& settings, const Replay& replay, ShapeLibrary& library, Body& body) {
  const double time = ActivationTime(settings, body);
  const KeyTrack track(body.keys);
  const Fitting fitting = MakeSolid(body, track.At(time), library).fitting;
  const auto centre_at = [&](double when) { return PoseOf(fitting, track.At(when)).position; };
  const auto key = std::ranges::lower_bound(body.keys, time - kTimeTolerance, {}, &Key::time);
  const bool has_interval = key != body.keys.begin() && key != body.keys.end();
  const double interval = has_interval ? key->time - (key - 1)->time : 1 / settings.fps;
  const auto mean_velocity = [&](double end) { return (centre_at(end) - centre_at(end - interval)) / interval; };
  const auto mean_spin = [&](double end) { return track.RateBefore(end).angular; };

  const Vec3 arm = centre_at(time) - Origin(track.At(time));
  const Vec3 spin =
      replay.angular_velocity ? ToVec3(*replay.angular_velocity) : EstimateVelocity(mean_spin, time, interval);
  const Vec3 velocity =
      replay.velocity ? ToVec3(*replay.velocity) + Cross(spin, arm) : EstimateVelocity(mean_velocity, time, interval);
  const KeyTrack::Rate keyed = track.RateBefore(time);
  body.velocity = AsVector(velocity - (keyed.linear + Cross(keyed.angular, arm)));
  body.angular_velocity = AsVector(spin - keyed.angular);
}

}  // namespace

void ApplyReplays(Scene& scene) {
  if (scene.replays.empty()) return;
  IndexById index_of;
  for (const Body& body : scene.bodies) index_of.emplace(body.id, index_of.size());
  ShapeLibrary library(scene);
  for (Replay& replay : std::exchange(scene.replays, {})) {
    Body& body = scene.bodies[index_of.at(replay.body)];
    const auto is_at = [](const Matrix& matrix) { return [&matrix](const Key& key) { return key.matrix == matrix; }; };
    // It is still frozen when it is let go, perhaps in mid-air, and a release would wake it.
    if (replay.until && body.start_frozen && std::ranges::all_of(replay.keys, is_at(body.matrix))) continue;
    body.keys = std::move(replay.keys);
    body.matrix = body.keys[0].matrix;
    body.release_time = replay.until.value_or(kLongestLength);
    body.velocity = body.angular_velocity = {};
    body.start_frozen = false;
    body.animated.clear();
    if (replay.until) LetGo(scene.settings, replay, library, body);

    if (std::ranges::all_of(body.keys, is_at(body.matrix))) body.keys.clear();
  }
  const auto is_in_vain = [&](const auto& push) {
    const std::optional<std::string> id = push.body;
    return id && IsNeverReleased(scene.bodies[index_of.at(*id)]);
  };
  std::erase_if(scene.forces, is_in_vain);
  std::erase_if(scene.impulses, is_in_vain);
  std::erase_if(scene.targets, is_in_vain);
}

}  // namespace tumble
