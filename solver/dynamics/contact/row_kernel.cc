// Builds contact rows from manifolds, one in each lane, and hands each the load, grip and forgiven overlap of the row
// that it replaces.
#include <array>

#include "solver/dynamics/body/locks.h"
#include "solver/dynamics/kernels.h"
#include "solver/dynamics/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/dynamics/contact/row_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/dynamics/contact/row_masses-inl.h"
#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

constexpr double kNearGap = 0.005;  // Sizes.
constexpr double kUnusedGap = 1e30;

// The start of a Mass.
template <class T>
struct InertiaOf {
  T inverse_mass;
  Vec3Of<T> inverse_inertia;
};

template <class T>
struct LockedOf {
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

// As RelativeMotion.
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

template <int kPoints>
class RowBuilder {
 public:
  HWY_INLINE RowBuilder(const RowInput& input, std::span<RowRequest> requests) : input_(input), requests_(requests) {
    const Bodies& bodies = *input.bodies;
    for (int lane = 0; lane < kWidth; ++lane)
      lanes_[lane] = &requests[std::min<std::size_t>(lane, requests.size() - 1)];
    terms_ = From<RowTermsOf>([](const RowRequest& request) { return &request.terms; });
    for (int i = 0; i < kPoints; ++i) {
      points_[i] = From<ManifoldPointOf>([i](const RowRequest& request) { return &request.points[i]; });
    }
    moved_[0] = From<DisplacementOf>([&](const RowRequest& request) { return &bodies.motion[request.a].displacement; });
    moved_[1] = From<DisplacementOf>([&](const RowRequest& request) { return &bodies.motion[request.b].displacement; });
    inherits_ = requests[0].terms.old_count > 0;
  }

  HWY_INLINE void Build() {
    row_.pushed = Zero();
    row_.normal = terms_.normal;
    row_.tangent = Perpendicular(terms_.normal);
    row_.sticky_gap = terms_.size * Splat(tuning::kStickyGap);
    row_.friction = {terms_.friction, Zero(),       Zero(),
                     Splat(1),        ZeroVector(), ZeroVector()};  // The pass sets an anchor.
    row_.rolling = {terms_.rolling_lever, Zero(), ZeroVector()};
    axes_ = AxesOf(row_);
    penetration_offsets_ = {{Zero(), Zero(), Zero(), Zero()}};
    for (int j = 0; j < kPoints; ++j) row_.points[j].impulse = compression_[j] = Zero();
    load_ = Zero();
    if (inherits_) {
      ReadOldRows();
      InheritPoints();
    }
    const LaneMask depenetrating = SetPenetrationOffsets();
    SetBodies(PlacePoints());
    const LaneMask movable = SetMasses();
    const Relative moved(row_, axes_, moved_[0], moved_[1]);
    if (inherits_) {
      InheritFriction();
      KeepGrip(moved);
      ReportWarmStart(movable);
    }
    const LaneMask closing = SetGaps(moved);
    Report(depenetrating, closing, movable);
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
      old.CopyTo(LaneIn(old_, lane), old.range);
    }
    for (const int side : {0, 1}) {
      turns_[side] =
          moved_[side].turn - From<Vec3Of>([=](const RowRequest& request) { return &request.old_turns[side]; });
    }
    old_axes_ = AxesOf(old_);
    continues_ = hn::And(Dot(old_.normal, row_.normal) > Splat(kSameContactCosine), terms_.count > Zero());
  }

