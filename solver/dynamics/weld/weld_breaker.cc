#include "solver/dynamics/weld/weld_breaker.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tumble {
namespace {

// In the first round, welds within this fraction of the worst overload break together. It doubles with each round, so
// that a long crack takes few solves.
constexpr double kSameOverload = 0.01;
// Repeated impacts are checked again once their energy has grown by this factor.
constexpr double kRecheckGrowth = 1.5;
constexpr double kNoLoad = 1e-6;        // A weld that takes less of a unit load than this is not in its path.
constexpr double kIrresistible = 1e30;  // Kilograms.

// The largest factor by which `load` can be added to `steady` within `strength`.
double FactorToBreak(Vec3 steady, Vec3 load, double strength) {
  const double squared = LengthSquared(load);
  if (squared == 0 || std::isinf(strength)) return kUnlimited;
  const double along = Dot(steady, load);
  const double room = std::max(Square(strength) - LengthSquared(steady), 0.0);
  return (std::sqrt(along * along + squared * room) - along) / squared;
}

// Where an impact acts on its body a (0) or b (1), and the mass that meets there.
std::pair<ContactPatch, double> PatchOf(const Bodies& bodies, const Impact& impact, int side) {
  const std::span<const Impact::Axis> normals = std::span(impact.normals).first(impact.points);
  const Vec3 normal = normals[0].direction;
  std::array<Vec3, 2> lever{};
  std::array<Vec3, 2> spin{};
  for (const Impact::Axis& axis : normals) {
    for (const int i : {0, 1}) {
      lever[i] += axis.lever[i] / impact.points;
      spin[i] += axis.spin[i] / impact.points;
    }
  }
  const int body = impact.body_ids[side];
  ContactPatch patch = {body, impact.body_ids[1 - side],
                        bodies.motion[body].displacement.position + impact.ArmAt(side, lever[side]),
                        side == 0 ? -normal : normal, 0};
  for (const Impact::Axis& axis : normals)
    patch.radius = std::max(patch.radius, Length(axis.lever[side] - lever[side]));
  return {patch,
          1 / (impact.inverse_mass[0] + impact.inverse_mass[1] + Dot(lever[0], spin[0]) + Dot(lever[1], spin[1]))};
}

}  // namespace

bool WeldBreaker::CanBreak(int index) const {
  return index != kNone && clusters_[index].is_breakable && std::ranges::find(splitting_, index) == splitting_.end();
}

WeldNetwork& WeldBreaker::NetworkOf(int index) {
  networks_.resize(clusters_.size());
  std::unique_ptr<WeldNetwork>& network = networks_[index];
  if (network == nullptr || network->serial() != clusters_[index].serial)
    network = std::make_unique<WeldNetwork>(bodies_, joints_, clusters_, clusters_[index]);
  return *network;
}

void WeldBreaker::Break(int weld, bool by_impact) {
  joints_.Break(weld, static_cast<double>(context_.steps + 1));
  if (!by_impact) return;
  fractured_.push_back(weld);
  const double until = static_cast<double>(context_.steps) + tuning::kCrumbleTime / context_.settings.step;
  for (const int member : joints_.traits[weld].members) {
    if (bodies_.IsSimulated(member)) clusters_.crumbles_until[member] = until;
  }
}

// Breaks the welds whose overload is above 1 and near the worst. Returns whether there are any.
bool WeldBreaker::BreakWorst(const Cluster& cluster, std::span<const double> overloads, int round, bool by_impact) {
  const double worst = std::ranges::max(overloads);
  const double threshold = std::max(1.0, worst / (1 + std::ldexp(kSameOverload, std::min(round, 32))));
  for (std::size_t i = 0; i < overloads.size(); ++i) {
    if (overloads[i] > threshold) Break(cluster.welds[i], by_impact);
  }
  return worst > threshold;
}

