// The joint pass. It uses the damped XPBD springs of contact_kernel.cc, but solves all of one joint's coordinates
// together. With the response matrix K = J M⁻¹ Jᵀ, the locked coordinates are solved exactly, by an L D Lᵀ
// factorisation of their block. The free axes are solved by Gauss-Seidel on the Schur complement of that block. A joint
// is measured again in every divided substep, because under a heavy load an outdated lever arm would shake a chain.
#include <array>
#include <bit>
#include <utility>

#include "solver/dynamics/kernels.h"
#include "solver/dynamics/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/dynamics/joint/joint_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/dynamics/joint/joint_frames-inl.h"
#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

using tuning::kBiasFactor;
using tuning::kCompliance;
using tuning::kMassScale;
using Indices = std::array<int, kWidth>;
using Column = std::array<Lanes, kMaxCoordinates>;

constexpr double kMaxStiffness = tuning::kStiffness * tuning::kStiffness;  // The largest (ωh)² of any spring.
constexpr int kFreeAxisIterations = 4;  // Gauss-Seidel iterations, for a joint with several free axes.

using enum Coordinate;
constexpr JointLayout kWeld = {{kAlongX, kAlongY, kAlongZ, kTwist, kSwingY, kSwingZ}, 6, 6};

// One of the two bodies of each lane's joint, at its pose in the current divided substep.
class JointBody {
 public:
  HWY_INLINE JointBody(const JointInput& input, const Indices& indices) : bodies_(*input.bodies), indices_(indices) {
    const auto now = GatherFrom<DisplacementOf>([&](int lane) { return &bodies_.motion[indices[lane]].displacement; });
    const auto start = Gather<BodyStateOf>(RecordsOf<BodyState>(indices, [&](int i) { return &bodies_.state[i]; }));
    const auto mass = Gather<MassOf>(RecordsOf<Mass>(indices, [&](int i) { return &bodies_.mass[i]; }));
    velocity = Gather<VelocityOf>(RecordsOf<Velocity>(indices, [&](int i) { return &bodies_.motion[i].velocity; }));
    pose = {now.position, Normalized(ApproximateQuat(now.rotation - start.displacement.rotation) * start.orientation)};
    const auto [x, y, z] = AxesOf(pose.orientation);
    const Vec3Lanes& inverse = mass.inverse_inertia;
    for (int i = 0; i < 3; ++i) {
      inverse_inertia_[i] = AddScaled(AddScaled(x * (x[i] * inverse.x), y, y[i] * inverse.y), z, z[i] * inverse.z);
    }
    inverse_mass_ = {mass.inverse_mass, mass.inverse_mass, mass.inverse_mass};
    if (!input.locks_or_rolling) return;
    Lock(GatherFrom<AllowedAxesOf>([&](int lane) { return &bodies_.allowed_axes[indices[lane]]; }), mass);
  }

  HWY_INLINE VelocityOf<Lanes> DeltaVelocity(const Vec3Lanes& impulse, const Vec3Lanes& angular_impulse) const {
    const auto& [x, y, z] = inverse_inertia_;
    return {Scale(impulse, inverse_mass_), {Dot(x, angular_impulse), Dot(y, angular_impulse), Dot(z, angular_impulse)}};
  }

  HWY_INLINE void Add(const VelocityOf<Lanes>& delta_v, Lanes factor) {
    velocity = {AddScaled(velocity.linear, delta_v.linear, factor),
                AddScaled(velocity.angular, delta_v.angular, factor)};
  }

  // Threads share the passive bodies, so writes to those are discarded.
  HWY_INLINE void Store() const {
    Velocity discard;
    Scatter(velocity, RecordsOf<Velocity>(indices_, [&](int i) {
              return bodies_.mass[i].inverse_mass > 0 ? &bodies_.motion[i].velocity : &discard;
            }));
  }

