#include "solver/dynamics/joint/joint_constraint.h"

#include <algorithm>
#include <cmath>

#include "solver/dynamics/tuning.h"

namespace tumble {
namespace {

constexpr double kReturned = 1e-9;  // Metres or radians. A joint that started past a limit is back once this near.

double Within(double value, double limit) { return std::clamp(value, -limit, limit); }

}  // namespace

// Where locks leave a row almost no freedom, it is dropped, or it would jam a joint that is slightly out of line.
void JointConstraint::ApplyLocks(const JointBody& a, const JointBody& b, Row& row) const {
  const auto freedom = [&](const JointBody& body, Vec3 arm, Vec6& on_body) {
    if (body.locks != nullptr) on_body = Scale(on_body, ToVec6(*body.locks));
    const double arm_squared = row.linear ? std::max(LengthSquared(arm), Square(traits().size)) : 1;
    return body.active ? LengthSquared(on_body.linear()) + LengthSquared(on_body.angular()) / arm_squared : 0;
  };
  if (freedom(a, arms_[0], row.on_a) + freedom(b, arms_[1], row.on_b) >= tuning::kMinMobility) return;
  row.on_a = row.on_b = {};
  row.is_dropped = true;
}

inline void JointConstraint::AddRow(const Jacobian& jacobian, bool linear, const JointBody& a, const JointBody& b) {
  const Vec6 on_a = {jacobian.linear, jacobian.about_a};
  const Vec6 on_b = {-jacobian.linear, -jacobian.about_b};
  const double speed = Dot(on_a, a.velocity) + Dot(on_b, b.velocity);
  rows_.emplace_back(on_a, on_b, 0, 0, jacobian.value, speed, speed, 0, linear ? jacobian.linear : jacobian.about_a,
                     linear);
  if (a.locks != nullptr || b.locks != nullptr) ApplyLocks(a, b, rows_.back());
}

[[gnu::flatten]] void JointConstraint::Measure(const JointBody& a, const JointBody& b) {
  rows_.clear();
  terms_.clear();
  yields_ = false;
  impulse_ = angular_impulse_ = {};
  if (joints_->broken[joint_] != 0) return;
  const JointLayout& layout = traits().layout;
  const JointFrames frames(traits(), a.pose, b.pose, state().twist);
  state().twist = frames.twist();
  is_keyed_ = (!a.active && Dot(a.velocity, a.velocity) > 0) || (!b.active && Dot(b.velocity, b.velocity) > 0);
  arms_ = {frames.arm_a(), frames.arm_b()};
  for (const Coordinate coordinate : std::span(layout.coordinates).first(layout.count)) {
    const bool linear = IsLinear(coordinate);
    const Jacobian jacobian =
        coordinate == Coordinate::kSpin
            ? JointFrames::About(0, NormalizedOr(a.velocity.angular() - b.velocity.angular(), {1, 0, 0}))
            : frames.Measure(coordinate);
    AddRow(jacobian, linear, a, b);
    if (coordinate != Coordinate::kSpin && (!linear || coordinate <= Coordinate::kAlongZ)) continue;
    TUMBLE_ASSERT(rows_.size() == layout.count);
    const Vec3 along = linear ? jacobian.linear : jacobian.about_a;
    const Vec3 across = Perpendicular(along);
    for (const Vec3 axis : {across, Cross(along, across)})
      AddRow(linear ? frames.Along(axis) : JointFrames::About(0, axis), linear, a, b);
  }
}

// In m/s or rad/s.
double JointConstraint::MaxCorrectionSpeed(int row) const {
  const double speed = rows_[row].linear ? tuning::kMaxPushOutSpeed : tuning::kMaxCorrectionSpin;
  return state().has_initial_error ? speed * tuning::kInitialCorrectionScale : speed;
}

// How far a value of a coordinate is above or below what the joint allows.
inline double JointConstraint::ErrorAt(int row, double value) const {
  if (row < traits().layout.locked) return value - traits().layout.locked_at[row];
  return value - std::clamp(value, AxisAt(row).low, AxisAt(row).high);
}

// Bonds that hold one body share its load by their areas, as the parts of a beam's cross section do.
inline double JointConstraint::LockedDrag(int row, double usual) const {
  const Bond* bond = joints_->BondOf(joint_);
  if (bond == nullptr) return usual;
  const auto& [area, moment_y, moment_z, outline, radius] = bond->section;
  const std::array<double, 6> moments = {area, area, area, moment_y + moment_z, moment_z, moment_y};
  return WeightsAt(0).rigid * bond->share * moments[row] / area;
}

double JointConstraint::MaxCorrection(double step) const {
  double fraction = 1;
  for (int i = 0; i < traits().layout.locked && !rows_.empty() && !state().has_yielded; ++i) {
    const double error = std::abs(ErrorAt(i, rows_[i].value));
    if (error * fraction > MaxCorrectionSpeed(i) * step) fraction = MaxCorrectionSpeed(i) * step / error;
  }
  return fraction;
}

void JointConstraint::BeginStep(double step, double correction, bool rigid) {
  step_ = step;
  if (rows_.empty()) return;
  impulse_ = state().force * step;
  angular_impulse_ = state().torque * step;
  const JointLayout& layout = traits().layout;
  const auto drag_at = [&](int row) { return rigid ? WeightsAt(row).rigid : WeightsAt(row).locked; };
  for (int i = 0; i < layout.locked; ++i) {
    Row& row = rows_[i];
    double speed = -correction / step * ErrorAt(i, row.value);
    if (state().has_yielded) {  // Closing any faster would overload it again.
      const double lever = row.linear ? 1 : traits().size;
      const double strength = std::min(traits().break_force, traits().break_torque / traits().size) * lever;
      speed = Within(speed, tuning::kYieldRecovery * strength * step / WeightsAt(i).inertia);
    }
    row.drag = LockedDrag(i, drag_at(i));
    row.push = row.drag * speed;
  }
  for (int i = layout.locked; i < layout.count; ++i) {
    if (AxisAt(i).HasSpring()) AddSpring(i);
    AddMotorAndFriction(i);
    AddLimits(i, drag_at(i));
  }
  SumTerms();
}

void JointConstraint::BeginImpact(bool with_stops) {
  const JointLayout& layout = traits().layout;
  for (Row& row : rows_) row.speed = 0;  // Only the change counts, since the step deals with the rest.
  for (int i = 0; i < layout.count && !rows_.empty(); ++i) {
    const double rigid = WeightsAt(i).rigid;
    if (i < layout.locked) rows_[i].drag = LockedDrag(i, rigid);
    if (i < layout.locked || !with_stops) continue;
    const AxisState& axis = AxisStateAt(i);
    const auto add = [&](double low, double high) {
      terms_.push_back({i, nullptr, Bound::kNeither, 0, rigid, low, high});
    };
    if (AxisAt(i).motor_force >= kUnlimited) add(-kUnlimited, kUnlimited);
    // A limit that the joint merely rests against carries no load, but is in the way all the same.
    const double near = tuning::kTouchingGap * (rows_[i].linear ? traits().size : 1);
    if (axis.low_limit == Bound::kNeither || rows_[i].value < AxisAt(i).low + near) add(0, kUnlimited);
    if (axis.high_limit == Bound::kNeither || rows_[i].value > AxisAt(i).high - near) add(-kUnlimited, 0);
  }
  SumTerms();
}

void JointConstraint::AddTerm(int row, Bound& bound, double push, double drag, double max_force) {
  terms_.push_back({row, &bound, bound, push, drag, -max_force * step_, max_force * step_, true});
}

// A spring that the step resolves acts at the mean of the last and the next position, as in Newmark's method, and so
// loses no energy. A stiffer one gains the damping of a contact. Either is stable at any stiffness.
void JointConstraint::AddSpring(int row) {
  const FreeAxis& axis = AxisAt(row);
  const double mass = AxisStateAt(row).mass;
  const double offset = axis.rest - rows_[row].value;
  if (std::abs(offset) < axis.slack) return;
  const double scale = axis.per_mass ? mass : 1;
  const double max_drag = WeightsAt(row).locked;
  const double stiffness = std::min(axis.stiffness * scale * step_ * step_, max_drag * tuning::kBiasFactor);
  const double damping = std::min(axis.damping * scale * step_, max_drag);
  const double unresolved = Square(stiffness) / (Square(stiffness) + Square(mass));
  const double inertia = stiffness * (1 - unresolved) / 3;
  const double push = stiffness * (offset - Within(offset, axis.slack)) / step_ + damping * axis.spring_speed +
                      inertia * rows_[row].start_speed;
  AddTerm(row, AxisStateAt(row).spring, push, damping + inertia + stiffness * unresolved / tuning::kBiasFactor,
          axis.spring_force);
}

void JointConstraint::AddMotorAndFriction(int row) {
  const FreeAxis& axis = AxisAt(row);
  const JointWeights& weights = WeightsAt(row);
  if (axis.motor_force > 0) {
    const double rate = tuning::kBiasFactor / step_;
    const double value = rows_[row].value;
    const double target = std::clamp(axis.motor_speed, std::min((axis.low - value) * rate, 0.0),
                                     std::max((axis.high - value) * rate, 0.0));
    const bool may_stall = axis.motor_force >= kUnlimited && axis.motor_speed != 0;
    const double drag = may_stall ? weights.locked * tuning::kUnlimitedMotorWeight : weights.rigid;
    AddTerm(row, AxisStateAt(row).motor, drag * target, drag, axis.motor_force);
  }
  if (axis.friction == 0) return;
  if (joints_->BondOf(joint_) != nullptr) return AddBendingDrag(row);
  AddTerm(row, AxisStateAt(row).friction, 0, weights.rigid, axis.friction);
  if (traits().layout.coordinates[row] != Coordinate::kSpin) return;
  // Friction opposes the spin that the joint ends with. This is its change when that spin's axis turns.
  const double limit = axis.friction * step_;
  const double spin = std::abs(rows_[row].start_speed);
  const double drag = spin * weights.rigid > limit ? limit / spin : weights.rigid;
  for (const int across : {row + 1, row + 2})
    terms_.push_back({across, nullptr, Bound::kNeither, 0, drag, -limit, limit});
}

// Hundreds of bent bonds in loops would not settle on which of them stick. So each gets the drag that gives its
// friction at the speed that it has, which can only take energy out.
void JointConstraint::AddBendingDrag(int row) {
  const int first = rows_[row].linear ? 0 : row;
  const double speed = Length({rows_[first].start_speed, rows_[first + 1].start_speed, rows_[first + 2].start_speed});
  const double creep = tuning::kBondCreepSpeed * (rows_[row].linear ? traits().size : 1);
  const double drag = std::min(AxisAt(row).friction * step_ / std::max(speed, creep), WeightsAt(row).rigid);
  for (int i = row; i < row + (rows_[row].linear ? 1 : 3); ++i)
    terms_.push_back({i, nullptr, Bound::kNeither, 0, drag, -kUnlimited, kUnlimited});
}

// A limit is speculative, like a contact: it lets the gap close and no more.
void JointConstraint::AddLimits(int row, double drag) {
  const FreeAxis& axis = AxisAt(row);
  const double error = ErrorAt(row, rows_[row].value);
  if (axis.starts_outside && state().has_initial_error && std::abs(error) > kReturned) {
    // On the way back from a start outside, the limit also brakes, or it would throw the body.
    const double speed = Within(-error / (2 * step_), MaxCorrectionSpeed(row));
    return terms_.push_back({row, nullptr, Bound::kNeither, drag * speed, drag, -kUnlimited, kUnlimited});
  }
  const auto closing_speed = [&](double gap) {
    return gap >= 0 ? gap / step_ : std::max(gap * tuning::kBiasFactor / step_, -tuning::kMechanismPushOutSpeed);
  };
  AxisState& bounds = AxisStateAt(row);
  if (axis.low > -kUnlimited) {
    const double push = -drag * closing_speed(rows_[row].value - axis.low);
    terms_.push_back({row, &bounds.low_limit, bounds.low_limit, push, drag, 0, kUnlimited});
  }
  if (axis.high < kUnlimited) {
    const double push = drag * closing_speed(axis.high - rows_[row].value);
    terms_.push_back({row, &bounds.high_limit, bounds.high_limit, push, drag, -kUnlimited, 0});
  }
}

void JointConstraint::SumTerms() {
  for (const Term& term : terms_) rows_[term.row].push = rows_[term.row].drag = 0;
  for (const Term& term : terms_) {
    Row& row = rows_[term.row];
    row.push += term.bound == Bound::kNeither ? term.push : term.bound == Bound::kLow ? term.low : term.high;
    if (term.bound == Bound::kNeither) row.drag += term.drag;
  }
}

[[gnu::flatten]] bool JointConstraint::Remeasure(const Pose& a, const Pose& b) {
  if (rows_.empty()) return false;
  const JointLayout& layout = traits().layout;
  const JointFrames frames(traits(), a, b, state().twist);
  const double rate = 1 / step_;
  bool changed = false;
  for (int i = 0; i < layout.count && layout.coordinates[i] != Coordinate::kSpin; ++i) {
    Row& row = rows_[i];
    const double mean_speed = (frames.Measure(layout.coordinates[i]).value - row.value) * rate;
    const double miss = std::abs(mean_speed - row.MeanSpeed()) * step_;
    row.speed = mean_speed - row.change;
    const bool holds = i < layout.locked || row.drag > 0 || ErrorAt(i, row.value + mean_speed * step_) != 0;
    changed = changed || (holds && miss > tuning::kJointTolerance * (row.linear ? traits().size : 1));
  }
  return changed;
}

std::array<Vec6, 2> JointConstraint::Relinearise(const JointBody& a, const JointBody& b) {
  std::array<Vec6, 2> given{};
  if (rows_.empty()) return given;
  const JointLayout& layout = traits().layout;
  const JointFrames frames(traits(), a.pose, b.pose, state().twist);
  for (int i = 0; i < layout.count && layout.coordinates[i] != Coordinate::kSpin; ++i) {
    Row& row = rows_[i];
    const double impulse = row.impulse - row.given;
    given = {given[0] + row.on_a * impulse, given[1] + row.on_b * impulse};
    row.given += impulse;
    const Jacobian jacobian = frames.Measure(layout.coordinates[i]);
    row.on_a = {jacobian.linear, jacobian.about_a};
    row.on_b = {-jacobian.linear, -jacobian.about_b};
    row.axis = row.linear ? jacobian.linear : jacobian.about_a;
    if (a.locks != nullptr || b.locks != nullptr) ApplyLocks(a, b, row);
    row.change = Dot(row.on_a, a.velocity) + Dot(row.on_b, b.velocity);
    row.speed = (jacobian.value - row.value) / step_ - row.change;
  }
  return given;
}

void JointConstraint::SetChange(const Vec6& a, const Vec6& b) {
  Vec3 linear{};
  Vec3 angular{};
  for (Row& row : rows_) {
    row.change = Dot(row.on_a, a) + Dot(row.on_b, b);
    row.solved_speed = row.MeanSpeed();
    row.impulse = row.push - row.drag * row.solved_speed;
    if (row.is_dropped) row.impulse = 0;
    if (row.linear) linear += row.axis * row.impulse;
    if (!row.linear) angular += row.axis * row.impulse;
  }
  impulse_ = linear;
  angular_impulse_ = angular;
}

bool JointConstraint::UpdateBounds(bool may_saturate) {
  bool changed = false;
  for (Term& term : terms_) {
    const double impulse = term.push - term.drag * rows_[term.row].MeanSpeed();
    const Bound wanted = impulse < term.low ? Bound::kLow : impulse > term.high ? Bound::kHigh : Bound::kNeither;
    if (wanted == term.bound || (term.bound == Bound::kNeither && !may_saturate)) continue;
    term.bound = term.bound == Bound::kNeither ? wanted : Bound::kNeither;  // It may stick on its way to the other.
    changed = true;
  }
  if (changed) SumTerms();
  return changed;
}

bool JointConstraint::UpdateTransverseMass(double reduced_mass, double margin) {
  const int count = traits().layout.count;
  const Row& along = rows_[count - 1];
  const double length = std::max(along.value, tuning::kTouchingGap * traits().size);
  const double needed = std::min(step_ * std::abs(Dot(impulse_, along.axis)) / length, weights_[0].locked);
  if (needed <= margin * (reduced_mass + rows_.back().drag)) return false;
  for (Row& row : std::span(rows_).last(2)) {
    row.drag = needed - reduced_mass;
    row.push = std::min(row.drag, state().transverse_mass) * (1 - tuning::kGeometricDamping) * row.start_speed;
  }
  return true;
}

double JointConstraint::Overload(double seconds) const {
  return yields_ || !traits().IsBreakable() ? 0 : traits().Overload(impulse_, angular_impulse_) / seconds;
}

void JointConstraint::Yield() {
  const double fraction = 1 / Overload(step_);
  for (Row& row : rows_) {
    row.push = row.impulse * fraction;
    row.drag = 0;
  }
  yields_ = true;
}

void JointConstraint::Release() {
  terms_.clear();
  for (Row& row : rows_) row.push = row.drag = 0;
  yields_ = true;
}

bool JointConstraint::ReleasePullingLimits() {
  bool changed = false;
  for (Term& term : terms_) {
    const double impulse = -term.drag * rows_[term.row].change;
    if (term.bound != Bound::kNeither || (impulse >= term.low && impulse <= term.high)) continue;
    term.bound = impulse < term.low ? Bound::kLow : Bound::kHigh;
    changed = true;
  }
  if (changed) SumTerms();
  return changed;
}

double JointConstraint::SuppliedEnergy(const Vec6& a, const Vec6& b) const {
  double energy = 0;
  for (const Term& term : terms_) {
    const Row& row = rows_[term.row];
    const double impulse = term.bound == Bound::kNeither ? term.push - term.drag * row.solved_speed
                           : term.bound == Bound::kLow   ? term.low
                                                         : term.high;
    if (term.supplies && !yields_) energy += impulse * (row.start_speed + row.change / 2);
  }
  if (!is_keyed_) return energy;
  double from_keys = 0;
  for (const Row& row : rows_) from_keys -= row.impulse * (row.start_speed - Dot(row.on_a, a) - Dot(row.on_b, b));
  return energy + from_keys;
}

double JointConstraint::AbsorbedEnergy() const {
  double energy = 0;
  for (int i = 0; i < traits().layout.locked && !rows_.empty(); ++i) energy -= rows_[i].impulse * rows_[i].MeanSpeed();
  return energy;
}

// Whether a motor or a spring moves the axis unopposed, by the test that Forces uses for a body.
bool JointConstraint::IsDriven(int row) const {
  const FreeAxis& axis = AxisAt(row);
  const AxisState& bounds = AxisStateAt(row);
  if (!axis.IsPowered()) return false;
  const double speed = std::abs(rows_[row].MeanSpeed());
  const double offset = std::max(std::abs(axis.rest - rows_[row].value) - axis.slack, 0.0);
  const double per_mass = axis.per_mass ? 1 : 1 / bounds.mass;
  double acceleration = (axis.stiffness * offset + axis.damping * std::abs(axis.spring_speed)) * per_mass;
  acceleration = std::min(acceleration, axis.spring_force / bounds.mass);
  if (bounds.motor != Bound::kNeither) acceleration += axis.motor_force / bounds.mass;
  double threshold = acceleration / std::max(1 / tuning::kUnopposedTime, 2 * axis.damping * per_mass);
  const double stalled = axis.motor_force > 0 ? std::abs(axis.motor_speed) * tuning::kMotorStallFraction : 0;
  if (stalled > 0) threshold = bounds.motor == Bound::kNeither ? stalled : std::min(threshold, stalled);
  if (stalled == 0 && axis.slack > 0 && acceleration == 0) return false;
  return speed > std::max(threshold, tuning::kMinDriveSpeed);
}

bool JointConstraint::EndStep() {
  if (rows_.empty()) return false;
  for (const Term& term : terms_) {
    if (term.stored != nullptr) *term.stored = term.bound;
  }
  JointState& now = state();
  now.force = impulse_ * (1 / step_);
  now.torque = angular_impulse_ * (1 / step_);
  now.transverse_mass = HasTransverseMass() ? rows_.back().drag : 0;
  now.gap = now.angle_error = 0;
  now.is_driven = false;
  bool is_returning = false;
  for (int i = 0; i < traits().layout.count; ++i) {
    const Row& row = rows_[i];
    double& largest = row.linear ? now.gap : now.angle_error;
    largest = std::max(largest, std::abs(ErrorAt(i, row.value + row.MeanSpeed() * step_)));
    const bool locked = i < traits().layout.locked;
    now.is_driven = now.is_driven || (!locked && IsDriven(i));
    if (!now.has_initial_error || (!locked && !AxisAt(i).starts_outside)) continue;
    is_returning =
        is_returning || std::abs(ErrorAt(i, row.value)) > (locked ? MaxCorrectionSpeed(i) * step_ : kReturned);
  }
  now.has_initial_error = is_returning;
  const double strain = std::max(now.gap / traits().size, now.angle_error);
  now.has_yielded = yields_ || (now.has_yielded && strain > tuning::kJointTolerance);
  now.overloaded_for = yields_ ? now.overloaded_for + step_ : 0;
  if (traits().impact_time > 0) return now.overloaded_for > std::max(traits().impact_time - step_ / 2, 0.0);
  return yields_ && (strain > tuning::kYieldStrain || now.overloaded_for > tuning::kYieldTime);
}

}  // namespace tumble
