#include "solver/dynamics/contact/contact_system.h"

#include <algorithm>
#include <cmath>

namespace tumble {
namespace {

constexpr double kMinResponse = 1e-100;  // Keeps a row that locks hold from being divided by 0.
// Friction's axes get this fraction of their summed response as compliance, since a joint may leave one of them rigid.
constexpr double kFrictionRegularisation = 1e-9;

// The impulse x of length `limit` that leaves a slip against its own direction: (response + γ) x = `target`, for some γ
// > 0. `impulse` is the solution for γ = 0. Newton's method for the trust region problem (Moré and Sorensen, 1983).
Vec3 SlidingImpulse(const Mat3& response, Mat3 mass, Vec3 impulse, double limit) {
  constexpr int kMaxIterations = 6;
  const Vec3 target = response * impulse;
  double shift = 0;
  double length = Length(impulse);
  for (int i = 0; i < kMaxIterations && length > 1.0001 * limit; ++i) {
    shift += (length / limit - 1) * Square(length) / Dot(impulse, mass * impulse);
    const double scale = 1 / (shift + response[0].x + response[1].y);  // Keeps the determinant in range.
    mass = Inverse((response + kUnitMatrix * shift) * scale) * scale;
    impulse = mass * target;
    length = Length(impulse);
  }
  return length > 0 ? impulse * (limit / length) : Vec3{};
}

}  // namespace

void ContactSystem::Clear() {
  first_slots_.resize(bodies_.size(), kNone);
  for (const int body : owners_) first_slots_[body] = kNone;
  owners_.clear();
  touched_.clear();
  blocks_.clear();
  rows_.clear();
  frictions_.clear();
  entries_.clear();
  slots_.clear();
}

int ContactSystem::FirstSlotOf(int body) {
  const int owner = mechanisms_.RepresentativeOf(body);
  if (first_slots_[owner] != kNone) return first_slots_[owner];
  owners_.push_back(owner);
  first_slots_[owner] = static_cast<int>(slots_.size());
  Mechanism* mechanism = mechanisms_.Of(body);
  const std::size_t count = mechanism == nullptr ? 1 : mechanism->slots();
  slots_.resize(slots_.size() + count);
  if (mechanism != nullptr) touched_.push_back(mechanism);
  if (zeros_.size() < count) zeros_.resize(count);
  return first_slots_[owner];
}

void ContactSystem::BeginContact(std::array<int, 2> bodies, std::array<bool, 2> movable,
                                 const std::array<Symmetric3, 2>& inverse_inertias) {
  const std::array velocities = {ToVec6(bodies_.motion[bodies[0]].velocity),
                                 ToVec6(bodies_.motion[bodies[1]].velocity)};
  for (const int side : {0, 1}) {
    if (!movable[side] || !bodies_.IsActive(bodies[side])) bodies[side] = kNone;
  }
  inverse_inertia_ = inverse_inertias;
  blocks_.push_back({bodies, rows(), rows(), rows(), static_cast<int>(frictions_.size()), velocities});
}

inline void ContactSystem::AddFreeEntry(int side, const Vec6& jacobian) {
  const int body = blocks_.back().bodies[side];
  const Vec3 linear = bodies_.AllowedPart(body, jacobian.linear() * bodies_.mass[body].inverse_mass);
  entries_.push_back({jacobian, {linear, inverse_inertia_[side] * jacobian.angular()}, FirstSlotOf(body)});
}

// Adds the path of a, of b, or of both if they are in one mechanism.
void ContactSystem::AddMechanismEntries(const Row& row, bool with_a, bool with_b) {
  const auto [a, b] = blocks_.back().bodies;
  const int first_slot = FirstSlotOf(with_a ? a : b);
  const auto allowed = [&](bool used, int body, const Vec6& jacobian) {
    return used && bodies_.traits[body].locked ? Scale(jacobian, ToVec6(bodies_.allowed_axes[body])) : jacobian;
  };
  const std::array nodes = {with_a ? mechanisms_.NodeOf(a) : kNone, with_b ? mechanisms_.NodeOf(b) : kNone};
  const auto add = [&](int slot, const Vec6& read, const Vec6& write) {
    entries_.push_back({read, write, first_slot + slot});
  };
  const Mechanism& mechanism = *mechanisms_.Of(with_a ? a : b);
  mechanism.ForEachResponse(nodes, {allowed(with_a, a, row.on_a), allowed(with_b, b, row.on_b)}, zeros_, add);
}

int ContactSystem::AddRow(Vec3 direction, Vec3 lever_a, Vec3 lever_b, double impulse) {
  Block& block = blocks_.back();
  Row& row = rows_.emplace_back();
  row.on_a = {-direction, -lever_a};
  row.on_b = {direction, lever_b};
  row.impulse = row.initial = impulse;
  row.speed = Dot(row.on_a, block.velocities[0]) + Dot(row.on_b, block.velocities[1]);
  row.begin = static_cast<int>(entries_.size());
  const auto [a, b] = block.bodies;
  const Mechanism* of_a = a == kNone ? nullptr : mechanisms_.Of(a);
  const Mechanism* of_b = b == kNone ? nullptr : mechanisms_.Of(b);
  if (of_a != nullptr) AddMechanismEntries(row, true, of_b == of_a);
  if (of_b != nullptr && of_b != of_a) AddMechanismEntries(row, false, true);
  if (a != kNone && of_a == nullptr) AddFreeEntry(0, row.on_a);
  if (b != kNone && of_b == nullptr) AddFreeEntry(1, row.on_b);
  row.end = static_cast<int>(entries_.size());
  row.response = std::max(Response(row, row), kMinResponse);
  if (block.end_normal == block.end_row) ++block.end_normal;
  return block.end_row++;
}

int ContactSystem::AddFriction(int first, double coefficient) {
  Block& block = blocks_.back();
  const int count = block.end_row - first;
  TUMBLE_ASSERT(count == 2 || count == 3);
  block.end_normal = std::min(block.end_normal, first);
  Mat3 response{};
  double trace = 0;
  for (int i = 0; i < count; ++i) {
    const Row& row = rows_[first + i];
    for (int j = 0; j < i; ++j) response[i][j] = response[j][i] = Response(row, rows_[first + j]);
    trace += response[i][i] = row.response + row.compliance;
  }
  for (int i = 0; i < 3; ++i) response[i][i] += i < count ? trace * kFrictionRegularisation : trace;
  frictions_.push_back({first, count, coefficient, response, Inverse(response * (1 / trace)) * (1 / trace)});
  return block.end_friction++;
}

// The rows must be of one contact, so that their entries are of the same slots.
inline double ContactSystem::Response(const Row& first, const Row& second) const {
  TUMBLE_ASSERT(first.end - first.begin == second.end - second.begin);
  double sum = 0;
  for (int i = 0; i < first.end - first.begin; ++i)
    sum += Dot(entries_[first.begin + i].read, entries_[second.begin + i].write);
  return sum;
}

double ContactSystem::SpeedOf(const Row& row) const {
  double speed = row.speed;
  for (int i = row.begin; i < row.end; ++i) speed += Dot(entries_[i].read, slots_[entries_[i].slot]);
  return speed;
}

inline void ContactSystem::SetImpulse(Row& row, double impulse) {
  const double change = impulse - row.impulse;
  if (change == 0) return;
  row.impulse = impulse;
  for (int i = row.begin; i < row.end; ++i) slots_[entries_[i].slot] += entries_[i].write * change;
}

inline void ContactSystem::SolveFriction(Friction& friction, double load) {
  const std::span<Row> rows = std::span(rows_).subspan(friction.first_row, friction.count);
  const double limit = friction.coefficient * load;
  Vec3 impulse{};
  friction.slips = true;
  if (limit > 0) {
    Vec3 slip{};
    for (int i = 0; i < friction.count; ++i) {
      impulse[i] = rows[i].impulse;
      slip[i] = SpeedOf(rows[i]) + rows[i].bias + rows[i].compliance * rows[i].impulse;
    }
    impulse -= friction.mass * slip;
    friction.slips = LengthSquared(impulse) > Square(limit);
    if (friction.slips) impulse = SlidingImpulse(friction.response, friction.mass, impulse, limit);
  }
  for (int i = 0; i < friction.count; ++i) SetImpulse(rows[i], impulse[i]);
}

[[gnu::flatten]] void ContactSystem::Sweep() {
  int friction = 0;
  for (const Block& block : blocks_) {
    double load = 0;
    for (Row& row : std::span(rows_).subspan(block.first_row, block.end_normal - block.first_row)) {
      const double speed = SpeedOf(row);
      double impulse =
          row.impulse - (speed + row.bias + row.compliance * row.impulse) / (row.response + row.compliance);
      if (speed + (impulse - row.impulse) * row.response > row.max_speed)
        impulse = row.impulse - (speed - row.max_speed) / row.response;
      SetImpulse(row, std::max(impulse, 0.0));
      load += row.impulse;
    }
    for (; friction < block.end_friction; ++friction) SolveFriction(frictions_[friction], load);
  }
}

void ContactSystem::Solve(int max_sweeps, double tolerance, double reduction) {
  double last_norm = 0;
  for (int sweep = 1;; ++sweep) {
    for (Row& row : rows_) row.before = row.impulse;
    Sweep();
    double norm = 0;
    double largest = 0;
    for (const Row& row : rows_) {
      const double change = row.impulse - row.before;
      norm += Square(change) * row.response;
      largest = std::max(largest, std::abs(change) * row.response);
    }
    if (sweep == 1) tolerance = std::max(tolerance, largest * reduction);
    if (largest <= tolerance || sweep >= max_sweeps) return;
    // The last sweeps go without momentum, which may overshoot.
    const double momentum = norm < last_norm && sweep + 2 < max_sweeps ? norm / last_norm : 0;
    last_norm = norm;
    for (Row& row : rows_) {
      const double change = row.impulse - row.before;
      SetImpulse(row, row.impulse + momentum * row.search);
      row.search = momentum * row.search + change;
    }
  }
}

void ContactSystem::ScaleImpulses(double factor) {
  for (Row& row : rows_) SetImpulse(row, row.initial + (row.impulse - row.initial) * factor);
}

Vec6 ContactSystem::ImpulseChange(int contact, int side) const {
  Vec6 sum{};
  for (int i = blocks_[contact].first_row; i < blocks_[contact].end_row; ++i)
    sum += (side == 0 ? rows_[i].on_a : rows_[i].on_b) * (rows_[i].impulse - rows_[i].initial);
  return sum;
}

void ContactSystem::PushMechanisms(double factor) const {
  for (int contact = 0; contact < std::ssize(blocks_); ++contact) {
    for (const int side : {0, 1}) {
      const int body = blocks_[contact].bodies[side];
      if (body == kNone || mechanisms_.Of(body) == nullptr) continue;
      mechanisms_.Of(body)->AddImpulse(mechanisms_.NodeOf(body), ImpulseChange(contact, side) * factor);
    }
  }
}

void ContactSystem::PushFreeBodies(double factor) const {
  ForEachFreeBody([&](int body, const Velocity& change) { bodies_.motion[body].velocity += change * factor; });
}

double ContactSystem::BestFraction() const {
  double expected = 0;
  double actual = 0;
  for (const Block& block : blocks_) {
    const auto velocity_of = [&](int side) {
      return block.bodies[side] == kNone ? Vec6{}
                                         : ToVec6(bodies_.motion[block.bodies[side]].velocity) - block.velocities[side];
    };
    const std::array changes = {velocity_of(0), velocity_of(1)};
    for (const Row& row : std::span(rows_).subspan(block.first_row, block.end_row - block.first_row)) {
      const double change = row.impulse - row.initial;
      expected += change * (SpeedOf(row) - row.speed + row.compliance * change);
      actual += change * (Dot(row.on_a, changes[0]) + Dot(row.on_b, changes[1]) + row.compliance * change);
    }
  }
  return actual > expected ? std::max(expected, 0.0) / actual : 1;
}

}  // namespace tumble
