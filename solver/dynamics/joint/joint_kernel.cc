// The joint pass: the damped XPBD springs of the contact pass, with all of one joint's coordinates solved at once.
// A joint is measured afresh in every divided substep, for under a heavy load an old lever arm would shake a chain.
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "solver/dynamics/kernels.h"
#include "solver/dynamics/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/dynamics/joint/joint_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/dynamics/joint/joint_body-inl.h"
#include "solver/dynamics/joint/joint_frames-inl.h"
#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

using tuning::kCompliance;
using tuning::kGapShare;
using tuning::kSoftness;
using Column = std::array<Lanes, kMaxCoordinates>;

constexpr double kStiffest = tuning::kStiffness * tuning::kStiffness;
constexpr int kSweeps = 4;  // Over several coordinates that may move.

constexpr JointLayout kWeld = {{Coordinate::kAlongX, Coordinate::kAlongY, Coordinate::kAlongZ, Coordinate::kTwist,
                                Coordinate::kSwingY, Coordinate::kSwingZ},
                               6,
                               6};

// Takes the joint's last kicks back out of the velocities, and solves for its whole impulses anew.
// Glue is most of all joints, so it has a form of its own, in which every loop is unrolled.
template <bool kWelds>
class BatchSolver {
 public:
  HWY_INLINE BatchSolver(const JointInput& input, const JointLayout& own_layout, const JointRowOf<Lanes>& row,
                         JointBody& a, JointBody& b, JointStateOf<Lanes>& state)
      : input_(input),
        own_layout_(own_layout),
        row_(row),
        a_(a),
        b_(b),
        state_(state),
        step_(Splat(input.step)),
        pull_(Splat(kGapShare / input.step)) {}

  // Returns the lanes whose joint breaks.
  HWY_INLINE LaneMask Solve(const Indices& first_free_axes) {
    Measure();
    Factor();
    state_.strain = state_.driving = Zero();
    const Lanes returning = std::exchange(state_.returning, Zero());
    if constexpr (!kWelds) SolveFreeAxes(first_free_axes, returning);
    for (int i = 0; i < layout().locked; ++i) {
      const Lanes error = gradients_[i].value - row_.locked_at[i];
      state_.returning = hn::IfThenElse(hn::Abs(error) * pull_ > fastest_[i], returning, state_.returning);
      NoteError(i, Fma(speeds_[i], step_, error));
      impulses_[i] = (speeds_[i] + Pull(i, error)) * Splat(-kSoftness);
      NoteStrain(i, impulses_[i]);
      for (int free_axis = layout().locked; free_axis < layout().count; ++free_axis) {
        impulses_[i] = Fnma(response_[free_axis][i], impulses_[free_axis], impulses_[i]);
      }
    }
    SolveLocked(impulses_);
    return Apply();
  }

 private:
  HWY_INLINE const JointLayout& layout() const { return kWelds ? kWeld : own_layout_; }
  HWY_INLINE bool IsLinearAt(int i) const { return IsLinear(layout().coordinates[i]); }

  // The speed of coordinate `i` when the bodies have these velocities.
  HWY_INLINE Lanes SpeedOf(int i, const VelocityOf<Lanes>& a, const VelocityOf<Lanes>& b) const {
    const Gradient& gradient = gradients_[i];
    if (!IsLinearAt(i)) return Dot(gradient.about_a, a.angular - b.angular);
    return Dot(gradient.linear, a.linear - b.linear) +
           (Dot(gradient.about_a, a.angular) - Dot(gradient.about_b, b.angular));
  }

  // The speed that takes back an error. Its cap grows with the load, or a heavy one would pull the joint apart.
  HWY_INLINE Lanes Pull(int i, Lanes error) const { return Within(error * pull_, hn::Neg(fastest_[i]), fastest_[i]); }

