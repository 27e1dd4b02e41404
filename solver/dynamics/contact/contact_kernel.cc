// The contact pass: extended position-based dynamics (XPBD) in small substeps (Müller and others, SCA 2020), with
// damping, and warm-started from the last substep. In that form it is the soft step of Box3D.
//
// Each closed point is a spring of frequency ω and damping ratio ζ, integrated implicitly over the divided substep h.
// With its effective mass m, its gap, its speed v along the normal and its current impulse λ, the new impulse is
//   λ' = max(0, s (λ - m (v + β gap / h))),  where  β = ωh / (ωh + 2ζ)  and  s = 1 / (1 + β / (ωh)²).
// In tuning.h, ωh is kStiffness, β is kBiasFactor and s is kMassScale. An open point is a rigid, speculative
// constraint that lets the gap close and no more: β = s = 1. contact_row.h defines a row's axes.
#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "solver/dynamics/kernels.h"
#include "solver/dynamics/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/dynamics/contact/contact_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

using Row = ContactRowOf<Lanes>;

using tuning::kBiasFactor;
using tuning::kCompliance;
using tuning::kMassScale;

// The bodies on one side of a batch: either each lane's a or each lane's b.
class BatchBodies {
 public:
  // Computes the bodies' addresses, in lanes. Threads share the passive bodies, so writes to those go to `discard`.
  HWY_INLINE void Locate(Motion* motion, const int* tagged, Velocity* discard) {
    static_assert(std::has_single_bit(sizeof(Motion)) && offsetof(Motion, velocity) == 0);
    const hn::Rebind<std::int64_t, Tag> wide;
    const auto address = [&](const void* of) HWY_ATTR { return hn::Set(wide, reinterpret_cast<std::intptr_t>(of)); };
    const auto index = hn::PromoteTo(wide, hn::LoadU(hn::Rebind<std::int32_t, Tag>(), tagged));
    const auto passive = hn::BroadcastSignBit(index);
    const auto own = address(motion) + hn::ShiftLeft<std::countr_zero(sizeof(Motion))>(hn::Xor(index, passive));
    hn::StoreU(own, wide, reinterpret_cast<std::int64_t*>(sources_.data()));
    hn::StoreU(hn::IfThenElse(hn::MaskFromVec(passive), address(discard), own), wide,
               reinterpret_cast<std::int64_t*>(targets_.data()));
  }

  HWY_INLINE VelocityOf<Lanes> Velocities() const {
    return GatherFrom<VelocityOf>([this](int lane) { return &sources_[lane]->velocity; });
  }
  HWY_INLINE DisplacementOf<Lanes> Displacements() const {
    return GatherFrom<DisplacementOf>([this](int lane) { return &sources_[lane]->displacement; });
  }
  HWY_INLINE AllowedAxesOf<Lanes> GatherAllowedAxes(const PassInput& input) const {
    return GatherFrom<AllowedAxesOf>([&](int lane) { return &input.allowed_axes[sources_[lane] - input.motion]; });
  }
  HWY_INLINE void SetVelocities(const VelocityOf<Lanes>& velocities) const { Scatter(velocities, targets_); }

 private:
  alignas(sizeof(Lanes)) LaneRecords<const Motion> sources_;
  LaneRecords<Velocity> targets_;
};

// Solves one batch in four phases: Read, SolvePoints, SolveFriction and Write. Each is a long chain of dependent
// operations, so SolveInPhases() keeps the CPU busy by taking several batches through each phase together.
// Locks, rolling and static friction, and moving surfaces are compiled in only with kLongRows, so that other scenes do
// not pay for them.
template <int kPoints, Pass kPass, bool kLongRows>
class BatchSolver {
 public:
  HWY_INLINE void Begin(const PassInput& input, const ContactGroup& group, int index, Velocity* discard) {
    const ContactGroup::Batch batch = group.batch(index);
    row_ = batch.row;
    contacts_ = batch.contacts;
    bodies_[0].Locate(input.motion, batch.a, discard);
    bodies_[1].Locate(input.motion, batch.b, discard);
  }

