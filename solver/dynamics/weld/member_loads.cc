#include "solver/dynamics/weld/member_loads.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "solver/collision/manifold.h"
#include "solver/collision/nearby.h"
#include "solver/dynamics/force/forces.h"

namespace tumble {
namespace {

constexpr int kMaxPressureRevisions = 8;
constexpr double kLineWidth = 1e-6;  // Points in a line are given this fraction of their spread across it.

// How a force and a torque about `centre` are shared by points that act as equal springs: the point x gets
// `mean` + `slope` × (x - `middle`). What points in a line cannot carry is left in `rest`, which each gets as a torque.
struct Pressure {
  Pressure(std::span<const Touch> points, Vec3 centre, Vec3 force, Vec3 torque, double size) {
    const auto count = static_cast<double>(points.size());
    for (const Touch& touch : points) middle += (touch.point - centre) / count;
    torque -= Cross(middle, force);
    middle += centre;
    Mat3 spread{};
    for (const Touch& touch : points) {
      const Vec3 arm = touch.point - middle;
      spread = spread + kUnitMatrix * LengthSquared(arm) + Outer(arm, -arm);
    }
    const double scale = spread[0].x + spread[1].y + spread[2].z + Square(size);
    mean = force / count;
    slope = Inverse(spread * (1 / scale) + kUnitMatrix * kLineWidth) * torque / scale;
    rest = (torque - spread * slope) / count;
  }

  Vec3 ForceAt(Vec3 point) const { return mean + Cross(slope, point - middle); }

