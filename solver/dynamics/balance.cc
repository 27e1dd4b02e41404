#include "solver/dynamics/balance.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tumble {
namespace {

constexpr int kWaiting = -2;
constexpr int kSweepsPerBody = 64;       // The most, for a body on its own supports.
constexpr int kSweepsPerContact = 64;    // The most, for a whole group. An arch needs many.
constexpr int kMaxRowUpdates = 1 << 17;  // Limits the sweeps of a large group, but not below half of kSweepsPerBody.

}  // namespace

void Balance::Solve(std::span<const int> starting) {
  if (starting.empty()) return;
  places_.resize(bodies_.size(), kNone);
  for (const int body : starting) places_[body] = kWaiting;
  for (const int body : starting) {
    if (places_[body] != kWaiting) continue;
    FindGroup(body);
    if (!resting_.empty() || !group_mechanisms_.empty()) {
      PassLoadsDown();
      SolveTogether();
      Finish();
    }
    for (const Member& member : members_) places_[member.body] = kNone;
  }
}

// Whether a point touches, and none that touches is closing or parting.
bool Balance::IsResting(int index, Resting& resting) const {
  const Contact& contact = contacts_[index];
  const RowView row = contacts_.RowOf(index);
  const RowFrame frame = row.Frame();
  const RelativeMotion moved = contacts_.RelativeDisplacement(contact, frame);
  const RelativeMotion velocity = contacts_.RelativeVelocity(contact, row, frame);
  resting.contact = index;
  bool touches = false;
  for (int i = 0; i < contact.points; ++i) {
    resting.speeds[i] = velocity.AlongNormalAt(row.point(i));
    if (moved.GapAt(row.point(i)) > tuning::kTouchingGap * contact.size) continue;
    if (std::abs(resting.speeds[i]) > tuning::kRelaxSpeed) return false;
    touches = true;
  }
  return touches;
}

// Adds a body, or its whole mechanism.
void Balance::Add(int body) {
  Mechanism* mechanism = mechanisms_.Of(body);
  if (mechanism != nullptr) group_mechanisms_.push_back(mechanism);
  for (const int member : mechanism != nullptr ? mechanism->bodies() : std::span(&body, 1)) {
    places_[member] = static_cast<int>(members_.size());
    members_.push_back({member, bodies_.motion[member].velocity});
  }
}

Velocity Balance::FreeChangeOf(int body) const { return bodies_.FreeChange(body, context_.settings, multiplier_); }

void Balance::FindGroup(int seed) {
  members_.clear();
  resting_.clear();
  group_mechanisms_.clear();
  multiplier_ = bodies_.activity[seed].multiplier;
  step_ = context_.settings.step / multiplier_;
  Add(seed);
  for (int next = 0; next < std::ssize(members_); ++next) {
    const int body = members_[next].body;
    contacts_.ForEachOf(body, [&](int contact, int other) {
      Resting resting;
      if ((places_[other] >= 0 && places_[other] < next) || !IsResting(contact, resting)) return;
      resting_.push_back(resting);
      if (places_[other] == kWaiting) Add(other);
    });
  }
}

// In m/s.
double Balance::ToleranceOf(const Member& member) const {
  const double speed = Length(member.load.linear) + Length(member.load.angular) * bodies_.mass[member.body].max_extent;
  return speed * tuning::kBalanceTolerance;
}

int Balance::HeightOf(int body) const { return places_[body] < 0 ? 0 : members_[places_[body]].height; }

// A breadth-first search from the supports, which are the mechanisms and the bodies outside the group.
void Balance::FindHeights() {
  std::vector<Lists::Entry> neighbours;
  std::vector<int> queue;
  const auto reach = [&](int place, int height) {
    if (members_[place].height != kNone) return;
    members_[place].height = height;
    queue.push_back(place);
  };
  for (int place = 0; place < std::ssize(members_); ++place) {
    if (bodies_.InMechanism(members_[place].body)) reach(place, 0);
  }
  for (const Resting& resting : resting_) {
    const int a = places_[contacts_[resting.contact].a];
    const int b = places_[contacts_[resting.contact].b];
    if (a < 0 || b < 0) {
      reach(std::max(a, b), 1);
    } else {
      neighbours.insert(neighbours.end(), {{a, b}, {b, a}});
    }
  }
  const Lists of_member(static_cast<int>(members_.size()), neighbours);
  for (std::size_t next = 0; next < queue.size(); ++next) {  // NOLINT(modernize-loop-convert): the queue grows.
    for (const int other : of_member[queue[next]]) reach(other, members_[queue[next]].height + 1);
  }
}

