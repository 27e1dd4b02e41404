#include "solver/fracture/piece_bodies.h"

#include <algorithm>
#include <utility>

#include "solver/geometry/key_track.h"
#include "solver/scene/derived.h"

namespace tumble {
namespace {

Shape ShapeOfFragment(const Fragment& fragment, Vec3 origin) {
  std::vector<Vector> points;
  points.reserve(fragment.mesh.points.size());
  for (const Vec3& point : fragment.mesh.points) points.push_back(AsVector(point - origin));
  if (fragment.is_convex) return Hull{std::move(points)};
  Mesh mesh = {std::move(points)};
  for (int face = 0; face < fragment.mesh.size(); ++face)
    std::ranges::copy(fragment.mesh.CornersOf(face), mesh.triangles.emplace_back().begin());
  return mesh;
}

void ApplySurface(const Surface& surface, Part& part) {
  const Material& material = surface.material;
  part.friction = material.friction.value;
  if (material.static_friction.value != material.friction.value) part.static_friction = material.static_friction.value;
  part.bounce = material.bounce.value;
  part.rolling_friction = material.rolling_friction;
  part.friction_combine = material.friction.rule;
  part.bounce_combine = material.bounce.rule;
  part.layers = surface.layers;
  part.collides_with = surface.collides_with;
}

Shape ShapeOfPiece(const Piece& piece, const Stock& stock, std::span<const Surface> surfaces) {
  Compound compound;
  for (const Fragment& fragment : piece.fragments) {
    const StockPart& source = stock.parts[fragment.part];
    Part& part = compound.parts.emplace_back(Part{ShapeOfFragment(fragment, piece.centre)});
    if (piece.fragments.size() == 1 && source.surface == kNone) return std::move(part.shape);
    part.mass = fragment.volume * source.density;
    if (source.surface != kNone) ApplySurface(surfaces[source.surface], part);
  }
  return compound;
}

// Between keys an origin moves in a straight line. While the whole turns, its pieces therefore need a key at each
// frame.
std::vector<Key> KeysForPieces(const Settings& settings, const Body& whole) {
  if (whole.keys.empty()) return {};
  const KeyTrack track(whole.keys);
  const double release =
      std::min(whole.animated.empty() ? ActivationTime(settings, whole) : kLongestLength, EndTime(settings));
  std::vector<Key> keys = {whole.keys[0]};
  const auto add = [&](double time, double before) {
    if (time > keys.back().time + kTimeTolerance && time < before - kTimeTolerance)
      keys.push_back({time, track.At(time)});
  };
  int frame = 0;
  for (std::size_t i = 1; i < whole.keys.size() && whole.keys[i - 1].time <= release; ++i) {
    const Key& key = whole.keys[i];
    if (!std::equal(key.matrix.begin(), key.matrix.begin() + 12, whole.keys[i - 1].matrix.begin())) {
      for (; FrameTime(settings, frame) < std::min(key.time, release); ++frame)
        add(FrameTime(settings, frame), key.time);
      add(release, key.time);
    }
    keys.push_back(key);
  }
  return keys;
}

}  // namespace

void AddPieceBodies(const Settings& settings, const Body& whole, const CutBody& cut, std::span<const Surface> surfaces,
                    std::vector<Body>& bodies) {
  double mass = 0;
  Vec3 centre{};
  for (const Piece& piece : cut.pieces) {
    mass += piece.mass;
    centre += (piece.centre - centre) * (piece.mass / mass);
  }
  Body common = whole;
  common.shape = {};
  common.fracture.reset();
  common.density.reset();
  common.keys = KeysForPieces(settings, whole);
  const Vec3 conveyor = ToVec3(whole.surface_velocity);
  common.surface_velocity = AsVector(
      NormalizedOr(cut.stretch * Scale(conveyor, Reciprocal(ColumnLengths(cut.stretch))), {}) * Length(conveyor));
  const Mat3 unstretch = Inverse(cut.stretch);
  for (std::size_t index = 0; index < cut.pieces.size(); ++index) {
    const Piece& piece = cut.pieces[index];
    Body& body = bodies.emplace_back(common);
    body.id = PieceId(whole.id, index);
    body.shape = ShapeOfPiece(piece, cut.stock, surfaces);
    body.mass = piece.mass;
    body.charge *= piece.mass / mass;
    body.velocity =
        AsVector(ToVec3(whole.velocity) + Cross(ToVec3(whole.angular_velocity), cut.axes * (piece.centre - centre)));
    SetPlacement(cut.axes, cut.origin + cut.axes * piece.centre, body.matrix);
    for (Key& key : body.keys) {
      const Mat3 linear = Linear(key.matrix) * unstretch;
      SetPlacement(linear, Origin(key.matrix) + linear * piece.centre, key.matrix);
    }
  }
}

}  // namespace tumble