  HWY_INLINE void Read() {
    const Row& row = this->row();
    const auto& [a, b] = bodies_;
    bitangent_ = Cross(row.normal, row.tangent);
    const DisplacementOf<Lanes> moved_a = a.Displacements();
    const DisplacementOf<Lanes> moved_b = b.Displacements();
    moved_ = InRowAxes(moved_b.position - moved_a.position, moved_a.rotation, moved_b.rotation);
    a_ = a.Velocities();
    b_ = b.Velocities();
    speeds_ = InRowAxes(b_.linear - a_.linear, a_.angular, b_.angular);
    if constexpr (kLongRows) {
      const RowVector surface = SurfaceVelocity();
      speeds_ = {speeds_.normal + surface.normal, speeds_.friction + surface.friction};
    }
  }

  // The lanes that are impact candidates.
  HWY_INLINE LaneMask ImpactCandidates(const PassInput& input) const {
    LaneMask lanes = NoLanes();
#pragma GCC unroll 4
    for (int i = 0; i < kPoints; ++i) {
      const RowPointOf<Lanes>& point = row().points[i];
      const Lanes speed = AtPoint(speeds_.normal, point);
      const Lanes later_gap = Fma(speed, Splat(input.closing_time), point.gap + AtPoint(moved_.normal, point));
      lanes = hn::Or(lanes, hn::And(speed < hn::Neg(row().closing_speed), later_gap < Zero()));
    }
    return lanes;
  }

  // Gauss-Seidel over the points. It updates the speeds of the push and the tilts, and not yet the bodies.
  HWY_INLINE void SolvePoints(const PassInput& input) {
    Row& row = this->row();
    const Lanes rate = Splat(input.rate);
    Vec3Lanes speeds = speeds_.normal;
    Vec3Lanes added = ZeroVector();
    LaneMask pushed = NoLanes();
    Lanes load = Zero();
#pragma GCC unroll 4
    for (int i = 0; i < kPoints; ++i) {
      RowPointOf<Lanes>& point = row.points[i];
      const Lanes gap = point.gap + AtPoint(moved_.normal, point);
      const Lanes speed = AtPoint(speeds, point);
      const Lanes impulse =
          kPosition ? PositionImpulse(point, gap, speed, rate, pushed) : RelaxImpulse(point, gap, speed, rate);
      const Lanes change = Update(point.impulse, Within(impulse, Zero(), row.max_impulse));
      load = load + point.impulse;
      added.x = added.x + change;
      if constexpr (kPoints > 1) {
        const Vec3Lanes unit = {Splat(1), point.about_tangent, point.about_bitangent};
        speeds = AddScaled(speeds, row.response * unit, change);
        added = {added.x, Fma(unit.y, change, added.y), Fma(unit.z, change, added.z)};
      }
    }
    if constexpr (kPosition) row.pushed = OneIf(pushed);
    added_.normal = added;
    load_ = load;
  }

