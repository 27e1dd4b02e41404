#include "solver/dynamics/impact/impact.h"

#include <algorithm>
#include <cmath>

#include "solver/dynamics/body/locks.h"

namespace tumble {
namespace {

double ThinnerActive(const Bodies& bodies, const Contact& contact) {
  const auto thickness = [&](int body) {
    return bodies.IsActive(body) ? Thickness(bodies.traits[body].collider) : Bodies::kFarthest;
  };
  return std::min(thickness(contact.a), thickness(contact.b));
}

Displacement Shifted(const Displacement& now, const ImpactCorrection& correction) {
  return {now.position + correction.shift.position, now.turn + correction.shift.turn};
}

// Makes the axes of one contact.
class AxisMaker {
 public:
  AxisMaker(const Bodies& bodies, const Contact& contact, const RowView& row)
      : a_(row.a()), b_(row.b()), locked_(bodies.traits[contact.a].locked || bodies.traits[contact.b].locked) {
    if (!locked_) return;
    by_axis_ = InverseMassByAxis(bodies, contact.a, contact.b);
    min_ = LeastInverseMass(bodies, contact.a, contact.b);
  }

  void Set(Vec3 offset, Vec3 direction, double target, Impact::Axis& axis) const {
    axis.direction = direction;
    axis.lever = {Cross(a_.arm + offset, direction), Cross(b_.arm + offset, direction)};
    axis.turn = {a_.inverse_inertia * axis.lever[0], b_.inverse_inertia * axis.lever[1]};
    const double linear = locked_ ? Dot(Scale(direction, by_axis_), direction) : a_.inverse_mass + b_.inverse_mass;
    axis.inverse_mass = std::max(linear + Dot(axis.lever[0], axis.turn[0]) + Dot(axis.lever[1], axis.turn[1]), min_);
    axis.mass = 1 / axis.inverse_mass;
    axis.target = target;
    axis.impulse = 0;
  }

  std::array<double, 2> inverse_masses() const { return {a_.inverse_mass, b_.inverse_mass}; }
  bool locked() const { return locked_; }

