// Builds contact rows from manifolds, one in each lane. Each row inherits the impulses, the friction anchor and the
// penetration offsets of the row that it replaces. contact_row.h defines a row's axes.
#include <array>

#include "solver/dynamics/body/locks.h"
#include "solver/dynamics/kernels.h"
#include "solver/dynamics/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/dynamics/contact/row_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

using RowLanes = ContactRowOf<Lanes>;

constexpr double kUnusedGap = 1e30;  // Metres. Keeps a row's unused points open.

// The first fields of a Mass, so that only these are gathered.
template <class T>
struct InertiaOf {
  T inverse_mass;
  Vec3Of<T> inverse_inertia;
};

template <class T>
struct LockedMassOf {
  Symmetric3Of<T> inverse_inertia_a;
  Symmetric3Of<T> inverse_inertia_b;
  Vec3Of<T> inverse_mass_by_axis;
  T min_inverse_mass;
};

HWY_INLINE Mat3Lanes AxesOf(const RowLanes& row) { return {{row.normal, row.tangent, Cross(row.normal, row.tangent)}}; }

HWY_INLINE Vec3Lanes Perpendicular(const Vec3Lanes& a) {
  const LaneMask off_x = hn::Abs(a.x) < Splat(0.6);
  const Vec3Lanes across = SubScaled({OneIf(off_x), OneIf(hn::Not(off_x)), Zero()}, a, hn::IfThenElse(off_x, a.x, a.y));
  return across * (Splat(1) / Length(across));
}

// RelativeMotion, in lanes.
struct Relative {
  template <class LinearAndAngular>
  HWY_INLINE Relative(const RowLanes& row, const Mat3Lanes& axes, const LinearAndAngular& a,
                      const LinearAndAngular& b) {
    const auto& [linear_a, angular_a] = a;
    const auto& [linear_b, angular_b] = b;
    linear = TransposeTimes(axes, AddCross(AddCross(linear_b - linear_a, angular_b, row.b.arm), row.a.arm, angular_a));
    angular = TransposeTimes(axes, angular_b - angular_a);
  }

  HWY_INLINE Lanes AlongNormalAt(const RowPointOf<Lanes>& point) const {
    return Fma(angular.z, point.about_bitangent, Fma(angular.y, point.about_tangent, linear.x));
  }

  Vec3Lanes linear;
  Vec3Lanes angular;
};

// The sum of the two bodies' inverse masses in the row's axes, with their locks applied.
struct LinearInverseMass {
  Lanes along_normal;
  Lanes along_tangents;         // The largest in any tangential direction.
  std::array<Lanes, 2> across;  // The response of each slide to the push. 0 without locks.
  Lanes minimum;                // See MinInverseMass().
};

// The larger eigenvalue of a symmetric 2 × 2 matrix, from its diagonal and the square of its other entry.
HWY_INLINE Lanes LargerEigenvalue(Lanes first, Lanes second, Lanes coupling_squared) {
  const Lanes half_difference = (first - second) * Splat(0.5);
  return Fma(first + second, Splat(0.5), hn::Sqrt(Fma(half_difference, half_difference, coupling_squared)));
}

// The angular part of the Jacobian of one of a row's axes, and the spin that a unit impulse on it gives each body.
struct AngularJacobian {
  HWY_INLINE AngularJacobian(const RowLanes& row, const Vec3Lanes& on_a, const Vec3Lanes& on_b)
      : a(on_a), b(on_b), spin_a(row.a.inverse_inertia * a), spin_b(row.b.inverse_inertia * b) {}

  static HWY_INLINE AngularJacobian Along(const RowLanes& row, const Vec3Lanes& direction) {
    return {row, Cross(row.a.arm, direction), Cross(row.b.arm, direction)};
  }
  static HWY_INLINE AngularJacobian About(const RowLanes& row, const Vec3Lanes& axis) { return {row, axis, axis}; }

  // The angular part of J M⁻¹ Jᵀ for this axis and another.
  HWY_INLINE Lanes Response(const AngularJacobian& other) const { return Dot(spin_a, other.a) + Dot(spin_b, other.b); }

