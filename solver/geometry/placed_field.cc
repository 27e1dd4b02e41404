#include "solver/geometry/placed_field.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "solver/math/noise.h"

namespace tumble {
namespace {

template <class AnyKey>
struct BetweenKeys {
  const AnyKey& last;
  const AnyKey& next;
  double fraction;

  template <class Value>
  Value Mix(const Value& from, const Value& to) const {
    return from + (to - from) * fraction;
  }
};

template <class AnyKey>
BetweenKeys<AnyKey> FindKeys(std::span<const AnyKey> keys, double time) {
  TUMBLE_ASSERT(!keys.empty());
  const auto next = std::ranges::upper_bound(keys, time, {}, &AnyKey::time);
  if (next == keys.begin()) return {*next, *next, 0};
  const AnyKey& last = *(next - 1);
  if (next == keys.end()) return {last, last, 0};
  return {last, *next, (time - last.time) / (next->time - last.time)};
}

// `fading` is a Field or a Radial.
double FalloffAt(const auto& fading, Vec3 offset) {
  if (!fading.radius) return 1;
  const double ratio = Length(offset) / *fading.radius;
  switch (fading.falloff) {
    case Falloff::kLinear:
      return std::max(0.0, 1 - ratio);
    case Falloff::kConstant:
      return ratio <= 1 ? 1 : 0;
    case Falloff::kInverseSquare:
      break;
  }
  return 1 / Square(std::max(1.0, ratio));
}

// `place` is along the field's own axes.
double MeasureOf(RampMeasure measure, Vec3 place) {
  if (measure == RampMeasure::kDistance) return Length(place);
  if (measure == RampMeasure::kHeight) return place.z;
  const double radius = Length({place.x, place.y, 0});
  if (measure == RampMeasure::kRadius || LengthSquared(place) == 0) return radius;
  const double angle = QuadrantAngle(radius, std::abs(place.z));
  return place.z < 0 ? std::numbers::pi - angle : angle;
}

double RampAt(const Ramp& ramp, Vec3 place) {
  const double at = MeasureOf(ramp.measure, place);
  const std::size_t next = std::ranges::upper_bound(ramp.at, at) - ramp.at.begin();
  if (next == 0) return ramp.factors.front();
  if (next == ramp.at.size()) return ramp.factors.back();
  const double fraction = (at - ramp.at[next - 1]) / (ramp.at[next] - ramp.at[next - 1]);
  return ramp.factors[next - 1] + (ramp.factors[next] - ramp.factors[next - 1]) * fraction;
}

// In m²/kg.
double AreaPerMass(const FieldProbe& probe, Vec3 direction) {
  if (probe.silhouette == nullptr) return 0;
  return probe.silhouette->AreaAlong(Rotate(Conjugate(probe.orientation), direction), probe.hidden_faces) *
         probe.inverse_mass;
}

}  // namespace

PlacedField::PlacedField(const Field& field, double time, const ColliderPose& carrier) : field_(&field) {
  Pose own = {ToVec3(field.position), kNoRotation};
  if (!field.keys.empty()) {
    const auto keys = FindKeys<FieldKey>(field.keys, time);
    const Quat from = UnitQuat(keys.last.rotation);
    const Vec3 arc = keys.last.rotation == keys.next.rotation
                         ? Vec3{}
                         : ToRotationVector(UnitQuat(keys.next.rotation) * Conjugate(from));
    own = {keys.Mix(ToVec3(keys.last.position.value_or(field.position)),
                    ToVec3(keys.next.position.value_or(field.position))),
           FromRotationVector(arc * keys.fraction) * from};
    factor_ = keys.Mix(keys.last.factor, keys.next.factor);
  }
  origin_ = carrier.centre + carrier.axes * own.position;
  axes_ = carrier.axes * ToMatrix(own.orientation);
  if (field.turbulence) phase_ = time * field.turbulence->frequency;
}

bool PlacedField::IsSameAs(const PlacedField& other) const {
  double difference = LengthSquared(origin_ - other.origin_);
  for (int i = 0; i < 3; ++i) difference += LengthSquared(axes_[i] - other.axes_[i]);
  return difference == 0 && factor_ == other.factor_ && phase_ == other.phase_;
}

FieldEffect PlacedField::At(const FieldProbe& probe) const {
  double share = FalloffAt(*field_, probe.position - origin_);
  for (const Ramp& ramp : field_->ramps) share *= RampAt(ramp, TransposeTimes(axes_, probe.position - origin_));
  if (field_->by_charge && probe.inverse_mass > 0) share *= std::abs(probe.charge);
  if (share == 0) return {};
  const FieldEffect full = FullEffectAt(probe);
  return {full.acceleration * share, full.gyration * share, full.drag * share, full.angular_drag * share};
}

// A drag that grows with speed is taken as constant for one step, which keeps it stable at any strength.
FieldEffect PlacedField::FullEffectAt(const FieldProbe& probe) const {
  const Field& field = *field_;
  const auto in_world = [this](const Vector& vector) { return axes_ * ToVec3(vector) * factor_; };
  const Vec3 offset = probe.position - origin_;
  if (field.uniform) return {.acceleration = in_world(*field.uniform)};
  if (field.electric) return {.acceleration = in_world(*field.electric) * probe.charge};
  if (field.magnetic) return {.gyration = in_world(*field.magnetic) * probe.charge};
  if (const auto& wind = field.wind) {
    const Vec3 air = in_world(wind->velocity);
    const Vec3 flow = air - probe.velocity;
    const double drag = wind->air_density
                            ? *wind->air_density / 2 * Length(flow) * AreaPerMass(probe, NormalizedOr(flow, {}))
                            : wind->drag;
    return {.acceleration = air * drag, .drag = drag};
  }
  if (const auto& radial = field.radial) {
    const Vec3 away = offset - axes_ * ToVec3(radial->center);
    const Vec3 direction = NormalizedOr(away, {});
    const double strength =
        radial->pressure ? *radial->pressure * AreaPerMass(probe, direction) : radial->strength.value_or(0);
    return {.acceleration = direction * (strength * factor_ * FalloffAt(*radial, away))};
  }
  if (const auto& turbulence = field.turbulence) {
    const Vec3 flow = CurlNoise(TransposeTimes(axes_, offset) / turbulence->size, phase_,
                                Mixed(static_cast<std::uint64_t>(turbulence->seed)));
    return {.acceleration = axes_ * flow * (turbulence->strength * factor_)};
  }
  if (const auto& vortex = field.vortex) {
    const Vec3 axis = Normalized(axes_ * ToVec3OrZero(vortex->axis));
    const Vec3 around = NormalizedOr(Cross(axis, offset), {});
    return {.acceleration =
                (around * vortex->strength + Cross(axis, around) * vortex->inward + axis * vortex->lift) * factor_,
            .gyration = vortex->magnetic == 0 ? Vec3{} : around * (vortex->magnetic * factor_ * probe.charge)};
  }
  const Drag drag = field.drag.value_or(Drag());
  return {.drag = (drag.linear + drag.quadratic * Length(probe.velocity)) * factor_,
          .angular_drag = drag.angular * factor_};
}

Vec3 GravityAt(std::span<const GravityKey> keys, double time) {
  const auto between = FindKeys(keys, time);
  return between.Mix(ToVec3(between.last.gravity), ToVec3(between.next.gravity));
}

}  // namespace tumble