 private:
  RowBody a_;
  RowBody b_;
  bool locked_;
  Vec3 by_axis_{};
  double min_ = 0;
};

}  // namespace

[[gnu::flatten]] bool Impact::Find(const StepSettings& settings, const Bodies& all, const ContactStore& contacts,
                                   int index, const ImpactCorrection& correction_a,
                                   const ImpactCorrection& correction_b) {
  const Contact& contact = contacts[index];
  if (contact.frozen != 0) return false;
  const Motion& a = all.motion[contact.a];
  const Motion& b = all.motion[contact.b];
  const RowView row = contacts.RowOf(index);
  const RowFrame frame = row.Frame();
  const RelativeMotion velocity = frame.Relative(a.velocity, b.velocity);
  std::array<double, kMaxContactPoints> speeds;
  double slowest = 0;
#pragma GCC unroll 1
  for (int i = 0; i < contact.points; ++i)
    slowest = std::min(slowest, speeds[i] = velocity.AlongNormalAt(row.point(i)));
  if (slowest >= -settings.slowest_bounce) return false;

  const auto fall = [&](int body) {
    return all.IsActive(body) && all.IsUnconstrained(body) ? Dot(all.Acceleration(body, settings), frame.axes[0]) : 0;
  };
  const RelativeMotion moved =
      frame.Relative(Shifted(a.displacement, correction_a), Shifted(b.displacement, correction_b));
  const double acceleration = fall(contact.b) - fall(contact.a);
  std::array<ImpactPoint, kMaxContactPoints> impact_points;  // At first with the speed that they come at.
  points = 0;
  time = 1.5 * settings.step;
  for (int i = 0; i < contact.points; ++i) {
    const RowPoint point = row.point(i);
    const double rate = speeds[i];
    const double gap = moved.GapAt(point);
    const double last_gap = gap + (rate + std::min(acceleration, 0.0) * settings.step) * settings.step;
    if (rate >= -settings.slowest_bounce || last_gap > 0) continue;
    time = std::min(time, 2 * gap / (std::sqrt(std::max(0.0, rate * rate - 2 * acceleration * gap)) - rate));
    impact_points[points++] = {frame.OffsetOf(point), rate};
  }
  if (points == 0) return false;

  time = std::max({time, correction_a.time, correction_b.time});
  const double gained = acceleration * time;
  double fastest = 0;
  for (ImpactPoint& impact_point : std::span(impact_points).first(points)) {
    fastest = std::max(fastest, -impact_point.target);
    impact_point.target = -contact.bounce * (impact_point.target + gained) - gained;
  }
  SetUp(all, contact, row, frame.axes, std::span(impact_points).first(points));
  speed = fastest - gained;
  must_propagate =
      bounce >= tuning::kElasticBounce || fastest * settings.step > tuning::kFastImpact * ThinnerActive(all, contact);
  if (all.activity[contact.a].in_large_island != 0 || all.activity[contact.b].in_large_island != 0) {
    tolerance = std::max(fastest * tuning::kLargeIslandImpactTolerance, must_propagate ? 0 : tuning::kRelaxAbove);
  } else {
    tolerance = fastest * (must_propagate || points > 2 ? tuning::kImpactTolerance : tuning::kInelasticImpactTolerance);
  }
  return true;
}

void Impact::SetUpInelastic(const StepSettings& settings, const Bodies& all, const ContactStore& contacts, int index,
                            const ImpactCorrection& correction_a, const ImpactCorrection& correction_b) {
  const Contact& contact = contacts[index];
  const double step = settings.step;
  const RowView row = contacts.RowOf(index);
  const RowFrame frame = row.Frame();
  time = std::max(correction_a.time, correction_b.time);
  const auto when_struck = [&](int body, const ImpactCorrection& correction) {
    Displacement displacement = Shifted(all.motion[body].displacement, correction);
    Drift(all.motion[body].velocity, time, displacement);
    return displacement;
  };
  const RelativeMotion moved =
      frame.Relative(when_struck(contact.a, correction_a), when_struck(contact.b, correction_b));
  std::array<ImpactPoint, kMaxContactPoints> impact_points;
  for (int i = 0; i < contact.points; ++i) {
    impact_points[i] = {frame.OffsetOf(row.point(i)), -std::max(moved.GapAt(row.point(i)), 0.0) / step};
  }
  SetUp(all, contact, row, frame.axes, std::span(impact_points).first(contact.points));
  const RelativeMotion velocity = frame.Relative(all.motion[contact.a].velocity, all.motion[contact.b].velocity);
  speed = std::max(0.0, -velocity.linear.x);
  must_propagate = false;
  tolerance = 0;
}

inline void Impact::SetUp(const Bodies& all, const Contact& contact, const RowView& row, const Mat3& axes,
                          std::span<const ImpactPoint> impact_points) {
  const AxisMaker maker(all, contact, row);
  Vec3 centre{};
  points = 0;
  for (const auto& [offset, target] : impact_points) {
    maker.Set(offset, axes[0], target, normals[points++]);
    centre += offset;
  }
  for (const int i : {0, 1}) maker.Set(centre * (1.0 / points), axes[i + 1], 0, tangents[i]);
  bodies = {contact.a, contact.b};
  inverse_mass = maker.inverse_masses();
  locked = maker.locked();
  friction = row.friction();
  bounce = contact.bounce;
  solved_at = -1;
}

void Impact::ScaleInverseMass(std::array<double, 2> factors) {
  inverse_mass = {inverse_mass[0] * factors[0], inverse_mass[1] * factors[1]};
  const auto scale = [&](Axis& axis) {
    axis.turn = {axis.turn[0] * factors[0], axis.turn[1] * factors[1]};
    axis.inverse_mass =
        inverse_mass[0] + inverse_mass[1] + Dot(axis.lever[0], axis.turn[0]) + Dot(axis.lever[1], axis.turn[1]);
    axis.mass = 1 / axis.inverse_mass;
  };
  std::ranges::for_each(std::span(normals).first(points), scale);
  std::ranges::for_each(tangents, scale);
}

template <bool kLocked>
bool Impact::SolveWith(Bodies& all) {
  Velocity a = all.motion[bodies[0]].velocity;
  Velocity b = all.motion[bodies[1]].velocity;
  const auto wanted = [&](const Axis& axis, double mass) {
    const double rate =
        Dot(b.linear - a.linear, axis.direction) + Dot(b.angular, axis.lever[1]) - Dot(a.angular, axis.lever[0]);
    return axis.impulse - mass * (rate - axis.target);
  };
  double largest = 0;
  const auto apply = [&](Axis& axis, double impulse) {
    const double change = impulse - axis.impulse;
    axis.impulse = impulse;
    const auto push = [&](int side) {
      const Vec3 free = axis.direction * (change * inverse_mass[side]);
      return kLocked ? all.Unlocked(bodies[side], free) : free;
    };
    a = {a.linear - push(0), a.angular - axis.turn[0] * change};
    b = {b.linear + push(1), b.angular + axis.turn[1] * change};
    largest = std::max(largest, std::abs(change) * axis.inverse_mass);
  };

  double load = 0;
  for (Axis& normal : std::span(normals).first(points)) {
    apply(normal, std::max(0.0, wanted(normal, normal.mass)));
    load += normal.impulse;
  }
  const double mass = std::min(tangents[0].mass, tangents[1].mass);
  const double x = wanted(tangents[0], mass);
  const double y = wanted(tangents[1], mass);
  const double limit = friction * load;
  const double share = x * x + y * y > limit * limit ? limit / std::sqrt(x * x + y * y) : 1;
  apply(tangents[0], x * share);
  apply(tangents[1], y * share);

  if (inverse_mass[0] > 0) all.motion[bodies[0]].velocity = a;
  if (inverse_mass[1] > 0) all.motion[bodies[1]].velocity = b;
  return largest > tolerance;
}

template bool Impact::SolveWith<false>(Bodies& all);
template bool Impact::SolveWith<true>(Bodies& all);

Velocity Impact::KickOn(const Bodies& all, int side) const {
  Velocity kick{};
  const auto add = [&](const Axis& axis) {
    const double impulse = side == 0 ? -axis.impulse : axis.impulse;
    kick.linear += axis.direction * (impulse * inverse_mass[side]);
    kick.angular += axis.turn[side] * impulse;
  };
  std::ranges::for_each(std::span(normals).first(points), add);
  std::ranges::for_each(tangents, add);
  return {all.Unlocked(bodies[side], kick.linear), kick.angular};
}

}  // namespace tumble