  Vec3Lanes a;
  Vec3Lanes b;
  Vec3Lanes spin_a;
  Vec3Lanes spin_b;
};

// Sets the effective masses and the responses. Friction's axes share the smallest mass of any combination of them, so
// that it never overshoots. Returns the lanes in which locks let at least one point move.
template <int kPoints>
HWY_INLINE LaneMask SetRowMasses(const Mat3Lanes& axes, const LinearInverseMass& linear, Lanes count, RowLanes& row) {
  const AngularJacobian push = AngularJacobian::Along(row, axes[0]);
  const AngularJacobian x = AngularJacobian::Along(row, axes[1]);
  const AngularJacobian y = AngularJacobian::Along(row, axes[2]);
  row.response = {linear.along_normal + push.Response(push), Zero(), Zero(), Zero(), Zero(), Zero()};
  row.slip_per_tilt = {ZeroVector(), ZeroVector()};  // Stored even for one point if long_rows.
  row.twist_per_push = Zero();
  row.slide_stiffening = Splat(1);
  row.slide_per_push = {linear.across[0] + push.Response(x), linear.across[1] + push.Response(y)};
  Lanes slip_per_impulse =
      linear.along_tangents + LargerEigenvalue(x.Response(x), y.Response(y), x.Response(y) * x.Response(y));
  if constexpr (kPoints > 1) {
    const AngularJacobian twist = AngularJacobian::About(row, axes[0] * row.twist_radius);
    const Lanes coupling_squared = Fma(twist.Response(x), twist.Response(x), twist.Response(y) * twist.Response(y));
    const Lanes slide_per_impulse = slip_per_impulse + hn::Sqrt(coupling_squared);  // By Gershgorin's theorem.
    slip_per_impulse = LargerEigenvalue(slip_per_impulse, twist.Response(twist), coupling_squared);
    row.slide_stiffening = hn::Max(slip_per_impulse / slide_per_impulse, Splat(1));
    row.twist_per_push = push.Response(twist);

    const AngularJacobian tilt_x = AngularJacobian::About(row, axes[1]);
    const AngularJacobian tilt_y = AngularJacobian::About(row, axes[2]);
    row.response = {row.response.xx,         push.Response(tilt_x),   push.Response(tilt_y),
                    tilt_x.Response(tilt_x), tilt_x.Response(tilt_y), tilt_y.Response(tilt_y)};
    row.slip_per_tilt = {Vec3Lanes{tilt_x.Response(x), tilt_x.Response(y), tilt_x.Response(twist)},
                         Vec3Lanes{tilt_y.Response(x), tilt_y.Response(y), tilt_y.Response(twist)}};
  }
  row.friction.inverse_mass = slip_per_impulse;
  row.friction.mass = Splat(1) / slip_per_impulse;

  LaneMask movable = NoLanes();
  for (int i = 0; i < kPoints; ++i) {
    RowPointOf<Lanes>& point = row.points[i];
    const Vec3Lanes unit = {Splat(1), point.about_tangent, point.about_bitangent};
    const Lanes inverse_mass = kPoints == 1 ? row.response.xx : Dot(unit, row.response * unit);
    point.mass = hn::IfThenElseZero(count > Splat(i), Splat(1) / hn::Max(inverse_mass, linear.minimum));
    movable = hn::Or(movable, inverse_mass > linear.minimum);
  }
  return movable;
}

// Sets rolling friction's mass to a lower bound on the effective inertia about any axis, by Gershgorin's theorem.
HWY_INLINE void SetRollingMass(RowLanes& row) {
  const Symmetric3Of<Lanes>& a = row.a.inverse_inertia;
  const Symmetric3Of<Lanes>& b = row.b.inverse_inertia;
  const auto [xy, xz, yz] = Abs(Vec3Lanes{a.xy + b.xy, a.xz + b.xz, a.yz + b.yz});
  const Lanes inverse_mass = hn::Max(hn::Max(a.xx + b.xx + xy + xz, a.yy + b.yy + xy + yz), a.zz + b.zz + xz + yz);
  row.rolling.mass =
      hn::IfThenElseZero(hn::And(row.rolling.lever > Zero(), inverse_mass > Zero()), Splat(1) / inverse_mass);
}

