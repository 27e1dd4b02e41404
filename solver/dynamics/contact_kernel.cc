// The contact pass: extended position-based dynamics in small substeps (Müller and others, SCA 2020), with damping and
// with the multipliers carried from one substep to the next. In that form it is the soft step of Box3D.
#include <array>
#include <bit>
#include <cstdint>

#include "solver/dynamics/kernels.h"
#include "solver/dynamics/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/dynamics/contact_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

using Row = ContactRowOf<Lanes>;

using tuning::kCompliance;
using tuning::kGapShare;
using tuning::kSoftness;

// Each lane's two bodies.
class BatchBodies {
 public:
  HWY_INLINE BatchBodies(Motion* motion, const int* tagged) : motion_(motion), tagged_(tagged) {}

  HWY_INLINE VelocityOf<Lanes> Velocities() const {
    return Read<VelocityOf>([this](int body) { return &motion_[body].velocity; });
  }
  HWY_INLINE DisplacementOf<Lanes> Displacements() const {
    return Read<DisplacementOf>([this](int body) { return &motion_[body].displacement; });
  }
  HWY_INLINE FreedomOf<Lanes> Freedoms(Freedom* all) const {
    return Read<FreedomOf>([all](int body) { return &all[body]; });
  }

  // Threads share the passive bodies, so what would be written to those goes nowhere.
  HWY_INLINE void SetVelocities(const VelocityOf<Lanes>& velocities) const {
    Velocity nowhere;
    LaneRecords<Velocity> records;
    for (int i = 0; i < kWidth; ++i) records[i] = tagged_[i] < 0 ? &nowhere : &motion_[tagged_[i]].velocity;
    Scatter(velocities, records);
  }

 private:
  template <template <class> class RecordOf, class Find>
  HWY_INLINE RecordOf<Lanes> Read(const Find& find) const {
    LaneRecords<RecordOf<double>> records;
    for (int i = 0; i < kWidth; ++i) records[i] = find(tagged_[i] < 0 ? ~tagged_[i] : tagged_[i]);
    return Gather<RecordOf>(records);
  }

  Motion* motion_;
  const int* tagged_;
};

// Locks and rolling friction are compiled in only with kGuided, so that other scenes do not pay for them.
template <int kPoints, Pass kPass, bool kGuided>
class BatchSolver {
 public:
  HWY_INLINE BatchSolver(const PassInput& input, Row& row, const BatchBodies& a, const BatchBodies& b)
      : input_(input), row_(row), bitangent_(Cross(row.normal, row.tangent)), rate_(Splat(1 / input.step)) {
    const DisplacementOf<Lanes> moved_a = a.Displacements();
    const DisplacementOf<Lanes> moved_b = b.Displacements();
    const Vec3Lanes shift = AtCentre(moved_b.position - moved_a.position, moved_a.turn, moved_b.turn);
    const Vec3Lanes turn = moved_b.turn - moved_a.turn;
    opening_ = NormalPart(shift, turn);
    slid_ = FrictionPart(shift, turn);
    a_ = a.Velocities();
    b_ = b.Velocities();
    if constexpr (kGuided) free_ = {a.Freedoms(input.freedom).position, b.Freedoms(input.freedom).position};
  }

  // Returns the lanes that may soon be impacts.
  HWY_INLINE LaneMask Solve() {
    const LaneMask closing = SolvePoints();
    if constexpr (kGuided) SolveRolling();
    SolveFriction();
    return closing;
  }

  const VelocityOf<Lanes>& a() const { return a_; }
  const VelocityOf<Lanes>& b() const { return b_; }

 private:
  static constexpr bool kPosition = kPass == Pass::kPosition;

  HWY_INLINE Vec3Lanes AtCentre(const Vec3Lanes& linear, const Vec3Lanes& angular_a, const Vec3Lanes& angular_b) const {
    return AddCross(AddCross(linear, angular_b, row_.b.arm), row_.a.arm, angular_a);
  }

  // Push, and tilt about each tangent.
  HWY_INLINE Vec3Lanes NormalPart(const Vec3Lanes& linear, const Vec3Lanes& angular) const {
    return {Dot(linear, row_.normal), Dot(angular, row_.tangent), Dot(angular, bitangent_)};
  }

  // Slide along each tangent, and twist.
  HWY_INLINE Vec3Lanes FrictionPart(const Vec3Lanes& linear, const Vec3Lanes& angular) const {
    const Lanes twist = kPoints == 1 ? Zero() : Dot(angular, row_.normal) * row_.twist_radius;
    return {Dot(linear, row_.tangent), Dot(linear, bitangent_), twist};
  }

  HWY_INLINE Vec3Lanes VelocityAtCentre() const { return AtCentre(b_.linear - a_.linear, a_.angular, b_.angular); }

  static HWY_INLINE Lanes AtPoint(const Vec3Lanes& normal_part, const RowPointOf<Lanes>& point) {
    if constexpr (kPoints == 1) return normal_part.x;
    return Fma(normal_part.z, point.about_bitangent, Fma(normal_part.y, point.about_tangent, normal_part.x));
  }