  PoseLanes pose;
  VelocityOf<Lanes> velocity;
  Lanes min_linear = Zero();   // With a lock, a smaller inverse mass than this counts as immovable.
  Lanes min_angular = Zero();  // With a lock, a smaller inverse inertia than this counts as immovable.

 private:
  // WithLocks(), in lanes.
  HWY_INLINE void Lock(const AllowedAxesOf<Lanes>& allowed_axes, const MassOf<Lanes>& mass) {
    const Lanes free_axes =
        Dot(allowed_axes.position, allowed_axes.position) + Dot(allowed_axes.rotation, allowed_axes.rotation);
    const Lanes minimum = hn::IfThenElseZero(free_axes < Splat(6), Splat(tuning::kMinMobility));
    min_linear = minimum * mass.inverse_mass;
    min_angular = minimum * hn::Min(mass.inverse_inertia.x, hn::Min(mass.inverse_inertia.y, mass.inverse_inertia.z));
    inverse_mass_ = Scale(inverse_mass_, allowed_axes.position);
    for (int axis = 0; axis < 3; ++axis) {
      const Vec3Lanes column = inverse_inertia_[axis];
      const LaneMask locked = hn::And(allowed_axes.rotation[axis] == Zero(), column[axis] > Zero());
      const Lanes scale = hn::IfThenElseZero(locked, Splat(1) / hn::IfThenElse(locked, column[axis], Splat(1)));
      for (int i = 0; i < 3; ++i) inverse_inertia_[i] = SubScaled(inverse_inertia_[i], column, column[i] * scale);
    }
    for (int i = 0; i < 3; ++i)
      inverse_inertia_[i] = Scale(inverse_inertia_[i], allowed_axes.rotation) * allowed_axes.rotation[i];
  }

  Bodies& bodies_;
  const Indices& indices_;
  Vec3Lanes inverse_mass_;  // Along each world axis.
  std::array<Vec3Lanes, 3> inverse_inertia_;
};