template <int kPoints>
class RowBuilder {
 public:
  HWY_INLINE RowBuilder(const StepSettings& settings, const Bodies& bodies, std::span<RowRequest> requests)
      : settings_(settings), bodies_(bodies), requests_(requests) {
    const std::size_t last = requests.size() - 1;
    for (int lane = 0; lane < kWidth; ++lane) lanes_[lane] = &requests[std::min<std::size_t>(lane, last)];
    params_ = From<RowParametersOf>([](const RowRequest& request) { return &request.params; });
    for (int i = 0; i < kPoints; ++i) {
      points_[i] = From<ManifoldPointOf>([i](const RowRequest& request) { return &request.points[i]; });
    }
    moved_[0] = From<DisplacementOf>([&](const RowRequest& request) { return &bodies.motion[request.a].displacement; });
    moved_[1] = From<DisplacementOf>([&](const RowRequest& request) { return &bodies.motion[request.b].displacement; });
    inherits_ = requests[0].params.old_count > 0;
    TUMBLE_ASSERT(inherits_ == (requests[last].params.old_count > 0));
  }

  HWY_INLINE void Build() {
    row_.pushed = Zero();
    row_.normal = params_.normal;
    row_.tangent = Perpendicular(params_.normal);
    row_.closed_gap = params_.size * Splat(tuning::kClosedGap);
    row_.relax_speed = params_.relax_speed;
    row_.max_impulse = params_.max_impulse;
    row_.closing_speed = params_.closing_speed;
    row_.friction = {params_.friction, Zero(), Zero(), Splat(kUnanchored), ZeroVector(), ZeroVector()};
    row_.static_friction = params_.static_friction;
    row_.rolling = {params_.rolling_lever, Zero(), ZeroVector()};
    axes_ = AxesOf(row_);
    penetration_offsets_ = {{Zero(), Zero(), Zero(), Zero()}};
    for (int j = 0; j < kPoints; ++j) row_.points[j].impulse = compression_[j] = preloads_[j] = Zero();
    load_ = Zero();
    if (inherits_) {
      ReadOldRows();
      InheritPoints();
    }
    const LaneMask depenetrating = SetPenetrationOffsets();
    SetBodies(PlacePoints());
    const LaneMask movable = SetMasses();
    if (settings_.long_rows) SetSurfaceVelocity();
    const Relative moved(row_, axes_, moved_[0], moved_[1]);
    if (inherits_) {
      InheritFriction();
      InheritAnchor(moved);
      WriteWarmStartChange(movable);
    }
    const LaneMask is_candidate = SetGaps(moved);
    WriteResults(depenetrating, is_candidate, movable);
  }

 private:
  template <template <class> class RecordOf, class Find>
  HWY_INLINE RecordOf<Lanes> From(const Find& find) const {
    return GatherFrom<RecordOf>([&](int lane) { return find(*lanes_[lane]); });
  }

  static HWY_INLINE RowView LaneIn(RowLanes& row, int lane) { return {reinterpret_cast<double*>(&row) + lane, kWidth}; }

  HWY_INLINE void ReadOldRows() {
    constexpr int kFields = FieldRange::For(kPoints, true).end;
#pragma GCC unroll 80
    for (int field = 0; field < kFields; ++field) reinterpret_cast<Lanes*>(&old_)[field] = Zero();
    for (int lane = 0; lane < std::ssize(requests_); ++lane) {
      const RowView& old = requests_[lane].old_row;
      TUMBLE_ASSERT(old.fields != nullptr && old.range.end <= kFields);
      old.CopyTo(LaneIn(old_, lane), old.range);
    }
    rotations_[0] = moved_[0].rotation - From<Vec3Of>([](const RowRequest& r) { return r.old_rotations.data(); });
    rotations_[1] = moved_[1].rotation - From<Vec3Of>([](const RowRequest& r) { return &r.old_rotations[1]; });
    old_axes_ = AxesOf(old_);
    continues_ = hn::And(Dot(old_.normal, row_.normal) > Splat(kSameContactCosine), params_.count > Zero());
  }

