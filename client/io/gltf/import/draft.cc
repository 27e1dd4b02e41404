#include "client/io/gltf/import/draft.h"

#include <algorithm>
#include <cmath>

namespace tumble::client {
namespace {

constexpr double kMostTurnPerKey = 0.1;  // Radians. The origin goes straight between keys, so it cuts an arc by 0.1%.
constexpr int kMostHalvings = 6;
constexpr double kMostFrames = 1e7;  // The service refuses more, and says why.
constexpr double kGhostHalf = 0.05;  // Metres.

double TurnBetween(const Affine& from, const Affine& to) {
  if (IsFlat(from.linear) || IsFlat(to.linear)) return 0;
  return Length(ToRotationVector(RotationOf(to.linear) * Conjugate(RotationOf(from.linear))));
}

struct Moment {
  double time;
  Affine placement;
};

// Adds the moments after the last one, up to `next`.
void Approach(const Moment& next, const std::function<Affine(double)>& path, int halvings,
              std::vector<Moment>& moments) {
  const double time = (moments.back().time + next.time) / 2;
  const Moment middle = {time, path(time)};
  const double turn =
      TurnBetween(moments.back().placement, middle.placement) + TurnBetween(middle.placement, next.placement);
  if (halvings == kMostHalvings || turn <= kMostTurnPerKey) return moments.push_back(next);
  Approach(middle, path, halvings + 1, moments);
  Approach(next, path, halvings + 1, moments);
}

}  // namespace

v1::Body& Draft::AddBody(int node, v1::Kind kind) {
  v1::Body& body = bodies[node];
  body.set_id(stage.Id(node));
  body.set_kind(kind);
  Assign(body.mutable_matrix(), MatrixOf(stage.Placement(node)));
  body.set_friction(kGltfFriction);
  body.set_bounce(0);
  return body;
}

Keys Draft::Sample(int node, const std::function<Affine(double)>& path, double end) {
  const double fps = scene.settings().fps();
  const double frames = std::ceil(std::min(end, scene.settings().to_time()) * fps);
  Keys keys;
  const bool in_range = frames > 0 && frames <= kMostFrames && fps > 0;  // Not for NaN.
  if (!in_range) return keys;
  std::vector<Moment> moments = {{0, path(0)}};
  for (int frame = 1; frame <= frames; ++frame) {
    // Times are 32-bit, so an end that is meant for this frame may be written a hair off it.
    const double time = end < frame / fps * (1 - 1e-7) ? end : frame / fps;
    if (time > moments.back().time) Approach({time, path(time)}, path, 0, moments);
  }
  bool held = false;
  for (std::size_t i = 1; i < moments.size(); ++i) {
    Mat3& linear = moments[i].placement.linear;
    if (!IsFlat(linear) && IsMirrored(linear) == IsMirrored(moments[0].placement.linear)) continue;
    linear = moments[i - 1].placement.linear;
    held = true;
  }
  if (held) Warn(node, "is scaled to 0 or mirrored by its animation; it keeps its last size and rotation meanwhile");

  const auto matrix = [&](std::size_t i) { return MatrixOf(moments[std::min(i, moments.size() - 1)].placement); };
  for (std::size_t i = 0; i < moments.size(); ++i) {
    if (i > 0 && matrix(i - 1) == matrix(i) && matrix(i) == matrix(i + 1)) continue;
    v1::Key& key = *keys.Add();
    key.set_time(moments[i].time);
    Assign(key.mutable_matrix(), matrix(i));
  }
  return keys;
}

Keys Draft::AnimationOf(int node) {
  return Sample(node, [&](double time) { return stage.Placement(node, time); }, stage.MovesUntil(node));
}

void MakeGhost(v1::Body& body) {
  const Vec3 scales = ColumnLengths(AffineAt(body.matrix()).linear);
  Assign(body.mutable_shape()->mutable_box()->mutable_half(),
         ListOf(Vec3{1 / scales.x, 1 / scales.y, 1 / scales.z} * kGhostHalf));
  Isolate(body.id(), body);
}

}  // namespace tumble::client