  // Finds the impulse that would make the contact stick, and clamps it to the Coulomb limit.
  HWY_INLINE void SolveFriction(const PassInput& input) {
    Row& row = this->row();
    FrictionOf<Lanes>& friction = row.friction;
    Vec3Lanes slip = speeds_.friction;
    slip.x = Fma(row.slide_per_push[0], added_.normal.x, slip.x);
    slip.y = Fma(row.slide_per_push[1], added_.normal.x, slip.y);
    if constexpr (kPoints > 1) {
      slip.z = Fma(row.twist_per_push, added_.normal.x, slip.z);
      slip = AddScaled(AddScaled(slip, row.slip_per_tilt[0], added_.normal.y), row.slip_per_tilt[1], added_.normal.z);
    }
    Vec3Lanes sticking = SubScaled(friction.impulse, slip, friction.mass);
    if constexpr (kPosition) {
      // After slipping, the anchor is placed where the spring's force equals the current impulse.
      const Lanes compliance = friction.inverse_mass * Splat(-kCompliance / kBiasFactor * input.step);
      const Lanes of_slides = kPoints == 1 ? compliance : compliance / hn::Max(row.slide_stiffening, Splat(1));
      const Vec3Lanes stretch = Scale(friction.impulse, {of_slides, of_slides, compliance});
      const Vec3Lanes anchor = Select(friction.slipping > Zero(), stretch - moved_.friction, friction.anchor);
      friction.anchor = {anchor.x, anchor.y, kPoints == 1 ? friction.anchor.z : anchor.z};
      Vec3Lanes pull = anchor + moved_.friction;
      if constexpr (kPoints > 1) pull = {pull.x * row.slide_stiffening, pull.y * row.slide_stiffening, pull.z};
      sticking = SubScaled(sticking, pull, friction.mass * Splat(input.rate * kBiasFactor));
      sticking = sticking * Splat(kMassScale);
    }
    const Lanes coefficient =
        kLongRows ? hn::IfThenElse(friction.slipping == Splat(kSliding), friction.coefficient, row.static_friction)
                  : friction.coefficient;
    const Lanes limit = coefficient * load_;
    const Lanes slide_squared = Fma(sticking.y, sticking.y, sticking.x * sticking.x);
    const Lanes squared = kPoints == 1 ? slide_squared : Fma(sticking.z, sticking.z, slide_squared);
    const LaneMask slipping = squared >= limit * limit;
    const Lanes scale = hn::IfThenElse(slipping, limit / hn::Sqrt(squared + Splat(kMinSquare)), Splat(1));
    Lanes how = Splat(kUnanchored);
    if constexpr (kLongRows) {
      const LaneMask moves =
          hn::Or(friction.slipping == Splat(kSliding), Dot(slip, slip) > Splat(Square(tuning::kSlipSpeed)));
      how = hn::IfThenElse(hn::And(moves, load_ > Zero()), Splat(kSliding), how);
    }
    friction.slipping = IfSolved(hn::IfThenElseZero(slipping, how), friction.slipping);
    added_.friction = {Update(friction.impulse.x, sticking.x * scale), Update(friction.impulse.y, sticking.y * scale),
                       kPoints == 1 ? Zero() : Update(friction.impulse.z, sticking.z * scale) * row.twist_radius};
  }

  // Applies the change of all the impulses to the bodies.
  HWY_INLINE void Write(const PassInput& input) {
    const Row& row = this->row();
    const auto& [bodies_a, bodies_b] = bodies_;
    const Mat3Lanes axes = {{row.normal, row.tangent, bitangent_}};
    const Vec3Lanes impulse = axes * Vec3Lanes{added_.normal.x, added_.friction.x, added_.friction.y};
    const auto about = [&](const Vec3Lanes& arm) HWY_ATTR {
      if constexpr (kPoints == 1) return Cross(arm, impulse);
      return AddCross(axes * Vec3Lanes{added_.friction.z, added_.normal.y, added_.normal.z}, arm, impulse);
    };
    const auto allowed = [&](const BatchBodies& bodies) HWY_ATTR {
      return kLongRows ? Scale(impulse, bodies.GatherAllowedAxes(input).position) : impulse;
    };
    VelocityOf<Lanes> a = {SubScaled(a_.linear, allowed(bodies_a), row.a.inverse_mass),
                           a_.angular - row.a.inverse_inertia * about(row.a.arm)};
    VelocityOf<Lanes> b = {AddScaled(b_.linear, allowed(bodies_b), row.b.inverse_mass),
                           b_.angular + row.b.inverse_inertia * about(row.b.arm)};
    if constexpr (kLongRows) SolveRolling(a.angular, b.angular);
    if constexpr (kLongRows && kPosition) MoveSurfaces(Splat(input.step));
    bodies_a.SetVelocities(a);
    bodies_b.SetVelocities(b);
  }