  // Each old point passes its impulse, penetration offset and compression to the nearest new point.
  HWY_INLINE void InheritPoints() {
    const Relative old_moved(old_, old_axes_, moved_[0], moved_[1]);
    old_displacement_ = old_moved.linear;
    const auto old_offsets = From<PerPointOf>([](const RowRequest& request) { return &request.penetration_offsets; });
    const Lanes shifted_by = Dot(params_.depenetration, old_.normal);
    for (int i = 0; i < kPoints; ++i) {
      const RowPointOf<Lanes>& old = old_.points[i];
      const LaneMask inherited = hn::And(continues_, params_.old_count > Splat(i));
      const Lanes nearest = NearestPoint(
          SubScaled(AddScaled(old_.b.arm, old_axes_[2], old.about_tangent), old_axes_[1], old.about_bitangent));
      const Lanes depth = shifted_by - (old.gap + old_moved.AlongNormalAt(old));
      load_ = load_ + hn::IfThenElseZero(inherited, old.impulse);
      for (int j = 0; j < kPoints; ++j) {
        const LaneMask is_nearest = hn::And(inherited, nearest == Splat(j));
        row_.points[j].impulse = row_.points[j].impulse + hn::IfThenElseZero(is_nearest, old.impulse);
        const Lanes offset = hn::IfThenElseZero(is_nearest, old_offsets.values[i]);
        penetration_offsets_.values[j] = hn::Max(penetration_offsets_.values[j], offset);
        preloads_[j] = hn::Min(preloads_[j], offset);
        compression_[j] = hn::Max(compression_[j], hn::IfThenElseZero(is_nearest, depth));
      }
    }
  }

  HWY_INLINE Lanes NearestPoint(const Vec3Lanes& arm) const {
    Lanes nearest = Zero();
    Lanes min_distance = Dot(points_[0].arm_b - arm, points_[0].arm_b - arm);
    for (int j = 1; j < kPoints; ++j) {
      const Lanes distance = Dot(points_[j].arm_b - arm, points_[j].arm_b - arm);
      nearest = hn::IfThenElse(distance < min_distance, Splat(j), nearest);
      min_distance = hn::Min(min_distance, distance);
    }
    return nearest;
  }

  HWY_INLINE LaneMask Has(int point) const { return params_.count > Splat(point); }

  // While depenetrating, hides all overlap but the compression that the contact pass made itself. Otherwise an offset
  // can only shrink, and a preload stays for as long as its point has a load. Returns the lanes that are still
  // depenetrating.
  HWY_INLINE LaneMask SetPenetrationOffsets() {
    const LaneMask depenetrating = params_.depenetrating > Zero();
    Lanes max_offset = Zero();
    for (int i = 0; i < kPoints; ++i) {
      const Lanes depth = hn::Neg(points_[i].gap);
      Lanes& offset = penetration_offsets_.values[i];
      const LaneMask preloaded = hn::And(preloads_[i]<Zero(), row_.points[i].impulse> Zero());
      offset = hn::IfThenElse(preloaded, preloads_[i], hn::Min(offset, depth));
      offset = hn::IfThenElse(depenetrating, depth - compression_[i], offset);
      offset = hn::IfThenElseZero(hn::And(Has(i), hn::Or(offset > Zero(), preloaded)), offset);
      max_offset = hn::Max(max_offset, offset);
    }
    return hn::And(depenetrating, max_offset > params_.slop * params_.size);
  }