// In so short a time the rest of the cluster stands still, so only a struck member's own welds resist.
bool WeldBreaker::KnockOut(const Cluster& cluster, const Blow& blow) {
  const double whole_inverse_mass = cluster.IsAnchored() ? 0 : bodies_.mass[cluster.body].inverse_mass;
  const auto velocity_of = [&](int member) {
    if (!bodies_.IsSimulated(member)) return Vec3{};
    const Vec3 share = loads_.LoadOn(member).linear();
    return share * (blow.impulse / (blow.mass * Length(share) + 1 / bodies_.OwnMass(member).inverse_mass));
  };
  std::vector<int> welds;
  for (const int member : cluster.members) {
    const Vec3 velocity = velocity_of(member);
    if (LengthSquared(velocity) == 0) continue;
    const std::size_t first = welds.size();
    double needed = 0;
    Vec3 against_neighbours{};
    for (const int joint : joints_.of_member[member]) {
      if (joints_.merged[joint] == 0 || joints_.broken[joint] != 0) continue;
      const JointTraits& weld = joints_.traits[joint];
      needed += std::isinf(weld.break_force) ? kUnlimited : FractureEnergy(weld);
      against_neighbours += velocity - velocity_of(weld.members[weld.members[0] == member ? 1 : 0]);
      welds.push_back(joint);
    }
    const double mass = 1 / bodies_.OwnMass(member).inverse_mass;
    const double speed =
        std::max(Dot(against_neighbours, Normalized(velocity)), 0.0) / static_cast<double>(welds.size() - first);
    if (mass * (1 - mass * whole_inverse_mass) * Square(speed) / 2 <= needed) welds.resize(first);
  }
  SortUnique(welds);
  for (const int weld : welds) Break(weld, true);
  return !welds.empty();
}

void WeldBreaker::Strike(int index, const Blow& blow) {
  Cluster& cluster = clusters_[index];
  cluster.dormant = 0;
  if (KnockOut(cluster, blow)) return splitting_.push_back(index);
  WeldNetwork& network = NetworkOf(index);
  std::vector<double> overloads(cluster.welds.size());
  double spent = 0;
  for (int round = 0;; ++round) {
    network.Solve(loads_.loads());
    const double moved = blow.mass + network.ModalMass();
    const double energy = moved > 0 ? Square(blow.impulse) / (2 * moved) - spent : 0;
    if (energy <= 0 || network.ElasticEnergy() <= 0) return;
    const double peak_force = std::sqrt(energy / network.ElasticEnergy());
    for (std::size_t i = 0; i < overloads.size(); ++i) {
      const JointTraits& weld = joints_.traits[cluster.welds[i]];
      const JointState& steady = joints_.states[cluster.welds[i]];
      const auto [force, torque] = network.weld_loads()[i];
      const double factor = std::min(FactorToBreak(steady.force, force, weld.break_force),
                                     FactorToBreak(steady.torque, torque, weld.break_torque));
      const bool in_path = Length(force) + Length(torque) / weld.size > kNoLoad && factor < kUnlimited;
      overloads[i] = in_path ? peak_force / std::max(factor, 1 / kUnlimited) : 0;
    }
    const std::size_t before = fractured_.size();
    if (!BreakWorst(cluster, overloads, round, true)) return;
    for (const int weld : std::span(fractured_).subspan(before)) spent += FractureEnergy(joints_.traits[weld]);
    cluster.allowance = -1;
    if (!network.IsWhole()) return splitting_.push_back(index);
  }
}

bool WeldBreaker::Crumbles(const Impact& impact) const {
  const auto is_fresh = [this](int member) {
    return clusters_.crumbles_until[member] > static_cast<double>(context_.steps);
  };
  return std::ranges::any_of(std::array{0, 1}, [&](int side) {
    const int index = clusters_.IndexOf(impact.body_ids[side]);
    return CanBreak(index) && std::ranges::any_of(clusters_.MembersOf(impact.body_ids[1 - side]), is_fresh) &&
           PatchOf(bodies_, impact, side).second * Square(impact.speed) / 2 > clusters_[index].capacity;
  });
}