  HWY_INLINE Row& row() const { return *reinterpret_cast<Row*>(row_); }
  HWY_INLINE const int* contacts() const { return contacts_; }

 private:
  static constexpr bool kPosition = kPass == Pass::kPosition;
  static constexpr double kMinSquare = 1e-300;  // Keeps 0 from being divided by 0.

  struct RowVector {
    Vec3Lanes normal;    // Push, and tilt about each tangent.
    Vec3Lanes friction;  // Slide along each tangent, and twist.
  };

  HWY_INLINE RowVector InRowAxes(const Vec3Lanes& linear, const Vec3Lanes& angular_a,
                                 const Vec3Lanes& angular_b) const {
    const Row& row = this->row();
    const Mat3Lanes axes = {{row.normal, row.tangent, bitangent_}};
    const Vec3Lanes at_centre =
        TransposeTimes(axes, AddCross(AddCross(linear, angular_b, row.b.arm), row.a.arm, angular_a));
    if constexpr (kPoints == 1) return {{at_centre.x, Zero(), Zero()}, {at_centre.y, at_centre.z, Zero()}};
    const Vec3Lanes angular = TransposeTimes(axes, angular_b - angular_a);
    return {{at_centre.x, angular.y, angular.z}, {at_centre.y, at_centre.z, angular.x * row.twist_radius}};
  }

  HWY_INLINE RowVector SurfaceVelocity() const {
    const auto& [linear, angular] = row().surface_velocity;
    if constexpr (kPoints == 1) return {{linear.x, Zero(), Zero()}, {linear.y, linear.z, Zero()}};
    return {{linear.x, angular.y, angular.z}, {linear.y, linear.z, angular.x * row().twist_radius}};
  }

  // The bodies' displacements do not include this motion, so the gaps and friction's anchor take it up.
  HWY_INLINE void MoveSurfaces(Lanes step) const {
    Row& row = this->row();
    const RowVector surface = SurfaceVelocity();
#pragma GCC unroll 4
    for (int i = 0; i < kPoints; ++i)
      row.points[i].gap = Fma(AtPoint(surface.normal, row.points[i]), step, row.points[i].gap);
    row.friction.anchor = AddScaled(row.friction.anchor, surface.friction, step);
  }

  static HWY_INLINE Lanes AtPoint(const Vec3Lanes& normal_part, const RowPointOf<Lanes>& point) {
    if constexpr (kPoints == 1) return normal_part.x;
    return Fma(normal_part.z, point.about_bitangent, Fma(normal_part.y, point.about_tangent, normal_part.x));
  }

  // The relax pass must leave the lanes that were not pushed exactly as they are.
  HWY_INLINE Lanes IfSolved(Lanes solved, Lanes old) const {
    return kPosition ? solved : hn::IfThenElse(row().pushed > Zero(), solved, old);
  }

  // Stores an impulse and returns its change.
  HWY_INLINE Lanes Update(Lanes& impulse, Lanes solved) const {
    const Lanes old = impulse;
    const Lanes now = IfSolved(solved, old);
    impulse = now;
    return now - old;
  }

  // The formula at the top of this file, with the push-out speed capped. Adds the lanes that need relaxing to `pushed`.
  HWY_INLINE Lanes PositionImpulse(const RowPointOf<Lanes>& point, Lanes gap, Lanes speed, Lanes rate,
                                   LaneMask& pushed) const {
    const LaneMask closed = gap <= hn::IfThenElseZero(point.impulse > Zero(), row().closed_gap);
    const Lanes stopping = Fnma(point.mass, speed, point.impulse);
    const Lanes open = Fnma(point.mass, gap * rate, stopping);
    const Lanes spring = Fnma(point.mass, gap * (rate * Splat(kBiasFactor)), stopping) * Splat(kMassScale);
    const Lanes capped = hn::Min(spring, Fma(point.mass, Splat(tuning::kMaxPushOutSpeed), stopping));
    const Lanes relax_threshold = hn::Max(Fma(point.mass, row().relax_speed, stopping), Zero());
    pushed = hn::Or(pushed, hn::And(closed, capped > relax_threshold));
    return hn::IfThenElse(closed, capped, open);
  }