  // Each point's fraction of the load. With no load yet, the points within about kNearGap of the nearest one share it.
  HWY_INLINE std::array<Lanes, kPoints> LoadWeights() const {
    Lanes nearest = points_[0].gap;
    for (int i = 1; i < kPoints; ++i) nearest = hn::Min(nearest, points_[i].gap);
    nearest = hn::Max(nearest, Zero());
    const Lanes per_gap = Splat(1 / tuning::kNearGap) / params_.size;
    std::array<Lanes, kPoints> weights;
    Lanes total = Zero();
    for (int i = 0; i < kPoints; ++i) {
      const Lanes nearness = Within(Fnma(points_[i].gap - nearest, per_gap, Splat(2)), Zero(), Splat(1));
      weights[i] = hn::IfThenElse(load_ > Zero(), row_.points[i].impulse, hn::IfThenElseZero(Has(i), nearness));
      total = total + weights[i];
    }
    for (Lanes& weight : weights) weight = weight / total;
    return weights;
  }

  // The second-order term by which the rotation of a (0) or b (1) since the old row was built has moved the end of
  // `arm` off a straight line. A round body's contact point does not rotate with it.
  HWY_INLINE Vec3Lanes ArcCorrection(int side, const Vec3Lanes& arm) const {
    return OrZero(params_.round[side] == Zero(), Cross(rotations_[side], Cross(rotations_[side], arm)) * Splat(0.5));
  }

  // The old row's centre, rotated along with b.
  HWY_INLINE Vec3Lanes OldCentre() const {
    return old_.b.arm + OrZero(params_.round[1] == Zero(), Cross(rotations_[1], old_.b.arm)) +
           ArcCorrection(1, old_.b.arm);
  }

  // The offset from the centre of pressure back towards the old centre. Friction itself moves the centre of pressure,
  // so following that at once can make a wedged body vibrate.
  HWY_INLINE Vec3Lanes CentreLag(const Vec3Lanes& centre_of_pressure) const {
    const Vec3Lanes back = OldCentre() - centre_of_pressure;
    const LaneMask stays = old_.friction.slipping + params_.round[0] + params_.round[1] == Zero();
    const LaneMask lags = hn::And(load_ > Zero(), hn::Min(params_.count, params_.old_count) > Splat(1));
    return OrZero(lags, SubScaled(back, row_.normal, Dot(back, row_.normal)) *
                            hn::IfThenElse(stays, Splat(1), Splat(1 - tuning::kCentreFollowRate)));
  }

  // Puts the row's centre, where friction acts, at the centre of pressure, and sets the points' lever arms from it.
  HWY_INLINE ManifoldPointOf<Lanes> PlacePoints() {
    row_.twist_radius = row_.points[0].about_tangent = row_.points[0].about_bitangent = Zero();
    if constexpr (kPoints == 1) return points_[0];
    const std::array<Lanes, kPoints> weights = LoadWeights();
    ManifoldPointOf<Lanes> centre = {ZeroVector(), Zero()};
    for (int i = 0; i < kPoints; ++i) {
      centre = {AddScaled(centre.arm_b, points_[i].arm_b, weights[i]), Fma(points_[i].gap, weights[i], centre.gap)};
    }
    if (inherits_) centre.arm_b = centre.arm_b + CentreLag(centre.arm_b);
    for (int i = 0; i < kPoints; ++i) {
      const Lanes x = Dot(axes_[1], points_[i].arm_b - centre.arm_b);
      const Lanes y = Dot(axes_[2], points_[i].arm_b - centre.arm_b);
      row_.points[i].about_tangent = y;
      row_.points[i].about_bitangent = hn::Neg(x);
      row_.twist_radius = Fma(weights[i], hn::Sqrt(Fma(x, x, y * y)), row_.twist_radius);
    }
    return centre;
  }

  // Each body's arm ends on its own surface, at the place where the two will meet.
  HWY_INLINE void SetBodies(const ManifoldPointOf<Lanes>& centre) {
    const auto row_body_of = [&](int RowRequest::* body, const Vec3Lanes& arm) HWY_ATTR {
      const auto inertia = From<InertiaOf>([&](const RowRequest& request) {
        static_assert(offsetof(Mass, inverse_inertia) == sizeof(double));
        return reinterpret_cast<const InertiaOf<double>*>(&bodies_.mass[request.*body]);
      });
      const auto orientation =
          From<QuatOf>([&](const RowRequest& request) { return &bodies_.state[request.*body].orientation; });
      return RowBodyOf<Lanes>{arm, inertia.inverse_mass, RotateDiagonal(orientation, inertia.inverse_inertia)};
    };
    const Vec3Lanes offset = (moved_[1].position - moved_[0].position) + params_.advanced;
    const Lanes gap_when_met = centre.gap + Dot(row_.normal, params_.advanced);
    row_.a = row_body_of(&RowRequest::a, SubScaled(centre.arm_b + offset, row_.normal, gap_when_met));
    row_.b = row_body_of(&RowRequest::b, centre.arm_b);
  }