  // Each old point hands its load to the nearest new one.
  HWY_INLINE void InheritPoints() {
    const Relative old_moved(old_, old_axes_, moved_[0], moved_[1]);
    old_slid_ = old_moved.linear;
    const auto old_offsets = From<FourOf>([](const RowRequest& request) { return &request.penetration_offsets; });
    const Lanes shifted_by = Dot(terms_.depenetration, old_.normal);
    for (int i = 0; i < kPoints; ++i) {
      const RowPointOf<Lanes>& old = old_.points[i];
      const LaneMask hands_on = hn::And(continues_, terms_.old_count > Splat(i));
      const Lanes nearest = NearestPoint(
          SubScaled(AddScaled(old_.b.arm, old_axes_[2], old.about_tangent), old_axes_[1], old.about_bitangent));
      const Lanes depth = shifted_by - (old.gap + old_moved.AlongNormalAt(old));
      load_ = load_ + hn::IfThenElseZero(hands_on, old.impulse);
      for (int j = 0; j < kPoints; ++j) {
        const LaneMask heir = hn::And(hands_on, nearest == Splat(j));
        row_.points[j].impulse = row_.points[j].impulse + hn::IfThenElseZero(heir, old.impulse);
        penetration_offsets_.values[j] =
            hn::Max(penetration_offsets_.values[j], hn::IfThenElseZero(heir, old_offsets.values[i]));
        compression_[j] = hn::Max(compression_[j], hn::IfThenElseZero(heir, depth));
      }
    }
  }

  HWY_INLINE Lanes NearestPoint(const Vec3Lanes& arm) const {
    Lanes nearest = Zero();
    Lanes least = Dot(points_[0].arm_b - arm, points_[0].arm_b - arm);
    for (int j = 1; j < kPoints; ++j) {
      const Lanes distance = Dot(points_[j].arm_b - arm, points_[j].arm_b - arm);
      nearest = hn::IfThenElse(distance < least, Splat(j), nearest);
      least = hn::Min(least, distance);
    }
    return nearest;
  }

  HWY_INLINE LaneMask Has(int point) const { return terms_.count > Splat(point); }

  // While parting, the solver sees only the compression that it made itself. Returns the lanes that still are.
  HWY_INLINE LaneMask SetPenetrationOffsets() {
    const LaneMask depenetrating = terms_.depenetrating > Zero();
    Lanes most = Zero();
    for (int i = 0; i < kPoints; ++i) {
      const Lanes depth = hn::Neg(points_[i].gap);
      Lanes& penetration_offsets = penetration_offsets_.values[i];
      penetration_offsets = hn::IfThenElse(depenetrating, depth - compression_[i], hn::Min(penetration_offsets, depth));
      penetration_offsets = hn::IfThenElseZero(hn::And(Has(i), penetration_offsets > Zero()), penetration_offsets);
      most = hn::Max(most, penetration_offsets);
    }
    return hn::And(depenetrating, most > terms_.slop * terms_.size);
  }

  // Each point's share of the load, or with no load yet, of the nearest points'.
  HWY_INLINE std::array<Lanes, kPoints> Shares() const {
    Lanes nearest = points_[0].gap;
    for (int i = 1; i < kPoints; ++i) nearest = hn::Min(nearest, points_[i].gap);
    nearest = hn::Max(nearest, Zero());
    const Lanes per_gap = Splat(1 / kNearGap) / terms_.size;
    std::array<Lanes, kPoints> shares;
    Lanes total = Zero();
    for (int i = 0; i < kPoints; ++i) {
      const Lanes nearness = Within(Fnma(points_[i].gap - nearest, per_gap, Splat(2)), Zero(), Splat(1));
      shares[i] = hn::IfThenElse(load_ > Zero(), row_.points[i].impulse, hn::IfThenElseZero(Has(i), nearness));
      total = total + shares[i];
    }
    for (Lanes& share : shares) share = share / total;
    return shares;
  }

  // How far the turn of a (0) or b (1) since the old row was built has taken the end of `arm` from a straight line. A
  // ball's point of contact stays put as the ball turns.
  HWY_INLINE Vec3Lanes Bend(int side, const Vec3Lanes& arm) const {
    return OrZero(terms_.round[side] == Zero(), Cross(turns_[side], Cross(turns_[side], arm)) * Splat(0.5));
  }

  // Where b has carried the old row's centre.
  HWY_INLINE Vec3Lanes OldCentre() const {
    return old_.b.arm + OrZero(terms_.round[1] == Zero(), Cross(turns_[1], old_.b.arm)) + Bend(1, old_.b.arm);
  }

