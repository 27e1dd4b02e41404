#include "solver/inspection/energy_ledger.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

namespace tumble {
namespace {

// What passes unnoticed. A frame forgives each body a rise this slow, and this drift of its kinetic energy...
constexpr double kCreepSpeed = 0.02;  // m/s.
constexpr double kDriftRate = 0.03;   // Share a second.
// ...and a party may then have gained a lift and a speed for each body that gains, and a share of its kinetic energy.
constexpr double kUnseenLift = 0.02;  // Sizes.
constexpr double kUnseenSpeed = 0.1;  // m/s.
constexpr double kUnseenShare = 0.05;

constexpr double kCreditTime = 0.1;  // Seconds in which a loss is forgotten.
constexpr double kKeyedKick = 4;  // Times the keys' speed: what they may add to a body's in a frame. A bounce adds 2.

bool IsPowered(const FreeAxis& free_axis) {
  return free_axis.stiffness > 0 || free_axis.damping * free_axis.spring_speed != 0 ||
         (free_axis.motor_force > 0 && free_axis.motor_speed != 0);
}

double KineticEnergyOf(const Bodies& bodies, int body) {
  const Velocity& velocity = bodies.motion[body].velocity;
  return (LengthSquared(velocity.linear) / bodies.mass[body].inverse_mass +
          bodies.ThroughInertia(body, velocity.angular, velocity.angular)) /
         2;
}

}  // namespace

EnergyLedger::EnergyLedger(const StepContext& context, const Bodies& bodies, const ContactStore& contacts,
                           const Joints& joints, Journal& journal, std::span<const KeyedBody> keyed)
    : context_(context),
      bodies_(bodies),
      contacts_(contacts),
      joints_(joints),
      journal_(journal),
      keyed_(keyed),
      frame_seconds_(context.settings.step * context.settings.substeps),
      accounts_(bodies.size()),
      groups_(bodies.size()),
      drives_(bodies.size()) {
  for (const JointTraits& joint : joints.traits) {
    const auto free_axes =
        std::span(joints.free_axes).subspan(joint.first_free_axis, joint.layout.count - joint.layout.locked);
    powered_.push_back(std::ranges::any_of(free_axes, IsPowered) ? 1 : 0);
  }
  for (int body = 0; body < bodies.size(); ++body) {
    if (!bodies.IsActive(body)) continue;
    const double kinetic = KineticEnergyOf(bodies, body);
    accounts_[body].energy = kinetic + HeightEnergyOf(body);
    kinetic_energy_ += kinetic;
  }
}

inline double EnergyLedger::HeightEnergyOf(int body) const {
  return -Dot(bodies_.GravityOn(body, context_.settings), bodies_.motion[body].displacement.position) /
         bodies_.mass[body].inverse_mass;
}

inline EnergyLedger::Entry EnergyLedger::Book(int body) {
  Account& account = accounts_[body];
  const double kinetic = KineticEnergyOf(bodies_, body);
  const double energy = kinetic + HeightEnergyOf(body);
  double gain = energy - std::exchange(account.energy, energy) - std::exchange(journal_.work[body], 0);
  if (gain > 0) {
    const double weight = Length(bodies_.GravityOn(body, context_.settings)) / bodies_.mass[body].inverse_mass;
    gain = std::max(0.0, gain - (weight * kCreepSpeed + kinetic * kDriftRate) * frame_seconds_);
  }
  if (account.balance < 0 && account.joined == 0) account.balance *= kCreditTime / (kCreditTime + frame_seconds_);
  account.balance += gain;
  return {kinetic, gain};
}

void EnergyLedger::Audit(int frame_index, std::span<const int> awake) {
  entries_.resize(awake.size());
  context_.pool.For(static_cast<int>(awake.size()), 512, [&](int begin, int end, int) {
    for (int i = begin; i < end; ++i) entries_[i] = Book(awake[i]);
  });
  former_kinetic_energy_ = std::exchange(kinetic_energy_, 0);
  bool any_gain = false;
  for (const Entry& entry : entries_) {
    kinetic_energy_ += entry.kinetic;
    any_gain = any_gain || entry.gain > 0;
  }
  if (any_gain || joints_.size() > 0) {
    FormParties(awake);
    Charge(frame_index, awake);
  }
  journal_.touched.clear();
}

inline void EnergyLedger::Link(int a, int b, bool powered) {
  const double drive = powered ? Journal::kAnySpeed : std::max(DriveOf(a), DriveOf(b));
  for (const int body : {a, b}) drives_[body] = std::max(drives_[body], drive);
  if (bodies_.IsAwake(a) && bodies_.IsAwake(b)) groups_.Unite(a, b);
}

void EnergyLedger::FormParties(std::span<const int> awake) {
  for (const int body : awake) {
    groups_.MakeSet(body);
    drives_[body] = DriveOf(body);
    accounts_[body].joined = 0;
  }
  contacts_.ForEachAwakePair([this](int a, int b) { groups_.Unite(a, b); });
  for (const auto& [a, b] : journal_.touched) Link(a, b, false);
  for (const KeyedBody& keyed : keyed_) {
    if (DriveOf(keyed.body) == 0) continue;
    contacts_.ForEachOf(keyed.body, [&](int, int other) { Link(keyed.body, other, false); });
  }

  if (joints_.size() == 0) return;
  const auto edge = [&](std::int64_t joint) {
    const JointTraits& traits = joints_.traits[joint];
    Link(traits.a, traits.b, powered_[joint] != 0);
    accounts_[traits.a].joined = accounts_[traits.b].joined = 1;
  };
  for (const int body : awake) {
    for (const int joint : joints_.of_body[body]) {
      if (joints_.broken[joint] == 0) edge(joint);
    }
  }
  const auto frame_start = static_cast<double>(context_.steps - context_.settings.substeps);
  const auto recent = std::ranges::lower_bound(joints_.breaks, frame_start, {}, &JointBreak::at);
  for (const JointBreak& event : std::span(recent, joints_.breaks.end())) edge(event.joint);
}

inline void EnergyLedger::Enrol(int body, const Entry& entry, Party& party) const {
  const double mass = 1 / bodies_.mass[body].inverse_mass;
  const Account& account = accounts_[body];
  party.drive = std::max(party.drive, drives_[body]);
  party.mass += mass;
  if (account.joined != 0) party.joined_mass += mass;
  party.kinetic += entry.kinetic;
  if (account.joined != 0 || std::isfinite(account.balance)) party.balance += account.balance;
  if (entry.gain <= 0) return;
  const double lift = Length(bodies_.GravityOn(body, context_.settings)) * kUnseenLift * bodies_.traits[body].size;
  party.tolerance += mass * (lift + Square(kUnseenSpeed) / 2);
  if (entry.gain <= party.max_gain) return;
  party.max_gain = entry.gain;
  party.suspect = body;
}

// Leaves the balance that the party carries on with.
void EnergyLedger::Judge(int frame_index, Party& party) {
  if (party.drive > 0 && party.joined_mass > 0) {
    party.balance = -std::numeric_limits<double>::infinity();  // No one knows how much its joints have stored.
    return;
  }
  if (party.drive == Journal::kAnySpeed) {
    party.balance = 0;
    return;
  }
  if (party.drive > 0 && party.balance > 0) {
    const double kick = kKeyedKick * party.drive;
    const double fall = Length(context_.settings.gravity) * frame_seconds_;
    const double given = kick * (std::sqrt(2 * party.mass * party.kinetic) + party.mass * (kick / 2 + fall));
    party.balance = std::max(0.0, party.balance - given);
  }
  if (party.suspect == kNone || party.balance <= party.tolerance + kUnseenShare * party.kinetic) return;
  finds_.resize(accounts_.size());
  Find& find = finds_[party.suspect];
  if (find.energy == 0) find.frame = frame_index;
  find.energy += std::exchange(party.balance, 0);
}

void EnergyLedger::Charge(int frame_index, std::span<const int> awake) {
  parties_.resize(accounts_.size());
  for (std::size_t i = 0; i < awake.size(); ++i) {
    const int root = groups_.Root(awake[i]);
    if (root == awake[i]) parties_[root] = {};  // A root comes before the rest of its group.
    Enrol(awake[i], entries_[i], parties_[root]);
  }
  for (const int body : awake) {
    const int root = groups_.Root(body);
    Party& party = parties_[root];
    if (root == body) Judge(frame_index, party);
    // It goes by mass, and if any are joined then to those alone.
    Account& account = accounts_[body];
    const double mass = party.joined_mass > 0 ? party.joined_mass : party.mass;
    const bool shares = party.joined_mass == 0 || account.joined != 0;
    account.balance = shares ? party.balance / (mass * bodies_.mass[body].inverse_mass) : 0;
  }
}

void EnergyLedger::Describe(Report& report) const {
  for (int body = 0; body < std::ssize(finds_); ++body) {
    const Find& find = finds_[body];
    if (find.energy > 0) report.energy_gains.push_back({body, static_cast<int>(find.frame), find.energy});
  }
  std::ranges::stable_sort(report.energy_gains, std::greater(), &Report::EnergyGain::energy);
}

}  // namespace tumble