  HWY_INLINE void SetSurfaceVelocity() {
    const auto [linear, angular] =
        From<VelocityOf>([](const RowRequest& request) { return &request.surface_velocity; });
    row_.surface_velocity = {TransposeTimes(axes_, AddCross(linear, angular, row_.b.arm)),
                             TransposeTimes(axes_, angular)};
  }

  HWY_INLINE LaneMask SetMasses() {
    const Lanes unlocked = row_.a.inverse_mass + row_.b.inverse_mass;
    LinearInverseMass linear = {unlocked, unlocked, {Zero(), Zero()}, Zero()};
    if (settings_.long_rows) {
      if (Any(params_.locked > Zero())) ApplyLocks(linear);
      SetRollingMass(row_);
    }
    return SetRowMasses<kPoints>(axes_, linear, params_.count, row_);
  }

  HWY_NOINLINE void ApplyLocks(LinearInverseMass& linear) {
    std::array<LockedMassOf<double>, kWidth> each;
    for (int lane = 0; lane < kWidth; ++lane) {
      const RowRequest& request = *lanes_[lane];
      const auto inertia = [&](int body, const RowBodyOf<Lanes>& row_body) {
        const Symmetric3 free = LaneOf<Symmetric3Of>(row_body.inverse_inertia, lane);
        return bodies_.traits[body].locked ? WithLocks(free, bodies_.allowed_axes[body].rotation) : free;
      };
      each[lane] = {inertia(request.a, row_.a), inertia(request.b, row_.b),
                    InverseMassByAxis(bodies_, request.a, request.b), MinInverseMass(bodies_, request.a, request.b)};
    }
    const auto locks = GatherFrom<LockedMassOf>([&](int lane) { return &each[lane]; });
    row_.a.inverse_inertia = locks.inverse_inertia_a;
    row_.b.inverse_inertia = locks.inverse_inertia_b;
    const Vec3Lanes& by_axis = locks.inverse_mass_by_axis;
    const auto entry = [&](int i, int j) HWY_ATTR { return Dot(Scale(axes_[i], by_axis), axes_[j]); };
    const Lanes largest = LargerEigenvalue(entry(1, 1), entry(2, 2), entry(1, 2) * entry(1, 2));
    const Lanes tangents = hn::Max(locks.min_inverse_mass, largest);
    const LaneMask locked = params_.locked > Zero();
    linear = {hn::IfThenElse(locked, entry(0, 0), linear.along_normal),
              hn::IfThenElse(locked, tangents, linear.along_tangents),
              {hn::IfThenElseZero(locked, entry(0, 1)), hn::IfThenElseZero(locked, entry(0, 2))},
              hn::IfThenElseZero(locked, locks.min_inverse_mass)};
  }

  // Keeps the same friction force and torque on the bodies though the centre has moved, as far as the limit allows.
  HWY_INLINE void InheritFriction() {
    const Vec3Lanes& old = old_.friction.impulse;
    const Vec3Lanes slide = OrZero(continues_, AddScaled(old_axes_[1] * old.x, old_axes_[2], old.y));
    row_.friction.impulse = {Dot(slide, axes_[1]), Dot(slide, axes_[2]), Zero()};
    row_.rolling.impulse = OrZero(continues_, old_.rolling.impulse);
    if constexpr (kPoints == 1) return;
    const Lanes twist = Fma(old.z, old_.twist_radius, Dot(Cross(OldCentre() - row_.b.arm, slide), row_.normal));
    const Lanes limit = hn::Max(row_.friction.coefficient, row_.static_friction) * load_;
    const Lanes max_twist = hn::Sqrt(hn::Max(Zero(), limit * limit - Dot(slide, slide)));
    row_.friction.impulse.z = hn::IfThenElseZero(hn::And(continues_, row_.twist_radius > Zero()),
                                                 Within(twist / row_.twist_radius, hn::Neg(max_twist), max_twist));
  }