  // A relax pass leaves the lanes that were not pushed exactly as they are.
  HWY_INLINE Lanes IfSolved(Lanes solved, Lanes old) const {
    return kPosition ? solved : hn::IfThenElse(row_.pushed > Zero(), solved, old);
  }

  // Stores an impulse and returns its change.
  HWY_INLINE Lanes Update(Lanes& impulse, Lanes solved) const {
    const Lanes old = impulse;
    impulse = IfSolved(solved, old);
    return impulse - old;
  }

  HWY_INLINE void Apply(const Vec3Lanes& impulse, const Vec3Lanes& angular_impulse) {
    const auto about = [&](const Vec3Lanes& arm) HWY_ATTR {
      return kPoints == 1 ? Cross(arm, impulse) : AddCross(angular_impulse, arm, impulse);
    };
    a_.linear = SubScaled(a_.linear, kGuided ? Scale(impulse, free_[0]) : impulse, row_.a.inverse_mass);
    b_.linear = AddScaled(b_.linear, kGuided ? Scale(impulse, free_[1]) : impulse, row_.b.inverse_mass);
    a_.angular = a_.angular - row_.a.inverse_inertia * about(row_.a.arm);
    b_.angular = b_.angular + row_.b.inverse_inertia * about(row_.b.arm);
  }

  HWY_INLINE LaneMask SolvePoints() {
    Vec3Lanes speeds = NormalPart(VelocityAtCentre(), b_.angular - a_.angular);
    Vec3Lanes added = {Zero(), Zero(), Zero()};
    LaneMask closing = hn::FirstN(Tag(), 0);
    LaneMask pushed = closing;
    load_ = Zero();
#pragma GCC unroll 4
    for (int i = 0; i < kPoints; ++i) {
      RowPointOf<Lanes>& point = row_.points[i];
      const Lanes gap = point.gap + AtPoint(opening_, point);
      const Lanes speed = AtPoint(speeds, point);
      const Lanes impulse = kPosition ? PositionImpulse(point, gap, speed, pushed) : RelaxImpulse(point, gap, speed);
      const Lanes change = Update(point.impulse, hn::Max(impulse, Zero()));
      closing = hn::Or(
          closing, hn::And(speed < Splat(-input_.closing_speed), Fma(speed, Splat(input_.closing_time), gap) < Zero()));
      load_ = load_ + point.impulse;
      added.x = added.x + change;
      if constexpr (kPoints > 1) {
        const Vec3Lanes unit = {Splat(1), point.about_tangent, point.about_bitangent};
        speeds = AddScaled(speeds, row_.response * unit, change);
        added = {added.x, Fma(unit.y, change, added.y), Fma(unit.z, change, added.z)};
      }
    }
    if constexpr (kPosition) row_.pushed = hn::IfThenElseZero(pushed, Splat(1));
    Apply(row_.normal * added.x, AddScaled(row_.tangent * added.y, bitangent_, added.z));
    return closing;
  }

  // An open point may close its gap and no more. A closed one is a spring, with a cap on the speed that results.
  HWY_INLINE Lanes PositionImpulse(const RowPointOf<Lanes>& point, Lanes gap, Lanes speed, LaneMask& pushed) const {
    const LaneMask closed = gap <= hn::IfThenElseZero(point.impulse > Zero(), row_.sticky_gap);
    const Lanes stopping = Fnma(point.mass, speed, point.impulse);
    const Lanes open = Fnma(point.mass, gap * rate_, stopping);
    const Lanes spring = Fnma(point.mass, gap * (rate_ * Splat(kGapShare)), stopping) * Splat(kSoftness);
    const Lanes capped = hn::Min(spring, Fma(point.mass, Splat(tuning::kFastestPushOut), stopping));
    const Lanes slow = hn::Max(Fma(point.mass, Splat(tuning::kRelaxAbove), stopping), Zero());
    pushed = hn::Or(pushed, hn::And(closed, capped > slow));
    return hn::IfThenElse(closed, capped, open);
  }

  HWY_INLINE Lanes RelaxImpulse(const RowPointOf<Lanes>& point, Lanes gap, Lanes speed) const {
    const Lanes impulse = Fnma(point.mass, Fma(hn::Max(gap, Zero()), rate_, speed), point.impulse);
    return hn::IfThenZeroElse(hn::And(point.impulse == Zero(), gap > Zero()), impulse);
  }

  HWY_INLINE void SolveRolling() {
    RollingOf<Lanes>& rolling = row_.rolling;
    const Vec3Lanes stopping = SubScaled(rolling.impulse, b_.angular - a_.angular, rolling.mass);
    const Lanes limit = rolling.lever * load_;
    const Lanes size = Length(stopping);
    const Vec3Lanes held = stopping * hn::IfThenElse(size > limit, limit / size, Splat(1));
    const Vec3Lanes change = {Update(rolling.impulse.x, held.x), Update(rolling.impulse.y, held.y),
                              Update(rolling.impulse.z, held.z)};
    a_.angular = a_.angular - row_.a.inverse_inertia * change;
    b_.angular = b_.angular + row_.b.inverse_inertia * change;
  }

