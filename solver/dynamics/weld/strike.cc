#include "solver/dynamics/weld/strike.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <queue>
#include <tuple>
#include <utility>

namespace tumble {
namespace {

constexpr double kPeakFactor = 2.06;  // A little over 2, because the times that are tried miss the peak.
constexpr int kMaxTimes = 40;
constexpr double kSettledShare = 0.2;    // Of a blow's work. See HasSettled().
constexpr double kSettledGrowth = 0.02;  // An impulse that grows by less in four times the time has all arrived.
constexpr double kDentShare = 0.3;       // Of a striker's radius: that of the dent, for the surface's stiffness.

// These are overloads.
constexpr double kFarFromBreaking = 0.2;  // Under this, the time grows fourfold.
constexpr double kHarmless = 0.6;         // This leaves room for a stress that rises again where the cluster is held.
constexpr double kSpentOverload = 0.5;    // Under this, a blow drives its cracks no further.
constexpr double kMinOwnOverload = 0.01;  // A weld that a blow loads by less is not that blow's to break.

// These are numbers of members.
constexpr std::size_t kFirstRegion = 32;
constexpr std::size_t kSmallRegion = 100;
constexpr std::size_t kLargeRegion = 250;

constexpr double kMaxForceOnRest = 0.4;  // A region grows once it passes on this fraction of the blow.
constexpr int kChecksPerDeepBlow = 4;
constexpr double kBrittleShare = 0.4;   // Of a bond's strength. If a crack runs under less, it is brittle.
constexpr double kDeflectingShare = 3;  // Of the strain energy. The blow goes on pushing while the cracks run.

}  // namespace

WeldBreaker::Cost WeldBreaker::Strike::Run() {
  Grow(kFirstRegion);
  if (network_->welds().empty()) return {};
  int exponent = 0;
  std::frexp(network_->ResponseTime(struck_), &exponent);
  const auto by_impulse = [this](int weld) { return HasImpactTime(weld); };
  const bool has_others = !std::ranges::all_of(network_->welds(), by_impulse);
  const bool goes_on = std::ranges::none_of(network_->welds(), by_impulse) || RunImpulses(exponent);
  if (goes_on && has_others) RunForces(exponent);
  return {spent_, owed_};
}

// The impulse only grows with time, so this goes on until it stops growing. Returns false if the blow ends first.
bool WeldBreaker::Strike::RunImpulses(int exponent) {
  by_impulse_ = true;
  double last_worst = 0;
  for (int tries = 0; tries < kMaxTimes; ++tries, exponent += 2) {
    const double time = std::ldexp(1, exponent - 1);
    Solve(time);
    while (PassesOnMuch()) {
      if (HasPeaked(last_worst)) return true;
      GrowAndSolve(time);
    }
    const double worst = std::ranges::max(overloads_);
    if (worst > 1 && !Crack(time)) return false;
    if (std::abs(worst - std::exchange(last_worst, worst)) <= kSettledGrowth * worst) break;
  }
  return true;
}

void WeldBreaker::Strike::RunForces(int exponent) {
  by_impulse_ = false;
  double last_energy = 0;
  double last_worst = 0;
  for (int tries = 0; tries < kMaxTimes; ++tries) {
    const double time = std::ldexp(1, exponent - 1);
    Solve(time);
    while (PassesOnMuch()) {
      if (IsHarmless(last_worst)) return;
      GrowAndSolve(time);
    }
    const double worst = std::ranges::max(overloads_);
    if (worst > 1 && !Crack(time)) break;
    last_worst = worst;
    const double energy = network_->StrainEnergy() * Square(force_);
    const bool fades = energy < std::exchange(last_energy, energy);
    if (fades && (energy < breaker_.CapacityOf(index_) * Square(kFarFromBreaking) || HasSettled(time))) break;
    exponent += worst < kFarFromBreaking ? 2 : 1;
  }
}

// Adds members to the region, breadth first, until it has `more` than those that are struck.
void WeldBreaker::Strike::Grow(std::size_t more) {
  thread_local std::vector<bool> is_in;
  is_in.assign(breaker_.bodies_.size(), false);
  for (const int member : region_) is_in[member] = true;
  for (; visited_ < region_.size() && region_.size() < struck_ + more; ++visited_) {
    for (const int weld : joints_.of_member[region_[visited_]]) {
      const int other = joints_.IsIntactWeld(weld) ? joints_.OtherMember(weld, region_[visited_]) : kNone;
      if (other == kNone || is_in[other] || !breaker_.bodies_.IsSimulated(other)) continue;
      is_in[other] = true;
      region_.push_back(other);
    }
  }
  is_whole_ = visited_ == region_.size() || region_.size() == breaker_.clusters_[index_].members.size();
  std::vector<Vec6> guess = network_ ? std::move(network_->displacements) : std::vector<Vec6>();
  network_.emplace(breaker_.bodies_, joints_, breaker_.clusters_, region_);
  std::ranges::copy(guess, network_->displacements.begin());
}

bool WeldBreaker::Strike::PassesOnMuch() const { return !is_whole_ && network_->ForceOnRest() > kMaxForceOnRest; }

// A large cluster is solved whole only now and then. For the blows in between, all but a region is held still.
void WeldBreaker::Strike::GrowAndSolve(double time) {
  Cluster& cluster = breaker_.clusters_[index_];
  if (region_.size() >= kLargeRegion && cluster.members.size() >= kLargeCluster && !is_deep_) {
    is_whole_ = breaker_.context_.steps < cluster.next_deep_blow;
    if (is_whole_) return;
    is_deep_ = true;
    cluster.next_deep_blow =
        breaker_.context_.steps + std::int64_t{kChecksPerDeepBlow} * breaker_.StepsBetweenChecks(cluster);
  }
  Grow(3 * region_.size());
  Solve(time);
}

// Whether more time would not change the shape of the response, because it is static or the cluster moves as one.
bool WeldBreaker::Strike::HasSettled(double time) const {
  const double most = (1 - kSettledShare) * work_;
  return is_whole_ && (2 * network_->StrainEnergy() > most || Square(time) * network_->RigidMobility(loads_) > most);
}

bool WeldBreaker::Strike::HasPeaked(double last_worst) const {
  return region_.size() > kSmallRegion && std::ranges::max(overloads_) < std::min(last_worst, kHarmless);
}

// Whether the rest of the cluster need not be looked at, because the stress is low and has passed its peak, or
// would be low even if all of the blow's energy went into it. It only spreads with time.
bool WeldBreaker::Strike::IsHarmless(double last_worst) const {
  if (HasPeaked(last_worst)) return true;
  const double scale = std::sqrt((blow_.energy - spent_) / network_->StrainEnergy());
  for (int i = 0; i < std::ssize(overloads_); ++i) {
    if (OverloadOf(joints_, network_->welds()[i], network_->LoadOf(i) * scale) > kHarmless) return false;
  }
  return true;
}

double WeldBreaker::Strike::ForceAt(double time, double compliance) const {
  const double per_second = kPeakFactor * time / (Square(time) + blow_.mass * compliance);
  return blow_.momentum * (per_second * blow_.duration > 1 ? 1 / blow_.duration : per_second);
}

// The force of the blow that one weld's load is measured by.
double WeldBreaker::Strike::ForceOn(int weld) const {
  return HasImpactTime(weld) ? impulse_ / std::max(joints_.traits[weld].impact_time, blow_.duration) : force_;
}

// The surface dents until it can bear the force, or until the striker has no more to press with. The members under
// the dent share the force, so that it does not knock out a small one.
void WeldBreaker::Strike::SpreadOverDent(double force, std::span<Vec6> loads) const {
  const int weld = network_->welds()[0];
  const Bond* bond = joints_.BondOf(weld);
  if (bond == nullptr) return;
  const double squared = std::min(Square(blow_.radius), force / (std::numbers::pi * bond->strengths.shear));
  const std::span<const SpringSystem::Node> nodes = network_->nodes();
  Vec3 centre{};
  Vec3 total{};
  for (int i = 0; i < struck_; ++i) {
    centre += nodes[i].position / struck_;
    total += loads[i].linear();
  }
  std::vector<int> under;
  double mass = 0;
  for (int i = 0; i < std::ssize(nodes); ++i) {
    if (i >= struck_ && LengthSquared(nodes[i].position - centre) > squared) continue;
    under.push_back(i);
    mass += nodes[i].mass;
  }
  if (std::ssize(under) <= 2 * struck_) return;
  for (const int i : under) loads[i] = {total * (nodes[i].mass / mass), {}};
}

// Finds the blow's force for one time, and the overload of each weld, with its steady load.
void WeldBreaker::Strike::Solve(double time) {
  const bool dents = blow_.radius > 0 && joints_.BondOf(network_->welds()[0]) != nullptr;
  const double surface = blow_.compliance + (dents ? 1 / (2 * network_->modulus() * kDentShare * blow_.radius) : 0);
  loads_ = breaker_.loads_.LoadsOn(region_);
  SpreadOverDent(ForceAt(time, surface + work_), loads_);
  network_->SolveDynamic(loads_, time);
  work_ = 0;
  for (std::size_t i = 0; i < loads_.size(); ++i) work_ += Dot(loads_[i], network_->displacements[i]);
  force_ = ForceAt(time, surface + work_);
  impulse_ = blow_.momentum * Square(time) / (Square(time) + blow_.mass * (surface + work_));
  overloads_.assign(network_->welds().size(), 0);
  for (int i = 0; i < std::ssize(overloads_); ++i) {
    const int weld = network_->welds()[i];
    if (!joints_.IsIntactWeld(weld) || HasImpactTime(weld) != by_impulse_) continue;
    const double own = OverloadOf(joints_, weld, network_->LoadOf(i) * ForceOn(weld));
    overloads_[i] = std::min(OverloadOf(joints_, weld, LoadOf(i)), own / kMinOwnOverload);
  }
}

// A crack runs on for as long as it frees more energy than it takes (Griffith, 1921). This is the fraction of a
// bond's strength that suffices for that, at the tip of a crack of this length.
double WeldBreaker::Strike::NotchedShare(int i, double length) const {
  const Bond* bond = joints_.BondOf(network_->welds()[i]);
  if (bond == nullptr) return 1;
  const double stress = std::sqrt(2 * bond->modulus * bond->strengths.toughness / (length + bond->section.radius));
  return std::max(stress / bond->strengths.tension, 1 / kUnlimited);
}

// In something as brittle as glass, cracks outrun what strikes it. So they follow the stress of the unbroken cluster
// under the force that starts them, until they have used up its strain energy.
void WeldBreaker::Strike::RunCracks(double time) {
  for (int tries = 0; tries < kMaxTimes && std::ranges::max(overloads_) > kSpentOverload; ++tries) {
    Solve(time *= 2);
    while (PassesOnMuch()) GrowAndSolve(time);
    if (HasSettled(time)) break;
  }
  const auto worst = std::ranges::max_element(overloads_);
  const double scale = 1 / std::max(*worst, 1.0);
  const double stored = std::min(blow_.energy, network_->StrainEnergy() * Square(force_ * scale));
  std::map<int, int> unreached;  // Indices into the network's welds, by weld.
  for (int i = 0; i < std::ssize(overloads_); ++i) unreached.emplace(network_->welds()[i], i);
  std::priority_queue<std::tuple<double, int, double>> tips;  // An overload, a weld's index, and the crack's length.
  const auto reach = [&](int weld, double length) {
    const auto found = unreached.extract(weld);
    if (!found || !joints_.IsIntactWeld(weld)) return;
    tips.emplace(overloads_[found.mapped()] * scale / NotchedShare(found.mapped(), length), found.mapped(), length);
  };
  for (reach(network_->welds()[worst - overloads_.begin()], 0); !tips.empty();) {
    const auto [overload, i, length] = tips.top();
    tips.pop();
    if (overload <= 1 || !BreakWithin(i, stored, 1 / scale)) break;
    const JointTraits& broken = joints_.traits[network_->welds()[i]];
    const Bond* bond = joints_.BondOf(network_->welds()[i]);
    for (const int member : broken.members) {
      if (bond == nullptr || !breaker_.bodies_.IsSimulated(member)) continue;
      for (const int weld : joints_.of_member[member]) reach(weld, length + 2 * bond->section.radius);
    }
  }
  if (spent_ > 0 && breaker_.clusters_[index_].IsAnchored())
    KeepDeflecting(std::min(kDeflectingShare * stored, (blow_.energy - spent_) / 2));
  owed_ = spent_;
}

// Anchored members have no velocity of their own. Those that come loose move on as they were deflecting, or they would
// stay wedged in place. `energy` is what all of them would have.
void WeldBreaker::Strike::KeepDeflecting(double energy) {
  const std::span<const Vec6> shape = network_->displacements;
  const double rate = std::sqrt(2 * energy / network_->DeflectedMass());
  const Clusters& clusters = breaker_.clusters_;
  const Cluster& cluster = clusters[index_];
  UnionFind sets = clusters.Connect(cluster, [](int) { return true; });
  const int held = sets.Root(static_cast<int>(cluster.members.size()));
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (sets.Root(clusters.PlaceOf(cluster, region_[i])) == held) continue;
    const Vec6 velocity = shape[i] * rate;
    breaker_.deflecting_[region_[i]] = {velocity.linear(), velocity.angular()};
    spent_ += Dot(velocity, network_->nodes()[i].Momentum(velocity)) / 2;
  }
}