  // Keeps the stretch of static friction's spring. The old row moved each body's point along a straight line, where it
  // really moved along an arc. Without that correction, a box on a turntable would spiral outwards.
  HWY_INLINE void InheritAnchor(const Relative& moved) {
    const LaneMask sticks = hn::And(continues_, old_.friction.slipping == Zero());
    const Vec3Lanes& old_anchor = old_.friction.anchor;
    Vec3Lanes stretch = ArcCorrection(1, old_.b.arm) - ArcCorrection(0, old_.a.arm);
    stretch = AddScaled(stretch, old_axes_[1], old_anchor.x + old_displacement_.y);
    stretch = AddScaled(stretch, old_axes_[2], old_anchor.y + old_displacement_.z);
    FrictionOf<Lanes>& friction = row_.friction;
    const Lanes deflection =
        friction.inverse_mass * Splat(settings_.step / Square(tuning::kStiffness)) / params_.multiplier;
    friction.anchor =
        OrZero(sticks, {Dot(stretch, axes_[1]) - moved.linear.y, Dot(stretch, axes_[2]) - moved.linear.z,
                        hn::Neg(Fma(friction.impulse.z, deflection, moved.angular.x * row_.twist_radius))});
    friction.slipping = hn::IfThenElse(continues_, old_.friction.slipping, Splat(kUnanchored));
  }

  // Stores each gap as it would be at zero displacement. Returns the lanes that are impact candidates.
  HWY_INLINE LaneMask SetGaps(const Relative& moved) {
    const std::vector<Motion>& motion = bodies_.motion;
    Relative velocity(row_, axes_,
                      From<VelocityOf>([&](const RowRequest& request) { return &motion[request.a].velocity; }),
                      From<VelocityOf>([&](const RowRequest& request) { return &motion[request.b].velocity; }));
    if (settings_.long_rows) {
      velocity.linear = velocity.linear + row_.surface_velocity.linear;
      velocity.angular = velocity.angular + row_.surface_velocity.angular;
    }
    LaneMask is_candidate = NoLanes();
    for (int i = 0; i < kPoints; ++i) {
      RowPointOf<Lanes>& point = row_.points[i];
      const Lanes gap = hn::IfThenElse(Has(i), points_[i].gap + penetration_offsets_.values[i], Splat(kUnusedGap));
      const Lanes speed = velocity.AlongNormalAt(point);
      point.gap = gap - moved.AlongNormalAt(point);
      const LaneMask touches = Fma(speed, params_.closing_time, gap) < Zero();
      is_candidate = hn::Or(is_candidate, hn::And(speed < hn::Neg(params_.closing_speed), touches));
    }
    return is_candidate;
  }

  // The velocity change that a row's impulses give its bodies, in the lanes of `included`. Ignores position locks.
  static HWY_INLINE WarmStartOf<Lanes> WarmStartFrom(const RowLanes& row, const Mat3Lanes& axes, LaneMask included) {
    Vec3Lanes impulse = {Zero(), row.friction.impulse.x, row.friction.impulse.y};
    Vec3Lanes angular = {row.friction.impulse.z * row.twist_radius, Zero(), Zero()};
    for (int i = 0; i < kPoints; ++i) {
      const RowPointOf<Lanes>& point = row.points[i];
      impulse.x = impulse.x + point.impulse;
      angular.y = Fma(point.about_tangent, point.impulse, angular.y);
      angular.z = Fma(point.about_bitangent, point.impulse, angular.z);
    }
    impulse = axes * impulse;
    angular = axes * angular + row.rolling.impulse;
    const auto delta_v = [&](const RowBodyOf<Lanes>& body) HWY_ATTR {
      return VelocityOf<Lanes>{OrZero(included, impulse * body.inverse_mass),
                               OrZero(included, body.inverse_inertia * AddCross(angular, body.arm, impulse))};
    };
    const VelocityOf<Lanes> a = delta_v(row.a);
    return {{-a.linear, -a.angular}, delta_v(row.b)};
  }