  HWY_INLINE void Measure() {
    const Lanes ratio = state_.multiplier / Splat(input_.multiplier);
    a_.Add(state_.kick_a, hn::Neg(ratio));
    b_.Add(state_.kick_b, hn::Neg(ratio));
    const JointFrames frames(row_, a_.pose, b_.pose, layout().turns, state_.twist);
    state_.twist = frames.twist();
    const Lanes haste = hn::IfThenElse(state_.returning > Zero(), Splat(tuning::kReturnShare), Splat(1));
    for (int i = 0; i < layout().count; ++i) {
      const Gradient& gradient = gradients_[i] = frames.Measure(layout().coordinates[i]);
      const Lanes loaded = hn::Abs(SpeedOf(i, state_.kick_a, state_.kick_b)) * ratio * Splat(tuning::kPullPerKick);
      const Lanes usual = haste * Splat(IsLinearAt(i) ? tuning::kFastestPushOut : tuning::kFastestTurnBack);
      const Lanes most = (IsLinearAt(i) ? row_.size : Splat(1)) * Splat(tuning::kFarthestPull / input_.step);
      fastest_[i] = hn::Min(usual + loaded, most);
      speeds_[i] = SpeedOf(i, a_.velocity, b_.velocity);
      const VelocityOf<Lanes> kick_a = a_.Kick(gradient.linear, gradient.about_a);
      const VelocityOf<Lanes> kick_b = b_.Kick(gradient.linear * Splat(-1), gradient.about_b * Splat(-1));
      for (int j = 0; j <= i; ++j) response_[i][j] = SpeedOf(j, kick_a, kick_b);
    }
  }

  // 0 where locks, or the coordinates before it, leave coordinate `i` nothing to yield. Next to nothing would jam
  // a locked body whose joint is a hair out of line.
  HWY_INLINE Lanes MassFrom(int i, Lanes inverse_mass, Lanes alone) const {
    const Lanes least = IsLinearAt(i) ? a_.min_linear + b_.min_linear : a_.min_angular + b_.min_angular;
    const Lanes independent = hn::IfThenElse(least > Zero(), Splat(1e-6), Splat(1e-13)) * alone;
    const LaneMask movable = hn::And(alone > least, inverse_mass > independent);
    return hn::IfThenElseZero(movable, Splat(1) / hn::IfThenElse(movable, inverse_mass, Splat(1)));
  }

  // The held coordinates' response becomes L D Lᵀ, in place.
  HWY_INLINE void Factor() {
    for (int i = 0; i < layout().locked; ++i) {
      Column& row = response_[i];
      for (int j = 0; j < i; ++j) {
        for (int k = 0; k < j; ++k) row[j] = Fnma(row[k], response_[j][k], row[j]);
      }
      Lanes pivot = row[i];
      for (int j = 0; j < i; ++j) {
        const Lanes lower = row[j] * masses_[j];
        pivot = Fnma(lower, row[j], pivot);
        row[j] = lower;
      }
      masses_[i] = MassFrom(i, pivot, row[i]);
    }
  }

  // From speeds of the held coordinates to the impulses that give them.
  HWY_INLINE void SolveLocked(Column& values) const {
    for (int i = 0; i < layout().locked; ++i) {
      for (int j = 0; j < i; ++j) values[i] = Fnma(response_[i][j], values[j], values[i]);
    }
    for (int i = layout().locked - 1; i >= 0; --i) {
      values[i] = values[i] * masses_[i];
      for (int j = i + 1; j < layout().locked; ++j) values[i] = Fnma(response_[j][i], values[j], values[i]);
    }
  }

