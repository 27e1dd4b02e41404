#include "solver/dynamics/joint/mechanisms.h"

#include <algorithm>
#include <utility>

namespace tumble {

// The joints of each mechanism, in ascending order.
std::vector<std::vector<int>> Mechanisms::GroupJoints() const {
  UnionFind sets(bodies_.size());
  for (int joint = 0; joint < joints_.size(); ++joint) {
    const JointTraits& traits = joints_.traits[joint];
    if (joints_.Holds(joint) && bodies_.IsActive(traits.a) && bodies_.IsActive(traits.b))
      sets.Unite(traits.a, traits.b);
  }
  std::vector<std::vector<int>> groups;
  std::vector<int> group_of_root(bodies_.size(), kNone);
  for (int joint = 0; joint < joints_.size(); ++joint) {
    const JointTraits& traits = joints_.traits[joint];
    const int body = bodies_.IsActive(traits.a) ? traits.a : traits.b;
    if (!joints_.Holds(joint) || !bodies_.IsActive(body)) continue;
    int& group = group_of_root[sets.Root(body)];
    if (group == kNone) {
      group = static_cast<int>(groups.size());
      groups.emplace_back();
    }
    groups[group].push_back(joint);
  }
  return groups;
}

bool Mechanisms::Update() {
  if (joints_.size() == 0 || grouped_at_ == joints_.changes) return false;
  std::vector<std::unique_ptr<Mechanism>> old = std::exchange(all_, {});
  auto kept = old.begin();
  const auto is_unchanged = [&](int joint) { return joints_.changed_at[joint] <= grouped_at_; };
  for (const std::vector<int>& group : GroupJoints()) {
    while (kept != old.end() && (*kept)->constraints()[0].joint() < group[0]) ++kept;
    const bool same = kept != old.end() && std::ranges::all_of(group, is_unchanged) &&
                      std::ranges::equal((*kept)->constraints(), group, {}, &JointConstraint::joint);
    all_.push_back(same ? std::move(*kept++) : std::make_unique<Mechanism>(context_, bodies_, joints_, group));
  }
  grouped_at_ = joints_.changes;
  ++changes_;

  places_.assign(bodies_.size(), {});
  for (const std::unique_ptr<Mechanism>& mechanism : all_) {
    for (int node = 0; const int body : mechanism->bodies()) places_[body] = {mechanism.get(), node++};
  }
  for (int body = 0; body < bodies_.size(); ++body) {
    const bool in_mechanism = places_[body].mechanism != nullptr;
    if (in_mechanism != bodies_.InMechanism(body)) SetInMechanism(body, in_mechanism);
  }
  return true;
}

// A body that leaves its mechanism keeps only the warm start of its contacts.
void Mechanisms::SetInMechanism(int body, bool in_mechanism) {
  bodies_.activity[body].in_mechanism = in_mechanism ? 1 : 0;
  if (in_mechanism) bodies_.activity[body].is_debris = 0;
  bodies_.jointed[body] = {};
  if (!bodies_.IsActive(body)) return;
  contacts_.ForEachOf(body, [&](int contact, int) { contacts_.Recolour(contact); });
  bodies_.free_velocity[body] = bodies_.motion[body].velocity - contacts_.WarmStartOn(body);
}

}  // namespace tumble