  HWY_INLINE void WriteWarmStartChange(LaneMask movable) {
    const WarmStartOf<Lanes> before = WarmStartFrom(old_, old_axes_, params_.old_count > Zero());
    const WarmStartOf<Lanes> after = WarmStartFrom(row_, axes_, hn::And(continues_, movable));
    const WarmStartOf<Lanes> change = {{after.a.linear - before.a.linear, after.a.angular - before.a.angular},
                                       {after.b.linear - before.b.linear, after.b.angular - before.b.angular}};
    for (int i = 0; i < std::ssize(requests_); ++i) requests_[i].warm_start_change = LaneOf<WarmStartOf>(change, i);
  }

  HWY_INLINE void WriteResults(LaneMask depenetrating, LaneMask is_candidate, LaneMask movable) {
    const std::array flags = {BitsOf(depenetrating), BitsOf(is_candidate), BitsOf(movable)};
    for (int lane = 0; lane < std::ssize(requests_); ++lane) {
      RowRequest& request = requests_[lane];
      LaneIn(row_, lane).CopyTo(request.row, request.row.range);
      request.penetration_offsets = LaneOf<PerPointOf>(penetration_offsets_, lane);
      request.depenetrating = (flags[0] >> lane & 1U) != 0;
      request.is_candidate = (flags[1] >> lane & 1U) != 0;
      request.movable = (flags[2] >> lane & 1U) != 0;
    }
  }

  RowLanes old_;
  RowLanes row_;
  Mat3Lanes old_axes_;
  Mat3Lanes axes_;
  RowParametersOf<Lanes> params_;
  std::array<ManifoldPointOf<Lanes>, kPoints> points_;
  std::array<DisplacementOf<Lanes>, 2> moved_;  // The displacements of a and b.
  std::array<Vec3Lanes, 2> rotations_;          // The rotations of a and b since the old row was built.
  PerPointOf<Lanes> penetration_offsets_;
  std::array<Lanes, kPoints> compression_;  // The overlap that the contact pass saw at each point.
  std::array<Lanes, kPoints> preloads_;     // The negative penetration offsets. See Balance.
  Vec3Lanes old_displacement_;              // The relative displacement in the old row's axes.
  Lanes load_;                              // The sum of the inherited normal impulses.
  LaneMask continues_;                      // The lanes whose normal is close enough to the old one to inherit.
  bool inherits_;                           // Whether the requests have old rows.
  const StepSettings& settings_;
  const Bodies& bodies_;
  std::span<RowRequest> requests_;
  std::array<const RowRequest*, kWidth> lanes_;  // Spare lanes repeat the last request, with no old row.
};

template <int kPoints>
HWY_FLATTEN HWY_NOINLINE void BuildClass(const StepSettings& settings, const Bodies& bodies,
                                         std::span<RowRequest> all) {
  for (std::size_t first = 0; first < all.size(); first += kWidth) {
    const std::size_t count = std::min<std::size_t>(kWidth, all.size() - first);
    RowBuilder<kPoints>(settings, bodies, all.subspan(first, count)).Build();
  }
}

void Build(const StepSettings& settings, const Bodies& bodies, int row_class, std::span<RowRequest> requests) {
  constexpr std::array kBuild = {BuildClass<kClassPoints[0]>, BuildClass<kClassPoints[1]>, BuildClass<kClassPoints[2]>};
  TUMBLE_ASSERT(row_class >= 0 && row_class < std::ssize(kBuild));
  kBuild[row_class](settings, bodies, requests);
}

BuildRows GetKernel() { return &Build; }

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(GetKernel);

BuildRows ChooseRowKernel() { return HWY_DYNAMIC_DISPATCH(GetKernel)(); }

}  // namespace tumble
#endif