  Vec3 middle{};
  Vec3 mean;
  Vec3 slope;
  Vec3 rest;
};

}  // namespace

void MemberLoads::Begin(const Cluster& cluster) {
  cluster_ = &cluster;
  axes_ = ToMatrix(clusters_.RotationOf(cluster));
  for (const int member : loaded_) {
    loads_[member] = {};
    is_loaded_[member] = false;
  }
  loaded_.clear();
  top_speed_ = 0;
}

std::vector<Vec6> MemberLoads::LoadsOn(std::span<const int> members) const {
  std::vector<Vec6> loads(members.size());
  std::ranges::transform(members, loads.begin(), [this](int member) { return loads_[member]; });
  return loads;
}

void MemberLoads::AddLocal(int member, const Vec6& load) {
  TUMBLE_ASSERT(&clusters_[clusters_.IndexOf(member)] == cluster_);
  if (!is_loaded_[member]) loaded_.push_back(member);
  is_loaded_[member] = true;
  loads_[member] += load;
}

void MemberLoads::Add(int member, const Vec6& load) {
  AddLocal(member, {TransposeTimes(axes_, load.linear()), TransposeTimes(axes_, load.angular())});
}

void MemberLoads::AddAt(int member, Vec3 point, Vec3 force, Vec3 torque) {
  Vec3 centre = clusters_.ReferenceOf(member).position;
  if (!cluster_->IsAnchored())
    centre = bodies_.motion[cluster_->body].displacement.position + axes_ * (centre - cluster_->reference.position);
  Add(member, {force, torque + Cross(point - centre, force)});
}

// A contact keeps only four points, however many members touch. This finds all those that are about as near as the
// nearest.
void MemberLoads::FindMembersOn(const ContactPatch& patch) {
  touches_.clear();
  const double size = bodies_.traits[patch.body].size;
  const double closing =
      Length(bodies_.motion[patch.body].velocity.linear - bodies_.motion[patch.other].velocity.linear) +
      bodies_.RotationSpeed(patch.body) + bodies_.RotationSpeed(patch.other);
  const double margin = tuning::kMaxMargin * size + 2 * closing * context_.settings.step;
  const Vec3 across = Perpendicular(patch.normal);
  const double half = 1.5 * patch.radius;
  const ChildShape probe = {.type = ChildType::kCylinder,
                            .linear = {{across * half, Cross(patch.normal, across) * half, Vec3{}}},
                            .origin = patch.centre};
  const Pose pose = bodies_.CurrentPose(patch.body);
  FindNear(cluster_->shape->tree, ToMatrix(pose.orientation), pose.position, probe, margin, near_);
  for (int& child : near_) child = cluster_->shape->children[child].member;
  SortUnique(near_);
  clusters_.UpdateMembers(*cluster_, near_);
  for (const int member : near_) {
    const Vec3 offset = bodies_.motion[member].displacement.position - patch.centre;
    const double reach = bodies_.BoundingRadius(member) + margin;
    if (std::abs(Dot(offset, patch.normal)) > reach || LengthSquared(offset) > Square(1.5 * patch.radius + reach))
      continue;
    if (!joints_.DisablesCollision(member, patch.other))
      FindTouches(bodies_, pairs_.layers(), member, patch.other, margin, touches_);
  }
  std::erase_if(touches_, [&](const Touch& touch) { return Dot(touch.normal, patch.normal) < kSameContactCosine; });
  if (touches_.empty()) return touches_.push_back({clusters_.MemberAt(patch.body, patch.centre), patch.centre});
  const double nearest = std::ranges::min(touches_, {}, &Touch::gap).gap;
  std::erase_if(touches_, [&](const Touch& touch) { return touch.gap > nearest + tuning::kYieldStrain * size; });
}

// The pressure varies linearly across the patch, as under a rigid footing, and points that would pull are left out.
void MemberLoads::AddOver(const ContactPatch& patch, Vec3 force, Vec3 torque) {
  if (cluster_->IsAnchored()) return AddAt(patch.body, patch.centre, force, torque);
  FindMembersOn(patch);
  const double size = bodies_.traits[patch.body].size;
  Pressure pressure(touches_, patch.centre, force, torque, size);
  const auto pulls = [&](const Touch& touch) { return Dot(pressure.ForceAt(touch.point), patch.normal) < 0; };
  for (int i = 0;
       i < kMaxPressureRevisions && !std::ranges::all_of(touches_, pulls) && std::erase_if(touches_, pulls) > 0; ++i)
    pressure = Pressure(touches_, patch.centre, force, torque, size);
  for (const Touch& touch : touches_) AddAt(touch.body, touch.point, pressure.ForceAt(touch.point), pressure.rest);
}

// The weight of an active body and of those that it touches, directly or through others, but not through this cluster.
// For an anchored cluster it adds the force that would stop them, and for a free one its own weight. The search stops
// once that is `enough`, which it always is if keys or joints act on any of them.
double MemberLoads::LoadBehind(int body, double enough) {
  std::vector<int> found = {body};
  std::set<int> seen = {body, cluster_->body};
  double load =
      cluster_->IsAnchored() ? 0 : Length(context_.settings.gravity) / bodies_.mass[cluster_->body].inverse_mass;
  for (std::size_t next = 0; next < found.size() && load < enough; ++next) {
    const int at = found[next];
    top_speed_ = std::max(top_speed_, Length(bodies_.motion[at].velocity.linear));
    if (bodies_.InMechanism(at)) return enough;
    const bool loaded = bodies_.IsLoaded(at);
    load += Length(loaded ? bodies_.Acceleration(at, context_.settings) : bodies_.GravityOn(at, context_.settings)) /
            bodies_.mass[at].inverse_mass;
    if (cluster_->IsAnchored())
      load += Length(bodies_.motion[at].velocity.linear) /
              (tuning::kMaxLeverage * tuning::kYieldTime * bodies_.mass[at].inverse_mass);
    contacts_.ForEachOf(at, [&](int, int other) {
      if (!bodies_.IsActive(other) && bodies_.Moves(other)) load = enough;
      if (bodies_.IsActive(other) && seen.insert(other).second) found.push_back(other);
    });
  }
  return std::min(load, enough);
}

// A piece that is jammed presses with any force, but only because the cluster is rigid. The slightest give would end
// it.
void MemberLoads::AddContact(int body, int index) {
  const Contact& contact = contacts_[index];
  const RowView row = contacts_.RowOf(index);
  const RowFrame frame = row.Frame();
  const bool is_a = contact.a == body;
  const Vec3 arm = is_a ? frame.arm_a : frame.arm_b;
  ContactPatch patch = {body, is_a ? contact.b : contact.a, bodies_.motion[body].displacement.position + arm,
                        is_a ? -frame.axes[0] : frame.axes[0], 0};
  for (int i = 0; i < contact.points; ++i) patch.radius = std::max(patch.radius, Length(frame.OffsetOf(row.point(i))));
  Vec6 load = contacts_.ImpulsesOf(index)[is_a ? 0 : 1] * (contact.multiplier / context_.settings.step);
  const double needed = Length(load.linear()) / tuning::kMaxLeverage;
  if (needed > 0 && bodies_.IsActive(patch.other)) load = load * (LoadBehind(patch.other, needed) / needed);
  AddOver(patch, load.linear(), load.angular() - Cross(arm, load.linear()));
}

bool MemberLoads::AddContacts() {
  bool any = false;
  for (const int body : cluster_->IsAnchored() ? std::span(cluster_->members) : std::span(&cluster_->body, 1)) {
    contacts_.ForEachOf(body, [&](int index, int) {
      if (!contacts_.RowOf(index).IsLoaded(contacts_[index].points)) return;
      AddContact(body, index);
      any = true;
    });
  }
  return any;
}

bool MemberLoads::AddJoints() {
  bool any = false;
  for (const int body : cluster_->IsAnchored() ? std::span(cluster_->members) : std::span(&cluster_->body, 1)) {
    for (const int index : joints_.of_body[body]) {
      const JointTraits& joint = joints_.traits[index];
      if (!joints_.Holds(index) || (!bodies_.IsActive(joint.a) && !bodies_.IsActive(joint.b))) continue;
      const JointState& state = joints_.states[index];
      const Pose a = bodies_.CurrentPose(joint.a);
      const double sign = joint.a == body ? 1 : -1;
      AddAt(joint.members[joint.a == body ? 0 : 1], FrameOn(a, joint.on_a).position, state.force * sign,
            state.torque * sign);
      any = any || LengthSquared(state.force) + LengthSquared(state.torque) > 0;
    }
  }
  return any;
}

// Gravity that acts alike on all of a free cluster's members only accelerates it, and so is left out.
bool MemberLoads::AddForces(Forces& forces) {
  const StepSettings& settings = context_.settings;
  const bool anchored = cluster_->IsAnchored();
  const Vec3 spin = anchored ? Vec3{} : bodies_.motion[cluster_->body].velocity.angular;
  const Vec3 centre = anchored ? Vec3{} : bodies_.motion[cluster_->body].displacement.position;
  bool any = false;
  if (!anchored) clusters_.UpdateMembers(cluster_->body);
  for (const int member : cluster_->members) {
    Velocity acceleration = {settings.gravity, {}};
    if (bodies_.loads_applied) {
      const UnconstrainedMotion motion = forces.MotionOf(member);
      if (motion.loaded_until >= 0) acceleration = motion.delta_v * (1 / settings.step);
      any = any || forces.Pushes(member);
    }
    if (!anchored) acceleration.linear -= settings.gravity;
    acceleration.linear -= Cross(spin, Cross(spin, bodies_.motion[member].displacement.position - centre));
    const Vec6 load = bodies_.MomentumOf(member, acceleration);
    const Vec3 torque = load.angular() - Cross(spin, bodies_.MomentumOf(member, {{}, spin}).angular());
    Add(member, {load.linear(), torque});
  }
  return any;
}

void MemberLoads::AddWeight() {
  for (const int member : cluster_->members)
    Add(member, {bodies_.GravityOn(member, context_.settings) / bodies_.OwnMass(member).inverse_mass, {}});
}

double MemberLoads::Normalise() {
  double sum = 0;
  for (const int member : loaded_) sum += SizeOfLoad(loads_[member], bodies_.traits[member]);
  for (const int member : loaded_) loads_[member] = loads_[member] * (1 / sum);
  return sum;
}

std::span<const Touch> MemberLoads::FindSupports() {
  touches_.clear();
  std::vector<int> near;
  for (const int member : cluster_->members) {
    const double margin = tuning::kClosedGap * bodies_.traits[member].size;
    const Vec3 centre = bodies_.motion[member].displacement.position;
    const Vec3 reach = Replicate(bodies_.BoundingRadius(member) + margin);
    pairs_.FindPassive(member, centre - reach, centre + reach, near);
    for (const int other : near) {
      // An intact bond already stands for all the area that its bodies share.
      const auto is_bond = [&](int joint) {
        return joints_.BondOf(joint) != nullptr && joints_.IsIntactWeld(joint) &&
               joints_.OtherMember(joint, member) == other;
      };
      if (clusters_.IndexOf(other) != clusters_.IndexOf(member) &&
          std::ranges::none_of(joints_.of_member[member], is_bond))
        FindTouches(bodies_, pairs_.layers(), member, other, margin, touches_);
    }
  }
  return touches_;
}

}  // namespace tumble
