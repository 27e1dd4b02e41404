#include "solver/dynamics/contact/coupled_contact.h"

#include <algorithm>

namespace tumble {

using tuning::kBiasFactor;

CoupledContact::CoupledContact(const Bodies& bodies, const Mechanisms& mechanisms, const ContactStore& contacts,
                               int index, std::array<bool, 2> movable, double step, ContactSystem& system)
    : index_(index),
      contact_(&contacts[index]),
      row_(contacts.Read(index)),
      frame_(RowView::Of(row_).Frame()),
      moved_(contacts.RelativeDisplacement(*contact_, frame_)),
      surface_{row_.surface_velocity},
      step_(step),
      in_contact_pass_(contact_->colour != ContactStore::kJointed),
      first_row_(system.rows()) {
  for (const int side : {0, 1}) {
    const int body = side == 0 ? contact_->a : contact_->b;
    if (const Mechanism* mechanism = mechanisms.Of(body)) {
      mechanism_compliance_ = std::max(mechanism_compliance_, 1 / (tuning::kMechanismContactMass * mechanism->mass()));
    } else if (bodies.IsActive(body)) {
      free_side_ = side;
    }
  }
  system.BeginContact({contact_->a, contact_->b}, movable, {row_.a.inverse_inertia, row_.b.inverse_inertia});
  const Vec3 normal = frame_.axes[0];
  for (const RowPoint& point : std::span(row_.points).first(contact_->points)) {
    const Vec3 offset = frame_.OffsetOf(point);
    system.AddRow(normal, Cross(frame_.arm_a + offset, normal), Cross(frame_.arm_b + offset, normal), point.impulse);
  }
}

// It does not follow the mechanism's response, which jumps as limits engage, and would make the force jump too.
double CoupledContact::Compliance(const ContactSystem::Row& row) const {
  double inverse_mass = mechanism_compliance_;
  if (free_side_ != kNone) {
    const RowBody& body = free_side_ == 0 ? row_.a : row_.b;
    const Vec6& jacobian = free_side_ == 0 ? row.on_a : row.on_b;
    inverse_mass += LengthSquared(jacobian.linear()) * body.inverse_mass +
                    Dot(jacobian.angular(), body.inverse_inertia * jacobian.angular());
  }
  return tuning::kCompliance * inverse_mass;
}

void CoupledContact::MakeSprings(ContactSystem& system) {
  for (int i = 0; i < contact_->points; ++i) {
    ContactSystem::Row& row = system.row(first_row_ + i);
    const double gap = moved_.GapAt(row_.points[i]);
    const bool closed = gap <= (row.impulse > 0 ? row_.closed_gap : 0);
    const double surface_speed = surface_.AlongNormalAt(row_.points[i]);
    row.bias = gap * (closed ? kBiasFactor : 1) / step_ + surface_speed;
    row.compliance = closed || free_side_ == kNone ? Compliance(row) : 0;
    row.max_speed = tuning::kMechanismPushOutSpeed - surface_speed;
  }
  AddFriction(system, true);
}

void CoupledContact::MakeRigid(ContactSystem& system, std::span<const double> speeds) {
  for (int i = 0; i < contact_->points; ++i) {
    ContactSystem::Row& row = system.row(first_row_ + i);
    const bool touches = moved_.GapAt(row_.points[i]) <= tuning::kTouchingGap * contact_->size;
    row.bias = touches ? surface_.AlongNormalAt(row_.points[i]) - speeds[i] : kUnlimited;
    if (free_side_ == kNone) row.compliance = Compliance(row);
  }
  AddFriction(system, false);
}

// An anchored friction is the spring of FrictionOf. Any other stops the slip, whatever its impulse.
void CoupledContact::AddFriction(ContactSystem& system, bool anchored) {
  FrictionOf<double>& friction = row_.friction;
  const int first = system.rows();
  const auto hold = [&](int index) {
    ContactSystem::Row& row = system.row(index);
    row.compliance = anchored || free_side_ == kNone ? Compliance(row) : 0;
    row.bias = -row.compliance * row.impulse;
  };
  for (const int i : {0, 1}) {
    const Vec3 axis = frame_.axes[i + 1];
    hold(system.AddRow(axis, Cross(frame_.arm_a, axis), Cross(frame_.arm_b, axis), friction.impulse[i]));
    if (!anchored) continue;
    double& bias = system.row(first + i).bias;
    if (friction.slipping > 0) friction.anchor[i] = bias * step_ / kBiasFactor - moved_.linear[i + 1];
    bias = (friction.anchor[i] + moved_.linear[i + 1]) * kBiasFactor / step_;
  }
  const Vec3 twist = frame_.axes[0] * row_.twist_radius;
  if (contact_->points > 1 && row_.twist_radius > 0) hold(system.AddRow({}, twist, twist, friction.impulse.z));
  for (int i = first; i < system.rows(); ++i) {
    system.row(i).bias += i < first + 2 ? surface_.linear[i - first + 1] : surface_.angular.x * row_.twist_radius;
  }
  const double holding = friction.slipping == kSliding ? 0 : row_.static_friction;
  friction_ = system.AddFriction(first, std::max(friction.coefficient, holding));

  if (row_.rolling.lever == 0) return;
  rolling_row_ = system.rows();
  for (int i = 0; i < 3; ++i) {
    const Vec3 axis = kUnitMatrix[i] * row_.rolling.lever;
    hold(system.AddRow({}, axis, axis, row_.rolling.impulse[i] / row_.rolling.lever));
  }
  system.AddFriction(rolling_row_, 1);
}

void CoupledContact::TakeImpulses(const ContactSystem& system) {
  const auto impulse = [&](int row) { return system.row(row).impulse; };
  double load = 0;
  for (int i = 0; i < contact_->points; ++i) load += row_.points[i].impulse = impulse(first_row_ + i);
  const int first = first_row_ + contact_->points;
  const bool twists = contact_->points > 1 && row_.twist_radius > 0;
  row_.friction.impulse = {impulse(first), impulse(first + 1), twists ? impulse(first + 2) : 0};
  const double slip = Length({system.SpeedOf(system.row(first)) + surface_.linear.y,
                              system.SpeedOf(system.row(first + 1)) + surface_.linear.z, 0});
  const bool slides = load > 0 && (row_.friction.slipping == kSliding || slip > tuning::kSlipSpeed);
  row_.friction.slipping = !system.Slips(friction_) ? 0 : slides ? kSliding : kUnanchored;
  if (rolling_row_ == kNone) return;
  row_.rolling.impulse =
      Vec3{impulse(rolling_row_), impulse(rolling_row_ + 1), impulse(rolling_row_ + 2)} * row_.rolling.lever;
}

void CoupledContact::Store(const ContactSystem& system, ContactStore& contacts) {
  TakeImpulses(system);
  contacts.Write(index_, row_);
}

void CoupledContact::StoreGuess(const ContactSystem& system, ContactStore& contacts) {
  const double slipping = row_.friction.slipping;
  TakeImpulses(system);
  row_.friction.slipping = slipping;
  contacts.Write(index_, row_);
}

// Four points can carry one load in many ways. This picks the most even, as springs would, so that all four resist
// tilting.
void CoupledContact::EvenOutImpulses(const ContactSystem& system) {
  std::array<RowPoint, kMaxContactPoints>& points = row_.points;
  std::array<double, kMaxContactPoints> idle;  // Impulses in these proportions cancel each other.
  double along = 0;
  double squared = 0;
  for (int i = 0; i < kMaxContactPoints; ++i) {
    if (i == contact_->points || system.row(first_row_ + i).bias == kUnlimited) return;
    const auto at = [&](int next) { return frame_.OffsetOf(points[(i + next) % kMaxContactPoints]); };
    idle[i] = Dot(Cross(at(2) - at(1), at(3) - at(1)), frame_.axes[0]) * (i % 2 == 0 ? 1 : -1);
    along += idle[i] * points[i].impulse;
    squared += Square(idle[i]);
  }
  if (squared <= Square(Square(tuning::kTouchingGap * contact_->size))) return;
  double amount = -along / squared;
  for (int i = 0; i < kMaxContactPoints; ++i) {
    if (points[i].impulse + amount * idle[i] < 0) amount = -points[i].impulse / idle[i];
  }
  for (int i = 0; i < kMaxContactPoints; ++i) points[i].impulse = std::max(points[i].impulse + amount * idle[i], 0.0);
}

void CoupledContact::StorePreloaded(const ContactSystem& system, ContactStore& contacts) {
  TakeImpulses(system);
  EvenOutImpulses(system);
  row_.friction.slipping = std::max(row_.friction.slipping, kUnanchored);
  for (int i = 0; i < contact_->points && free_side_ != kNone; ++i) {
    RowPoint& point = row_.points[i];
    const double compliance =
        in_contact_pass_ ? tuning::kCompliance / point.mass : Compliance(system.row(first_row_ + i));
    double& offset = contacts[index_].penetration_offsets[i];
    const double gap = moved_.GapAt(point);
    const double shift = point.impulse > 0 ? -compliance * point.impulse * step_ / kBiasFactor - gap
                                           : std::clamp(-gap, 0.0, std::max(-offset, 0.0));
    point.gap += shift;
    offset += shift;
  }
  contacts.Write(index_, row_);
}

double CoupledContact::Strain(const ContactSystem& system) const {
  double deflection = 0;
  int loaded = 0;
  for (int i = 0; i < contact_->points; ++i) {
    const ContactSystem::Row& row = system.row(first_row_ + i);
    deflection += Compliance(row) * row.impulse * step_ / kBiasFactor;
    loaded += row.impulse > 0 ? 1 : 0;
  }
  return deflection / (std::max(loaded, 1) * contact_->size);
}

}  // namespace tumble