// Gives the change of the system's impulses to the active bodies that counted as passive in it.
void Balance::PushOthers(bool in_group) {
  for (int i = 0; i < std::ssize(coupled_); ++i) {
    const Contact& contact = contacts_[coupled_[i].index()];
    for (const int side : {0, 1}) {
      const int body = side == 0 ? contact.a : contact.b;
      const int other = side == 0 ? contact.b : contact.a;
      if (!bodies_.IsActive(body) || bodies_.InMechanism(body)) continue;
      if (places_[body] >= 0 && (!in_group || HeightOf(body) > HeightOf(other))) continue;
      const Velocity change = contacts_.ResponseOf(coupled_[i].index(), side, system_.ImpulseChange(i, side));
      if (places_[body] < 0) bodies_.free_velocity[body] = bodies_.free_velocity[body] - change;
      if (places_[body] >= 0) members_[places_[body]].load += change;
    }
  }
}

// The first guess, after shock propagation (Guendelman, Bridson and Fedkiw, 2003). From the top down, each body rests
// on the bodies below it as if they were passive, and hands them its load. That is already the answer for most stacks.
void Balance::PassLoadsDown() {
  FindHeights();
  const auto upper = [&](const Resting& resting) {
    const Contact& contact = contacts_[resting.contact];
    const int body = HeightOf(contact.a) > HeightOf(contact.b) ? contact.a : contact.b;
    return HeightOf(contact.a) == HeightOf(contact.b) ? std::pair(0, 0) : std::pair(HeightOf(body), body);
  };
  std::ranges::stable_sort(resting_, std::greater(), upper);
  tolerance_ = 0;
  for (Member& member : members_) {
    member.load = FreeChangeOf(member.body) + bodies_.WarmStart(member.body);
    if (member.height <= 0) tolerance_ += ToleranceOf(member) / static_cast<double>(members_.size());
  }
  for (auto next = resting_.begin(); next != resting_.end() && upper(*next).first > 0;) {
    const int body = upper(*next).second;
    Member& member = members_[places_[body]];
    Velocity& velocity = bodies_.motion[body].velocity;
    velocity = member.velocity + member.load;
    const double tolerance = ToleranceOf(member);
    tolerance_ += tolerance / static_cast<double>(members_.size());
    system_.Clear();
    coupled_.clear();
    for (; next != resting_.end() && upper(*next) == std::pair(member.height, body); ++next) {
      const std::array movable = {contacts_[next->contact].a == body, contacts_[next->contact].b == body};
      coupled_.emplace_back(bodies_, mechanisms_, contacts_, next->contact, movable, step_, system_)
          .MakeRigid(system_, next->speeds);
    }
    system_.Solve(kSweepsPerBody, tolerance / 4);
    system_.PushFreeBodies();
    member.load = velocity - member.velocity;
    PushOthers(true);
    for (CoupledContact& coupled : coupled_) coupled.StoreGuess(system_, contacts_);
  }
}

void Balance::SolveTogether() {
  for (const Member& member : members_) {
    const Velocity load = bodies_.InMechanism(member.body) ? Velocity{} : member.load;
    bodies_.motion[member.body].velocity = member.velocity + load;
    if (!bodies_.InMechanism(member.body)) continue;
    mechanisms_.Of(member.body)->AddImpulse(mechanisms_.NodeOf(member.body), contacts_.ImpulseOn(member.body));
  }
  for (Mechanism* mechanism : group_mechanisms_) {
    mechanism->BeginStep(multiplier_, true);
    mechanism->SolveStep();
  }
  bool response_changed = !resting_.empty();
  for (int round = 0; response_changed; ++round) {
    system_.Clear();
    coupled_.clear();
    for (const Resting& resting : resting_) {
      const Contact& contact = contacts_[resting.contact];
      const std::array movable = {places_[contact.a] >= 0, places_[contact.b] >= 0};
      coupled_.emplace_back(bodies_, mechanisms_, contacts_, resting.contact, movable, step_, system_)
          .MakeRigid(system_, resting.speeds);
    }
    const int affordable = std::max(kMaxRowUpdates / system_.rows(), kSweepsPerBody / 2);
    system_.Solve(static_cast<int>(std::min<std::size_t>(kSweepsPerContact * resting_.size(), affordable)), tolerance_);
    system_.PushFreeBodies();
    system_.PushMechanisms();
    PushOthers(false);
    response_changed = false;
    for (Mechanism* mechanism : system_.mechanisms()) response_changed = mechanism->SolveStep() || response_changed;
    response_changed = response_changed && round + 1 < tuning::kMechanismContactRounds;
    for (CoupledContact& coupled : coupled_) {
      if (response_changed) coupled.StoreGuess(system_, contacts_);
      if (!response_changed) coupled.StorePreloaded(system_, contacts_);
    }
  }
}

// A body in a mechanism has the velocity of the middle of the last step. So it starts half a step back.
void Balance::Finish() {
  for (Mechanism* mechanism : group_mechanisms_) mechanism->ClearImpulses();
  for (const Member& member : members_) {
    const int body = member.body;
    Velocity& velocity = bodies_.motion[body].velocity;
    velocity = bodies_.InMechanism(body) ? member.velocity - (velocity - member.velocity) * 0.5 : member.velocity;
    bodies_.free_velocity[body] = velocity - contacts_.WarmStartOn(body);
  }
}

}  // namespace tumble
