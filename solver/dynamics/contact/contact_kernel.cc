// The contact pass: extended position-based dynamics in small substeps (Müller and others, SCA 2020), with damping and
// with the multipliers carried from one substep to the next. In that form it is the soft step of Box3D.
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

using tuning::kCompliance;
using tuning::kGapShare;
using tuning::kSoftness;

// Each lane's a, or each lane's b.
class BatchBodies {
 public:
  // Works out the addresses in lanes too. Threads share the passive bodies, so those are written to `nowhere`.
  HWY_INLINE void Find(Motion* motion, const int* tagged, Velocity* nowhere) {
    static_assert(std::has_single_bit(sizeof(Motion)) && offsetof(Motion, velocity) == 0);
    const hn::Rebind<std::int64_t, Tag> wide;
    const auto address = [&](const void* of) HWY_ATTR { return hn::Set(wide, reinterpret_cast<std::intptr_t>(of)); };
    const auto index = hn::PromoteTo(wide, hn::LoadU(hn::Rebind<std::int32_t, Tag>(), tagged));
    const auto passive = hn::BroadcastSignBit(index);
    const auto own = address(motion) + hn::ShiftLeft<std::countr_zero(sizeof(Motion))>(hn::Xor(index, passive));
    hn::StoreU(own, wide, reinterpret_cast<std::int64_t*>(sources_.data()));
    hn::StoreU(hn::IfThenElse(hn::MaskFromVec(passive), address(nowhere), own), wide,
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

// Solves one batch in four phases. Each is a long chain of dependent operations, so the CPU is kept busy by taking
// several batches through one phase after another.
// Locks and rolling friction are compiled in only with kLocksOrRolling, so that other scenes do not pay for them.
template <int kPoints, Pass kPass, bool kLocksOrRolling>
class BatchSolver {
 public:
  HWY_INLINE void Begin(const PassInput& input, const ContactGroup& group, int index, Velocity* nowhere) {
    const ContactGroup::Batch batch = group.batch(index);
    row_ = batch.row;
    contacts_ = batch.contacts;
    bodies_[0].Find(input.motion, batch.a, nowhere);
    bodies_[1].Find(input.motion, batch.b, nowhere);
  }

  HWY_INLINE void Read() {
    const Row& row = this->row();
    const auto& [a, b] = bodies_;
    bitangent_ = Cross(row.normal, row.tangent);
    const DisplacementOf<Lanes> moved_a = a.Displacements();
    const DisplacementOf<Lanes> moved_b = b.Displacements();
    moved_ = InRowAxes(moved_b.position - moved_a.position, moved_a.turn, moved_b.turn);
    a_ = a.Velocities();
    b_ = b.Velocities();
    speeds_ = InRowAxes(b_.linear - a_.linear, a_.angular, b_.angular);
  }

  // The lanes that may soon be impacts.
  HWY_INLINE LaneMask Closing(const PassInput& input) const {
    LaneMask closing = NoLanes();
#pragma GCC unroll 4
    for (int i = 0; i < kPoints; ++i) {
      const RowPointOf<Lanes>& point = row().points[i];
      const Lanes speed = AtPoint(speeds_.normal, point);
      const Lanes later_gap = Fma(speed, Splat(input.closing_time), point.gap + AtPoint(moved_.normal, point));
      closing = hn::Or(closing, hn::And(speed < Splat(-input.closing_speed), later_gap < Zero()));
    }
    return closing;
  }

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
      const Lanes change = Update(point.impulse, hn::Max(impulse, Zero()));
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
      const Vec3Lanes stretch =
          friction.impulse * (friction.inverse_mass * Splat(-kCompliance / kGapShare * input.step));
      const Vec3Lanes anchor = Select(friction.slipping > Zero(), stretch - moved_.friction, friction.anchor);
      friction.anchor = {anchor.x, anchor.y, kPoints == 1 ? friction.anchor.z : anchor.z};
      sticking = SubScaled(sticking, anchor + moved_.friction, friction.mass * Splat(input.rate * kGapShare));
      sticking = sticking * Splat(kSoftness);
    }
    const Lanes limit = friction.coefficient * load_;
    const Lanes slide_squared = Fma(sticking.y, sticking.y, sticking.x * sticking.x);
    const Lanes squared = kPoints == 1 ? slide_squared : Fma(sticking.z, sticking.z, slide_squared);
    const LaneMask slipping = squared >= limit * limit;
    const Lanes share = hn::IfThenElse(slipping, limit / hn::Sqrt(squared + Splat(kMinSquare)), Splat(1));
    friction.slipping = IfSolved(OneIf(slipping), friction.slipping);
    added_.friction = {Update(friction.impulse.x, sticking.x * share), Update(friction.impulse.y, sticking.y * share),
                       kPoints == 1 ? Zero() : Update(friction.impulse.z, sticking.z * share) * row.twist_radius};
  }

  HWY_INLINE void Write(const PassInput& input) {
    const Row& row = this->row();
    const auto& [bodies_a, bodies_b] = bodies_;
    const Mat3Lanes axes = {{row.normal, row.tangent, bitangent_}};
    const Vec3Lanes impulse = axes * Vec3Lanes{added_.normal.x, added_.friction.x, added_.friction.y};
    const auto about = [&](const Vec3Lanes& arm) HWY_ATTR {
      if constexpr (kPoints == 1) return Cross(arm, impulse);
      return AddCross(axes * Vec3Lanes{added_.friction.z, added_.normal.y, added_.normal.z}, arm, impulse);
    };
    const auto free = [&](const BatchBodies& bodies) HWY_ATTR {
      return kLocksOrRolling ? Scale(impulse, bodies.GatherAllowedAxes(input).position) : impulse;
    };
    VelocityOf<Lanes> a = {SubScaled(a_.linear, free(bodies_a), row.a.inverse_mass),
                           a_.angular - row.a.inverse_inertia * about(row.a.arm)};
    VelocityOf<Lanes> b = {AddScaled(b_.linear, free(bodies_b), row.b.inverse_mass),
                           b_.angular + row.b.inverse_inertia * about(row.b.arm)};
    if constexpr (kLocksOrRolling) SolveRolling(a.angular, b.angular);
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
    const Vec3Lanes shift =
        TransposeTimes(axes, AddCross(AddCross(linear, angular_b, row.b.arm), row.a.arm, angular_a));
    if constexpr (kPoints == 1) return {{shift.x, Zero(), Zero()}, {shift.y, shift.z, Zero()}};
    const Vec3Lanes turn = TransposeTimes(axes, angular_b - angular_a);
    return {{shift.x, turn.y, turn.z}, {shift.y, shift.z, turn.x * row.twist_radius}};
  }

  static HWY_INLINE Lanes AtPoint(const Vec3Lanes& normal_part, const RowPointOf<Lanes>& point) {
    if constexpr (kPoints == 1) return normal_part.x;
    return Fma(normal_part.z, point.about_bitangent, Fma(normal_part.y, point.about_tangent, normal_part.x));
  }

  // A relax pass leaves the lanes that were not pushed exactly as they are.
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

  // An open point may close its gap and no more. A closed one is a spring, with a cap on the speed that results.
  HWY_INLINE Lanes PositionImpulse(const RowPointOf<Lanes>& point, Lanes gap, Lanes speed, Lanes rate,
                                   LaneMask& pushed) const {
    const LaneMask closed = gap <= hn::IfThenElseZero(point.impulse > Zero(), row().sticky_gap);
    const Lanes stopping = Fnma(point.mass, speed, point.impulse);
    const Lanes open = Fnma(point.mass, gap * rate, stopping);
    const Lanes spring = Fnma(point.mass, gap * (rate * Splat(kGapShare)), stopping) * Splat(kSoftness);
    const Lanes capped = hn::Min(spring, Fma(point.mass, Splat(tuning::kFastestPushOut), stopping));
    const Lanes slow = hn::Max(Fma(point.mass, Splat(tuning::kRelaxAbove), stopping), Zero());
    pushed = hn::Or(pushed, hn::And(closed, capped > slow));
    return hn::IfThenElse(closed, capped, open);
  }

  static HWY_INLINE Lanes RelaxImpulse(const RowPointOf<Lanes>& point, Lanes gap, Lanes speed, Lanes rate) {
    const Lanes impulse = Fnma(point.mass, Fma(hn::Max(gap, Zero()), rate, speed), point.impulse);
    return hn::IfThenZeroElse(hn::And(point.impulse == Zero(), gap > Zero()), impulse);
  }

  HWY_INLINE void SolveRolling(Vec3Lanes& spin_a, Vec3Lanes& spin_b) const {
    Row& row = this->row();
    RollingOf<Lanes>& rolling = row.rolling;
    const Vec3Lanes stopping = SubScaled(rolling.impulse, spin_b - spin_a, rolling.mass);
    const Lanes limit = rolling.lever * load_;
    const Lanes size = Length(stopping);
    const Vec3Lanes waiting = stopping * hn::IfThenElse(size > limit, limit / size, Splat(1));
    const Vec3Lanes change = {Update(rolling.impulse.x, waiting.x), Update(rolling.impulse.y, waiting.y),
                              Update(rolling.impulse.z, waiting.z)};
    spin_a = spin_a - row.a.inverse_inertia * change;
    spin_b = spin_b + row.b.inverse_inertia * change;
  }

  Vec3Lanes bitangent_;
  RowVector moved_;  // Of b against a.
  RowVector speeds_;
  RowVector added_;  // Impulses. The twist is times its radius.
  VelocityOf<Lanes> a_;
  VelocityOf<Lanes> b_;
  Lanes load_;
  std::array<BatchBodies, 2> bodies_;
  double* row_;
  const int* contacts_;
};

template <class Solvers>
HWY_INLINE void NoteClosing(const PassInput& input, const Solvers& solvers, std::vector<int>& closing) {
  std::uint64_t lanes = 0;
  for (std::size_t i = 0; i < solvers.size(); ++i)
    lanes |= std::uint64_t{BitsOf(solvers[i].Closing(input))} << i * kWidth;
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    closing.push_back(solvers[lane / kWidth].contacts()[lane % kWidth]);
  }
}

