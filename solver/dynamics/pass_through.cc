#include "solver/dynamics/pass_through.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "solver/collision/nearby.h"
#include "solver/collision/separation.h"
#include "solver/dynamics/weld/touches.h"
#include "solver/geometry/deforming_shape.h"

namespace tumble {
namespace {

constexpr int kProbeSubsteps = 8;        // How long a probe is followed before its contact must give it a new place.
constexpr double kFarSideCosine = -0.1;  // Between the normals where a probe enters and where it leaves.

Vec3 ToWorld(const Bodies& bodies, int body, Vec3 point) {
  return bodies.motion[body].displacement.position + Rotate(bodies.state[body].orientation, point);
}

Vec3 ToBody(const Bodies& bodies, int body, Vec3 point) {
  return Rotate(Conjugate(bodies.state[body].orientation), point - bodies.motion[body].displacement.position);
}

// Behind a corner, a point can still be on the body's surface. This moves it well inside the nearest convex child.
Vec3 Buried(const Bodies& bodies, int body, Vec3 point) {
  constexpr int kPushes = 4;
  const Traits& traits = bodies.traits[body];
  const double depth = 0.4 * Thickness(traits.collider);
  const ColliderPose pose = bodies.LocalColliderPose(body);
  std::vector<int> hits;
  for (int push = 0; push < kPushes; ++push) {
    const ChildShape probe = {.type = ChildType::kSphere, .origin = point};
    Separation nearest = {{}, kInfiniteDistance};
    ForEachChildNear(traits.collider, pose.axes, pose.centre, probe, depth, hits, [&](const ChildShape& child) {
      if (child.type == ChildType::kMesh) return;
      const Separation found =
          Separate(child, probe,
                   {NormalizedOr(point - child.origin, {0, 0, 1}), false, kInfiniteDistance, Size(traits.collider)});
      if (found.distance < nearest.distance) nearest = found;
    });
    if (nearest.distance == kInfiniteDistance || nearest.distance < -0.9 * depth) break;
    point -= nearest.normal * (nearest.distance + depth);
  }
  return point;
}

// What a probe's path meets in a collider, in the frame of that collider's body.
struct Crossing {
  std::optional<Vec3> entry_normal;  // Absent if the path starts inside, or meets nothing.
  std::optional<Vec3> exit_normal;   // Set if it was within a convex child, and ends outside that.
  bool starts_inside = false;        // This and the next are about the convex children.
  bool ends_inside = false;
  std::vector<Vec3> triangle_normals;  // Of the triangles that it crosses, pointing back, in the order of crossing.
};

Crossing CrossingOfGround(Vec3 from, Vec3 to) {
  Crossing crossing = {.starts_inside = from.z < 0, .ends_inside = to.z < 0};
  if (crossing.starts_inside != crossing.ends_inside)
    (to.z < 0 ? crossing.entry_normal : crossing.exit_normal) = Vec3{0, 0, 1};
  return crossing;
}

Crossing CrossingOf(const Bodies& bodies, int body, Vec3 from, Vec3 to, double size) {
  const Traits& traits = bodies.traits[body];
  if (traits.collider.type == ColliderType::kPlane) return CrossingOfGround(from, to);
  Crossing crossing;
  const ChildShape path = {
      .type = ChildType::kCapsule, .linear = {{Vec3{}, Vec3{}, (to - from) / 2}}, .origin = (from + to) / 2};
  const Search search = {NormalizedOr(from - to, {0, 0, 1}), false, kInfiniteDistance, size};
  std::vector<std::pair<double, Vec3>> triangles;
  const auto visit = [&](const ChildShape& convex) {
    if (Separate(convex, path, search).distance > 1e-6 * size) return;
    if (convex.type == ChildType::kTriangle) {
      const Vec3 normal = TriangleNormal(convex);
      const double before = Dot(from - convex.origin - convex.linear[0], normal);
      const double after = Dot(to - convex.origin - convex.linear[0], normal);
      if ((before < 0) != (after < 0)) triangles.emplace_back(before / (before - after), before < 0 ? -normal : normal);
      return;
    }
    const Separation start = Separate(convex, {.type = ChildType::kSphere, .origin = from}, search);
    const Separation end = Separate(convex, {.type = ChildType::kSphere, .origin = to}, search);
    crossing.starts_inside = crossing.starts_inside || start.distance <= 0;
    crossing.ends_inside = crossing.ends_inside || end.distance <= 0;
    if (start.distance > 0 && !crossing.entry_normal) crossing.entry_normal = start.normal;
    if (end.distance > 0) crossing.exit_normal = end.normal;
  };
  std::array<std::vector<int>, 2> hits;
  const ColliderPose pose = bodies.LocalColliderPose(body);
  ForEachChildNear(traits.collider, pose.axes, pose.centre, path, 0, hits[0],
                   [&](const ChildShape& child) { ForEachConvexNear(child, path, 0, hits[1], visit); });
  if (crossing.starts_inside) crossing.entry_normal.reset();
  std::ranges::stable_sort(triangles, {}, &std::pair<double, Vec3>::first);
  for (double last = -1; const auto& [fraction, normal] : triangles) {
    if (fraction - std::exchange(last, fraction) > 1e-3)
      crossing.triangle_normals.push_back(normal);  // Not at an edge.
  }
  return crossing;
}

}  // namespace

void AddProbe(const Bodies& bodies, int body, int other, Vec3 arm, Vec3 outwards, std::vector<Probe>& probes) {
  const Collider& collider = bodies.traits[body].collider;
  if (collider.type == ColliderType::kPlane || bodies.DeformerOf(body) != nullptr) return;
  const bool is_shell = HasShell(collider);
  if (!bodies.IsSimulated(body) && (is_shell || Size(collider) > bodies.traits[other].size)) return;
  const Vec3 inside = arm - outwards * (is_shell ? tuning::kMaxMargin * Size(collider) : Thickness(collider) / 2);
  const Vec3 point = Rotate(Conjugate(bodies.state[body].orientation), inside);
  probes.push_back({body, other, point, ToBody(bodies, other, ToWorld(bodies, body, point))});
}

void PassThroughWatch::ProbeAnchored(std::span<const int> keyed) {
  std::vector<Touch> touches;
  for (const int body : !clusters_.InUse().empty() ? keyed : std::span<const int>()) {
    const double margin = bodies_.state[body].surface_speed * context_.settings.tick();
    for (const int member : FindAnchoredNear(bodies_, pairs_, body, margin)) {
      touches.clear();
      if (!joints_.DisablesCollision(member, body))
        FindTouches(bodies_, pairs_.layers(), member, body, margin, touches);
      if (touches.empty()) continue;
      const Touch touch = std::ranges::min(touches, {}, &Touch::gap);
      const auto arm_of = [&](int of) { return touch.point - bodies_.motion[of].displacement.position; };
      AddProbe(bodies_, member, body, arm_of(member), -touch.normal, journal_.new_probes);
      AddProbe(bodies_, body, member, arm_of(body), touch.normal, journal_.new_probes);
    }
  }
}

// A pair keeps the probe that it has. Among its new ones, the order of their points picks one in any partitioning.
void PassThroughWatch::TakeNewProbes() {
  std::vector<Probe>& probes = journal_.probes;
  std::ranges::sort(journal_.new_probes, {}, [](const Probe& probe) {
    return std::tuple(probe.point.x, probe.point.y, probe.point.z, probe.last.x, probe.last.y, probe.last.z);
  });
  probes.insert(probes.end(), journal_.new_probes.begin(), journal_.new_probes.end());
  journal_.new_probes.clear();
  const auto pair_of = [](const Probe& probe) { return std::pair(probe.body, probe.other); };
  std::ranges::stable_sort(probes, {}, pair_of);
  probes.erase(std::ranges::unique(probes, {}, pair_of).begin(), probes.end());
  for (Probe& probe : probes) {
    if (probe.expires != 0) continue;
    probe.expires = context_.steps + kProbeSubsteps;
    const Vec3 before = ToBody(bodies_, probe.other, ToWorld(bodies_, probe.body, probe.point));
    probe.point = Buried(bodies_, probe.body, probe.point);
    probe.last += ToBody(bodies_, probe.other, ToWorld(bodies_, probe.body, probe.point)) - before;
  }
}

PassThroughWatch::Verdict PassThroughWatch::Follow(Probe& probe, double seconds) const {
  const double size = bodies_.traits[bodies_.IsSimulated(probe.body) ? probe.body : probe.other].size;
  const Vec3 now = ToBody(bodies_, probe.other, ToWorld(bodies_, probe.body, probe.point));
  if (const DeformingShape* deformer = bodies_.DeformerOf(probe.other)) {
    const Vec3 drift = deformer->VelocityAt(probe.last, size + deformer->top_speed() * seconds) * seconds;
    probe.last += drift;
    probe.entry += drift;
  }
  const Vec3 before = std::exchange(probe.last, now);
  const auto is_inside = [&] { return LengthSquared(probe.normal) > 0; };
  const auto enter = [&](Vec3 normal) {
    probe.entry = now;
    probe.normal = normal;
  };
  const auto leaves_far_side = [&](Vec3 normal) {
    return Dot(std::exchange(probe.normal, {}), normal) < kFarSideCosine;
  };

  const Crossing crossing =
      LengthSquared(now - before) > 0 ? CrossingOf(bodies_, probe.other, before, now, size) : Crossing();
  if (!is_inside() && crossing.starts_inside) return Verdict::kDrop;  // The bodies started like that.
  if (!is_inside() && crossing.entry_normal) enter(*crossing.entry_normal);
  if (is_inside() && crossing.exit_normal && !crossing.ends_inside && leaves_far_side(*crossing.exit_normal))
    return Verdict::kPassed;
  for (const Vec3 normal : crossing.triangle_normals) {
    if (!is_inside()) {
      enter(normal);
    } else if (leaves_far_side(-normal)) {
      return Verdict::kPassed;
    }
  }
  // A piece that is being crushed may be buried, but it must come out where it went in.
  const bool crushes = std::min(bodies_.traits[probe.body].crushing_force, bodies_.traits[probe.other].crushing_force) <
                       kInfiniteDistance;
  if (is_inside())
    return !crushes && Dot(probe.entry - now, probe.normal) > size / 2 ? Verdict::kPassed : Verdict::kWatch;
  return context_.steps < probe.expires ? Verdict::kWatch : Verdict::kDrop;
}

void PassThroughWatch::Record(const Probe& probe) {
  // Fragments that have only just parted shear off each other's corners.
  if (clusters_.IsFresh(probe.body, context_.steps) && clusters_.IsFresh(probe.other, context_.steps)) return;
  const Vec3 point = ToWorld(bodies_, probe.body, probe.point);
  int a = clusters_.MemberAt(probe.body, point);
  int b = clusters_.MemberAt(probe.other, point);
  if (!bodies_.ComesFirst(a, b)) std::swap(a, b);
  for (const Passage& passage : std::span(journal_.passages).subspan(recorded_.size()))
    recorded_.insert(std::minmax(passage.a, passage.b));
  if (recorded_.insert(std::minmax(a, b)).second) journal_.passages.push_back({a, b, context_.steps + 1});
}

void PassThroughWatch::Update(int min_rate) {
  if (!journal_.new_probes.empty()) TakeNewProbes();
  std::vector<Probe>& probes = journal_.probes;
  auto kept = probes.begin();
  for (Probe& probe : probes) {
    const auto is_gone = [this](int body) { return bodies_.traits[body].role == Role::kWelded; };
    const double seconds = bodies_.StepOf(probe.body, probe.other, context_.settings);
    const bool has_stepped = seconds * min_rate <= context_.settings.step;
    const Verdict verdict = is_gone(probe.body) || is_gone(probe.other) ? Verdict::kDrop
                            : has_stepped                               ? Follow(probe, seconds)
                                                                        : Verdict::kWatch;
    if (verdict == Verdict::kPassed) Record(probe);
    if (verdict == Verdict::kWatch) *kept++ = probe;
  }
  probes.erase(kept, probes.end());
}

void PassThroughWatch::ForgetCarriers() {
  journal_.ForgetProbes([this](int body) { return clusters_.IsCarrier(body); });
}

}  // namespace tumble