  // Each is taken along with the held coordinates' whole answer to it, so that it does not strain them.
  HWY_INLINE void SolveFreeAxes(const Indices& first_free_axes, Lanes returning) {
    const int locked = layout().locked;
    std::array<FreeAxisOf<Lanes>, kMaxCoordinates> free_axes;
    for (int i = locked; i < layout().count; ++i) {
      free_axes[i] = Gather<FreeAxisOf>(RecordsOf<FreeAxis>(
          first_free_axes, [&](int first) { return &input_.joints->free_axes[first + i - locked]; }));
      const Lanes alone = response_[i][i];
      Column answer = response_[i];
      SolveLocked(answer);
      for (int k = 0; k < locked; ++k) {
        speeds_[i] = Fnma(answer[k], speeds_[k], speeds_[i]);
        gradients_[i].value = Fnma(answer[k], gradients_[k].value - row_.locked_at[k], gradients_[i].value);
        for (int j = locked; j <= i; ++j) response_[i][j] = Fnma(answer[k], response_[j][k], response_[i][j]);
      }
      for (int j = locked; j < i; ++j) response_[j][i] = response_[i][j];
      masses_[i] = MassFrom(i, response_[i][i], alone);
      impulses_[i] = Zero();
    }
    for (int sweep = layout().count > locked + 1 ? kSweeps : 1; sweep > 0; --sweep) {
      for (int i = locked; i < layout().count; ++i) {
        Lanes speed = speeds_[i];
        for (int j = locked; j < layout().count; ++j)
          speed = j == i ? speed : Fma(response_[i][j], impulses_[j], speed);
        impulses_[i] = SolveFreeAxis(i, free_axes[i], speed, returning);
      }
    }
  }

  // A spring's impulse is `push - drag * the new speed`.
  struct SpringLanes {
    Lanes push;
    Lanes drag;
  };

  // A soft spring is explicit, and so loses no energy; a stiff one gains the damping of a held coordinate as it nears
  // that one's stiffness, which is the most it can have.
  HWY_INLINE SpringLanes SpringOn(int i, const FreeAxisOf<Lanes>& free_axis, Lanes speed, Lanes inverse_mass) {
    const Lanes offset = free_axis.rest - gradients_[i].value;
    const Lanes scale = hn::IfThenElse(free_axis.per_mass > Zero(), masses_[i], Splat(1));
    const Lanes wanted = free_axis.stiffness * scale * step_ * step_;
    const double fineness = input_.multiplier * input_.multiplier * tuning::kStrain / tuning::kFineSpring;
    state_.strain = hn::Max(state_.strain, wanted * inverse_mass * Splat(fineness));

    const LaneMask taut = hn::Abs(offset) >= free_axis.slack;
    const Lanes stiffness = hn::IfThenElseZero(taut, hn::Min(wanted, masses_[i] * Splat(kStiffest)));
    const Lanes damping = hn::IfThenElseZero(taut, free_axis.damping * scale * step_);
    const Lanes stretch = offset - Within(offset, hn::Neg(free_axis.slack), free_axis.slack);
    const Lanes push = Fma(damping, free_axis.spring_speed, stiffness * stretch / step_);
    const Lanes share = stiffness * inverse_mass * Splat(1 / kStiffest);
    const Lanes drag = Fma(stiffness, share * share * Splat(1 / kGapShare - 1), damping);

    const Lanes impulse = Fnma(drag, speed, push) / Fma(inverse_mass, drag, Splat(1));
    const Lanes most = free_axis.spring_force * step_;
    const LaneMask spent = hn::Abs(impulse) > most;
    return {hn::IfThenElse(spent, Within(impulse, hn::Neg(most), most), push), hn::IfThenZeroElse(spent, drag)};
  }

