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
  if (!std::exchange(has_same_bodies_, true)) ListAwake();
  context_.ForEachPartition(awake_.size() / 16, [this](int partition) { SortByMultiplier(partitions_[partition]); });
  rates_ = 0;
  for (int partition = 0; partition < context_.partitions; ++partition) {
    for (unsigned rate = 1; const std::vector<int>& list : partitions_[partition].by_rate) {
      rates_ |= list.empty() ? 0 : rate;
      rate *= 2;
    }
  }
  return awake_;
}

void AwakeSet::ListAwake() {
  awake_.clear();
  for (int partition = 0; partition < context_.partitions; ++partition) {
    partitions_[partition].awake.clear();
    partitions_[partition].is_sorted = false;
  }
  for (int body = 0; body < std::ssize(multipliers_); ++body) {
    if (multipliers_[body] == 0) continue;
    TUMBLE_ASSERT(bodies_.partition[body] < context_.partitions);
    awake_.push_back(body);
    partitions_[bodies_.partition[body]].awake.push_back(body);
  }
}

void AwakeSet::SortByMultiplier(BodyLists& lists) const {
  TUMBLE_ASSERT(lists.changed.empty());
  if (lists.is_sorted) return;
  lists.is_sorted = true;
  for (std::vector<int>& list : lists.by_multiplier) list.clear();
  for (std::vector<int>& list : lists.by_rate) list.clear();
  const bool any_joints = joints_.size() > 0;
  for (const int body : lists.awake) {
    if (!any_joints || !bodies_.InMechanism(body)) lists.by_multiplier[RankOf(multipliers_[body])].push_back(body);
    lists.by_rate[std::countr_zero(static_cast<unsigned>(RateOf(multipliers_[body])))].push_back(body);
  }
}

void AwakeSet::Reset() {
  multipliers_.resize(bodies_.size());
  starting_.clear();
  for (int body = 0; body < bodies_.size(); ++body) Reset(body);
}

void AwakeSet::Reset(int body) {
  multipliers_[body] = bodies_.IsAwake(body) ? bodies_.activity[body].multiplier : std::int16_t{0};
  if (bodies_.IsAwake(body) && bodies_.activity[body].has_started == 0) starting_.push_back(body);
  has_same_bodies_ = false;
  ++changes_;
}

void AwakeSet::Raise(std::initializer_list<int> bodies, int multiplier) {
  const std::vector<Activity>& activity = bodies_.activity;
  ++raises_;
  for (const int body : bodies) WakeAndRaise(body, multiplier);
  if (frontier_.empty()) return;
  while (!frontier_.empty()) {
    const int body = frontier_.back();
    frontier_.pop_back();
    contacts_.ForEachOf(body, [&](int, int other) { WakeAndRaise(other, activity[body].multiplier); });
    joints_.ForEachJoinedTo(body, [&](int other) { WakeAndRaise(other, activity[body].multiplier); });
  }
  MoveContacts();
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
    has_same_bodies_ = false;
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
  partitions_[bodies_.partition[body]].changed.push_back(body);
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
  partitions_[bodies_.partition[body]].changed.push_back(body);
  partitions_[bodies_.partition[body]].has_frozen = true;
}

void AwakeSet::MoveContacts() {
  std::size_t count = 0;
  for (int partition = 0; partition < context_.partitions; ++partition) count += partitions_[partition].changed.size();
  if (count == 0) return;
  ++changes_;
  context_.ForEachPartition(count, [this](int partition) { MoveContactsOf(partitions_[partition]); });
  for (int partition = 0; partition < context_.partitions; ++partition) {
    BodyLists& lists = partitions_[partition];
    if (std::exchange(lists.has_frozen, false)) has_same_bodies_ = false;
    for (const int contact : lists.in_shared) MoveContact(contact);
    lists.in_shared.clear();
  }
}

// Each contact is left to the body that owns it, which has changed too.
void AwakeSet::MoveContactsOf(BodyLists& lists) {
  if (lists.changed.empty()) return;
  lists.is_sorted = false;
  for (const int body : lists.changed) {
    contacts_.ForEachOwnedBy(body, [&](int contact) {
      if (ContactStore::IsShared(contacts_[contact].colour)) return lists.in_shared.push_back(contact);
      MoveContact(contact);
    });
  }
  lists.changed.clear();
}

void AwakeSet::MoveContact(int index) {
  Contact contact = contacts_[index];
  const Activity& activity = bodies_.activity[bodies_.FirstActive(contact.a, contact.b)];
  const int multiplier = activity.multiplier;
  const bool frozen = activity.frozen != 0;
  if (contact.multiplier == multiplier && (contact.frozen != 0) == frozen) return;
  ContactRow row = contacts_.Read(index);
  const RelativeMotion moved = contacts_.RelativeDisplacement(contact, RowView::Of(row).Frame());
  Rescale(static_cast<double>(contact.multiplier) / multiplier, moved, contact, row);
  contact.multiplier = static_cast<std::int16_t>(multiplier);
  contact.frozen = frozen ? 1 : 0;
  contacts_.Replace(index, contact, RowView::Of(row));
}

}  // namespace tumble
