#include "solver/dynamics/impact/impact.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "solver/dynamics/body/locks.h"
#include "solver/math/noise.h"

namespace tumble {
namespace {

double MinActiveThickness(const Bodies& bodies, const Contact& contact) {
  const auto thickness = [&](int body) {
    return bodies.IsActive(body) ? Thickness(bodies.traits[body].collider) : Bodies::kMaxDistance;
  };
  return std::min(thickness(contact.a), thickness(contact.b));
}

Displacement Corrected(const Displacement& now, const ImpactCorrection& correction) {
  return {now.position + correction.shift.position, now.rotation + correction.shift.rotation};
}

// Settings::seed varies a bake by tilting the normal of each impact, as a rough surface would. That adds no energy, and
// leaves flight and rest as they are. `slip` is along the two tangents, and the result is the tilt towards each.
Vec3 RandomTilt(const Bodies& bodies, const Contact& contact, double closing, Vec3 slip) {
  const std::uint64_t bits =
      Mixed(bodies.seeds[contact.a] + bodies.seeds[contact.b] + std::bit_cast<std::uint64_t>(closing));
  const Vec3 random = RandomVector(bits);
  return Vec3{0, random.y, random.z} * (tuning::kRoughness * closing / std::max(closing, Length(slip)));
}

// In m/s, for an impact whose fastest point closes at `speed`.
double ToleranceOf(const Bodies& bodies, const Impact& impact, double speed) {
  const auto [a, b] = impact.body_ids;
  if (bodies.activity[a].in_large_island != 0 || bodies.activity[b].in_large_island != 0)
    return std::max(speed * tuning::kLargeIslandImpactTolerance, impact.must_propagate ? 0 : tuning::kRelaxSpeed);
  return speed *
         (impact.must_propagate || impact.points > 2 ? tuning::kImpactTolerance : tuning::kInelasticImpactTolerance);
}

}  // namespace

[[gnu::flatten]] bool Impact::Detect(const StepSettings& settings, const Bodies& bodies, const ContactStore& contacts,
                                     int index, const ImpactCorrection& correction_a,
                                     const ImpactCorrection& correction_b) {
  const Contact& contact = contacts[index];
  if (contact.frozen != 0) return false;
  const Motion& a = bodies.motion[contact.a];
  const Motion& b = bodies.motion[contact.b];
  const RowView row = contacts.RowOf(index);
  const RowFrame frame = row.Frame();
  const RelativeMotion velocity = contacts.RelativeVelocity(contact, row, frame);
  const double step = settings.StepAt(contact.multiplier);
  const double closing_speed = row.closing_speed();
  std::array<double, kMaxContactPoints> speeds;
  double min_speed = 0;
#pragma GCC unroll 1
  for (int i = 0; i < contact.points; ++i)
    min_speed = std::min(min_speed, speeds[i] = velocity.AlongNormalAt(row.point(i)));
  if (min_speed >= -closing_speed) return false;
  // A body that rocks onto another edge must keep its angular momentum, even when it is too slow to bounce.
  const bool bounces = min_speed < -2 * closing_speed;
  if (!bounces && (contacts.LoneBodyOf(contact) == kNone || !row.IsLoaded(contact.points))) return false;
  const double min_closing = bounces ? 2 * closing_speed : closing_speed;

  const auto normal_acceleration = [&](int body) {
    const bool falls = bodies.IsActive(body) && bodies.IsUnconstrained(body);
    return falls ? Dot(bodies.Acceleration(body, settings), frame.axes[0]) : 0;
  };
  const RelativeMotion moved =
      frame.Relative(Corrected(a.displacement, correction_a), Corrected(b.displacement, correction_b));
  const double acceleration = normal_acceleration(contact.b) - normal_acceleration(contact.a);
  std::array<ImpactPoint, kMaxContactPoints> targets;  // Each `target` first holds the point's current speed.
  points = 0;
  time = 1.5 * step;
  for (int i = 0; i < contact.points; ++i) {
    const RowPoint point = row.point(i);
    const double rate = speeds[i];
    const double gap = moved.GapAt(point);
    const double last_gap = gap + (rate + std::min(acceleration, 0.0) * step) * step;
    if (rate >= -min_closing || last_gap > 0) continue;
    // Solves gap + rate t + acceleration t² / 2 = 0.
    time = std::min(time, 2 * gap / (std::sqrt(std::max(0.0, rate * rate - 2 * acceleration * gap)) - rate));
    targets[points++] = {frame.OffsetOf(point), rate};
  }
  if (points == 0) return false;

  time = std::max({time, correction_a.time, correction_b.time});
  fall_speed = acceleration * time;
  Mat3 axes = frame.axes;
  if (!bodies.seeds.empty() && bounces) {
    const Vec3 slip = {0, velocity.linear.y, velocity.linear.z};
    const Vec3 tilt = RandomTilt(bodies, contact, -min_speed, slip);
    axes = ToMatrix(ShortestArc(axes[0], Normalized(axes[0] + axes * tilt))) * axes;
    for (ImpactPoint& point : std::span(targets).first(points))
      point.target = std::min(point.target + Dot(tilt, slip), 0.0);
  }
  double max_closing = 0;
  // Newton's law applies to the speed at the moment of impact, which includes what the fall adds until then.
  for (ImpactPoint& point : std::span(targets).first(points)) {
    max_closing = std::max(max_closing, -point.target);
    point.target = (bounces ? -contact.bounce : 0) * (point.target + fall_speed) - fall_speed;
  }
  SetUp(bodies, contact, row, axes, std::span(targets).first(points));
  contact_index = index;
  speed = max_closing - fall_speed;
  is_fast = max_closing * settings.step > tuning::kFastImpactSpeed * MinActiveThickness(bodies, contact);
  must_propagate = bounce >= tuning::kElasticBounce || is_fast;
  tolerance = ToleranceOf(bodies, *this, max_closing);
  return true;
}

void Impact::SetUpInelastic(const StepSettings& settings, const Bodies& bodies, const ContactStore& contacts, int index,
                            const ImpactCorrection& correction_a, const ImpactCorrection& correction_b) {
  const Contact& contact = contacts[index];
  const double step = settings.StepAt(contact.multiplier);
  const RowView row = contacts.RowOf(index);
  const RowFrame frame = row.Frame();
  time = std::max(correction_a.time, correction_b.time);
  const auto at_impact = [&](int body, const ImpactCorrection& correction) {
    Displacement displacement = Corrected(bodies.motion[body].displacement, correction);
    Displace(bodies.motion[body].velocity, time, displacement);
    return displacement;
  };
  const RelativeMotion moved = frame.Relative(at_impact(contact.a, correction_a), at_impact(contact.b, correction_b));
  std::array<ImpactPoint, kMaxContactPoints> targets;
  for (int i = 0; i < contact.points; ++i) {
    targets[i] = {frame.OffsetOf(row.point(i)), -std::max(moved.GapAt(row.point(i)), 0.0) / step};
  }
  SetUp(bodies, contact, row, frame.axes, std::span(targets).first(contact.points));
  const RelativeMotion velocity = contacts.RelativeVelocity(contact, row, frame);
  speed = std::max(0.0, -velocity.linear.x);
  fall_speed = 0;
  contact_index = index;
  must_propagate = false;
  tolerance = 0;
}

inline void Impact::SetUp(const Bodies& bodies, const Contact& contact, const RowView& row, const Mat3& axes,
                          std::span<const ImpactPoint> targets) {
  TUMBLE_ASSERT(!targets.empty() && targets.size() <= normals.size());
  const RowBody a = row.a();
  const RowBody b = row.b();
  const bool any_lock = bodies.traits[contact.a].locked || bodies.traits[contact.b].locked;
  const Vec3 by_axis = any_lock ? InverseMassByAxis(bodies, contact.a, contact.b) : Vec3{};
  const double minimum = any_lock ? MinInverseMass(bodies, contact.a, contact.b) : 0;
  const RelativeMotion surface = row.surface_velocity();
  const auto set = [&](Vec3 offset, Vec3 direction, double target, Axis& axis) {
    axis.direction = direction;
    axis.lever = {Cross(a.arm + offset, direction), Cross(b.arm + offset, direction)};
    axis.spin = {a.inverse_inertia * axis.lever[0], b.inverse_inertia * axis.lever[1]};
    const double linear = any_lock ? Dot(Scale(direction, by_axis), direction) : a.inverse_mass + b.inverse_mass;
    axis.inverse_mass = std::max(linear + Dot(axis.lever[0], axis.spin[0]) + Dot(axis.lever[1], axis.spin[1]), minimum);
    axis.mass = 1 / axis.inverse_mass;
    axis.surface_speed =
        row.range.begin > 0 ? 0 : Dot(axes * surface.linear + Cross(axes * surface.angular, offset), direction);
    axis.target = target - axis.surface_speed;
    axis.impulse = 0;
  };
  Vec3 centre{};
  points = 0;
  for (const auto& [offset, target] : targets) {
    set(offset, axes[0], target, normals[points++]);
    centre += offset;
  }
  for (const int i : {0, 1}) set(centre * (1.0 / points), axes[i + 1], 0, tangents[i]);
  body_ids = {contact.a, contact.b};
  inverse_mass = {a.inverse_mass, b.inverse_mass};
  locked = any_lock;
  friction = row.friction();
  bounce = contact.bounce;
  solved_at = -1;
}

template <bool kLocked>
bool Impact::SolveWith(Bodies& bodies) {
  Velocity a = bodies.motion[body_ids[0]].velocity;
  Velocity b = bodies.motion[body_ids[1]].velocity;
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
      return kLocked ? bodies.AllowedPart(body_ids[side], free) : free;
    };
    a = {a.linear - push(0), a.angular - axis.spin[0] * change};
    b = {b.linear + push(1), b.angular + axis.spin[1] * change};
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
  const double scale = x * x + y * y > limit * limit ? limit / std::sqrt(x * x + y * y) : 1;
  apply(tangents[0], x * scale);
  apply(tangents[1], y * scale);

  if (inverse_mass[0] > 0) bodies.motion[body_ids[0]].velocity = a;
  if (inverse_mass[1] > 0) bodies.motion[body_ids[1]].velocity = b;
  return largest > tolerance;
}

template bool Impact::SolveWith<false>(Bodies& bodies);
template bool Impact::SolveWith<true>(Bodies& bodies);

Velocity Impact::DeltaVelocityOf(const Bodies& bodies, int side) const {
  TUMBLE_ASSERT(side == 0 || side == 1);
  Velocity delta_v{};
  const auto add = [&](const Axis& axis) {
    const double impulse = side == 0 ? -axis.impulse : axis.impulse;
    delta_v.linear += axis.direction * (impulse * inverse_mass[side]);
    delta_v.angular += axis.spin[side] * impulse;
  };
  std::ranges::for_each(std::span(normals).first(points), add);
  std::ranges::for_each(tangents, add);
  return {bodies.AllowedPart(body_ids[side], delta_v.linear), delta_v.angular};
}

}  // namespace tumble