  // The rigid impulse with no push-out. An open point that carries no load gets none.
  static HWY_INLINE Lanes RelaxImpulse(const RowPointOf<Lanes>& point, Lanes gap, Lanes speed, Lanes rate) {
    const Lanes impulse = Fnma(point.mass, Fma(hn::Max(gap, Zero()), rate, speed), point.impulse);
    return hn::IfThenZeroElse(hn::And(point.impulse == Zero(), gap > Zero()), impulse);
  }

  HWY_INLINE void SolveRolling(Vec3Lanes& spin_a, Vec3Lanes& spin_b) const {
    Row& row = this->row();
    RollingOf<Lanes>& rolling = row.rolling;
    const Vec3Lanes stopping = SubScaled(rolling.impulse, spin_b - spin_a, rolling.mass);
    const Lanes limit = rolling.lever * load_;
    const Lanes length = Length(stopping);
    const Vec3Lanes clamped = stopping * hn::IfThenElse(length > limit, limit / length, Splat(1));
    const Vec3Lanes change = {Update(rolling.impulse.x, clamped.x), Update(rolling.impulse.y, clamped.y),
                              Update(rolling.impulse.z, clamped.z)};
    spin_a = spin_a - row.a.inverse_inertia * change;
    spin_b = spin_b + row.b.inverse_inertia * change;
  }

  Vec3Lanes bitangent_;
  RowVector moved_;   // The displacement of b relative to a.
  RowVector speeds_;  // The velocity of b relative to a, before this solve.
  RowVector added_;   // The change of each impulse. The twist's is an angular impulse.
  VelocityOf<Lanes> a_;
  VelocityOf<Lanes> b_;
  Lanes load_;  // The sum of the points' impulses.
  std::array<BatchBodies, 2> bodies_;
  double* row_;
  const int* contacts_;
};

template <class Solvers>
HWY_INLINE void ListImpactCandidates(const PassInput& input, const Solvers& solvers, std::vector<int>& candidates) {
  std::uint64_t lanes = 0;
  for (std::size_t i = 0; i < solvers.size(); ++i)
    lanes |= std::uint64_t{BitsOf(solvers[i].ImpactCandidates(input))} << i * kWidth;
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    candidates.push_back(solvers[lane / kWidth].contacts()[lane % kWidth]);
  }
}

// Prefetches a quarter of a batch's row. Requesting all of it at once would stall the core.
template <int kPoints, bool kLongRows, int kQuarter>
HWY_INLINE void PrefetchQuarter(const double* row) {
  constexpr FieldRange kFields = FieldRange::For(kPoints, kLongRows);
  constexpr int kPerLine = kCacheLine / sizeof(double);
  constexpr int kLines = ((kFields.end - kFields.begin) * kWidth + kPerLine - 1) / kPerLine;
  if (row == nullptr) return;
#pragma GCC unroll 20
  for (int line = kLines * kQuarter / 4; line < kLines * (kQuarter + 1) / 4; ++line) {
    __builtin_prefetch(row + kFields.begin * kWidth + line * kPerLine);
  }
}

