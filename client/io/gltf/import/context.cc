#include "client/io/gltf/import/context.h"

#include <algorithm>
#include <cmath>

namespace tumble::client {
namespace {

// Radians. A body moves in a straight line between keys, which cuts inside an arc of this angle by 0.1% of its radius.
constexpr double kMaxAnglePerKey = 0.1;
constexpr double kMaxFrames = 1e7;         // Validation rejects a longer bake, with a clear message.
constexpr double kPlaceholderHalf = 0.05;  // Metres: half the size of a placeholder box.

double AngleBetween(const Affine& from, const Affine& to) {
  if (IsDegenerate(from.linear) || IsDegenerate(to.linear)) return 0;
  return Length(ToRotationVector(RotationOf(to.linear) * Conjugate(RotationOf(from.linear))));
}

struct PathSample {
  double time;
  Affine placement;
};

// Appends `next`. If the path turns too far on the way there, halves the interval recursively and appends the midpoints
// first.
void AppendSubdivided(const PathSample& next, const std::function<Affine(double)>& path, int halvings,
                      std::vector<PathSample>& samples) {
  const double time = (samples.back().time + next.time) / 2;
  const PathSample middle = {time, path(time)};
  if (halvings == kMaxHalvings || !TurnsTooFar(samples.back().placement, middle.placement, next.placement)) {
    return samples.push_back(next);
  }
  AppendSubdivided(middle, path, halvings + 1, samples);
  AppendSubdivided(next, path, halvings + 1, samples);
}

}  // namespace

void AssignPoints(Doubles* field, std::span<const Vector> points) {
  field->Clear();
  field->Reserve(static_cast<int>(3 * points.size()));
  for (const Vector& point : points) field->Add(point.begin(), point.end());
}

bool TurnsTooFar(const Affine& from, const Affine& middle, const Affine& to) {
  return AngleBetween(from, middle) + AngleBetween(middle, to) > kMaxAnglePerKey;
}

v1::Body& ImportContext::AddBody(int node, v1::Kind kind) {
  v1::Body& body = bodies[node];
  body.set_id(graph.Id(node));
  body.set_kind(kind);
  Assign(body.mutable_matrix(), MatrixOf(graph.Placement(node)));
  body.set_friction(kGltfFriction);
  body.set_bounce(0);
  return body;
}

const Curve* ImportContext::UseCurve(const std::string& pointer) {
  const auto found = graph.physics_curves().find(pointer);
  if (found == graph.physics_curves().end()) return nullptr;
  used_pointers.insert(pointer);
  return &found->second;
}

std::vector<double> ImportContext::FrameTimes(double end) const {
  const v1::Settings& settings = scene.settings();
  const double fps = settings.fps();
  const double bake_end = settings.retime().empty() ? settings.to_time() : settings.retime().rbegin()->time();
  const double frames = std::ceil(std::min(end, bake_end) * fps);
  std::vector<double> times;
  const bool in_range = frames > 0 && frames <= kMaxFrames && fps > 0;  // False for NaN.
  if (!in_range) return times;
  for (int frame = 1; frame <= frames; ++frame) {
    // Key times are 32-bit floats, so an end that is meant for this frame may be rounded to just before it.
    const double time = end < frame / fps * (1 - 1e-7) ? end : frame / fps;
    if (times.empty() || time > times.back()) times.push_back(time);
  }
  return times;
}

Keys ImportContext::Sample(int node, const std::function<Affine(double)>& path, double end) {
  const std::vector<double> times = FrameTimes(end);
  Keys keys;
  if (times.empty()) return keys;
  std::vector<PathSample> samples = {{0, path(0)}};
  for (const double time : times) AppendSubdivided({time, path(time)}, path, 0, samples);
  // Keys cannot pass through a scale of 0, so such samples keep the previous rotation and scale.
  bool held = false;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    Mat3& linear = samples[i].placement.linear;
    if (!IsDegenerate(linear) && IsMirrored(linear) == IsMirrored(samples[0].placement.linear)) continue;
    linear = samples[i - 1].placement.linear;
    held = true;
  }
  if (held)
    Warn(node, "is scaled to 0 or mirrored by its animation; during that time, it keeps its last size and rotation");

  const auto matrix = [&](std::size_t i) { return MatrixOf(samples[std::min(i, samples.size() - 1)].placement); };
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (i > 0 && matrix(i - 1) == matrix(i) && matrix(i) == matrix(i + 1)) continue;
    v1::Key& key = *keys.Add();
    key.set_time(samples[i].time);
    Assign(key.mutable_matrix(), matrix(i));
  }
  return keys;
}

Keys ImportContext::AnimationOf(int node) {
  return Sample(node, [&](double time) { return graph.Placement(node, time); }, graph.MovesUntil(node));
}

void SetPlaceholderShape(v1::Body& body) {
  const Vec3 scales = ColumnLengths(AffineAt(body.matrix()).linear);
  Assign(body.mutable_shape()->mutable_box()->mutable_half(),
         ListOf(Vec3{1 / scales.x, 1 / scales.y, 1 / scales.z} * kPlaceholderHalf));
  Isolate(body.id(), body);
}

}  // namespace tumble::client