void WeldBreaker::CheckImpacts(std::span<const Impact* const> impacts, double min_mass) {
  // Each is a cluster, the body that strikes it, an impact, and the cluster's side of that.
  std::vector<std::tuple<int, int, int, int>> hits;
  for (int i = 0; i < std::ssize(impacts); ++i) {
    for (const int side : {0, 1}) {
      const int index = clusters_.IndexOf(impacts[i]->body_ids[side]);
      if (CanBreak(index)) hits.emplace_back(index, impacts[i]->body_ids[1 - side], i, side);
    }
  }
  std::ranges::sort(hits);
  for (auto first = hits.begin(), last = first; first != hits.end(); first = last) {
    const auto [index, striker, unused_impact, unused_side] = *first;
    last = std::find_if(first, hits.end(),
                        [&](const auto& hit) { return std::get<0>(hit) != index || std::get<1>(hit) != striker; });
    double mass = min_mass;
    double speed = 0;
    for (const auto& [cluster, other, i, side] : std::span(first, last)) {
      mass = std::max(mass, PatchOf(bodies_, *impacts[i], side).second);
      speed = std::max(speed, impacts[i]->speed);
    }
    // A light body that rattles between a heavy one and the cluster passes on the heavy one's energy bit by bit.
    auto& [energy, checked] = delivered_[{index, striker}];
    energy += mass * Square(speed) / 2;
    if (!CanBreak(index) || energy <= std::max(clusters_[index].capacity, kRecheckGrowth * checked)) continue;
    checked = energy;
    mass = 2 * energy / Square(speed);
    loads_.Begin(clusters_[index]);
    for (const auto& [cluster, other, i, side] : std::span(first, last)) {
      const ContactPatch patch = PatchOf(bodies_, *impacts[i], side).first;
      loads_.AddOver(patch, patch.normal / static_cast<double>(last - first), {});
    }
    Strike(index, {mass * speed, mass});
  }
}

void WeldBreaker::CheckImpulse(int member, const Vec6& impulse) {
  const int index = clusters_.IndexOf(member);
  if (!CanBreak(index) || Dot(impulse, impulse) == 0) return;
  loads_.Begin(clusters_[index]);
  loads_.Add(member, impulse);
  Strike(index, {loads_.Normalise(), 0});
}

void WeldBreaker::CheckKeyedAgainst(int keyed, int member) {
  const int index = clusters_.IndexOf(member);
  if (clusters_[index].supported != 0) clusters_[index].allowance = -1;
  if (joints_.DisablesCollision(member, keyed)) return;
  const double step = context_.settings.step;
  const Motion& motion = bodies_.motion[keyed];
  std::vector<Touch> touches;
  FindTouches(bodies_, pairs_.layers(), member, keyed, bodies_.state[keyed].surface_speed * step, touches);
  const auto speed_at = [&](const Touch& touch) {
    return Dot(motion.velocity.linear + Cross(motion.velocity.angular, touch.point - motion.displacement.position),
               touch.normal);
  };
  const double yield = tuning::kYieldStrain * bodies_.traits[member].size;
  std::erase_if(touches, [&](const Touch& touch) {
    return speed_at(touch) <= tuning::kMinDriveSpeed || speed_at(touch) * step - touch.gap < yield;
  });
  if (touches.empty()) return;
  loads_.Begin(clusters_[index]);
  for (const Touch& touch : touches)
    loads_.AddAt(member, touch.point, touch.normal / static_cast<double>(touches.size()), {});
  Strike(index, {kIrresistible * speed_at(std::ranges::max(touches, {}, speed_at)), kIrresistible});
}

void WeldBreaker::CheckKeyed(std::span<const int> moving) {
  bool any = false;
  for (int index = 0; index < clusters_.size() && !any; ++index) any = clusters_[index].IsAnchored() && CanBreak(index);
  for (const int keyed : any ? moving : std::span<const int>()) {
    const double margin = bodies_.state[keyed].surface_speed * context_.settings.step;
    for (const int member : FindAnchoredNear(bodies_, pairs_, keyed, margin)) {
      if (CanBreak(clusters_.IndexOf(member))) CheckKeyedAgainst(keyed, member);
    }
  }
}

// A rope that snaps taut, or a joint that reaches its limit, stops a free cluster within one step. That is an impact.
void WeldBreaker::CheckJerk(int index) {
  const Cluster& cluster = clusters_[index];
  if (cluster.IsAnchored() || !bodies_.InMechanism(cluster.body)) return;
  const JointedState& jointed = bodies_.jointed[cluster.body];
  const Velocity jump = jointed.last_change - jointed.lag * 2;
  const Vec6 impulse = bodies_.MomentumOf(cluster.body, jump);
  const double energy = Dot(impulse, ToVec6(jump)) / 2;
  const double speed = Length(jump.linear) + Length(jump.angular) * bodies_.mass[cluster.body].max_extent;
  const double weight = Length(context_.settings.gravity) * context_.settings.step;
  if (speed < tuning::kMinJerk * weight || energy <= cluster.capacity) return;
  loads_.Begin(cluster);
  if (!loads_.AddJoints()) return;
  const double force = loads_.Normalise();
  const double blow = force * context_.settings.step / bodies_.activity[cluster.body].multiplier;
  Strike(index, {blow, Square(blow) / (2 * energy)});
}