template <int kPoints, Pass kPass, bool kLongRows>
HWY_INLINE void SolveInPhases(const PassInput& input, std::span<BatchSolver<kPoints, kPass, kLongRows>> all,
                              std::span<const double* const> next, Lanes& pushed) {
  constexpr bool kPosition = kPass == Pass::kPosition;
  const int count = static_cast<int>(all.size());
  for (int i = 0; i < count; ++i) {
    all[i].Read();
    if (kPosition) PrefetchQuarter<kPoints, kLongRows, 0>(next[i]);
  }
  for (int i = 0; i < count; ++i) {
    all[i].SolvePoints(input);
    if (kPosition) pushed = pushed + all[i].row().pushed;
    if (kPosition) PrefetchQuarter<kPoints, kLongRows, 1>(next[i]);
  }
  for (int i = 0; i < count; ++i) {
    all[i].SolveFriction(input);
    if (kPosition) PrefetchQuarter<kPoints, kLongRows, 2>(next[i]);
  }
  for (int i = 0; i < count; ++i) {
    all[i].Write(input);
    if (kPosition) PrefetchQuarter<kPoints, kLongRows, 3>(next[i]);
  }
}

template <int kPoints, Pass kPass, bool kLongRows>
HWY_FLATTEN HWY_NOINLINE bool SolveGroup(const PassInput& input, const ContactGroup& group,
                                         std::vector<int>* candidates) {
  constexpr bool kPosition = kPass == Pass::kPosition;
  constexpr int kBatchesAtOnce = std::min(4, 16 / kWidth);  // Twice this many batches must fit in the L1 cache.
  std::array<BatchSolver<kPoints, kPass, kLongRows>, kBatchesAtOnce> all;
  std::array<const double*, kBatchesAtOnce> next{};
  const int at_once = group.HasOneContactPerBatch() ? 1 : kBatchesAtOnce;
  const int batches = group.batches();
  Velocity discard;
  Lanes pushed = Zero();
  for (int index = 0; index < batches;) {
    int count = 0;
    for (; count < at_once && index < batches; ++index) {
      if (!kPosition && !Any(reinterpret_cast<Row*>(group.batch(index).row)->pushed > Zero())) continue;
      if (kPosition) next[count] = index + at_once < batches ? group.batch(index + at_once).row : nullptr;
      all[count++].Begin(input, group, index, &discard);
    }
    SolveInPhases<kPoints, kPass, kLongRows>(input, std::span(all).first(count), next, pushed);
    if (kPosition && candidates != nullptr) ListImpactCandidates(input, std::span(all).first(count), *candidates);
  }
  return Any(pushed > Zero());
}

template <Pass kPass, bool kLongRows>
bool SolveClasses(const PassInput& input, const ContactStore::Colour& colour, std::vector<int>* candidates) {
  const auto any = [&](int row_class) { return !colour[row_class].contacts().empty(); };
  const std::array pushed = {any(0) && SolveGroup<kClassPoints[0], kPass, kLongRows>(input, colour[0], candidates),
                             any(1) && SolveGroup<kClassPoints[1], kPass, kLongRows>(input, colour[1], candidates),
                             any(2) && SolveGroup<kClassPoints[2], kPass, kLongRows>(input, colour[2], candidates)};
  return pushed[0] || pushed[1] || pushed[2];
}

bool Solve(const PassInput& input, const ContactStore::Colour& colour, std::vector<int>* candidates) {
  TUMBLE_ASSERT(input.pass == Pass::kPosition || candidates == nullptr);
  const bool has_axes = input.allowed_axes != nullptr;
  const auto position = has_axes ? SolveClasses<Pass::kPosition, true> : SolveClasses<Pass::kPosition, false>;
  const auto relax = has_axes ? SolveClasses<Pass::kRelax, true> : SolveClasses<Pass::kRelax, false>;
  return (input.pass == Pass::kPosition ? position : relax)(input, colour, candidates);
}

ContactKernel GetKernel() {
  static_assert(sizeof(Row) == sizeof(ContactRow) * kWidth);
  return {kWidth, hwy::TargetName(HWY_TARGET), &Solve};
}

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(GetKernel);

ContactKernel ChooseContactKernel() { return HWY_DYNAMIC_DISPATCH(GetKernel)(); }

}  // namespace tumble
#endif