  HWY_INLINE void SolveFriction() {
    FrictionOf<Lanes>& friction = row_.friction;
    const Vec3Lanes slip = FrictionPart(VelocityAtCentre(), b_.angular - a_.angular);
    Vec3Lanes sticking = SubScaled(friction.impulse, slip, friction.mass);
    if constexpr (kPosition) {
      const Vec3Lanes stretch =
          friction.impulse * (friction.inverse_mass * Splat(-kCompliance / kGapShare * input_.step));
      friction.anchor = Select(friction.slipping > Zero(), stretch - slid_, friction.anchor);
      sticking = SubScaled(sticking, friction.anchor + slid_, friction.mass * (rate_ * Splat(kGapShare)));
      sticking = sticking * Splat(kSoftness);
    }
    const Lanes limit = friction.coefficient * load_;
    const Lanes squared = Dot(sticking, sticking);
    const LaneMask slipping = squared >= limit * limit;
    const LaneMask clipped = hn::And(slipping, limit * limit > Zero());
    Lanes share = hn::IfThenZeroElse(slipping, Splat(1));
    if (Any(clipped)) share = hn::IfThenElse(clipped, limit / hn::Sqrt(squared), share);
    friction.slipping = IfSolved(hn::IfThenElseZero(slipping, Splat(1)), friction.slipping);

    const Lanes x = Update(friction.impulse.x, sticking.x * share);
    const Lanes y = Update(friction.impulse.y, sticking.y * share);
    const Lanes twist = kPoints == 1 ? Zero() : Update(friction.impulse.z, sticking.z * share) * row_.twist_radius;
    Apply(AddScaled(row_.tangent * x, bitangent_, y), row_.normal * twist);
  }

  const PassInput& input_;
  Row& row_;
  Vec3Lanes bitangent_;
  Lanes rate_;
  Vec3Lanes opening_;  // The relative displacement's NormalPart()...
  Vec3Lanes slid_;     // ...and its FrictionPart().
  VelocityOf<Lanes> a_;
  VelocityOf<Lanes> b_;
  std::array<Vec3Lanes, 2> free_;  // The axes that a and b may move along.
  Lanes load_;
};

template <int kPoints, Pass kPass, bool kGuided>
HWY_FLATTEN void SolveRange(const PassInput input, ContactGroup& group, int begin, int end, PassOutput& output) {
  Lanes pushed = Zero();
  for (int index = begin; index < end; ++index) {
    const ContactGroup::Batch batch = group.batch(index);
    Row& row = *reinterpret_cast<Row*>(batch.row);
    if (kPass == Pass::kRelax && !Any(row.pushed > Zero())) continue;

    const BatchBodies a(input.motion, batch.a);
    const BatchBodies b(input.motion, batch.b);
    BatchSolver<kPoints, kPass, kGuided> solver(input, row, a, b);
    const LaneMask closing = solver.Solve();
    a.SetVelocities(solver.a());
    b.SetVelocities(solver.b());
    if (kPass == Pass::kRelax) continue;

    pushed = pushed + row.pushed;
    std::array<std::uint8_t, 8> bits{};
    hn::StoreMaskBits(Tag(), closing, bits.data());
    for (unsigned lanes = bits[0]; lanes != 0; lanes &= lanes - 1) {
      output.closing.push_back(batch.contacts[std::countr_zero(lanes)]);
    }
  }
  if (Any(pushed > Zero())) output.pushed = true;
}

template <Pass kPass, bool kGuided>
auto RangeSolver(int points) {
  return points == 1   ? SolveRange<1, kPass, kGuided>
         : points == 2 ? SolveRange<2, kPass, kGuided>
                       : SolveRange<4, kPass, kGuided>;
}

template <bool kGuided>
auto RangeSolver(Pass pass, int points) {
  return pass == Pass::kPosition ? RangeSolver<Pass::kPosition, kGuided>(points)
                                 : RangeSolver<Pass::kRelax, kGuided>(points);
}

void Solve(const PassInput& input, ContactGroup& group, int points, int begin, int end, PassOutput& output) {
  const auto solve =
      input.freedom != nullptr ? RangeSolver<true>(input.pass, points) : RangeSolver<false>(input.pass, points);
  solve(input, group, begin, end, output);
}

ContactKernel Describe() {
  static_assert(sizeof(Row) == sizeof(ContactRow) * kWidth);
  return {kWidth, hwy::TargetName(HWY_TARGET), &Solve};
}

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(Describe);

ContactKernel ChooseContactKernel() { return HWY_DYNAMIC_DISPATCH(Describe)(); }

}  // namespace tumble
#endif