// Asks the cache for a quarter of a batch's row. A burst of requests would stall the core.
template <int kPoints, bool kLocksOrRolling, int kQuarter>
HWY_INLINE void PrefetchQuarter(const double* row) {
  constexpr FieldRange kFields = FieldRange::For(kPoints, kLocksOrRolling);
  constexpr int kPerLine = kCacheLine / sizeof(double);
  constexpr int kLines = ((kFields.end - kFields.begin) * kWidth + kPerLine - 1) / kPerLine;
  if (row == nullptr) return;
#pragma GCC unroll 20
  for (int line = kLines * kQuarter / 4; line < kLines * (kQuarter + 1) / 4; ++line) {
    __builtin_prefetch(row + kFields.begin * kWidth + line * kPerLine);
  }
}

template <int kPoints, Pass kPass, bool kLocksOrRolling>
HWY_INLINE void SolveInStages(const PassInput& input, std::span<BatchSolver<kPoints, kPass, kLocksOrRolling>> all,
                              std::span<const double* const> next, Lanes& pushed) {
  constexpr bool kPosition = kPass == Pass::kPosition;
  const int count = static_cast<int>(all.size());
  for (int i = 0; i < count; ++i) {
    all[i].Read();
    if (kPosition) PrefetchQuarter<kPoints, kLocksOrRolling, 0>(next[i]);
  }
  for (int i = 0; i < count; ++i) {
    all[i].SolvePoints(input);
    if (kPosition) pushed = pushed + all[i].row().pushed;
    if (kPosition) PrefetchQuarter<kPoints, kLocksOrRolling, 1>(next[i]);
  }
  for (int i = 0; i < count; ++i) {
    all[i].SolveFriction(input);
    if (kPosition) PrefetchQuarter<kPoints, kLocksOrRolling, 2>(next[i]);
  }
  for (int i = 0; i < count; ++i) {
    all[i].Write(input);
    if (kPosition) PrefetchQuarter<kPoints, kLocksOrRolling, 3>(next[i]);
  }
}

