#include "solver/dynamics/weld/weld_network.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tumble {
namespace {

constexpr double kGyrationSquared = 1.0 / 12;  // Of a square section, as a fraction of its side squared.
constexpr double kSupportStiffness = 100;      // A multiple of the stiffest weld's.
constexpr int kMaxSupportRevisions = 6;
constexpr double kMinModulus = 1e-100;   // For welds that have no strength at all.
constexpr double kTopplingShare = 1e-9;  // Of the stiffest weld's stiffness: the inertia that a toppling cluster gets.

// The modulus at which a weld has yielded by tuning::kYieldStrain at its strength, given its stiffness for a modulus
// of 1.
double ModulusOf(const Joints& joints, int index, const Vec6& stiffness) {
  if (const Bond* bond = joints.BondOf(index)) return bond->modulus;
  const JointTraits& weld = joints.traits[index];
  return std::min(weld.break_force / (weld.size * stiffness[0]), weld.break_torque / stiffness[3]) /
         tuning::kYieldStrain;
}

}  // namespace

WeldNetwork::WeldNetwork(const Bodies& bodies, const Joints& joints, const Clusters& clusters, std::vector<int> members,
                         std::span<const Touch> supports)
    : displacements(members.size()),
      joints_(joints),
      members_(std::move(members)),
      origin_(clusters.ReferenceOf(members_[0]).position) {
  thread_local std::vector<int> node_of;
  node_of.assign(bodies.size(), kNone);
  std::vector<SpringSystem::Node> nodes;
  nodes.reserve(members_.size());
  for (const int member : members_) {
    const Pose& pose = clusters.ReferenceOf(member);
    const Mass& mass = bodies.OwnMass(member);
    const Mat3 axes = ToMatrix(pose.orientation);
    node_of[member] = static_cast<int>(nodes.size());
    nodes.push_back({pose.position - origin_, 1 / mass.inverse_mass,
                     axes * Diagonal(Reciprocal(mass.inverse_inertia)) * Transposed(axes)});
  }
  std::vector<SpringSystem::Spring> springs;
  std::vector<double> moduli;
  for (const int member : members_) {
    for (const int weld : joints.of_member[member]) {
      if (!joints.IsIntactWeld(weld)) continue;
      const int other = joints.OtherMember(weld, member);
      if (node_of[other] != kNone && node_of[other] < node_of[member]) continue;
      if (node_of[other] == kNone && bodies.IsSimulated(other)) to_rest_.push_back(static_cast<int>(welds_.size()));
      is_held_ = is_held_ || node_of[other] == kNone;
      springs.push_back(SpringOf(bodies, clusters, weld, {node_of[member], node_of[other]}));
      if (joints.traits[weld].IsBreakable()) moduli.push_back(ModulusOf(joints, weld, springs.back().stiffness));
    }
  }
  if (moduli.empty()) moduli.push_back(1);
  const auto median = moduli.begin() + std::ssize(moduli) / 2;
  std::ranges::nth_element(moduli, median);
  modulus_ = std::clamp(*median, kMinModulus, kUnlimited);
  for (SpringSystem::Spring& spring : springs) {
    spring.stiffness = spring.stiffness * modulus_;
    max_stiffness_ = std::max(max_stiffness_, spring.stiffness[0]);
  }
  for (const auto& [body, point, normal, gap] : supports) {
    const Vec3 across = Perpendicular(normal);
    springs.push_back({{node_of[body], kNone}, point - origin_, {{normal, across, Cross(normal, across)}}, {}});
  }
  springs.push_back({{0, kNone}, {}, kUnitMatrix, {}});
  system_ = SpringSystem(std::move(nodes), std::move(springs));
}

// Lists the weld, and returns its spring for a modulus of 1.
SpringSystem::Spring WeldNetwork::SpringOf(const Bodies& bodies, const Clusters& clusters, int weld,
                                           std::array<int, 2> nodes) {
  const JointTraits& joint = joints_.traits[weld];
  const int own = joint.members[0] == members_[nodes[0]] ? 0 : 1;
  welds_.push_back(weld);
  is_flipped_.push_back(own == 1);
  const Pose& pose = clusters.ReferenceOf(joint.members[own]);
  const Vec3 anchor = pose.position - origin_ + Rotate(pose.orientation, joint.on_members[own].anchor);
  const Mat3 axes = ToMatrix(pose.orientation * joint.on_members[own].rotation);
  const Bond* bond = joints_.BondOf(weld);
  double length = 0;
  for (const int member : joint.members) {
    if (!bodies.IsSimulated(member)) continue;
    const Vec3 arm = anchor - (clusters.ReferenceOf(member).position - origin_);
    length += bond != nullptr ? std::abs(Dot(arm, axes[0])) : Length(arm);
  }
  length = std::max(length, joint.size / 2);
  if (bond == nullptr) {
    const double stiffness = Square(joint.size) / length;
    return {nodes, anchor, axes, {Replicate(stiffness), Replicate(stiffness * Square(joint.size) * kGyrationSquared)}};
  }
  const auto& [area, moment_y, moment_z, outline, radius] = bond->section;
  return {nodes, anchor, axes, Vec6(Replicate(area), {moment_y + moment_z, moment_z, moment_y}) * (1 / length)};
}