// Breaks a weld, unless the blow would then have spent more than `limit`.
bool WeldBreaker::Strike::BreakWithin(int i, double limit, double overload) {
  const int weld = network_->welds()[i];
  if (spent_ + FractureEnergy(joints_, weld) > limit) return false;
  spent_ += FractureEnergy(joints_, weld);
  breaker_.Break(weld, LoadOf(i), overload);
  const double until =
      static_cast<double>(breaker_.context_.steps) + tuning::kCrumbleTime / breaker_.context_.settings.step;
  for (const int member : joints_.traits[weld].members) {
    if (!breaker_.bodies_.IsSimulated(member)) continue;
    breaker_.clusters_.crumbles_until[member] = until;
    if (breaker_.clusters_[index_].IsAnchored()) breaker_.clusters_.punched_until[member] = until;
  }
  return true;
}

Vec6 WeldBreaker::Strike::LoadOf(int i) const {
  const JointState& steady = joints_.states[network_->welds()[i]];
  return Vec6(steady.force, steady.torque) + network_->LoadOf(i) * ForceOn(network_->welds()[i]);
}

// Breaks welds until the rest hold. Returns false if the blow ends first, by its energy or because the cluster
// splits.
bool WeldBreaker::Strike::Crack(double time) {
  const int first = static_cast<int>(std::ranges::max_element(overloads_) - overloads_.begin());
  if (spent_ == 0 && NotchedShare(first, 0) < kBrittleShare) {
    RunCracks(time);
    if (spent_ > 0 && breaker_.SplitIfApart(index_)) return false;
    Solve(time);
  }
  for (int round = 0;; ++round) {
    const std::vector<int> worst = FindWorst(overloads_, round);
    if (worst.empty()) return true;
    std::size_t broken = 0;
    while (broken < worst.size() && BreakWithin(worst[broken], blow_.energy, overloads_[worst[broken]]))
      breaker_.fractured_.push_back(network_->welds()[worst[broken++]]);
    if (broken == 0 || breaker_.SplitIfApart(index_) || broken < worst.size()) return false;
    Solve(time);
  }
}

}  // namespace tumble
