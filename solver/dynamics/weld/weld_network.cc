#include "solver/dynamics/weld/weld_network.h"

#include <algorithm>
#include <cmath>

namespace tumble {
namespace {

constexpr double kGyrationSquared = 1.0 / 12;  // Of a square section, as a fraction of its side squared.
constexpr double kSupportStiffness = 100;      // A multiple of the stiffest weld's, so that a support takes the weight.
constexpr double kSurfaceStiffness = 4;        // The same, for the surface of a member that is struck.
constexpr int kMaxSupportRevisions = 6;
constexpr double kMinModulus = 1e-100;  // For welds that have no strength at all.

Mat3 ToMat3(const Symmetric3& m) { return {{Vec3{m.xx, m.xy, m.xz}, Vec3{m.xy, m.yy, m.yz}, Vec3{m.xz, m.yz, m.zz}}}; }

}  // namespace

WeldNetwork::WeldNetwork(const Bodies& bodies, const Joints& joints, const Clusters& clusters, const Cluster& cluster)
    : joints_(joints), serial_(cluster.serial), anchored_(cluster.IsAnchored()), members_(cluster.members) {
  const int count = static_cast<int>(members_.size());
  const auto index_of = [&](int body) {
    return bodies.IsSimulated(body) ? static_cast<int>(std::ranges::lower_bound(members_, body) - members_.begin())
                                    : kNone;
  };
  std::vector<Edge> edges;
  for (const int weld : cluster.welds) {
    const Edge ends = {index_of(joints.traits[weld].members[0]), index_of(joints.traits[weld].members[1])};
    springs_.push_back({weld, ends});
    if (std::min(ends[0], ends[1]) != kNone) edges.push_back(ends);
  }
  places_ = EliminationOrder(count, edges);
  for (Edge& edge : edges) edge = {places_[edge[0]], places_[edge[1]]};
  matrix_ = BlockCholesky(count, edges);

  centre_ = anchored_ ? clusters.ReferenceOf(members_[0]).position : cluster.reference.position;
  nodes_.resize(count);
  Mat3 inertia{};
  for (int i = 0; i < count; ++i) {
    const Pose& pose = clusters.ReferenceOf(members_[i]);
    const Mass& mass = bodies.OwnMass(members_[i]);
    const Node& node =
        nodes_[places_[i]] = {pose.position - centre_, 1 / mass.inverse_mass,
                              RotateDiagonal(ToMatrix(pose.orientation), Reciprocal(mass.inverse_inertia))};
    mass_ += node.mass;
    radius_ = std::max(radius_, Length(node.position) + mass.max_extent);
    inertia = inertia + ToMat3(node.inertia) +
              (kUnitMatrix * LengthSquared(node.position) + Outer(node.position, -node.position)) * node.mass;
  }
  inverse_inertia_ = Inverse(inertia * (1 / mass_)) * (1 / mass_);

  for (Spring& spring : springs_) {
    const JointTraits& weld = joints.traits[spring.joint];
    const int own = spring.nodes[0] != kNone ? 0 : 1;
    const Pose& pose = clusters.ReferenceOf(weld.members[own]);
    const Vec3 anchor = pose.position - centre_ + Rotate(pose.orientation, weld.on_members[own].anchor);
    double length = 0;
    for (const int side : {0, 1}) {
      if (spring.nodes[side] == kNone) continue;
      spring.nodes[side] = places_[spring.nodes[side]];
      spring.arms[side] = anchor - nodes_[spring.nodes[side]].position;
      length += Length(spring.arms[side]);
    }
    spring.block = matrix_.BlockOf(spring.nodes[0], spring.nodes[1]);
    spring.stiffness = Square(weld.size) / std::max(length, weld.size / 2);
    spring.angular_stiffness = spring.stiffness * Square(weld.size) * kGyrationSquared;
    max_stiffness_ = std::max(max_stiffness_, spring.stiffness);
    radius_ = std::max(radius_, Length(anchor));
  }
  displacements_.resize(count);
  weld_loads_.resize(springs_.size());
  SetModulus();
}

void WeldNetwork::SetModulus() {
  std::vector<double> moduli;
  for (const Spring& spring : springs_) {
    const JointTraits& weld = joints_.traits[spring.joint];
    if (!weld.IsBreakable()) continue;
    moduli.push_back(
        std::min(weld.break_force / (weld.size * spring.stiffness), weld.break_torque / spring.angular_stiffness) /
        tuning::kYieldStrain);
  }
  TUMBLE_ASSERT(!moduli.empty());
  const auto median = moduli.begin() + std::ssize(moduli) / 2;
  std::ranges::nth_element(moduli, median);
  modulus_ = std::clamp(*median, kMinModulus, kUnlimited);
}

double WeldNetwork::Capacity(int weld) const {
  const Spring& spring = springs_[weld];
  const JointTraits& joint = joints_.traits[spring.joint];
  return std::min(Square(joint.break_force) / spring.stiffness, Square(joint.break_torque) / spring.angular_stiffness) /
         (2 * modulus_);
}

bool WeldNetwork::IsWhole() const {
  const int anchor = static_cast<int>(nodes_.size());
  UnionFind sets(anchor + 1);
  if (!anchored_) sets.Unite(0, anchor);
  for (const Spring& spring : springs_) {
    const auto [a, b] = spring.nodes;
    if (joints_.broken[spring.joint] == 0) sets.Unite(a == kNone ? anchor : a, b == kNone ? anchor : b);
  }
  for (int node = 1; node <= anchor; ++node) {
    if (sets.Root(node) != 0) return false;
  }
  return true;
}

int WeldNetwork::NodeOf(int member) const {
  return places_[std::ranges::lower_bound(members_, member) - members_.begin()];
}

Vec6 WeldNetwork::RowOf(const Touch& support) const {
  return {support.normal, Cross(support.point - centre_ - nodes_[NodeOf(support.body)].position, support.normal)};
}

void WeldNetwork::Factor(std::span<const Touch> supports, const std::vector<bool>& pressed) {
  matrix_.Clear();
  for (const Spring& spring : springs_) {
    if (joints_.broken[spring.joint] != 0) continue;
    const auto [a, b] = spring.nodes;
    for (const Vec3& axis : kUnitMatrix.columns) {
      matrix_.AddOuter(spring.block, a, {axis, Cross(spring.arms[0], axis)}, b, {-axis, Cross(axis, spring.arms[1])},
                       spring.stiffness);
      matrix_.AddOuter(spring.block, a, {{}, axis}, b, {{}, -axis}, spring.angular_stiffness);
    }
  }
  for (std::size_t i = 0; i < supports.size(); ++i) {
    if (pressed[i])
      matrix_.AddOuter(kNone, NodeOf(supports[i].body), RowOf(supports[i]), kNone, {},
                       kSupportStiffness * max_stiffness_);
  }
  // A free cluster is held at one member. Its relieved loads add up to nothing, so that takes no force.
  for (int i = 0; i < 6 && !anchored_; ++i) {
    Vec6& column = matrix_.Diagonal(matrix_.size() - 1)[i];
    column.Set(i, column[i] + max_stiffness_ * (i < 3 ? 1 : Square(radius_)));
  }
  matrix_.Factor();
}

// Inertia relief: subtracts from each member's load what its share of the whole cluster's acceleration takes.
void WeldNetwork::Relieve(std::span<Vec6> loads) const {
  Vec3 force{};
  Vec3 torque{};
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    force += loads[i].linear();
    torque += loads[i].angular() + Cross(nodes_[i].position, loads[i].linear());
  }
  const Vec3 angular = inverse_inertia_ * torque;
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    const Node& node = nodes_[i];
    loads[i] -= Vec6((force / mass_ + Cross(angular, node.position)) * node.mass, node.inertia * angular);
  }
}

