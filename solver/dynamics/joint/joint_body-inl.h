#if defined(TUMBLE_DYNAMICS_JOINT_JOINT_BODY_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TUMBLE_DYNAMICS_JOINT_JOINT_BODY_INL_H_
#undef TUMBLE_DYNAMICS_JOINT_JOINT_BODY_INL_H_
#else
#define TUMBLE_DYNAMICS_JOINT_JOINT_BODY_INL_H_
#endif

#include <array>

#include "solver/dynamics/joint/joint_frames-inl.h"
#include "solver/dynamics/kernels.h"
#include "solver/dynamics/tuning.h"
#include "solver/math/gather-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {

using Indices = std::array<int, kWidth>;

// One of the two bodies of each lane's joint, as it stands in this divided substep.
class JointBody {
 public:
  HWY_INLINE JointBody(const JointInput& input, const Indices& indices) : bodies_(*input.bodies), indices_(indices) {
    const auto now = Gather<DisplacementOf>(
        RecordsOf<Displacement>(indices, [&](int i) { return &bodies_.motion[i].displacement; }));
    const auto start = Gather<BodyStateOf>(RecordsOf<BodyState>(indices, [&](int i) { return &bodies_.state[i]; }));
    const auto mass = Gather<MassOf>(RecordsOf<Mass>(indices, [&](int i) { return &bodies_.mass[i]; }));
    velocity = Gather<VelocityOf>(RecordsOf<Velocity>(indices, [&](int i) { return &bodies_.motion[i].velocity; }));
    pose = {now.position, Normalized(TurnBy(now.turn - start.displacement.turn) * start.orientation)};
    const auto [x, y, z] = AxesOf(pose.orientation);
    const Vec3Lanes& inverse = mass.inverse_inertia;
    for (int i = 0; i < 3; ++i) {
      inverse_inertia_[i] = AddScaled(AddScaled(x * (x[i] * inverse.x), y, y[i] * inverse.y), z, z[i] * inverse.z);
    }
    inverse_mass_ = {mass.inverse_mass, mass.inverse_mass, mass.inverse_mass};

    if (input.locks_or_rolling)
      Lock(Gather<AllowedAxesOf>(RecordsOf<AllowedAxes>(indices, [&](int i) { return &bodies_.allowed_axes[i]; })),
           mass);
  }

  HWY_INLINE VelocityOf<Lanes> Kick(const Vec3Lanes& impulse, const Vec3Lanes& angular_impulse) const {
    const auto& [x, y, z] = inverse_inertia_;
    return {Scale(impulse, inverse_mass_), {Dot(x, angular_impulse), Dot(y, angular_impulse), Dot(z, angular_impulse)}};
  }

  HWY_INLINE void Add(const VelocityOf<Lanes>& kick, Lanes factor) {
    velocity = {AddScaled(velocity.linear, kick.linear, factor), AddScaled(velocity.angular, kick.angular, factor)};
  }

  // Threads share the passive bodies, so what would be written to those goes nowhere.
  HWY_INLINE void Store() const {
    Velocity nowhere;
    Scatter(velocity, RecordsOf<Velocity>(indices_, [&](int i) {
              return bodies_.mass[i].inverse_mass > 0 ? &bodies_.motion[i].velocity : &nowhere;
            }));
  }

  PoseLanes pose;
  VelocityOf<Lanes> velocity;
  Lanes min_linear = Zero();  // If it has a lock: the least inverse mass and inertia that count as yielding.
  Lanes min_angular = Zero();

 private:
  // As WithLocks().
  HWY_INLINE void Lock(const AllowedAxesOf<Lanes>& allowed_axes, const MassOf<Lanes>& mass) {
    const Lanes free_axes =
        Dot(allowed_axes.position, allowed_axes.position) + Dot(allowed_axes.rotation, allowed_axes.rotation);
    const Lanes least = hn::IfThenElseZero(free_axes < Splat(6), Splat(tuning::kMinMobility));
    min_linear = least * mass.inverse_mass;
    min_angular = least * hn::Min(mass.inverse_inertia.x, hn::Min(mass.inverse_inertia.y, mass.inverse_inertia.z));
    inverse_mass_ = Scale(inverse_mass_, allowed_axes.position);
    for (int axis = 0; axis < 3; ++axis) {
      const Vec3Lanes answer = inverse_inertia_[axis];
      const LaneMask locked = hn::And(allowed_axes.rotation[axis] == Zero(), answer[axis] > Zero());
      const Lanes share = hn::IfThenElseZero(locked, Splat(1) / hn::IfThenElse(locked, answer[axis], Splat(1)));
      for (int i = 0; i < 3; ++i) inverse_inertia_[i] = SubScaled(inverse_inertia_[i], answer, answer[i] * share);
    }
    for (int i = 0; i < 3; ++i)
      inverse_inertia_[i] = Scale(inverse_inertia_[i], allowed_axes.rotation) * allowed_axes.rotation[i];
  }

  Bodies& bodies_;
  const Indices& indices_;
  Vec3Lanes inverse_mass_;  // Along each world axis.
  std::array<Vec3Lanes, 3> inverse_inertia_;
};

}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