  // The spring, the motor and the limits, in that order.
  HWY_INLINE Lanes SolveFreeAxis(int i, const FreeAxisOf<Lanes>& free_axis, Lanes speed, Lanes returning) {
    const Lanes value = gradients_[i].value;
    const Lanes mass = masses_[i];
    const Lanes inverse_mass = hn::IfThenElseZero(mass > Zero(), response_[i][i]);
    const auto [push, drag] = SpringOn(i, free_axis, speed, inverse_mass);
    const Lanes eased = Splat(1) / Fma(inverse_mass, drag, Splat(1));
    speed = Fma(inverse_mass, push, speed) * eased;

    const Lanes below = free_axis.low - value;
    const Lanes above = free_axis.high - value;
    const Lanes target = Within(free_axis.motor_speed, hn::Min(below * pull_, Zero()), hn::Max(above * pull_, Zero()));
    const Lanes most = free_axis.motor_force * step_;
    const Lanes motor = Within((target - speed) * mass / (eased + free_axis.motor_slip), hn::Neg(most), most);
    speed = Fma(inverse_mass * eased, motor, speed);

    const auto stop = [&](Lanes room, LaneMask passed) HWY_ATTR {
      return (hn::IfThenElse(passed, Pull(i, room), room / step_) - speed) * mass /
             (eased + hn::IfThenElseZero(passed, Splat(kCompliance)));
    };
    const Lanes up = stop(below, below >= Zero());
    const Lanes down = stop(above, above <= Zero());
    const Lanes outside = hn::Max(hn::Max(below, hn::Neg(above)), Zero());
    // On the way back from a start outside, the limit brakes too, or it would throw the body.
    const LaneMask led = hn::And(returning * free_axis.starts_outside > Zero(), outside > Splat(1e-9));
    state_.returning = hn::IfThenElse(led, Splat(1), state_.returning);
    const Lanes limit =
        hn::IfThenElse(led, hn::IfThenElse(below > Zero(), up, down), hn::Max(up, Zero()) + hn::Min(down, Zero()));
    speed = Fma(inverse_mass * eased, limit, speed);

    NoteStrain(i, limit * inverse_mass);
    NoteError(i, outside);
    NoteDrive(free_axis, speed, (push + motor) * inverse_mass, drag * inverse_mass);
    return Fnma(drag, speed, push) + motor + limit;
  }

  // As for a force: what is faster than its push would make it in a moment, or than half of what drag allows, is not
  // being held back. `kick` and `decay` are the push and the drag over this step.
  HWY_INLINE void NoteDrive(const FreeAxisOf<Lanes>& free_axis, Lanes speed, Lanes kick, Lanes decay) {
    Lanes locked = hn::Abs(kick) / hn::Max(Splat(input_.step / tuning::kHeldTime), decay + decay);
    const Lanes stalled = hn::Abs(free_axis.motor_speed) * Splat(tuning::kStalled);
    locked = hn::IfThenElse(stalled > Zero(), hn::Min(locked, stalled), locked);
    const LaneMask sprung =
        hn::Or(hn::And(free_axis.stiffness > Zero(), hn::Or(free_axis.slack == Zero(), locked > Zero())),
               free_axis.damping * hn::Abs(free_axis.spring_speed) > Zero());
    const LaneMask powered = hn::Or(sprung, stalled * free_axis.motor_force > Zero());
    const LaneMask moves = hn::Abs(speed) > hn::Max(locked, Splat(tuning::kSlowestDrive));
    state_.driving = hn::IfThenElse(hn::And(powered, moves), Splat(1), state_.driving);
  }

  HWY_INLINE void NoteError(int i, Lanes error) {
    const Lanes most = IsLinearAt(i) ? row_.size * Splat(tuning::kYieldStrain) : Splat(tuning::kYieldStrain);
    torn_ = hn::Or(torn_, hn::Abs(error) > most);
  }

  // `kick` is the speed that the coordinate's own impulse gives it.
  HWY_INLINE void NoteStrain(int i, Lanes kick) {
    const Lanes deflection = hn::Abs(kick) * Splat(input_.multiplier * input_.multiplier * input_.step / kStiffest);
    state_.strain = hn::Max(state_.strain, IsLinearAt(i) ? deflection / row_.size : deflection);
  }