  // Friction moves the centre of pressure, so a centre that follows it at once can make a wedged body buzz.
  HWY_INLINE Vec3Lanes CentreLag(const Vec3Lanes& centre_of_pressure) const {
    const Vec3Lanes back = OldCentre() - centre_of_pressure;
    const LaneMask stays = old_.friction.slipping + terms_.round[0] + terms_.round[1] == Zero();
    const LaneMask lags = hn::And(load_ > Zero(), hn::Min(terms_.count, terms_.old_count) > Splat(1));
    return OrZero(lags, SubScaled(back, row_.normal, Dot(back, row_.normal)) *
                            hn::IfThenElse(stays, Splat(1), Splat(1 - tuning::kCentreFollow)));
  }

  // Puts the centre, where friction acts, at the centre of pressure.
  HWY_INLINE ManifoldPointOf<Lanes> PlacePoints() {
    row_.twist_radius = row_.points[0].about_tangent = row_.points[0].about_bitangent = Zero();
    if constexpr (kPoints == 1) return points_[0];
    const std::array<Lanes, kPoints> shares = Shares();
    ManifoldPointOf<Lanes> centre = {ZeroVector(), Zero()};
    for (int i = 0; i < kPoints; ++i) {
      centre = {AddScaled(centre.arm_b, points_[i].arm_b, shares[i]), Fma(points_[i].gap, shares[i], centre.gap)};
    }
    if (inherits_) centre.arm_b = centre.arm_b + CentreLag(centre.arm_b);
    for (int i = 0; i < kPoints; ++i) {
      const Lanes x = Dot(axes_[1], points_[i].arm_b - centre.arm_b);
      const Lanes y = Dot(axes_[2], points_[i].arm_b - centre.arm_b);
      row_.points[i].about_tangent = y;
      row_.points[i].about_bitangent = hn::Neg(x);
      row_.twist_radius = Fma(shares[i], hn::Sqrt(Fma(x, x, y * y)), row_.twist_radius);
    }
    return centre;
  }

  // Each arm ends on its own body's surface, where the two will meet.
  HWY_INLINE void SetBodies(const ManifoldPointOf<Lanes>& centre) {
    const Bodies& bodies = *input_.bodies;
    const auto describe = [&](int RowRequest::* body, const Vec3Lanes& arm) HWY_ATTR {
      const auto inertia = From<InertiaOf>([&](const RowRequest& request) {
        static_assert(offsetof(Mass, inverse_inertia) == sizeof(double));
        return reinterpret_cast<const InertiaOf<double>*>(&bodies.mass[request.*body]);
      });
      const auto turn =
          From<QuatOf>([&](const RowRequest& request) { return &bodies.state[request.*body].orientation; });
      return RowBodyOf<Lanes>{arm, inertia.inverse_mass, RotateDiagonal(turn, inertia.inverse_inertia)};
    };
    const Vec3Lanes offset = (moved_[1].position - moved_[0].position) + terms_.advanced;
    const Lanes gap_when_met = centre.gap + Dot(row_.normal, terms_.advanced);
    row_.a = describe(&RowRequest::a, SubScaled(centre.arm_b + offset, row_.normal, gap_when_met));
    row_.b = describe(&RowRequest::b, centre.arm_b);
  }

  HWY_INLINE LaneMask SetMasses() {
    const Lanes unlocked = row_.a.inverse_mass + row_.b.inverse_mass;
    LinearMobility linear = {unlocked, unlocked, {Zero(), Zero()}, Zero()};
    if (input_.locks_or_rolling) {
      if (Any(terms_.locked > Zero())) ApplyLocks(linear);
      SetRollingMass(row_);
    }
    return SetRowMasses<kPoints>(axes_, linear, terms_.count, row_);
  }

