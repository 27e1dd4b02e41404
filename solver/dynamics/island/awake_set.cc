#include "solver/dynamics/island/awake_set.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

// Keeps the contact's forces as its substep is scaled by `ratio`. A shorter substep is a stiffer spring, which would
// throw its load: so the compression that is now too much is forgiven, to be taken back slowly.
void Rescale(double ratio, const RelativeMotion& moved, Contact& contact, ContactRow& row) {
  const double shed = std::max(0.0, 1 - ratio * ratio);
  for (int i = 0; i < contact.points; ++i) {
    RowPoint& point = row.points[i];
    const double excess = shed * std::max(0.0, -moved.GapAt(point));
    point.impulse *= ratio;
    point.gap += excess;
    contact.penetration_offsets[i] += excess;
  }
  row.friction.impulse = row.friction.impulse * ratio;
  row.rolling.impulse = row.rolling.impulse * ratio;
  row.friction.slipping = 1;  // The pass then sets the anchor to match.
}

}  // namespace

std::span<const int> AwakeSet::Awake() {
  Refresh();
  return awake_;
}

void AwakeSet::Reset() {
  multipliers_.resize(bodies_.size());
  for (int body = 0; body < bodies_.size(); ++body) Reset(body);
}

void AwakeSet::Reset(int body) {
  multipliers_[body] = bodies_.IsAwake(body) ? bodies_.activity[body].multiplier : 0;
  ++changes_;
}

void AwakeSet::Join(int a, int b) {
  const std::vector<Activity>& activity = bodies_.activity;
  const int multiplier = std::max(activity[a].multiplier, activity[b].multiplier);
  Raise(a, multiplier);
  Raise(b, multiplier);
  while (!frontier_.empty()) {
    const int body = frontier_.back();
    frontier_.pop_back();
    contacts_.ForEachOf(body, [&](int, int other) { Raise(other, activity[body].multiplier); });
    joints_.ForEachJoinedTo(body, [&](int other) { Raise(other, activity[body].multiplier); });
  }
}

void AwakeSet::Wake(int body) {
  Join(body, body);
  KeepAwake(body);
}

void AwakeSet::WakeAt(int body, double at) {
  if (bodies_.HasNeverWoken(body)) bodies_.properties[body].free_from = at;
  Wake(body);
}

std::span<const int> AwakeSet::TakeWoken() {
  taken_.clear();
  taken_.swap(woken_);
  return taken_;
}

void AwakeSet::Raise(int body, int multiplier) {
  Activity& activity = bodies_.activity[body];
  if (!bodies_.IsActive(body) || (activity.frozen == 0 && activity.multiplier >= multiplier)) return;
  if (activity.frozen != 0) {
    bodies_.state[body].still_since = static_cast<double>(context_.steps);
    woken_.push_back(body);
  }
  activity.frozen = 0;
  SetMultiplier(body, std::max<int>(multiplier, activity.multiplier));
  frontier_.push_back(body);
}

void AwakeSet::SetMultiplier(int body, int multiplier) {
  const double ratio = static_cast<double>(bodies_.activity[body].multiplier) / multiplier;
  bodies_.free_velocity[body] = bodies_.motion[body].velocity - bodies_.WarmStart(body) * ratio;
  bodies_.activity[body].multiplier = static_cast<std::int16_t>(multiplier);
  multipliers_[body] = multiplier;
  contacts_.ForEachOf(body, [&](int contact, int other) {
    MoveContact(contact, std::max<int>(multiplier, bodies_.activity[other].multiplier), false);
  });
  ++changes_;
}

void AwakeSet::Freeze(int body) {
  bodies_.free_velocity[body] = bodies_.WarmStart(body) * -1;
  bodies_.motion[body].velocity = {};
  bodies_.UpdateSurfaceSpeed(body);
  Activity& activity = bodies_.activity[body];
  activity.frozen = 1;
  multipliers_[body] = 0;
  if (std::exchange(activity.is_fast, 0) != 0) activity.travel_limit = bodies_.state[body].travel;
  contacts_.ForEachOf(body, [&](int contact, int) { MoveContact(contact, activity.multiplier, true); });
  ++changes_;
}

void AwakeSet::MoveContact(int index, int multiplier, bool frozen) {
  Contact contact = contacts_[index];
  if (contact.multiplier == multiplier && (contact.frozen != 0) == frozen) return;
  ContactRow row = contacts_.Read(index);
  const RelativeMotion moved = contacts_.Moved(contact, RowView::Of(row).Frame());
  Rescale(static_cast<double>(contact.multiplier) / multiplier, moved, contact, row);
  contact.multiplier = static_cast<std::int16_t>(multiplier);
  contact.frozen = frozen ? 1 : 0;
  contacts_.Replace(index, contact, row);
}

void AwakeSet::Refresh() {
  if (std::exchange(listed_, changes_) == changes_) return;
  awake_.clear();
  for (int partition = 0; partition < context_.partitions; ++partition) {
    partitions_[partition].awake.clear();
    for (std::vector<int>& multiplier : partitions_[partition].multipliers) multiplier.clear();
  }
  for (int body = 0; body < std::ssize(multipliers_); ++body) {
    if (multipliers_[body] == 0) continue;
    awake_.push_back(body);
    Lists& lists = partitions_[bodies_.partition[body]];
    lists.awake.push_back(body);
    lists.multipliers[multipliers_[body]].push_back(body);
  }
}

}  // namespace tumble
