// The part of the WeldBreaker that checks steady loads, and what it shares with blows.cc.
#include "solver/dynamics/weld/weld_breaker.h"

#include <algorithm>
#include <cmath>

namespace tumble {
namespace {

// In the first round, welds within this fraction of the worst overload break together. It grows with each round, and
// with the number of welds, so that a long crack takes few solves.
constexpr double kSameOverload = 0.01;
constexpr double kWeldsPerStep = 10;
constexpr double kMaxFirstBand = 0.25;
constexpr double kPunchingSpeed = 6;  // m/s. Anything faster is through a wall before that can deflect as a whole.
constexpr double kSmallWeldShare = 0.25;
// A cluster of this many members waits one tick more between iterative solves, and one of four times as many waits two.
constexpr double kMembersPerTick = 100;

// Gives each weld's overload in the last solve, and returns the worst.
double FindOverloads(const Joints& joints, const WeldNetwork& network, std::vector<double>& overloads) {
  overloads.resize(network.welds().size());
  for (int i = 0; i < std::ssize(overloads); ++i)
    overloads[i] = OverloadOf(joints, network.welds()[i], network.LoadOf(i));
  return overloads.empty() ? 0 : std::ranges::max(overloads);
}

}  // namespace

int WeldBreaker::StepsBetweenChecks(const Cluster& cluster) const {
  return context_.settings.tick_steps *
         static_cast<int>(1 + std::sqrt(static_cast<double>(cluster.members.size()) / kMembersPerTick));
}

// A split must cut a weld of the maximum spanning tree, so the least of those bounds its energy. Welds that are much
// smaller than each member's largest are looked at only if the others do not hold the cluster together.
double WeldBreaker::CapacityOf(int index) {
  Cluster& cluster = clusters_[index];
  if (cluster.capacity >= 0) return cluster.capacity;
  double limit = kUnlimited;
  for (const int member : cluster.members) {
    double largest = 0;
    for (const int weld : joints_.of_member[member])
      largest = std::max(largest, joints_.IsIntactWeld(weld) ? FractureEnergy(joints_, weld) : 0);
    limit = std::min(limit, largest * kSmallWeldShare);
  }
  UnionFind sets = clusters_.Connect(cluster, [&](int weld) { return FractureEnergy(joints_, weld) >= limit; });
  cluster.capacity = limit;
  for (const int weld : cluster.welds) {
    const auto [a, b] = joints_.traits[weld].members;
    if (joints_.IsIntactWeld(weld) &&
        sets.Root(clusters_.PlaceOf(cluster, a)) != sets.Root(clusters_.PlaceOf(cluster, b)))
      cluster.capacity = std::min(cluster.capacity, FractureEnergy(joints_, weld));
  }
  return cluster.capacity;
}

// Call after welds have given way. Returns whether the cluster has come apart.
bool WeldBreaker::SplitIfApart(int index) {
  Cluster& cluster = clusters_[index];
  clusters_.MarkCracked(index);
  if (std::ranges::find(splitting_, index) != splitting_.end()) return true;
  UnionFind sets = clusters_.Connect(cluster, [](int) { return true; });
  const int places = static_cast<int>(cluster.members.size()) + (cluster.IsAnchored() ? 1 : 0);
  for (int place = 1; place < places; ++place) {
    if (sets.Root(place) == 0) continue;
    splitting_.push_back(index);
    return true;
  }
  return false;
}

void WeldBreaker::Reconsider(int index) {
  clusters_[index].dormant = 0;
  clusters_[index].capacity = -1;
  SplitIfApart(index);
}

// The indices of the overloads that are above 1 and near the worst, the worst first.
std::vector<int> WeldBreaker::FindWorst(std::span<const double> overloads, int round) {
  std::vector<int> worst;
  if (overloads.empty()) return worst;
  const double first =
      std::min(kSameOverload * (1 + static_cast<double>(overloads.size()) / kWeldsPerStep), kMaxFirstBand);
  const double threshold = std::max(1.0, std::ranges::max(overloads) / (1 + std::ldexp(first, std::min(round, 32))));
  for (int i = 0; i < std::ssize(overloads); ++i) {
    if (overloads[i] > threshold) worst.push_back(i);
  }
  std::ranges::stable_sort(worst, std::greater(), [&](int i) { return overloads[i]; });
  return worst;
}

void WeldBreaker::Break(int weld, const Vec6& load, double overload) {
  joints_.GiveWay(bodies_, weld, static_cast<double>(context_.steps + 1), Length(load.linear()) / overload);
}

WeldNetwork& WeldBreaker::NetworkOf(int index) {
  networks_.resize(clusters_.capacity());
  auto& [serial, network] = networks_[index];
  if (std::exchange(serial, clusters_[index].serial) != clusters_[index].serial)
    network = std::make_unique<WeldNetwork>(bodies_, joints_, clusters_, clusters_[index].members);
  return *network;
}

// Returns the worst overload. `supported` gets a network with supports, if the cluster's own does not do.
double WeldBreaker::SolveSteadyLoads(int index, std::unique_ptr<WeldNetwork>& supported,
                                     std::vector<double>& overloads) {
  Cluster& cluster = clusters_[index];
  const auto solve = [&](WeldNetwork& network) {
    for (std::size_t i = 0; i < cluster.members.size(); ++i)
      network.displacements[i] = clusters_.deflections[cluster.members[i]];
    network.SolveStatic(loads_.LoadsOn(cluster.members));
    for (std::size_t i = 0; i < cluster.members.size(); ++i)
      clusters_.deflections[cluster.members[i]] = network.displacements[i];
    return FindOverloads(joints_, network, overloads);
  };
  if (supported != nullptr) return solve(*supported);
  if (!cluster.IsAnchored()) return solve(NetworkOf(index));
  if (cluster.supported == 0) {
    if (const double worst = solve(NetworkOf(index)); worst <= 1) return worst;
  }
  const std::span<const Touch> supports = loads_.FindSupports();
  if (std::exchange(cluster.supported, supports.empty() ? 0 : 1) == 0 && supports.empty())
    return std::ranges::max(overloads);
  if (supports.empty()) return solve(NetworkOf(index));
  supported = std::make_unique<WeldNetwork>(bodies_, joints_, clusters_, cluster.members, supports);
  return solve(*supported);
}

// Keeps the loads of a cluster that holds, and works out how far they may change before it must be solved again.
void WeldBreaker::RecordSteadyLoads(int index, const WeldNetwork& network, std::span<const double> overloads) {
  Cluster& cluster = clusters_[index];
  cluster.allowance = kUnlimited;
  const double lever = 2 * network.Radius();  // A load anywhere has at most this lever about a weld.
  for (int i = 0; i < std::ssize(overloads); ++i) {
    const int joint = network.welds()[i];
    const JointTraits& weld = joints_.traits[joint];
    const Vec6 load = network.LoadOf(i);
    joints_.states[joint].force = load.linear();
    joints_.states[joint].torque = load.angular();
    if (!joints_.IsIntactWeld(joint)) continue;
    // Its torque may also be taken by a pair of forces.
    const double per_newton = (1 + lever / weld.size) / weld.break_force + lever / weld.break_torque;
    if (per_newton > 0) cluster.allowance = std::min(cluster.allowance, (1 - overloads[i]) / per_newton);
  }
  for (const int member : cluster.members) clusters_.checked_loads[member] = loads_.LoadOn(member);
}

std::vector<WeldBreaker::WeakBond> WeldBreaker::CheckOwnWeight() {
  std::vector<WeakBond> weak;
  for (const int index : clusters_.InUse()) {
    const Cluster& cluster = clusters_[index];
    if (joints_.BondOf(cluster.welds.back()) == nullptr) continue;
    if (cluster.IsAnchored() ? cluster.dormant != 0 : !bodies_.IsAwake(cluster.body)) continue;
    loads_.Begin(cluster);
    loads_.AddWeight();
    std::unique_ptr<WeldNetwork> supported;
    if (!cluster.IsAnchored()) {
      const std::span<const Touch> supports = loads_.FindSupports();
      if (supports.empty()) continue;
      supported = std::make_unique<WeldNetwork>(bodies_, joints_, clusters_, cluster.members, supports);
    }
    std::vector<double> overloads;
    const double worst = SolveSteadyLoads(index, supported, overloads);
    const WeldNetwork& network = supported != nullptr ? *supported : NetworkOf(index);
    if (worst <= 1 && cluster.IsAnchored()) RecordSteadyLoads(index, network, overloads);
    const int joint = network.welds()[std::ranges::max_element(overloads) - overloads.begin()];
    if (worst > 1 && joints_.BondOf(joint) != nullptr) weak.push_back({joint, worst});
  }
  return weak;
}

void WeldBreaker::CheckSteadyLoads(int index, Forces& forces) {
  Cluster& cluster = clusters_[index];
  loads_.Begin(cluster);
  const std::array disturbed = {loads_.AddContacts(), loads_.AddJoints(), loads_.AddForces(forces)};
  if (cluster.dormant != 0 && !disturbed[0] && !disturbed[1] && !disturbed[2]) return;
  cluster.dormant = 0;
  double change = 0;
  for (const int member : cluster.members)
    change += SizeOfLoad(loads_.LoadOn(member) - clusters_.checked_loads[member], bodies_.traits[member]);
  if (change <= cluster.allowance) return;

  std::unique_ptr<WeldNetwork> supported;
  std::vector<double> overloads;
  double worst = SolveSteadyLoads(index, supported, overloads);
  WeldNetwork& network = supported != nullptr ? *supported : NetworkOf(index);
  const StepSettings& settings = context_.settings;
  const int wait = network.IsDirect() ? 1 : StepsBetweenChecks(cluster);
  cluster.next_check = context_.steps + wait;
  cluster.allowance = -1;
  cluster.is_pushed = disturbed[2] ? 1 : 0;
  const bool was_overloaded = cluster.overloaded_for > 0;
  // An anchor takes any momentum for as long as it holds, so a higher load must break it sooner. But something fast is
  // only a blow, whose energy limits what it can break.
  const bool is_rammed = worst > 1 && cluster.IsAnchored() && disturbed[0];
  const bool is_fast = loads_.top_speed() > kPunchingSpeed && supported == nullptr;
  const double haste = is_rammed && !is_fast ? std::sqrt(std::max(worst - 1, 1.0)) : 1;
  cluster.overloaded_for = worst > 1 ? cluster.overloaded_for + settings.step * (was_overloaded ? wait : 1) * haste : 0;
  if (is_rammed && is_fast) {
    loads_.Begin(cluster);
    loads_.AddContacts();
    return DeliverPulse(index, cluster.overloaded_for, cluster.overloaded_for);
  }
  if (worst > 1 && cluster.overloaded_for <= tuning::kYieldTime) return;  // It may be a spike.
  for (int round = 0; worst > 1; ++round) {
    for (const int i : FindWorst(overloads, round)) Break(network.welds()[i], network.LoadOf(i), overloads[i]);
    if (SplitIfApart(index)) return;
    network.SolveStatic(loads_.LoadsOn(cluster.members));
    worst = FindOverloads(joints_, network, overloads);
  }
  cluster.overloaded_for = 0;
  RecordSteadyLoads(index, network, overloads);
}

void WeldBreaker::CheckSteadyLoads(Forces& forces, bool tick) {
  delivered_.clear();
  spent_.clear();
  for (const int index : clusters_.InUse()) {
    const Cluster& cluster = clusters_[index];
    if (!cluster.is_breakable || (!cluster.IsAnchored() && !bodies_.IsAwake(cluster.body))) continue;
    CheckJerk(index);
    if (CanBreak(index) && (tick || cluster.overloaded_for > 0) && context_.steps >= cluster.next_check)
      CheckSteadyLoads(index, forces);
  }
}

}  // namespace tumble
