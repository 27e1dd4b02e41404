// The part of ImpactSolver that finds contacts that are struck over and over, and solves them as one impact.
#include <algorithm>
#include <utility>

#include "solver/dynamics/contact/depenetration.h"
#include "solver/dynamics/impact/drive.h"
#include "solver/dynamics/impact/impact_solver.h"

namespace tumble {

// Acts only on the groups that rattle against something that blocks them. An impact that is just passing through
// strikes no contact twice in a row.
void ImpactSolver::ResolveSimultaneousImpacts(int pass) {
  const auto is_recent = [&](const Entry& entry) { return pass - entry.pass < tuning::kSimultaneousImpactPasses / 2; };
  const auto repeats = [&](const Entry& a, const Entry& b) {
    return a.contact == b.contact && is_recent(a) && is_recent(b);
  };
  if (std::ranges::none_of(history_, &Entry::blocks)) return;
  std::vector<Entry> entries(std::ranges::find_if(history_, is_recent), history_.end());
  std::ranges::sort(entries, {}, &Entry::contact);
  if (std::ranges::adjacent_find(entries, repeats) == entries.end()) return;

  GroupByBodies(history_);
  std::vector<int> rattling;
  ForEachGroup(entries, [&](std::span<Entry> group) {
    const bool goes_on = std::ranges::find(group, pass, &Entry::pass) != group.end();
    if (goes_on && std::ranges::adjacent_find(group, repeats) != group.end()) rattling.push_back(group[0].group);
  });
  std::vector<int> blocked;
  for (const Entry& entry : history_) {
    if (entry.blocks && std::ranges::binary_search(rattling, GroupOf(entry))) blocked.push_back(GroupOf(entry));
  }
  if (blocked.empty()) return;
  SortUnique(blocked);
  entries.clear();
  std::ranges::copy_if(history_, std::back_inserter(entries),
                       [&](const Entry& entry) { return std::ranges::binary_search(blocked, GroupOf(entry)); });
  ForEachGroup(entries, [this](std::span<Entry> group) { ResolveSimultaneousImpact(group); });
}

// Whether it breaks a cluster apart. Each of its contacts passes on the heaviest body at the highest speed.
bool ImpactSolver::SimultaneousImpactSplits(double heaviest, double speed) {
  for (Impact& impact : simultaneous_impacts_) impact.speed = speed;
  if (!clusters_.InUse().empty()) breaker_.CheckImpacts(coupled_, heaviest);
  return std::ranges::any_of(simultaneous_impacts_, [this](const Impact& impact) {
    return breaker_.IsSplitting(impact.body_ids[0]) || breaker_.IsSplitting(impact.body_ids[1]);
  });
}

// Fresh fragments still fit together, and would jam anything if they were rigid. So their faces give way first, if the
// heaviest body has the energy for that. Returns whether any has.
bool ImpactSolver::CrushJam(double heaviest, double speed) {
  bool any = false;
  for (const Impact& impact : simultaneous_impacts_) {
    const Contact& contact = contacts_[impact.contact_index];
    if (!clusters_.IsFresh(contact.a, context_.steps) || !clusters_.IsFresh(contact.b, context_.steps)) continue;
    const double force = std::min(bodies_.traits[contact.a].crushing_force, bodies_.traits[contact.b].crushing_force);
    if (heaviest * Square(speed) / 2 > force * tuning::kShearingDepth * contact.size)
      any = Crush(contacts_, impact.contact_index, tuning::kShearingDepth) || any;
  }
  return any;
}

// Such rattling would need endless passes (inelastic collapse). This stops all the contacts at once, and then applies
// the bounce to the whole change, by Poisson's law of restitution.
void ImpactSolver::ResolveSimultaneousImpact(std::span<const Entry> entries) {
  TUMBLE_ASSERT(std::ranges::is_sorted(entries, {}, &Entry::key));
  simultaneous_impacts_.clear();
  double time = 0;
  double lightest = 0;  // As an inverse mass.
  double heaviest = 0;  // In kilograms.
  for (int last = kNone; const Entry& entry : entries) {
    if (std::exchange(last, entry.contact) == entry.contact) continue;
    const Contact& contact = contacts_[entry.contact];
    simultaneous_impacts_.emplace_back().SetUpInelastic(context_.settings, bodies_, contacts_, entry.contact,
                                                        states_[contact.a].correction, states_[contact.b].correction);
    time = std::max(time, simultaneous_impacts_.back().time);
    lightest = std::max(lightest, std::ranges::max(simultaneous_impacts_.back().inverse_mass));
    for (const double inverse : simultaneous_impacts_.back().inverse_mass)
      heaviest = std::max(heaviest, inverse > 0 ? 1 / inverse : 0);
  }
  coupled_.clear();
  for (Impact& impact : simultaneous_impacts_) coupled_.push_back(&impact);
  const double speed = std::ranges::max(simultaneous_impacts_, {}, &Impact::speed).speed;
  const auto crushes = [this](const Impact* impact) { return Crushes(bodies_, *impact, coupled_); };
  if (std::ranges::any_of(coupled_, crushes) || CrushJam(heaviest, speed) || SimultaneousImpactSplits(heaviest, speed))
    return;
  const double bounce = std::ranges::min(simultaneous_impacts_, {}, &Impact::bounce).bounce;
  const int sweeps =
      std::max(tuning::kSimultaneousImpactSweeps, tuning::kSimultaneousImpactWork / static_cast<int>(coupled_.size()));
  for (auto [body, delta_v] : mechanism_impact_.Solve(coupled_, sweeps, 1 + bounce)) {
    if (bodies_.has_properties()) delta_v += bodies_.LimitVelocity(body);
    RecordDeltaVelocity(0, body, delta_v, time);
    UpdateMotionBounds(body);
    if (std::exchange(states_[body].propagated_in, passes_) != passes_) work_[0].pass_bodies.push_back(body);
    if (std::exchange(states_[body].round, rounds_) != rounds_) struck_[0].push_back(body);
    // If it stopped a heavy body, that one's weight arrives next, sooner than Islands could react to it.
    const bool stopped = LengthSquared(delta_v.linear) > LengthSquared(bodies_.motion[body].velocity.linear);
    if (stopped && bodies_.mass[body].inverse_mass * tuning::kHighMassRatio < lightest && !bodies_.InMechanism(body)) {
      float& wanted = bodies_.activity[body].wanted_multiplier;
      wanted = std::max<float>(wanted, kMaxPlainMultiplier);
    }
  }
  if (!log_.enabled()) return;
  for (const Impact& impact : simultaneous_impacts_) Log(0, impact, 2 * passes_ + 1);
}

}  // namespace tumble