  HWY_NOINLINE void ApplyLocks(LinearMobility& linear) {
    const Bodies& bodies = *input_.bodies;
    std::array<LockedOf<double>, kWidth> each;
    for (int lane = 0; lane < kWidth; ++lane) {
      const RowRequest& request = *lanes_[lane];
      const auto inertia = [&](int body, const RowBodyOf<Lanes>& row_body) {
        const Symmetric3 free = LaneOf<Symmetric3Of>(row_body.inverse_inertia, lane);
        return bodies.traits[body].locked ? WithLocks(free, bodies.allowed_axes[body].rotation) : free;
      };
      each[lane] = {inertia(request.a, row_.a), inertia(request.b, row_.b),
                    InverseMassByAxis(bodies, request.a, request.b), LeastInverseMass(bodies, request.a, request.b)};
    }
    const auto locks = GatherFrom<LockedOf>([&](int lane) { return &each[lane]; });
    row_.a.inverse_inertia = locks.inverse_inertia_a;
    row_.b.inverse_inertia = locks.inverse_inertia_b;
    const auto on = [&](int i, int j) HWY_ATTR { return Dot(Scale(axes_[i], locks.inverse_mass_by_axis), axes_[j]); };
    const Lanes tangents = hn::Max(locks.min_inverse_mass, LargerEigenvalue(on(1, 1), on(2, 2), on(1, 2) * on(1, 2)));
    const LaneMask locked = terms_.locked > Zero();
    linear = {hn::IfThenElse(locked, on(0, 0), linear.along_normal),
              hn::IfThenElse(locked, tangents, linear.along_tangents),
              {hn::IfThenElseZero(locked, on(0, 1)), hn::IfThenElseZero(locked, on(0, 2))},
              hn::IfThenElseZero(locked, locks.min_inverse_mass)};
  }

  // Keeps the same force and torque on the bodies though the centre has moved, as far as the limit allows.
  HWY_INLINE void InheritFriction() {
    const Vec3Lanes& old = old_.friction.impulse;
    const Vec3Lanes slide = OrZero(continues_, AddScaled(old_axes_[1] * old.x, old_axes_[2], old.y));
    row_.friction.impulse = {Dot(slide, axes_[1]), Dot(slide, axes_[2]), Zero()};
    row_.rolling.impulse = OrZero(continues_, old_.rolling.impulse);
    if constexpr (kPoints == 1) return;
    const Lanes twist = Fma(old.z, old_.twist_radius, Dot(Cross(OldCentre() - row_.b.arm, slide), row_.normal));
    const Lanes limit = row_.friction.coefficient * load_;
    const Lanes room = hn::Sqrt(hn::Max(Zero(), limit * limit - Dot(slide, slide)));
    row_.friction.impulse.z = hn::IfThenElseZero(hn::And(continues_, row_.twist_radius > Zero()),
                                                 Within(twist / row_.twist_radius, hn::Neg(room), room));
  }

  // Keeps static friction's stretch. The old row moved each body's point along a straight line, where it really went
  // along an arc: without that difference, a box on a turntable would spiral outwards.
  HWY_INLINE void KeepGrip(const Relative& moved) {
    const LaneMask grips = hn::And(continues_, old_.friction.slipping == Zero());
    const Vec3Lanes& old_anchor = old_.friction.anchor;
    const Vec3Lanes stretch =
        AddScaled(AddScaled(Bend(1, old_.b.arm) - Bend(0, old_.a.arm), old_axes_[1], old_anchor.x + old_slid_.y),
                  old_axes_[2], old_anchor.y + old_slid_.z);
    FrictionOf<Lanes>& friction = row_.friction;
    const Lanes deflection =
        friction.inverse_mass * Splat(input_.step / Square(tuning::kStiffness)) / terms_.multiplier;
    friction.anchor =
        OrZero(grips, {Dot(stretch, axes_[1]) - moved.linear.y, Dot(stretch, axes_[2]) - moved.linear.z,
                       hn::Neg(Fma(friction.impulse.z, deflection, moved.angular.x * row_.twist_radius))});
    friction.slipping = OneIf(hn::Not(grips));
  }

  // Returns the lanes in which a point may soon be an impact.
  HWY_INLINE LaneMask SetGaps(const Relative& moved) {
    const std::vector<Motion>& motion = input_.bodies->motion;
    const Relative velocity(row_, axes_,
                            From<VelocityOf>([&](const RowRequest& request) { return &motion[request.a].velocity; }),
                            From<VelocityOf>([&](const RowRequest& request) { return &motion[request.b].velocity; }));
    LaneMask closing = NoLanes();
    for (int i = 0; i < kPoints; ++i) {
      RowPointOf<Lanes>& point = row_.points[i];
      const Lanes gap = hn::IfThenElse(Has(i), points_[i].gap + penetration_offsets_.values[i], Splat(kUnusedGap));
      const Lanes speed = velocity.AlongNormalAt(point);
      point.gap = gap - moved.AlongNormalAt(point);
      closing = hn::Or(
          closing, hn::And(speed < Splat(-input_.closing_speed), Fma(speed, Splat(input_.closing_time), gap) < Zero()));
    }
    return closing;
  }

