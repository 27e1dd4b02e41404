#include "solver/rigs/capsule_sweep.h"

#include <algorithm>
#include <cmath>

#include "solver/collision/face.h"
#include "solver/collision/ghost_collision.h"
#include "solver/rigs/point_state.h"

namespace tumble {
namespace {

constexpr double kPushOutSpeed = 0.5;  // m/s, as for bodies that start overlapped.
constexpr int kMaxSweepAdvances = 16;
constexpr double kMinClipAlignment = 0.9;  // A face at a smaller cosine to the normal touches in one point.

// Fractions of the distance that a capsule must keep. A check makes a contact between these two depths.
constexpr double kCheckDepth = 0.1;
constexpr double kToleratedDepth = 0.07;

// Whether a triangle's nearest feature sticks out of its mesh. If not, a neighbour is nearer, and covers this contact.
bool SticksOut(const ChildShape& convex, const ChildShape& whole, Vec3 normal) {
  if (convex.type != ChildType::kTriangle) return true;
  static constexpr CompoundQuery kNoQuery = {};
  return IsExposed({kNoQuery, {convex, convex}, {&whole, nullptr}}, 0, normal, kExactSine);
}

// A segment that lies along a face or an edge needs a contact at each end of the overlap, or it would rock.
void AddPlanes(const ChildShape& convex, const Segment& segment, const Separation& nearest, double required,
               double radius, std::vector<ContactPlane>& planes) {
  const Vec3 normal = nearest.normal;
  const Vec3 arm = segment.end - segment.start;
  const auto add = [&](Vec3 point, double distance) {
    const double along =
        LengthSquared(arm) > 0 ? std::clamp(Dot(point - segment.start, arm) / LengthSquared(arm), 0.0, 1.0) : 1;
    planes.push_back({along, normal, Dot(normal, segment.At(along)) - distance + required});
  };
  thread_local std::vector<ManifoldPoint> points;
  points.clear();
  if (LengthSquared(arm) > 0 && convex.type != ChildType::kSphere) {
    const ChildShape core = ShapeOf(segment);
    const Face face(convex, normal);
    const Face line(core, -normal);
    if (face.alignment > kMinClipAlignment) {
      ClipToFace(face, false, line, normal, radius, kInfiniteDistance, {}, points);
    } else if (face.count == 2) {
      ClipParallelSegments(face, line, normal, radius, points);
    }
  }
  bool has_nearest = false;
  for (const auto& [point, distance] : points) {
    add(point, std::max(distance, nearest.distance));
    has_nearest = has_nearest || distance < nearest.distance + 1e-6 * radius;
  }
  if (!has_nearest) add(nearest.on_b, nearest.distance);
}

}  // namespace

ChildShape ShapeOf(const Segment& segment) {
  const Vec3 half = (segment.end - segment.start) / 2;
  if (LengthSquared(half) == 0) return {.type = ChildType::kSphere, .origin = segment.start};
  return {.type = ChildType::kCapsule, .linear = {{Vec3{}, Vec3{}, half}}, .origin = segment.start + half};
}

double CapsuleSweep::RequiredDistance(double distance) const {
  return std::min(clearance, distance + kPushOutSpeed * kRigStep);
}

Separation SeparateSegment(const ChildShape& convex, const Segment& segment, double margin, double radius) {
  const ChildShape core = ShapeOf(segment);
  const Vec3 guess = convex.type == ChildType::kTriangle ? TriangleNormal(convex)
                                                         : NormalizedOr(core.origin - convex.origin, {0, 0, 1});
  return Separate(convex, core, {guess, false, margin, radius});
}

// Conservative advancement (Mirtich): nothing can touch before one end of the segment reaches the separating plane.
void SweepCapsule(const ChildShape& convex, const ChildShape& whole, const CapsuleSweep& sweep, Separation nearest,
                  std::vector<ContactPlane>& planes) {
  const double required = sweep.RequiredDistance(nearest.distance);
  const double kept = std::min(sweep.clearance, nearest.distance);
  const double advance_to = sweep.is_check ? kept - kCheckDepth * std::abs(kept) : sweep.clearance;
  const double stop_at = sweep.is_check ? kept - kToleratedDepth * std::abs(kept) : sweep.clearance + sweep.Skin();
  Segment segment = sweep.from;
  for (int i = 0; i < kMaxSweepAdvances && nearest.distance > stop_at; ++i) {
    const double surface = SupportDistance(convex, nearest.normal);
    double fraction = 1;
    for (const auto end : {&Segment::start, &Segment::end}) {
      const double now = Dot(segment.*end, nearest.normal) - surface;
      const double last = Dot(sweep.to.*end, nearest.normal) - surface;
      if (last < advance_to) fraction = std::min(fraction, now > advance_to ? (now - advance_to) / (now - last) : 0);
    }
    if (fraction == 1) return;
    segment = {segment.start + (sweep.to.start - segment.start) * fraction,
               segment.end + (sweep.to.end - segment.end) * fraction};
    nearest = SeparateSegment(convex, segment, kInfiniteDistance, sweep.radius);
  }
  if (sweep.is_check || SticksOut(convex, whole, nearest.normal))
    AddPlanes(convex, segment, nearest, required, sweep.radius, planes);
}

}  // namespace tumble