// Returns the worst overload. If the cluster holds, writes the welds' loads and the cluster's margins.
double WeldBreaker::SolveSteadyLoads(int index, std::vector<double>& overloads) {
  Cluster& cluster = clusters_[index];
  WeldNetwork& network = NetworkOf(index);
  const auto measure = [&] {
    overloads.clear();
    for (std::size_t i = 0; i < cluster.welds.size(); ++i)
      overloads.push_back(
          joints_.traits[cluster.welds[i]].Overload(network.weld_loads()[i].force, network.weld_loads()[i].torque));
    return std::ranges::max(overloads);
  };
  network.Solve(loads_.loads());
  double worst = measure();
  const std::span<const Touch> supports =
      worst > 1 && cluster.IsAnchored() ? loads_.FindSupports() : std::span<const Touch>();
  cluster.supported = supports.empty() ? 0 : 1;
  if (!supports.empty()) {
    network.Solve(loads_.loads(), supports);
    worst = measure();
  }
  cluster.allowance = -1;
  if (worst > 1) return worst;  // It may be a spike, which later impacts must not add to.
  cluster.allowance = cluster.capacity = kUnlimited;
  for (int i = 0; i < std::ssize(cluster.welds); ++i) {
    const int joint = cluster.welds[i];
    const JointTraits& weld = joints_.traits[joint];
    const auto [force, torque] = network.weld_loads()[i];
    joints_.states[joint].force = force;
    joints_.states[joint].torque = torque;
    if (joints_.broken[joint] != 0 || !weld.IsBreakable()) continue;
    // A load anywhere has at most this lever about the weld, and its torque may be taken by a pair of forces.
    const double lever = 2 * network.radius();
    cluster.allowance = std::min({cluster.allowance, (weld.break_force - Length(force)) / (1 + lever / weld.size),
                                  (weld.break_torque - Length(torque)) / lever});
    const double capacity = std::min(network.Capacity(i), FractureEnergy(weld));
    cluster.capacity = std::min(cluster.capacity, capacity * Square(std::max(1 - overloads[i], 0.0)));
  }
  for (std::size_t i = 0; i < cluster.members.size(); ++i)
    clusters_.checked_loads[cluster.members[i]] = loads_.loads()[i];
  return worst;
}

void WeldBreaker::CheckSteadyLoads(int index, Forces& forces) {
  Cluster& cluster = clusters_[index];
  loads_.Begin(cluster);
  const std::array disturbed = {loads_.AddContacts(), loads_.AddJoints(), loads_.AddForces(forces)};
  if (cluster.dormant != 0 && !disturbed[0] && !disturbed[1] && !disturbed[2]) return;
  cluster.dormant = 0;
  double change = 0;
  for (std::size_t i = 0; i < cluster.members.size(); ++i) {
    const int member = cluster.members[i];
    change += SizeOfLoad(loads_.loads()[i] - clusters_.checked_loads[member], bodies_.traits[member]);
  }
  if (change <= cluster.allowance) return;

  std::vector<double> overloads;
  cluster.overloaded_for = SolveSteadyLoads(index, overloads) > 1 ? cluster.overloaded_for + context_.settings.step : 0;
  if (cluster.overloaded_for <= tuning::kYieldTime) return;
  for (int round = 0; BreakWorst(cluster, overloads, round, false); ++round) {
    if (!NetworkOf(index).IsWhole()) return splitting_.push_back(index);
    SolveSteadyLoads(index, overloads);
  }
  cluster.overloaded_for = 0;
}

void WeldBreaker::CheckSteadyLoads(Forces& forces, bool tick) {
  delivered_.clear();
  for (int index = 0; index < clusters_.size(); ++index) {
    const Cluster& cluster = clusters_[index];
    if (!cluster.is_breakable || (!cluster.IsAnchored() && !bodies_.IsAwake(cluster.body))) continue;
    CheckJerk(index);
    if (CanBreak(index) && (tick || cluster.overloaded_for > 0)) CheckSteadyLoads(index, forces);
  }
}

}  // namespace tumble
