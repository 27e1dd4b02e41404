#include "solver/dynamics/island/awake_set.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

// Keeps a contact's forces the same when its divided substep is multiplied by `ratio`. A shorter substep means a
// stiffer spring, which would throw its load. So the excess compression becomes a penetration offset, which decays.
// A preload follows the multiplier both ways, so that its gap stays as it is.
void Rescale(double ratio, const RelativeMotion& moved, Contact& contact, ContactRow& row) {
  for (int i = 0; i < contact.points; ++i) {
    RowPoint& point = row.points[i];
    point.impulse *= ratio;
    if (ratio > 1 && contact.penetration_offsets[i] >= 0) continue;
    const double excess = (1 - ratio * ratio) * std::max(0.0, -moved.GapAt(point));
    point.gap += excess;
    contact.penetration_offsets[i] += excess;
  }
  row.friction.impulse = row.friction.impulse * ratio;
  row.max_impulse *= ratio;
  row.rolling.impulse = row.rolling.impulse * ratio;
  row.friction.slipping =
      std::max(row.friction.slipping, kUnanchored);  // The contact pass then sets the anchor to match.
}

}  // namespace

std::span<const int> AwakeSet::Awake() {
  if (std::exchange(listed_, changes_) == changes_) return awake_;
  awake_.clear();
  rates_ = 0;
  for (int partition = 0; partition < context_.partitions; ++partition) {
    partitions_[partition].awake.clear();
    for (std::vector<int>& list : partitions_[partition].by_multiplier) list.clear();
    for (std::vector<int>& list : partitions_[partition].by_rate) list.clear();
  }
  for (int body = 0; body < std::ssize(multipliers_); ++body) {
    if (multipliers_[body] == 0) continue;
    TUMBLE_ASSERT(bodies_.partition[body] < context_.partitions);
    awake_.push_back(body);
    BodyLists& lists = partitions_[bodies_.partition[body]];
    lists.awake.push_back(body);
    if (!bodies_.InMechanism(body)) lists.by_multiplier[RankOf(multipliers_[body])].push_back(body);
    const unsigned rate = RateOf(multipliers_[body]);
    lists.by_rate[std::countr_zero(rate)].push_back(body);
    rates_ |= rate;
  }
  return awake_;
}

void AwakeSet::Reset() {
  multipliers_.resize(bodies_.size());
  starting_.clear();
  for (int body = 0; body < bodies_.size(); ++body) Reset(body);
}

void AwakeSet::Reset(int body) {
  multipliers_[body] = bodies_.IsAwake(body) ? bodies_.activity[body].multiplier : std::int16_t{0};
  if (bodies_.IsAwake(body) && bodies_.activity[body].has_started == 0) starting_.push_back(body);
  ++changes_;
}

void AwakeSet::Raise(std::initializer_list<int> bodies, int multiplier) {
  const std::vector<Activity>& activity = bodies_.activity;
  ++raises_;
  for (const int body : bodies) WakeAndRaise(body, multiplier);
  while (!frontier_.empty()) {
    const int body = frontier_.back();
    frontier_.pop_back();
    contacts_.ForEachOf(body, [&](int, int other) { WakeAndRaise(other, activity[body].multiplier); });
    joints_.ForEachJoinedTo(body, [&](int other) { WakeAndRaise(other, activity[body].multiplier); });
  }
}

void AwakeSet::Wake(int body) {
  Join(body, body);
  KeepAwake(body);
}

void AwakeSet::WakeAt(int body, double at) {
  TUMBLE_ASSERT(bodies_.has_properties());
  if (bodies_.HasNeverWoken(body)) bodies_.properties[body].simulated_from = at;
  Wake(body);
}

std::span<const int> AwakeSet::TakeWoken() {
  taken_.clear();
  taken_.swap(woken_);
  std::erase_if(taken_, [this](int body) { return !bodies_.IsActive(body); });  // It has joined a cluster since.
  return taken_;
}

std::vector<int> AwakeSet::TakeStarting(int min_rate, int max_rate) {
  SortUnique(starting_);
  std::erase_if(starting_, [this](int body) { return !bodies_.IsAwake(body); });
  std::vector<int> taken;
  std::erase_if(starting_, [&](int body) {
    const int rate = RateOf(multipliers_[body]);
    if (rate < min_rate || rate > max_rate) return false;
    bodies_.activity[body].has_started = 1;
    taken.push_back(body);
    return true;
  });
  return taken;
}

void AwakeSet::WakeAndRaise(int body, int multiplier) {
  Activity& activity = bodies_.activity[body];
  if (!bodies_.IsActive(body) || (activity.frozen == 0 && activity.multiplier >= multiplier)) return;
  if (activity.frozen != 0) {
    bodies_.state[body].still_since = static_cast<double>(context_.steps);
    woken_.push_back(body);
    if (activity.has_started == 0) starting_.push_back(body);
  } else if (RateOf(multiplier) > RateOf(activity.multiplier)) {
    promotions_.push_back({body, RateOf(activity.multiplier), raises_});
  }
  activity.frozen = 0;
  SetMultiplier(body, std::max<int>(multiplier, activity.multiplier));
  frontier_.push_back(body);
}

void AwakeSet::SetMultiplier(int body, int multiplier) {
  TUMBLE_ASSERT(bodies_.IsAwake(body) && multiplier >= 1 && kMultipliers[RankOf(multiplier)] == multiplier);
  const double ratio = static_cast<double>(bodies_.activity[body].multiplier) / multiplier;
  bodies_.free_velocity[body] = bodies_.motion[body].velocity - bodies_.WarmStart(body) * ratio;
  bodies_.activity[body].multiplier = static_cast<std::int16_t>(multiplier);
  multipliers_[body] = static_cast<std::int16_t>(multiplier);
  contacts_.ForEachOf(body, [&](int contact, int other) {
    MoveContact(contact, std::max<int>(multiplier, bodies_.activity[other].multiplier), false);
  });
  ++changes_;
}

void AwakeSet::Freeze(int body) {
  TUMBLE_ASSERT(bodies_.IsAwake(body) && bodies_.traits[body].may_freeze);
  bodies_.free_velocity[body] = bodies_.WarmStart(body) * -1;  // Keeps the warm start for when the body wakes.
  bodies_.motion[body].velocity = {};
  bodies_.UpdateSurfaceSpeed(body);
  Activity& activity = bodies_.activity[body];
  activity.frozen = 1;
  activity.is_debris = activity.impacts = 0;
  multipliers_[body] = 0;
  if (std::exchange(activity.is_fast, 0) != 0) activity.travel_limit = bodies_.state[body].travel;
  contacts_.ForEachOf(body, [&](int contact, int) { MoveContact(contact, activity.multiplier, true); });
  ++changes_;
}

void AwakeSet::MoveContact(int index, int multiplier, bool frozen) {
  Contact contact = contacts_[index];
  if (contact.multiplier == multiplier && (contact.frozen != 0) == frozen) return;
  ContactRow row = contacts_.Read(index);
  const RelativeMotion moved = contacts_.RelativeDisplacement(contact, RowView::Of(row).Frame());
  Rescale(static_cast<double>(contact.multiplier) / multiplier, moved, contact, row);
  contact.multiplier = static_cast<std::int16_t>(multiplier);
  contact.frozen = frozen ? 1 : 0;
  contacts_.Replace(index, contact, row);
}

}  // namespace tumble