void WeldNetwork::Solve(std::span<const Vec6> loads, std::span<const Touch> supports) {
  TUMBLE_ASSERT(loads.size() == nodes_.size() && (anchored_ || supports.empty()));
  std::vector<Vec6> by_node(loads.size());
  for (std::size_t i = 0; i < loads.size(); ++i) by_node[places_[i]] = loads[i];
  if (!anchored_) Relieve(by_node);
  const std::ptrdiff_t broken =
      std::ranges::count_if(springs_, [this](const Spring& spring) { return joints_.broken[spring.joint] != 0; });
  std::vector<bool> pressed(supports.size(), true);
  for (int revision = 0; revision < kMaxSupportRevisions; ++revision) {
    if (factored_with_ != broken || !supports.empty()) Factor(supports, pressed);
    factored_with_ = supports.empty() ? broken : kNone;
    displacements_ = by_node;
    matrix_.Solve(displacements_);
    const std::vector<bool> before = pressed;
    for (std::size_t i = 0; i < supports.size(); ++i)
      pressed[i] = Dot(RowOf(supports[i]), displacements_[NodeOf(supports[i].body)]) <= 0;
    if (pressed == before) break;
  }
  work_ = surface_work_ = 0;
  for (const Vec6& load : loads) surface_work_ += LengthSquared(load.linear()) / (kSurfaceStiffness * max_stiffness_);
  for (std::size_t node = 0; node < nodes_.size(); ++node) work_ += Dot(by_node[node], displacements_[node]);
  for (std::size_t weld = 0; weld < springs_.size(); ++weld) {
    const Spring& spring = springs_[weld];
    const auto at_anchor = [&](int side) {
      if (spring.nodes[side] == kNone || joints_.broken[spring.joint] != 0) return Vec6{};
      const Vec6& moved = displacements_[spring.nodes[side]];
      return Vec6(moved.linear() + Cross(moved.angular(), spring.arms[side]), moved.angular());
    };
    const Vec6 stretch = at_anchor(1) - at_anchor(0);
    weld_loads_[weld] = {stretch.linear() * spring.stiffness, stretch.angular() * spring.angular_stiffness};
  }
}

double WeldNetwork::ElasticEnergy() const { return (work_ + surface_work_) / (2 * modulus_); }

// Rayleigh's method: the mass of the deflected shape, if the loaded point deflects by 1. A free cluster's rigid motion
// is no part of that shape.
double WeldNetwork::ModalMass() const {
  std::vector<Vec6> momenta;
  momenta.reserve(nodes_.size());
  for (std::size_t i = 0; i < nodes_.size(); ++i)
    momenta.emplace_back(displacements_[i].linear() * nodes_[i].mass, nodes_[i].inertia * displacements_[i].angular());
  if (!anchored_) Relieve(momenta);
  double sum = 0;
  for (std::size_t i = 0; i < nodes_.size(); ++i) sum += Dot(momenta[i], displacements_[i]);
  return work_ > 0 ? std::max(sum, 0.0) / Square(work_) : 0;
}

}  // namespace tumble