template <int kPoints, Pass kPass, bool kLocksOrRolling>
HWY_FLATTEN HWY_NOINLINE bool SolveGroup(const PassInput& input, const ContactGroup& group, std::vector<int>* closing) {
  constexpr bool kPosition = kPass == Pass::kPosition;
  constexpr int kBatchesAtOnce = std::min(4, 16 / kWidth);  // These and the next must fit the first-level cache.
  std::array<BatchSolver<kPoints, kPass, kLocksOrRolling>, kBatchesAtOnce> all;
  std::array<const double*, kBatchesAtOnce> next{};
  const int at_once = group.HasLoneBatches() ? 1 : kBatchesAtOnce;
  const int batches = group.batches();
  Velocity nowhere;
  Lanes pushed = Zero();
  for (int index = 0; index < batches;) {
    int count = 0;
    for (; count < at_once && index < batches; ++index) {
      if (!kPosition && !Any(reinterpret_cast<Row*>(group.batch(index).row)->pushed > Zero())) continue;
      if (kPosition) next[count] = index + at_once < batches ? group.batch(index + at_once).row : nullptr;
      all[count++].Begin(input, group, index, &nowhere);
    }
    SolveInStages<kPoints, kPass, kLocksOrRolling>(input, std::span(all).first(count), next, pushed);
    if (kPosition && closing != nullptr) NoteClosing(input, std::span(all).first(count), *closing);
  }
  return Any(pushed > Zero());
}

template <Pass kPass, bool kLocksOrRolling>
bool SolveClasses(const PassInput& input, const ContactStore::Colour& colour, std::vector<int>* closing) {
  const auto any = [&](int row_class) { return !colour[row_class].contacts().empty(); };
  const std::array pushed = {any(0) && SolveGroup<kClassPoints[0], kPass, kLocksOrRolling>(input, colour[0], closing),
                             any(1) && SolveGroup<kClassPoints[1], kPass, kLocksOrRolling>(input, colour[1], closing),
                             any(2) && SolveGroup<kClassPoints[2], kPass, kLocksOrRolling>(input, colour[2], closing)};
  return pushed[0] || pushed[1] || pushed[2];
}

template <bool kLocksOrRolling>
auto ColourSolver(Pass pass) {
  return pass == Pass::kPosition ? SolveClasses<Pass::kPosition, kLocksOrRolling>
                                 : SolveClasses<Pass::kRelax, kLocksOrRolling>;
}

bool Solve(const PassInput& input, const ContactStore::Colour& colour, std::vector<int>* closing) {
  const auto solve = input.allowed_axes != nullptr ? ColourSolver<true>(input.pass) : ColourSolver<false>(input.pass);
  return solve(input, colour, closing);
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
