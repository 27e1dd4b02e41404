#include "solver/dynamics/roster.h"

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
    contact.forgiven[i] += excess;
  }
  row.friction.impulse = row.friction.impulse * ratio;
  row.rolling.impulse = row.rolling.impulse * ratio;
  row.friction.slipping = 1;  // The pass then sets the anchor to match.
}

}  // namespace

std::span<const int> Roster::Awake() {
  Refresh();
  return awake_;
}

void Roster::Reset() {
  levels_.resize(world_.bodies.size());
  for (int body = 0; body < world_.bodies.size(); ++body) Reset(body);
}

void Roster::Reset(int body) {
  levels_[body] = world_.bodies.IsAwake(body) ? world_.bodies.activity[body].level : 0;
  ++changes_;
}

void Roster::Join(int a, int b) {
  const std::vector<Activity>& activity = world_.bodies.activity;
  const int level = std::max(activity[a].level, activity[b].level);
  Raise(a, level);
  Raise(b, level);
  while (!frontier_.empty()) {
    const int body = frontier_.back();
    frontier_.pop_back();
    world_.ForEachContactOf(body, [&](int, int other) { Raise(other, activity[body].level); });
    world_.joints.ForEachJoinedTo(body, [&](int other) { Raise(other, activity[body].level); });
  }
}

void Roster::Wake(int body) {
  Join(body, body);
  KeepAwake(body);
}

void Roster::WakeAt(int body, double at) {
  if (world_.bodies.IsDormant(body)) world_.bodies.handling[body].free_from = at;
  Wake(body);
}

std::span<const int> Roster::TakeWoken() {
  taken_.clear();
  taken_.swap(woken_);
  return taken_;
}

void Roster::Raise(int body, int level) {
  Activity& activity = world_.bodies.activity[body];
  if (!world_.bodies.IsActive(body) || (activity.frozen == 0 && activity.level >= level)) return;
  if (activity.frozen != 0) {
    world_.bodies.progress[body].still_since = static_cast<double>(world_.steps);
    woken_.push_back(body);
  }
  activity.frozen = 0;
  SetLevel(body, std::max<int>(level, activity.level));
  frontier_.push_back(body);
}

void Roster::SetLevel(int body, int level) {
  Bodies& bodies = world_.bodies;
  const double ratio = static_cast<double>(bodies.activity[body].level) / level;
  bodies.coasting[body] = bodies.motion[body].velocity - bodies.Carried(body) * ratio;
  bodies.activity[body].level = static_cast<std::int16_t>(level);
  levels_[body] = level;
  world_.ForEachContactOf(body, [&](int contact, int other) {
    MoveContact(contact, std::max<int>(level, bodies.activity[other].level), false);
  });
  ++changes_;
}

void Roster::Freeze(int body) {
  Bodies& bodies = world_.bodies;
  bodies.coasting[body] = bodies.Carried(body) * -1;
  bodies.motion[body].velocity = {};
  bodies.UpdatePace(body);
  Activity& activity = bodies.activity[body];
  activity.frozen = 1;
  levels_[body] = 0;
  if (std::exchange(activity.cruising, 0) != 0) activity.next_look = bodies.progress[body].travel;
  world_.ForEachContactOf(body, [&](int contact, int) { MoveContact(contact, activity.level, true); });
  ++changes_;
}

void Roster::MoveContact(int index, int level, bool frozen) {
  Contact contact = world_.contacts[index];
  if (contact.level == level && (contact.frozen != 0) == frozen) return;
  ContactRow row = world_.contacts.Read(index);
  const RelativeMotion moved = world_.Moved(contact, RowPlace::Of(row).Frame());
  Rescale(static_cast<double>(contact.level) / level, moved, contact, row);
  contact.level = static_cast<std::int16_t>(level);
  contact.frozen = frozen ? 1 : 0;
  world_.contacts.Replace(index, contact, row);
}

void Roster::Refresh() {
  if (std::exchange(listed_, changes_) == changes_) return;
  awake_.clear();
  for (int zone = 0; zone < world_.zones; ++zone) {
    zones_[zone].awake.clear();
    for (std::vector<int>& level : zones_[zone].levels) level.clear();
  }
  for (int body = 0; body < std::ssize(levels_); ++body) {
    if (levels_[body] == 0) continue;
    awake_.push_back(body);
    Lists& lists = zones_[world_.bodies.zone[body]];
    lists.awake.push_back(body);
    lists.levels[levels_[body]].push_back(body);
  }
}

}  // namespace tumble