// Takes the joint's warm start back out of the velocities, and solves for its whole impulse again. Most joints are
// welds, so kWelds compiles a version for that layout with every loop unrolled.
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
        bias_rate_(Splat(kBiasFactor / input.step)) {}

  // Returns the lanes whose joint breaks.
  HWY_INLINE LaneMask Solve(const Indices& first_free_axes) {
    Measure();
    Factor();
    state_.strain = state_.is_driven = Zero();
    const Lanes has_initial_error = std::exchange(state_.has_initial_error, Zero());
    if constexpr (!kWelds) SolveFreeAxes(first_free_axes, has_initial_error);
    for (int i = 0; i < layout().locked; ++i) {
      const Lanes error = jacobians_[i].value - row_.locked_at[i];
      state_.has_initial_error =
          hn::IfThenElse(hn::Abs(error) * bias_rate_ > max_bias_[i], has_initial_error, state_.has_initial_error);
      CheckYield(i, Fma(speeds_[i], step_, error));
      impulses_[i] = (speeds_[i] + Bias(i, error)) * Splat(-kMassScale);
      RecordStrain(i, impulses_[i]);
      for (int j = layout().locked; j < layout().count; ++j) {
        impulses_[i] = Fnma(response_[j][i], impulses_[j], impulses_[i]);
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
    const Jacobian& jacobian = jacobians_[i];
    if (!IsLinearAt(i)) return Dot(jacobian.about_a, a.angular - b.angular);
    return Dot(jacobian.linear, a.linear - b.linear) +
           (Dot(jacobian.about_a, a.angular) - Dot(jacobian.about_b, b.angular));
  }

  // The bias velocity that corrects `error`. Its limit grows with the load, or a heavy load would pull the joint apart.
  HWY_INLINE Lanes Bias(int i, Lanes error) const {
    return Within(error * bias_rate_, hn::Neg(max_bias_[i]), max_bias_[i]);
  }

  // Finds the Jacobians, the response matrix, and each coordinate's speed without this joint.
  HWY_INLINE void Measure() {
    const Lanes ratio = state_.multiplier / Splat(input_.multiplier);
    a_.Add(state_.warm_start_a, hn::Neg(ratio));
    b_.Add(state_.warm_start_b, hn::Neg(ratio));
    const JointFrames frames(row_, a_.pose, b_.pose, layout().measures_angles, state_.twist);
    state_.twist = frames.twist();
    const Lanes speed_scale =
        hn::IfThenElse(state_.has_initial_error > Zero(), Splat(tuning::kInitialCorrectionScale), Splat(1));
    for (int i = 0; i < layout().count; ++i) {
      const Jacobian& jacobian = jacobians_[i] = frames.Measure(layout().coordinates[i]);
      const Lanes for_load =
          hn::Abs(SpeedOf(i, state_.warm_start_a, state_.warm_start_b)) * ratio * Splat(tuning::kCorrectionPerLoad);
      const Lanes base = speed_scale * Splat(IsLinearAt(i) ? tuning::kMaxPushOutSpeed : tuning::kMaxCorrectionSpin);
      const Lanes maximum = (IsLinearAt(i) ? row_.size : Splat(1)) * Splat(tuning::kMaxCorrection / input_.step);
      max_bias_[i] = hn::Min(base + for_load, maximum);
      speeds_[i] = SpeedOf(i, a_.velocity, b_.velocity);
      const VelocityOf<Lanes> unit_a = a_.DeltaVelocity(jacobian.linear, jacobian.about_a);
      const VelocityOf<Lanes> unit_b = b_.DeltaVelocity(jacobian.linear * Splat(-1), jacobian.about_b * Splat(-1));
      for (int j = 0; j <= i; ++j) response_[i][j] = SpeedOf(j, unit_a, unit_b);
    }
  }

  // 1 / `inverse_mass`, or 0 where locks or the earlier coordinates leave coordinate `i` almost no freedom, since a
  // huge mass would jam a joint that is slightly out of line. `diagonal` is its entry of K.
  HWY_INLINE Lanes EffectiveMass(int i, Lanes inverse_mass, Lanes diagonal) const {
    const Lanes minimum = IsLinearAt(i) ? a_.min_linear + b_.min_linear : a_.min_angular + b_.min_angular;
    const Lanes independent = hn::IfThenElse(minimum > Zero(), Splat(1e-6), Splat(1e-13)) * diagonal;
    const LaneMask movable = hn::And(diagonal > minimum, inverse_mass > independent);
    return hn::IfThenElseZero(movable, Splat(1) / hn::IfThenElse(movable, inverse_mass, Splat(1)));
  }

  // Factorises the locked coordinates' block of the response matrix into L D Lᵀ, in place. `masses_` gets D⁻¹.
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
      masses_[i] = EffectiveMass(i, pivot, row[i]);
    }
  }

  // Replaces changes of the locked coordinates' speeds with the impulses that cause them.
  HWY_INLINE void SolveLocked(Column& values) const {
    for (int i = 0; i < layout().locked; ++i) {
      for (int j = 0; j < i; ++j) values[i] = Fnma(response_[i][j], values[j], values[i]);
    }
    for (int i = layout().locked - 1; i >= 0; --i) {
      values[i] = values[i] * masses_[i];
      for (int j = i + 1; j < layout().locked; ++j) values[i] = Fnma(response_[j][i], values[j], values[i]);
    }
  }

  // Each free axis is solved together with the locked coordinates' reaction to it, so that it does not strain them.
  HWY_INLINE void SolveFreeAxes(const Indices& first_free_axes, Lanes has_initial_error) {
    const int locked = layout().locked;
    std::array<FreeAxisOf<Lanes>, kMaxCoordinates> free_axes;
    for (int i = locked; i < layout().count; ++i) {
      free_axes[i] = Gather<FreeAxisOf>(RecordsOf<FreeAxis>(
          first_free_axes, [&](int first) { return &input_.joints->free_axes[first + i - locked]; }));
      const Lanes diagonal = response_[i][i];
      Column reaction = response_[i];
      SolveLocked(reaction);
      for (int k = 0; k < locked; ++k) {
        speeds_[i] = Fnma(reaction[k], speeds_[k], speeds_[i]);
        jacobians_[i].value = Fnma(reaction[k], jacobians_[k].value - row_.locked_at[k], jacobians_[i].value);
        for (int j = locked; j <= i; ++j) response_[i][j] = Fnma(reaction[k], response_[j][k], response_[i][j]);
      }
      for (int j = locked; j < i; ++j) response_[j][i] = response_[i][j];
      masses_[i] = EffectiveMass(i, response_[i][i], diagonal);
      impulses_[i] = Zero();
    }
    for (int iteration = layout().count > locked + 1 ? kFreeAxisIterations : 1; iteration > 0; --iteration) {
      for (int i = locked; i < layout().count; ++i) {
        Lanes speed = speeds_[i];
        for (int j = locked; j < layout().count; ++j)
          speed = j == i ? speed : Fma(response_[i][j], impulses_[j], speed);
        impulses_[i] = SolveFreeAxis(i, free_axes[i], speed, has_initial_error);
      }
    }
  }

  // A spring's impulse is push - drag × the coordinate's new speed.
  struct SpringLanes {
    Lanes push;
    Lanes drag;
  };

  // A soft spring is integrated explicitly, and so loses no energy. A stiffer one gains the damping of a locked
  // coordinate as it nears kMaxStiffness. Also raises the strain, so that a stiff spring gets shorter substeps.
  HWY_INLINE SpringLanes SpringTerms(int i, const FreeAxisOf<Lanes>& axis, Lanes speed, Lanes inverse_mass) {
    const Lanes offset = axis.rest - jacobians_[i].value;
    const Lanes scale = hn::IfThenElse(axis.per_mass > Zero(), masses_[i], Splat(1));
    const Lanes wanted = axis.stiffness * scale * step_ * step_;
    const double strain_scale =
        input_.multiplier * input_.multiplier * tuning::kStrainTolerance / tuning::kSpringResolution;
    state_.strain = hn::Max(state_.strain, wanted * inverse_mass * Splat(strain_scale));

    const LaneMask engaged = hn::Abs(offset) >= axis.slack;
    const Lanes stiffness = hn::IfThenElseZero(engaged, hn::Min(wanted, masses_[i] * Splat(kMaxStiffness)));
    const Lanes damping = hn::IfThenElseZero(engaged, axis.damping * scale * step_);
    const Lanes stretch = offset - Within(offset, hn::Neg(axis.slack), axis.slack);
    const Lanes push = Fma(damping, axis.spring_speed, stiffness * stretch / step_);
    const Lanes fraction = stiffness * inverse_mass * Splat(1 / kMaxStiffness);
    const Lanes drag = Fma(stiffness, fraction * fraction * Splat(1 / kBiasFactor - 1), damping);

    const Lanes impulse = Fnma(drag, speed, push) / Fma(inverse_mass, drag, Splat(1));
    const Lanes maximum = axis.spring_force * step_;
    const LaneMask saturated = hn::Abs(impulse) > maximum;
    return {hn::IfThenElse(saturated, Within(impulse, hn::Neg(maximum), maximum), push),
            hn::IfThenZeroElse(saturated, drag)};
  }

  // Returns the total impulse of the spring, the motor and the limits, solved in that order.
  HWY_INLINE Lanes SolveFreeAxis(int i, const FreeAxisOf<Lanes>& axis, Lanes speed, Lanes has_initial_error) {
    const Lanes value = jacobians_[i].value;
    const Lanes mass = masses_[i];
    const Lanes inverse_mass = hn::IfThenElseZero(mass > Zero(), response_[i][i]);
    const auto [push, drag] = SpringTerms(i, axis, speed, inverse_mass);
    const Lanes drag_scale = Splat(1) / Fma(inverse_mass, drag, Splat(1));
    speed = Fma(inverse_mass, push, speed) * drag_scale;

    const Lanes below = axis.low - value;
    const Lanes above = axis.high - value;
    const Lanes target =
        Within(axis.motor_speed, hn::Min(below * bias_rate_, Zero()), hn::Max(above * bias_rate_, Zero()));
    const Lanes maximum = axis.motor_force * step_;
    const Lanes motor =
        Within((target - speed) * mass / (drag_scale + axis.motor_compliance), hn::Neg(maximum), maximum);
    speed = Fma(inverse_mass * drag_scale, motor, speed);

    const auto limit_impulse = [&](Lanes distance, LaneMask passed) HWY_ATTR {
      return (hn::IfThenElse(passed, Bias(i, distance), distance / step_) - speed) * mass /
             (drag_scale + hn::IfThenElseZero(passed, Splat(kCompliance)));
    };
    const Lanes up = limit_impulse(below, below >= Zero());
    const Lanes down = limit_impulse(above, above <= Zero());
    const Lanes outside = hn::Max(hn::Max(below, hn::Neg(above)), Zero());
    // While returning from a start outside the limits, the limit also brakes, or it would throw the body.
    const LaneMask recovering = hn::And(has_initial_error * axis.starts_outside > Zero(), outside > Splat(1e-9));
    state_.has_initial_error = hn::IfThenElse(recovering, Splat(1), state_.has_initial_error);
    const Lanes limit = hn::IfThenElse(recovering, hn::IfThenElse(below > Zero(), up, down),
                                       hn::Max(up, Zero()) + hn::Min(down, Zero()));
    speed = Fma(inverse_mass * drag_scale, limit, speed);

    RecordStrain(i, limit * inverse_mass);
    CheckYield(i, outside);
    DetectDriving(axis, speed, (push + motor) * inverse_mass, drag * inverse_mass);
    return Fnma(drag, speed, push) + motor + limit;
  }

  // Sets `is_driven` if a motor or a spring moves the axis unopposed, by the test that Forces uses for a body.
  // `delta_v` is the speed that they add in this divided substep, and `decay` is the fraction that damping takes.
  HWY_INLINE void DetectDriving(const FreeAxisOf<Lanes>& axis, Lanes speed, Lanes delta_v, Lanes decay) {
    Lanes threshold = hn::Abs(delta_v) / hn::Max(Splat(input_.step / tuning::kUnopposedTime), decay + decay);
    const Lanes stalled = hn::Abs(axis.motor_speed) * Splat(tuning::kMotorStallFraction);
    threshold = hn::IfThenElse(stalled > Zero(), hn::Min(threshold, stalled), threshold);
    const LaneMask has_spring =
        hn::Or(hn::And(axis.stiffness > Zero(), hn::Or(axis.slack == Zero(), threshold > Zero())),
               axis.damping * hn::Abs(axis.spring_speed) > Zero());
    const LaneMask powered = hn::Or(has_spring, stalled * axis.motor_force > Zero());
    const LaneMask moves = hn::Abs(speed) > hn::Max(threshold, Splat(tuning::kMinDriveSpeed));
    state_.is_driven = hn::IfThenElse(hn::And(powered, moves), Splat(1), state_.is_driven);
  }

  HWY_INLINE void CheckYield(int i, Lanes error) {
    const Lanes maximum = IsLinearAt(i) ? row_.size * Splat(tuning::kYieldStrain) : Splat(tuning::kYieldStrain);
    past_yield_ = hn::Or(past_yield_, hn::Abs(error) > maximum);
  }

  // `delta_v` is the speed that the coordinate's own impulse gives it.
  HWY_INLINE void RecordStrain(int i, Lanes delta_v) {
    const Lanes deflection =
        hn::Abs(delta_v) * Splat(input_.multiplier * input_.multiplier * input_.step / kMaxStiffness);
    state_.strain = hn::Max(state_.strain, IsLinearAt(i) ? deflection / row_.size : deflection);
  }

  // Applies the impulses, scaled down to the joint's strength. Returns the lanes whose joint breaks.
  HWY_INLINE LaneMask Apply() {
    Vec3Lanes impulse = ZeroVector();
    Vec3Lanes torque = impulse;
    Vec3Lanes about_a = impulse;
    Vec3Lanes about_b = impulse;
    for (int i = 0; i < layout().count; ++i) {
      const Jacobian& jacobian = jacobians_[i];
      if (IsLinearAt(i)) {
        impulse = AddScaled(impulse, jacobian.linear, impulses_[i]);
        about_a = AddScaled(about_a, jacobian.about_a, impulses_[i]);
        about_b = AddScaled(about_b, jacobian.about_b, impulses_[i]);
      } else {
        torque = AddScaled(torque, jacobian.about_a, impulses_[i]);
      }
    }
    const auto bearable_fraction = [&](const Vec3Lanes& load, Lanes strength) HWY_ATTR {
      const Lanes size = Length(load);
      const LaneMask over = size > strength * step_;
      return hn::IfThenElse(over, strength * step_ / hn::IfThenElse(over, size, Splat(1)), Splat(1));
    };
    const Lanes fraction =
        hn::Min(bearable_fraction(impulse, row_.break_force), bearable_fraction(torque, row_.break_torque));
    state_.warm_start_a = a_.DeltaVelocity(impulse * fraction, (about_a + torque) * fraction);
    state_.warm_start_b = b_.DeltaVelocity(impulse * hn::Neg(fraction), (about_b + torque) * hn::Neg(fraction));
    state_.multiplier = Splat(input_.multiplier);
    a_.Add(state_.warm_start_a, Splat(1));
    b_.Add(state_.warm_start_b, Splat(1));
    const LaneMask overloaded = fraction < Splat(1);
    state_.overloaded_for = hn::IfThenElseZero(overloaded, state_.overloaded_for + step_);
    return hn::And(overloaded, hn::Or(past_yield_, state_.overloaded_for > Splat(tuning::kYieldTime)));
  }

  const JointInput& input_;
  const JointLayout& own_layout_;
  const JointRowOf<Lanes>& row_;
  JointBody& a_;
  JointBody& b_;
  JointStateOf<Lanes>& state_;
  Lanes step_;
  Lanes bias_rate_;                  // The bias velocity per unit of error, in 1/s.
  LaneMask past_yield_ = NoLanes();  // Whether any error exceeds tuning::kYieldStrain.
  std::array<Jacobian, kMaxCoordinates> jacobians_;
  std::array<Column, kMaxCoordinates> response_;  // The lower triangle of K.
  Column speeds_;                                 // Each coordinate's speed without this joint's impulses.
  Column max_bias_;                               // The limit on each coordinate's bias velocity.
  Column masses_;
  Column impulses_;
};

HWY_FLATTEN void Solve(const JointInput& input, std::span<const int> batch, std::vector<int>& breaking) {
  Joints& joints = *input.joints;
  TUMBLE_ASSERT(!batch.empty() && batch.size() <= kWidth);
  const Indices indices = FillLanes(batch);
  Indices bodies_a;
  Indices bodies_b;
  Indices first_free_axes;
  for (int i = 0; i < kWidth; ++i) {
    const JointTraits& traits = joints.traits[indices[i]];
    TUMBLE_ASSERT(traits.layout == joints.traits[batch[0]].layout && joints.broken[indices[i]] == 0);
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
  unsigned lanes = BitsOf(hn::And(breaks, hn::FirstN(Tag(), batch.size())));
  for (; lanes != 0; lanes &= lanes - 1) breaking.push_back(batch[std::countr_zero(lanes)]);
}

SolveJoints GetKernel() { return &Solve; }

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(GetKernel);

SolveJoints ChooseJointKernel() { return HWY_DYNAMIC_DISPATCH(GetKernel)(); }

}  // namespace tumble
#endif