double WeldNetwork::Radius() const {
  double squared = 0;
  for (const SpringSystem::Node& node : nodes()) squared = std::max(squared, LengthSquared(node.position));
  for (const SpringSystem::Spring& spring : system_.springs())
    squared = std::max(squared, LengthSquared(spring.anchor));
  return std::sqrt(squared);
}

double WeldNetwork::ResponseTime(int count) const {
  std::vector<double> stiffness(count);
  for (const SpringSystem::Spring& spring : system_.springs()) {
    for (const int node : spring.nodes) {
      if (node != kNone && node < count) stiffness[node] += spring.stiffness[0];
    }
  }
  double squared = kUnlimited;
  for (int node = 0; node < count; ++node) squared = std::min(squared, nodes()[node].mass / stiffness[node]);
  return std::sqrt(squared);
}

void WeldNetwork::DropFailedWelds() {
  for (int index = 0; index < std::ssize(welds_); ++index) {
    if (!joints_.IsIntactWeld(welds_[index])) system_.SetStiffness(index, {});
  }
}

// Inertia relief: subtracts from each member's load what its share of the whole cluster's acceleration takes.
void WeldNetwork::Relieve(std::span<Vec6> loads) const {
  double mass = 0;
  Vec3 centre{};
  for (const SpringSystem::Node& node : nodes()) {
    mass += node.mass;
    centre += (node.position - centre) * (node.mass / mass);
  }
  Mat3 inertia{};
  Vec3 force{};
  Vec3 torque{};
  for (std::size_t i = 0; i < loads.size(); ++i) {
    const Vec3 arm = nodes()[i].position - centre;
    inertia = inertia + nodes()[i].inertia + (kUnitMatrix * LengthSquared(arm) + Outer(arm, -arm)) * nodes()[i].mass;
    force += loads[i].linear();
    torque += loads[i].angular() + Cross(arm, loads[i].linear());
  }
  const Vec3 angular = Inverse(inertia * (1 / mass)) * (torque / mass);
  for (std::size_t i = 0; i < loads.size(); ++i)
    loads[i] -= nodes()[i].Momentum({force / mass + Cross(angular, nodes()[i].position - centre), angular});
}

double WeldNetwork::RigidMobility(std::span<const Vec6> loads) const {
  if (is_held_) return 0;
  std::vector<Vec6> relieved(loads.begin(), loads.end());
  Relieve(relieved);
  double mobility = 0;
  for (std::size_t i = 0; i < loads.size(); ++i) {
    const Vec6 taken = loads[i] - relieved[i];
    const SpringSystem::Node& node = nodes()[i];
    mobility += LengthSquared(taken.linear()) / node.mass +
                Dot(taken.angular(), Inverse(node.inertia * (1 / node.mass)) * taken.angular()) / node.mass;
  }
  return mobility;
}

void WeldNetwork::SolveStatic(std::vector<Vec6> loads) {
  DropFailedWelds();
  const int first = static_cast<int>(welds_.size());
  const int last = static_cast<int>(system_.springs().size()) - 1;
  if (!is_held_ && first == last) {  // Its relieved loads add up to nothing, so holding one member takes no force.
    Relieve(loads);
    system_.SetStiffness(last, Vec6(Replicate(1), Replicate(Square(Radius()))) * max_stiffness_);
  }
  const double rate = is_held_ || first == last ? 0
                                                : std::sqrt(kTopplingShare * max_stiffness_ / nodes()[0].mass) /
                                                      static_cast<double>(loads.size());
  std::vector<bool> pressed(last - first, true);
  for (int revision = 0; revision < kMaxSupportRevisions; ++revision) {
    for (int i = first; i < last; ++i)
      system_.SetStiffness(i, {{pressed[i - first] ? kSupportStiffness * max_stiffness_ : 0, 0, 0}, {}});
    system_.Solve(loads, rate, displacements);
    const std::vector<bool> before = pressed;
    for (int i = first; i < last; ++i)
      pressed[i - first] = system_.StretchOf(system_.springs()[i], displacements)[0] >= 0;
    if (pressed == before) break;
  }
}

void WeldNetwork::SolveDynamic(std::span<const Vec6> loads, double time) {
  DropFailedWelds();
  system_.Solve(loads, 1 / time, displacements);
}

Vec6 WeldNetwork::LoadOf(int index) const {
  const SpringSystem::Spring& spring = system_.springs()[index];
  return Scale(system_.StretchOf(spring, displacements), spring.stiffness) * (is_flipped_[index] ? -1 : 1);
}

double WeldNetwork::StrainEnergy() const {
  double energy = 0;
  for (const SpringSystem::Spring& spring : system_.springs()) {
    const Vec6 stretch = system_.StretchOf(spring, displacements);
    energy += Dot(stretch, Scale(stretch, spring.stiffness)) / 2;
  }
  return energy;
}

double WeldNetwork::DeflectedMass() const {
  double sum = 0;
  for (std::size_t i = 0; i < displacements.size(); ++i)
    sum += Dot(displacements[i], nodes()[i].Momentum(displacements[i]));
  return sum;
}

double WeldNetwork::ForceOnRest() const {
  double force = 0;
  for (const int index : to_rest_) force += Length(LoadOf(index).linear());
  return force;
}

}  // namespace tumble