  // A joint passes on no more than its strength.
  HWY_INLINE LaneMask Apply() {
    Vec3Lanes impulse = {Zero(), Zero(), Zero()};
    Vec3Lanes torque = impulse;
    Vec3Lanes about_a = impulse;
    Vec3Lanes about_b = impulse;
    for (int i = 0; i < layout().count; ++i) {
      const Gradient& gradient = gradients_[i];
      if (IsLinearAt(i)) {
        impulse = AddScaled(impulse, gradient.linear, impulses_[i]);
        about_a = AddScaled(about_a, gradient.about_a, impulses_[i]);
        about_b = AddScaled(about_b, gradient.about_b, impulses_[i]);
      } else {
        torque = AddScaled(torque, gradient.about_a, impulses_[i]);
      }
    }
    const auto borne = [&](const Vec3Lanes& load, Lanes strength) HWY_ATTR {
      const Lanes size = Length(load);
      const LaneMask over = size > strength * step_;
      return hn::IfThenElse(over, strength * step_ / hn::IfThenElse(over, size, Splat(1)), Splat(1));
    };
    const Lanes share = hn::Min(borne(impulse, row_.break_force), borne(torque, row_.break_torque));
    state_.kick_a = a_.Kick(impulse * share, (about_a + torque) * share);
    state_.kick_b = b_.Kick(impulse * hn::Neg(share), (about_b + torque) * hn::Neg(share));
    state_.multiplier = Splat(input_.multiplier);
    a_.Add(state_.kick_a, Splat(1));
    b_.Add(state_.kick_b, Splat(1));
    const LaneMask overloaded = share < Splat(1);
    state_.overloaded_for = hn::IfThenElseZero(overloaded, state_.overloaded_for + step_);
    return hn::And(overloaded, hn::Or(torn_, state_.overloaded_for > Splat(tuning::kYieldTime)));
  }

  const JointInput& input_;
  const JointLayout& own_layout_;
  const JointRowOf<Lanes>& row_;
  JointBody& a_;
  JointBody& b_;
  JointStateOf<Lanes>& state_;
  Lanes step_;
  Lanes pull_;
  LaneMask torn_ = hn::FirstN(Tag(), 0);  // Whether it has given by more than it can yield.
  std::array<Gradient, kMaxCoordinates> gradients_;
  std::array<Column, kMaxCoordinates> response_;  // Each coordinate's speed from a unit impulse on each before it.
  Column speeds_;                                 // Without this joint.
  Column fastest_;
  Column masses_;
  Column impulses_;
};

HWY_FLATTEN void Solve(const JointInput& input, std::span<const int> batch, std::vector<int>& overloaded) {
  Joints& joints = *input.joints;
  const Indices indices = FillLanes(batch);
  Indices bodies_a;
  Indices bodies_b;
  Indices first_free_axes;
  for (int i = 0; i < kWidth; ++i) {
    const JointTraits& traits = joints.traits[indices[i]];
    bodies_a[i] = traits.a;
    bodies_b[i] = traits.b;
    first_free_axes[i] = traits.first_free_axis;
  }
  const auto state_at = RecordsOf<JointState>(indices, [&](int i) { return &joints.states[i]; });
  const auto row = Gather<JointRowOf>(RecordsOf<JointRow>(indices, [&](int i) { return &joints.rows[i]; }));
  auto state = Gather<JointStateOf>(state_at);
  JointBody a(input, bodies_a);
  JointBody b(input, bodies_b);
  const JointLayout& layout = joints.traits[batch[0]].layout;
  const LaneMask breaks = layout == kWeld ? BatchSolver<true>(input, layout, row, a, b, state).Solve(first_free_axes)
                                          : BatchSolver<false>(input, layout, row, a, b, state).Solve(first_free_axes);
  a.Store();
  b.Store();
  Scatter(state, state_at);

  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(Tag(), hn::And(breaks, hn::FirstN(Tag(), batch.size())), bits.data());
  for (unsigned lanes = bits[0]; lanes != 0; lanes &= lanes - 1) overloaded.push_back(batch[std::countr_zero(lanes)]);
}

SolveJoints Describe() { return &Solve; }

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(Describe);

SolveJoints ChooseJointKernel() { return HWY_DYNAMIC_DISPATCH(Describe)(); }

}  // namespace tumble
#endif
