#include "solver/dynamics/weld/clusters.h"

#include <algorithm>
#include <utility>

#include "solver/collision/nearby.h"
#include "solver/dynamics/body/locks.h"
#include "solver/math/principal_axes.h"

namespace tumble {
namespace {

constexpr double kSameMoments = 1e-12;  // Moments this near to each other are made equal, as in MakeSolid().

Pose InFrameOf(const Pose& frame, const Pose& pose) {
  const Quat inverse = Conjugate(frame.orientation);
  return {Rotate(inverse, pose.position - frame.position), inverse * pose.orientation};
}

}  // namespace

Clusters::Clusters(Bodies& bodies, BroadPhase& pairs, Joints& joints, std::vector<int> surfaces)
    : bodies_(bodies), pairs_(pairs), joints_(joints), surfaces_(std::move(surfaces)) {
  if (surfaces_.empty()) return;
  int count = 0;
  for (const int surface : surfaces_) ranks_.push_back(surface == kNone ? count : count++);
  TUMBLE_ASSERT(bodies.scene_count + count == bodies.ground());
  all_.resize(count);
  index_of_.resize(bodies.size(), kNone);
  references_.resize(bodies.size());
  own_traits_.resize(bodies.size());
  places_.resize(bodies.size());
  checked_loads.resize(bodies.size());
  deflections.resize(bodies.size());
  crumbles_until.resize(bodies.size());
  punched_until.resize(bodies.size());
  bodies.anchored_mass.resize(bodies.size());
}

int Clusters::MemberAt(int body, Vec3 point) const {
  if (!IsCarrier(body)) return body;
  thread_local std::array<std::vector<int>, 2> hits;
  const Collider& collider = bodies_.traits[body].collider;
  const Pose pose = bodies_.CurrentPose(body);
  const ChildShape probe = {.type = ChildType::kSphere, .origin = InFrameOf(pose, {point, kNoRotation}).position};
  std::pair nearest = {kInfiniteDistance, all_[index_of_[body]].members[0]};
  const double farthest = 4 * (Length(probe.origin) + MaxExtent(collider));
  const double size = bodies_.traits[body].size;
  for (int doublings = -2; nearest.first == kInfiniteDistance && std::ldexp(size, doublings) < farthest; ++doublings) {
    const double reach = std::ldexp(size, doublings);
    ForEachChildNear(collider, kUnitMatrix, {}, probe, reach, hits[0], [&](const ChildShape& child) {
      ForEachConvexNear(child, probe, reach, hits[1], [&](const ChildShape& convex) {
        const Vec3 guess = NormalizedOr(probe.origin - convex.origin, {0, 0, 1});
        const double distance = Separate(convex, probe, {guess, false, reach, size}).distance;
        if (distance <= reach) nearest = std::min(nearest, {distance, child.member});
      });
    });
  }
  return nearest.second;
}

std::array<int, 2> Clusters::MembersAt(const ContactStore& contacts, int index) const {
  const Contact& contact = contacts[index];
  const RowView row = contacts.RowOf(index);
  const RowFrame frame = row.Frame();
  const RelativeMotion moved = contacts.RelativeDisplacement(contact, frame);
  const auto gap = [&](int i) { return moved.GapAt(row.point(i)) - contact.penetration_offsets[i]; };
  int deepest = 0;
  for (int i = 1; i < contact.points; ++i) deepest = gap(i) < gap(deepest) ? i : deepest;
  const auto member = [&](int body, Vec3 arm) {
    return MemberAt(body, bodies_.motion[body].displacement.position + arm + frame.OffsetOf(row.point(deepest)));
  };
  return {member(contact.a, frame.arm_a), member(contact.b, frame.arm_b)};
}

Quat Clusters::RotationOf(const Cluster& cluster) const {
  if (cluster.IsAnchored()) return kNoRotation;
  return bodies_.CurrentPose(cluster.body).orientation * Conjugate(cluster.reference.orientation);
}

inline std::pair<Pose, Velocity> Clusters::MotionOf(int member, const Quat& rotation, const Mat3& axes) const {
  const Cluster& cluster = all_[index_of_[member]];
  const Pose& reference = references_[member];
  const Motion& whole = bodies_.motion[cluster.body];
  const Vec3 arm = axes * (reference.position - cluster.reference.position);
  Vec3 position = whole.displacement.position + arm;
  // Rounding must not move a member along a locked axis.
  if (bodies_.traits[member].locked)
    position = reference.position + bodies_.AllowedPart(member, position - reference.position);
  return {{position, rotation * reference.orientation},
          {whole.velocity.linear + Cross(whole.velocity.angular, arm), whole.velocity.angular}};
}

std::pair<Pose, Velocity> Clusters::MotionOf(int body) const {
  if (bodies_.traits[body].role != Role::kWelded) return {bodies_.CurrentPose(body), bodies_.CurrentVelocity(body)};
  const Quat rotation = RotationOf(all_[index_of_[body]]);
  return MotionOf(body, rotation, ToMatrix(rotation));
}

void Clusters::UpdateMembers(const Cluster& cluster, std::span<const int> members) const {
  const Quat rotation = RotationOf(cluster);
  const Mat3 axes = ToMatrix(rotation);
  for (const int member : members) {
    const auto [pose, velocity] = MotionOf(member, rotation, axes);
    Motion& motion = bodies_.motion[member];
    motion.displacement.position = pose.position;
    motion.velocity = velocity;
    bodies_.state[member].displacement = motion.displacement;
    bodies_.state[member].orientation = pose.orientation;
  }
}

void Clusters::ListGluedFaces(int member, std::vector<Vec3>& faces) const {
  faces.clear();
  for (const int index : joints_.of_member[member]) {
    const Bond* bond = joints_.BondOf(index);
    if (bond == nullptr || index_of_[joints_.OtherMember(index, member)] != index_of_[member]) continue;
    const JointTraits& joint = joints_.traits[index];
    faces.push_back(Rotate(joint.on_members[joint.members[0] == member ? 0 : 1].rotation, {bond->section.area, 0, 0}));
  }
}

void Clusters::SetRole(int body, Role role) {
  Traits& traits = bodies_.traits[body];
  Mass& mass = bodies_.mass[body];
  if (traits.role == role) return;
  if (traits.role == Role::kAnchored) {
    traits = own_traits_[body];
    mass = bodies_.anchored_mass[body];
  }
  if (role == Role::kAnchored) {
    own_traits_[body] = traits;
    bodies_.anchored_mass[body] = std::exchange(mass, {.max_extent = mass.max_extent});
    traits.locked = false;
    traits.crushing_force = kInfiniteDistance;  // Its welds break instead.
    traits.flat = kAllAxes;
  }
  traits.role = role;
  pairs_.SetRole(body, role);
}

void Clusters::MakeActive(int body) { SetRole(body, Role::kActive); }

void Clusters::Dissolve(int index) {
  Cluster& cluster = all_[index];
  for (const int member : cluster.members) index_of_[member] = kNone;
  if (!cluster.IsAnchored()) {
    index_of_[cluster.body] = kNone;
    bodies_.traits[cluster.body] = kSpareTraits;
    bodies_.mass[cluster.body] = {};
    pairs_.SetRole(cluster.body, Role::kWelded);
  }
  cluster = Cluster();
  in_use_.erase(index);
}

Cluster& Clusters::Form(std::span<const int> members, bool anchored) {
  const int index = ranks_[members[0]];
  in_use_.insert(index);
  Cluster& cluster = all_[index];
  cluster.members.assign(members.begin(), members.end());
  for (const int member : members) {
    TUMBLE_ASSERT(index_of_[member] == kNone);
    index_of_[member] = index;
    references_[member] = bodies_.CurrentPose(member);
    checked_loads[member] = {};
  }
  if (!anchored) {
    cluster.body = bodies_.scene_count + index;
    TUMBLE_ASSERT(IsCarrier(cluster.body) && members.size() > 1);

    index_of_[cluster.body] = index;
  }
  Build(index);
  if (anchored) return cluster;

  for (const int weld : cluster.welds) joints_.states[weld].force = joints_.states[weld].torque = {};
  crumbles_until[cluster.body] = punched_until[cluster.body] = 0;
  for (const int member : members) {
    deflections[member] = {};
    crumbles_until[cluster.body] = std::max(crumbles_until[cluster.body], crumbles_until[member]);
    punched_until[cluster.body] = std::max(punched_until[cluster.body], punched_until[member]);
  }
  const Displacement start = {cluster.reference.position, {}};
  bodies_.state[cluster.body] = {.orientation = cluster.reference.orientation, .displacement = start};
  Vec6 momentum{};
  for (const int member : members) {
    const Vec6 own = bodies_.MomentumOf(member, bodies_.motion[member].velocity);
    momentum += own + Vec6({}, Cross(references_[member].position - start.position, own.linear()));
  }
  bodies_.motion[cluster.body] = {.velocity = ResponseTo(bodies_, cluster.body, momentum), .displacement = start};
  return cluster;
}

// Derives all of a cluster that a checkpoint does not hold.
void Clusters::Build(int index) {
  Cluster& cluster = all_[index];
  cluster.serial = ++serial_;
  for (int place = 0; const int member : cluster.members) {
    places_[member] = place++;
    SetRole(member, cluster.IsAnchored() ? Role::kAnchored : Role::kWelded);
    for (const int joint : joints_.of_member[member]) {
      if (joints_.merged[joint] != 0) cluster.welds.push_back(joint);
    }
  }
  SortUnique(cluster.welds);
  cluster.is_breakable = std::ranges::any_of(cluster.welds, [this](int weld) {
    return joints_.BondOf(weld) != nullptr || joints_.traits[weld].IsBreakable();
  });
  if (!cluster.IsAnchored()) BuildCarrier(cluster);
}

void Clusters::BuildCarrier(Cluster& cluster) {
  const Vec3 origin = references_[cluster.members[0]].position;  // For precision, far from the world's.
  double total = 0;
  Vec3 moment{};
  for (const int member : cluster.members) {
    total += 1 / bodies_.mass[member].inverse_mass;
    moment += (references_[member].position - origin) / bodies_.mass[member].inverse_mass;
  }
  const Vec3 centre = origin + moment / total;
  Mat3 inertia{};
  Mat3 own_inertia{};
  for (const int member : cluster.members) {
    const Mass& own = bodies_.mass[member];
    const Mat3 axes = ToMatrix(references_[member].orientation);
    const Vec3 arm = references_[member].position - centre;
    const Mat3 about_itself = axes * Diagonal(Reciprocal(own.inverse_inertia)) * Transposed(axes);
    own_inertia = own_inertia + about_itself;
    inertia = inertia + about_itself + (kUnitMatrix * LengthSquared(arm) + Outer(arm, -arm)) * (1 / own.inverse_mass);
  }
  auto [axes, moments] = Diagonalize(inertia);
  if (moments.z - moments.x < kSameMoments * moments.y) moments = Replicate(moments.y);
  cluster.reference = {centre, ToQuat(axes)};
  cluster.own_inertia = Transposed(axes) * own_inertia * axes;

  Traits traits = bodies_.traits[cluster.members[0]];
  Mass mass = {1 / total, Reciprocal(moments), traits.locked ? Vec3{} : moments,
               0,         kInfiniteDistance,   kInfiniteDistance};
  traits.crushing_force = 0;
  std::vector<ChildShape> children;
  children.reserve(2 * cluster.members.size());
  for (const int member : cluster.members) {
    const Traits& own = bodies_.traits[member];
    const Pose local = InFrameOf(cluster.reference, references_[member]);
    const ColliderPose offset = bodies_.LocalColliderPose(member);
    const Mat3 member_axes = ToMatrix(local.orientation);
    const auto add = [&](ChildShape child) {
      child.member = member;
      if (child.surface == kNone) child.surface = surfaces_[member];
      children.push_back(Placed(child, member_axes * offset.axes, local.position + member_axes * offset.centre));
    };
    if (own.collider.compound == nullptr) add(BoundsOf(own.collider, kUnitMatrix, {}));
    if (own.collider.compound != nullptr) std::ranges::for_each(own.collider.compound->children, add);
    traits.may_freeze = traits.may_freeze && own.may_freeze;
    traits.freeze_frames = std::max(traits.freeze_frames, own.freeze_frames);
    traits.crushing_force += own.crushing_force;
    traits.max_bounce = std::max(traits.max_bounce, own.max_bounce);
    traits.size = std::min(traits.size, own.size);
    traits.thickness = std::min(traits.thickness, own.thickness);
    traits.min_rebound = std::min(traits.min_rebound, own.min_rebound);
    traits.min_multiplier = std::max(traits.min_multiplier, own.min_multiplier);
    const Mass& thresholds = bodies_.mass[member];
    mass.freeze_speed = std::min(mass.freeze_speed, thresholds.freeze_speed);
    mass.freeze_spin = std::min(mass.freeze_spin, thresholds.freeze_spin);
    if (mass.freeze_spin * Length(local.position) > thresholds.freeze_speed)
      mass.freeze_spin = thresholds.freeze_speed / Length(local.position);
  }
  // Glued pieces make one solid, so the thinnest of them says little about it.
  std::vector<std::pair<double, int>> by_size;
  by_size.reserve(cluster.members.size());
  for (const int member : cluster.members) by_size.emplace_back(Thickness(bodies_.traits[member].collider), member);
  const bool is_glued = joints_.BondOf(cluster.welds[0]) != nullptr;
  const auto typical = by_size.begin() + (is_glued ? std::ssize(by_size) / 2 : 0);
  std::ranges::nth_element(by_size, typical);
  if (is_glued) {
    traits.size = bodies_.traits[typical->second].size;
    traits.thickness = bodies_.traits[typical->second].thickness;
  }
  cluster.shape = std::make_unique<CompoundShape>(MakeCompoundShape(std::move(children), typical->first));
  traits.role = Role::kActive;
  traits.has_collider_offset = false;
  traits.collider = {ColliderType::kCompound, cluster.shape->half, cluster.shape.get()};
  mass.max_extent = MaxExtent(traits.collider);
  bodies_.traits[cluster.body] = traits;
  bodies_.mass[cluster.body] = mass;
  pairs_.SetRole(cluster.body, Role::kActive);
  if (!bodies_.seeds.empty()) bodies_.seeds[cluster.body] = bodies_.seeds[cluster.members[0]];
  if (bodies_.has_properties()) SetCarrierProperties(cluster);
}

// Forces works out the members' own damping and loads, so the carrier needs only their gravity and their limits.
void Clusters::SetCarrierProperties(const Cluster& cluster) {
  const MotionProperties& first = bodies_.properties[cluster.members[0]];
  MotionProperties properties = {.gravity = first.gravity,
                                 .max_speed = first.max_speed,
                                 .max_spin = first.max_spin,
                                 .gravity_only = true,
                                 .gravity_scale = first.gravity_scale};
  for (const int member : cluster.members) {
    const MotionProperties& own = bodies_.properties[member];
    const double share = bodies_.mass[cluster.body].inverse_mass / bodies_.mass[member].inverse_mass;
    properties.gravity += (own.gravity - first.gravity) * share;
    properties.gravity_scale += (own.gravity_scale - first.gravity_scale) * share;
    properties.max_speed = std::min(properties.max_speed, own.max_speed);
    properties.max_spin = std::min(properties.max_spin, own.max_spin);
    properties.gravity_only = properties.gravity_only && own.gravity_only;
  }
  bodies_.properties[cluster.body] = properties;
  bodies_.allowed_axes[cluster.body] = bodies_.allowed_axes[cluster.members[0]];
}

void Clusters::AttachJoints(std::span<const int> members) {
  for (const int member : members) {
    const int carrier = CarrierOf(member);
    for (const int index : joints_.of_member[member]) {
      JointTraits& joint = joints_.traits[index];
      const int side = joint.members[0] == member ? 0 : 1;
      JointEnd end = joint.on_members[side];
      if (carrier != member) {
        const Pose local = InFrameOf(all_[index_of_[member]].reference, references_[member]);
        end = {local.position + Rotate(local.orientation, end.anchor), local.orientation * end.rotation};
      }
      (side == 0 ? joint.a : joint.b) = carrier;
      (side == 0 ? joint.on_a : joint.on_b) = end;
      joints_.MarkChanged(index);
    }
  }
  joints_.ListByBody(bodies_.size());
}

void Clusters::Rebuild(std::span<const ClusterState> states) {
  if (index_of_.empty()) return;
  for (const int index : std::exchange(in_use_, {})) all_[index] = Cluster();
  std::vector<int> scene_bodies;
  for (int body = 0; body < bodies_.scene_count; ++body) {
    scene_bodies.push_back(body);
    if (bodies_.IsSimulated(body)) SetRole(body, Role::kActive);
    if (index_of_[body] == kNone) continue;
    all_[index_of_[body]].members.push_back(body);
    in_use_.insert(index_of_[body]);
  }
  for (int slot = bodies_.scene_count; slot < bodies_.ground(); ++slot) {
    bodies_.traits[slot] = kSpareTraits;
    bodies_.mass[slot] = {};
    pairs_.SetRole(slot, Role::kWelded);
  }
  for (auto state = states.begin(); const int index : in_use_) {
    static_cast<ClusterState&>(all_[index]) = *state++;
    Build(index);
  }
  AttachJoints(scene_bodies);
}

}  // namespace tumble
