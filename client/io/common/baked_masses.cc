#include "client/io/common/baked_masses.h"

#include <algorithm>
#include <span>

#include "solver/geometry/solid.h"
#include "solver/math/principal_axes.h"
#include "solver/scene/derived.h"

namespace tumble::client {
namespace {

constexpr double kMinClusterTurn = 1e-3;  // Radians. With less, an arc of 10 m radius is straight within 2e-6 m.
constexpr double kSameMotion = 1e-9;      // Relative. The members of a cluster differ only by rounding.

// How a body moves from one sample to the next, as a transform of world space.
struct RigidMotion {
  double order;  // An arbitrary sum of the transform's numbers. Sorting by it brings equal ones together.
  int body;
  Affine transform;
  double reach;  // Metres: the size of the coordinates, to which rounding errors are in proportion.
};

bool Differ(const RigidMotion& a, const RigidMotion& b) {
  return !AreClose(a.transform.linear, b.transform.linear, kSameMotion) ||
         Length(a.transform.origin - b.transform.origin) > kSameMotion * (a.reach + b.reach);
}

// Adds up the parts by the parallel axis theorem.
MassProperties Combined(std::span<const MassProperties> parts) {
  double mass = 0;
  Vec3 centre{};
  for (const MassProperties& part : parts) {
    mass += part.mass;
    centre += (part.centre - centre) * (part.mass / mass);
  }
  Mat3 inertia{};
  for (const MassProperties& part : parts) {
    const Mat3 axes = ToMatrix(part.axes);
    const Vec3 arm = part.centre - centre;
    inertia = inertia + axes * Diagonal(part.moments) * Transposed(axes) +
              (kUnitMatrix * LengthSquared(arm) + Outer(arm, -arm)) * part.mass;
  }
  const PrincipalAxes principal = Diagonalize(inertia);
  return {mass, centre, ToQuat(principal.axes), principal.moments};
}

}  // namespace

BakedMasses::BakedMasses(const Scene& scene, const Recording& recording)
    : scene_(scene),
      recording_(recording),
      library_(scene),
      measured_(scene.bodies.size()),
      clusters_(scene.glue.empty() && scene.joints.empty() ? 0 : recording.sample_count()) {}

const BakedMasses::Measured& BakedMasses::Measure(int body) {
  if (!measured_[body]) {
    const Body& own = scene_.bodies[body];
    const Solid solid = MakeSolid(own, PlacementAt(own, ActivationTime(scene_.settings, own)), library_);
    measured_[body] = {solid.fitting, solid.mass, solid.inertia};
  }
  return *measured_[body];
}

MassProperties BakedMasses::OfBody(int body, int sample) {
  const Measured& measured = Measure(body);
  const Pose pose = PoseOf(measured.fitting, MatrixOf(recording_.At(body, sample)));
  return {measured.mass, pose.position, pose.orientation, measured.moments};
}

MassProperties BakedMasses::OfCluster(int body, int sample) {
  if (clusters_.empty()) return OfBody(body, sample);
  std::optional<Clusters>& clusters = clusters_[sample];
  if (!clusters) clusters = FindClusters(sample);
  const auto found = std::ranges::lower_bound(clusters->members, std::pair(body, 0));
  return found == clusters->members.end() || found->first != body ? OfBody(body, sample)
                                                                  : clusters->masses[found->second];
}

// A bake does not list its clusters, but their members have the very same motion.
BakedMasses::Clusters BakedMasses::FindClusters(int sample) {
  std::vector<RigidMotion> motions;
  for (int body = 0; body < std::ssize(scene_.bodies); ++body) {
    const Affine from = recording_.At(body, sample);
    const Affine to = recording_.At(body, sample + 1);
    if (scene_.bodies[body].kind == Kind::kPassive) continue;
    if (AreClose(from.linear, to.linear, kMinClusterTurn) && LengthSquared(recording_.SpinAt(body, sample)) == 0)
      continue;
    const Mat3 turn = to.linear * Inverse(from.linear);
    const Vec3 shift = to.origin - turn * from.origin;
    const double order = Dot(turn * Vec3{0.31, 0.59, 0.73} + shift, {0.83, 0.47, 0.29});
    motions.push_back({order, body, {turn, shift}, 1 + Length(to.origin)});
  }
  std::ranges::stable_sort(motions, {}, &RigidMotion::order);

  Clusters clusters;
  for (auto first = motions.begin(); first != motions.end();) {
    const auto last =
        std::find_if(first, motions.end(), [&](const RigidMotion& other) { return Differ(*first, other); });
    const std::span members(first, last);
    first = last;
    if (members.size() == 1) continue;
    std::vector<MassProperties> parts;
    for (const RigidMotion& member : members) {
      clusters.members.emplace_back(member.body, clusters.masses.size());
      parts.push_back(OfBody(member.body, sample));
    }
    clusters.masses.push_back(Combined(parts));
  }
  std::ranges::sort(clusters.members);
  clusters.members.shrink_to_fit();
  return clusters;
}

}  // namespace tumble::client