  // But for any lock on the bodies' positions.
  static HWY_INLINE WarmStartOf<Lanes> WarmStartFrom(const RowLanes& row, const Mat3Lanes& axes, LaneMask counts) {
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
    const auto kick = [&](const RowBodyOf<Lanes>& body) HWY_ATTR {
      return VelocityOf<Lanes>{OrZero(counts, impulse * body.inverse_mass),
                               OrZero(counts, body.inverse_inertia * AddCross(angular, body.arm, impulse))};
    };
    const VelocityOf<Lanes> a = kick(row.a);
    return {{-a.linear, -a.angular}, kick(row.b)};
  }

  HWY_INLINE void ReportWarmStart(LaneMask movable) {
    const WarmStartOf<Lanes> before = WarmStartFrom(old_, old_axes_, terms_.old_count > Zero());
    const WarmStartOf<Lanes> after = WarmStartFrom(row_, axes_, hn::And(continues_, movable));
    const WarmStartOf<Lanes> change = {{after.a.linear - before.a.linear, after.a.angular - before.a.angular},
                                       {after.b.linear - before.b.linear, after.b.angular - before.b.angular}};
    for (int lane = 0; lane < std::ssize(requests_); ++lane)
      requests_[lane].warm_start_change = LaneOf<WarmStartOf>(change, lane);
  }

  HWY_INLINE void Report(LaneMask depenetrating, LaneMask closing, LaneMask movable) {
    const std::array flags = {BitsOf(depenetrating), BitsOf(closing), BitsOf(movable)};
    for (int lane = 0; lane < std::ssize(requests_); ++lane) {
      RowRequest& request = requests_[lane];
      LaneIn(row_, lane).CopyTo(request.row, request.row.range);
      request.penetration_offsets = LaneOf<FourOf>(penetration_offsets_, lane);
      request.depenetrating = (flags[0] >> lane & 1U) != 0;
      request.closing = (flags[1] >> lane & 1U) != 0;
      request.movable = (flags[2] >> lane & 1U) != 0;
    }
  }

  RowLanes old_;
  RowLanes row_;
  Mat3Lanes old_axes_;
  Mat3Lanes axes_;
  RowTermsOf<Lanes> terms_;
  std::array<ManifoldPointOf<Lanes>, kPoints> points_;
  std::array<DisplacementOf<Lanes>, 2> moved_;
  std::array<Vec3Lanes, 2> turns_;  // Of a and b, since the old row was built.
  FourOf<Lanes> penetration_offsets_;
  std::array<Lanes, kPoints> compression_;  // What the solver saw at each point before.
  Vec3Lanes old_slid_;
  Lanes load_;
  LaneMask continues_;
  bool inherits_;  // Whether the drafts have old rows.
  const RowInput& input_;
  std::span<RowRequest> requests_;
  std::array<const RowRequest*, kWidth> lanes_;  // Spare lanes repeat the last draft, with no old row.
};

template <int kPoints>
HWY_FLATTEN HWY_NOINLINE void BuildClass(const RowInput& input, std::span<RowRequest> requests) {
  for (std::size_t first = 0; first < requests.size(); first += kWidth) {
    RowBuilder<kPoints>(input, requests.subspan(first, std::min<std::size_t>(kWidth, requests.size() - first))).Build();
  }
}

void Build(const RowInput& input, int row_class, std::span<RowRequest> requests) {
  constexpr std::array kBuilders = {BuildClass<kClassPoints[0]>, BuildClass<kClassPoints[1]>,
                                    BuildClass<kClassPoints[2]>};
  kBuilders[row_class](input, requests);
}

BuildRows Describe() { return &Build; }

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(Describe);

BuildRows ChooseRowKernel() { return HWY_DYNAMIC_DISPATCH(Describe)(); }

}  // namespace tumble
#endif
