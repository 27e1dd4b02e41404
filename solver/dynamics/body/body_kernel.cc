// Integrates the bodies' velocities, positions and orientations. BodyKernel in kernels.h describes the entry points.
#include <utility>

#include "solver/dynamics/body/continuous_collision.h"
#include "solver/dynamics/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/dynamics/body/body_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/dynamics/body/rotation-inl.h"
#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

// Takes a vector off the front of `bodies`. Spare lanes repeat the last body, and write the same result again.
HWY_INLINE std::array<int, kWidth> TakeLanes(std::span<const int>& bodies) {
  if (bodies.size() < kWidth) return FillLanes(std::exchange(bodies, {}));
  std::array<int, kWidth> indices;
  std::copy_n(bodies.begin(), kWidth, indices.begin());
  bodies = bodies.subspan(kWidth);
  return indices;
}

// Must agree with Bodies::WarmStart() to the bit, so it uses no fused multiply-add.
HWY_INLINE LaneMask HasWarmStart(const Vec3Lanes& now, const Vec3Lanes& free) {
  const auto squared = [](const Vec3Lanes& a) HWY_ATTR { return a.x * a.x + a.y * a.y + a.z * a.z; };
  return squared(now - free) > Splat(Bodies::kWarmStartNoise) * (Splat(1) + squared(now));
}

HWY_INLINE Vec3Lanes WarmStart(const Vec3Lanes& now, const Vec3Lanes& free) {
  return OrZero(HasWarmStart(now, free), now - free);
}

HWY_INLINE void PredictLanes(const PredictInput& input, const std::array<int, kWidth>& indices) {
  Bodies& bodies = *input.bodies;
  const auto velocity_at = RecordsOf<Velocity>(indices, [&](int i) { return &bodies.motion[i].velocity; });
  const auto free_velocity_at = RecordsOf<Velocity>(indices, [&](int i) { return &bodies.free_velocity[i]; });
  const auto velocity = Gather<VelocityOf>(velocity_at);
  const auto free = Gather<VelocityOf>(free_velocity_at);
  VelocityOf<Lanes> free_velocity = velocity;
  if (bodies.loads_applied) {
    const auto delta_v = GatherFrom<VelocityOf>([&](int lane) { return &bodies.unconstrained[indices[lane]].delta_v; });
    free_velocity = {free_velocity.linear + delta_v.linear * Splat(input.fraction),
                     free_velocity.angular + delta_v.angular * Splat(input.fraction)};
  } else {
    free_velocity.linear = free_velocity.linear + SplatVector(input.gravity_delta_v);
  }
  Scatter(free_velocity, free_velocity_at);
  Scatter(VelocityOf<Lanes>{free_velocity.linear + WarmStart(velocity.linear, free.linear),
                            free_velocity.angular + WarmStart(velocity.angular, free.angular)},
          velocity_at);
}

constexpr double kTiny = 1e-200;  // Keeps a load of 0 from dividing.

// The inverse square of the warm start at which a body no longer falls freely. `load` is for the whole substep.
HWY_INLINE Lanes FadeScale(const Vec3Lanes& load, double fraction) {
  return Splat(1) / hn::Max(Dot(load, load) * Splat(Square(tuning::kFreeFallLoad * fraction)), Splat(kTiny));
}

// Fades `vector` out along the world axes on which contacts bear a part of `load`. Those two are changes of velocity.
// A sudden switch would part two bodies that fall together and barely touch.
HWY_INLINE Vec3Lanes Unopposed(const Vec3Lanes& vector, const Vec3Lanes& borne, const Vec3Lanes& load,
                               double fraction) {
  const Lanes scale = FadeScale(load, fraction);
  return Scale(vector, Max(SubScaled(SplatVector(Replicate(1)), Scale(borne, borne), scale), ZeroVector()));
}

// Moving at the end velocity of each divided substep would overshoot. So a body that nothing touches moves at its mean
// velocity, which makes its parabola, or its UnconstrainedMotion, exact. That fades out as contacts take its weight.
template <bool kLoadsApplied>
HWY_INLINE void AdvanceLanes(const PredictInput& input, const std::array<int, kWidth>& indices) {
  Bodies& bodies = *input.bodies;
  const auto displacement_at = RecordsOf<Displacement>(indices, [&](int i) { return &bodies.motion[i].displacement; });
  const auto velocity = GatherFrom<VelocityOf>([&](int lane) { return &bodies.motion[indices[lane]].velocity; });
  const auto free = GatherFrom<Vec3Of>([&](int lane) { return &bodies.free_velocity[indices[lane]].linear; });
  const auto start = Gather<DisplacementOf>(displacement_at);
  const Lanes step = Splat(input.step);
  const Vec3Lanes borne = WarmStart(velocity.linear, free);
  DisplacementOf<Lanes> end = {AddScaled(start.position, velocity.linear, step),
                               AddScaled(start.rotation, velocity.angular, step)};
  Vec3Lanes fall = SplatVector(input.gravity_delta_v);
  Lanes scale = Splat(1 / std::max(Square(tuning::kFreeFallLoad) * LengthSquared(input.gravity_delta_v), kTiny));
  LaneMask exact = NoLanes();
  if constexpr (kLoadsApplied) {  // A load that is held acts as gravity does.
    const LaneMask loaded = LanesWhere([&](int lane) { return bodies.IsLoaded(indices[lane]); });
    exact = hn::And(loaded, LanesWhere([&](int lane) { return !bodies.unconstrained[indices[lane]].is_held; }));
    const auto own = GatherFrom<Vec3Of>([&](int lane) { return &bodies.unconstrained[indices[lane]].delta_v.linear; });
    fall = Select(loaded, own * Splat(input.fraction), fall);
    scale = hn::IfThenElse(loaded, FadeScale(own, input.fraction), scale);
  }
  const Lanes lag = hn::Max(Fnma(Dot(borne, borne), scale, Splat(1)), Zero()) * Splat(input.step / 2);
  Vec3Lanes position = SubScaled(end.position, fall, lag);
  if (kLoadsApplied && Any(exact)) {
    const auto motion_at =
        RecordsOf<const UnconstrainedMotion>(indices, [&](int i) { return &bodies.unconstrained[i]; });
    const auto delta_v = GatherFrom<VelocityOf>([&](int lane) { return &motion_at[lane]->delta_v; });
    const auto mean = GatherFrom<VelocityOf>([&](int lane) { return &motion_at[lane]->mean_delta_v; });
    const auto free_spin = GatherFrom<Vec3Of>([&](int lane) { return &bodies.free_velocity[indices[lane]].angular; });
    const Lanes mean_fraction = Splat((1 + input.fraction) / 2);  // The mean of 1/n, 2/n, ..., n/n.
    const Vec3Lanes linear =
        Unopposed(SubScaled(mean.linear, delta_v.linear, mean_fraction), borne, delta_v.linear, input.fraction);
    const Vec3Lanes angular = Unopposed(SubScaled(mean.angular, delta_v.angular, mean_fraction),
                                        WarmStart(velocity.angular, free_spin), delta_v.angular, input.fraction);
    position = Select(exact, AddScaled(end.position, linear, step), position);
    end.rotation = Select(exact, AddScaled(end.rotation, angular, step), end.rotation);
  }
  Scatter(DisplacementOf<Lanes>{position, end.rotation}, displacement_at);
}

HWY_FLATTEN void Turn(const Bodies& bodies, std::span<const int> turning, std::span<const Vec3> rotations,
                      std::span<Quat> orientations) {
  for (int first = 0; first < std::ssize(turning); first += kWidth) {
    const auto at = [&](int lane) { return std::min<std::size_t>(first + lane, turning.size() - 1); };
    const auto mass = GatherFrom<MassOf>([&](int lane) { return &bodies.mass[turning[at(lane)]]; });
    const auto start = GatherFrom<QuatOf>([&](int lane) { return &bodies.state[turning[at(lane)]].orientation; });
    const auto rotation = GatherFrom<Vec3Of>([&](int lane) { return &rotations[at(lane)]; });
    const QuatLanes end = Turned(start, rotation, mass.inertia, mass.inverse_inertia);
    LaneRecords<Quat> targets;
    for (int lane = 0; lane < kWidth; ++lane) targets[lane] = &orientations[at(lane)];
    Scatter(end, targets);
  }
}

// Two fields of Traits.
template <class T>
struct SizeOf {
  T size;
  T thickness;
};
static_assert(offsetof(Traits, thickness) == offsetof(Traits, size) + sizeof(double));

// Ends a step for one vector of bodies. Each phase is a long chain of dependent operations, so Finish() keeps the CPU
// busy by taking several vectors through each together.
class Finisher {
 public:
  HWY_INLINE void Read(const Bodies& bodies, const std::array<int, kWidth>& indices) {
    indices_ = indices;
    mass_ = GatherFrom<MassOf>([&](int lane) { return &bodies.mass[indices[lane]]; });
    state_ = GatherFrom<BodyStateOf>([&](int lane) { return &bodies.state[indices[lane]]; });
    velocity_ = GatherFrom<VelocityOf>([&](int lane) { return &bodies.motion[indices[lane]].velocity; });
    const auto now = GatherFrom<DisplacementOf>([&](int lane) { return &bodies.motion[indices[lane]].displacement; });
    position_ = now.position;
    rotation_ = now.rotation - state_.displacement.rotation;
    state_.displacement.rotation = now.rotation;
    angle_ = Length(rotation_);
  }

  // `own` are the bodies in its lanes, without repeats.
  HWY_INLINE void Clamp(const FinishInput& input, std::span<const int> own) {
    Bodies& bodies = *input.bodies;
    const Vec3Lanes moved = position_ - state_.displacement.position;
    const Lanes size = GatherFrom<SizeOf>([&](int lane) {
                         return reinterpret_cast<const SizeOf<double>*>(&bodies.traits[indices_[lane]].size);
                       }).size;
    constexpr double kLimit = 0.99 * tuning::kContinuousSpeed;  // ClampMotion() rounds differently.
    if (!Any(Dot(moved, moved) > size * size * Splat(Square(kLimit)))) return;
    ClampMotion(input.step, bodies, *input.pairs, *input.joints, own);
    position_ = GatherFrom<Vec3Of>([&](int lane) { return &bodies.motion[indices_[lane]].displacement.position; });
  }

  HWY_INLINE void Turn() {
    gyroscopic_ = hn::And(angle_ != Zero(), IsGyroscopic(mass_.inertia));
    end_ = Turned(state_.orientation, rotation_, mass_.inertia, mass_.inverse_inertia, gyroscopic_);
  }

  HWY_INLINE void Normalise() { end_ = Select(angle_ != Zero(), Normalized(end_), state_.orientation); }

  // Applies the gyroscopic effect to the angular velocity.
  HWY_INLINE void Spin(Bodies& bodies) {
    if (!Any(gyroscopic_)) return;
    const QuatLanes& start = state_.orientation;
    const Vec3Lanes momentum = Rotate(start, Scale(Unrotate(start, velocity_.angular), mass_.inertia));
    const Vec3Lanes spin = Rotate(end_, Scale(Unrotate(end_, momentum), mass_.inverse_inertia));
    const auto free_at = RecordsOf<Vec3>(indices_, [&](int i) { return &bodies.free_velocity[i].angular; });
    const auto free = Gather<Vec3Of>(free_at);
    Scatter(Select(gyroscopic_, spin - (velocity_.angular - free), free), free_at);
    velocity_.angular = Select(gyroscopic_, spin, velocity_.angular);
    Scatter(velocity_, RecordsOf<Velocity>(indices_, [&](int i) { return &bodies.motion[i].velocity; }));
  }

  template <bool kOnlyRotation>
  HWY_INLINE void Write(const FinishInput& input) const {
    BodyStateOf<Lanes> state = state_;
    state.orientation = end_;
    state.rotation_travel = Fma(angle_, mass_.max_extent, state.rotation_travel);
    if constexpr (kOnlyRotation) {
      state.travel = Fma(angle_, mass_.max_extent, state.travel);
    } else {
      const Lanes distance = Length(position_ - state.displacement.position);
      const Lanes speed = Length(velocity_.linear);
      const Lanes spin = Length(velocity_.angular);
      state.displacement.position = position_;
      state.travel = state.travel + Fma(angle_, mass_.max_extent, distance);
      state.rotation_speed = spin * mass_.max_extent;
      state.surface_speed = speed + state.rotation_speed;

      // Depenetration moves a body without giving it velocity, and such a body is not at rest either.
      const Lanes motion = hn::Max(speed, distance * Splat((1 - 1e-6) / input.step));
      const auto restart = [&](Lanes since, Lanes max_speed, Lanes max_spin) HWY_ATTR {
        return hn::IfThenElse(hn::Or(motion > max_speed, spin > max_spin), Splat(input.earliest_rest), since);
      };
      state.settled_since = restart(state.settled_since, Splat(input.settle_speed), Splat(input.settle_spin));
      state.still_since = restart(state.still_since, mass_.freeze_speed, mass_.freeze_spin);
    }
    Scatter(state, RecordsOf<BodyState>(indices_, [&](int i) { return &input.bodies->state[i]; }));
  }

 private:
  MassOf<Lanes> mass_;
  BodyStateOf<Lanes> state_;
  VelocityOf<Lanes> velocity_;
  Vec3Lanes position_;
  Vec3Lanes rotation_;
  QuatLanes end_;
  Lanes angle_;
  LaneMask gyroscopic_;
  std::array<int, kWidth> indices_;
};

template <bool kOnlyRotation>
HWY_FLATTEN void Finish(const FinishInput& input, std::span<const int> bodies) {
  std::array<Finisher, 4> all;
  while (!bodies.empty()) {
    std::size_t count = 0;
    for (; count < all.size() && !bodies.empty(); ++count) {
      const std::span own = bodies.first(std::min<std::size_t>(bodies.size(), kWidth));
      all[count].Read(*input.bodies, TakeLanes(bodies));
      if (!kOnlyRotation && input.pairs != nullptr) all[count].Clamp(input, own);
    }
    const std::span used = std::span(all).first(count);
    for (Finisher& vector : used) vector.Turn();
    for (Finisher& vector : used) vector.Normalise();
    for (Finisher& vector : used) vector.Spin(*input.bodies);
    for (const Finisher& vector : used) vector.Write<kOnlyRotation>(input);
  }
}

template <class T>
struct BoxOf {
  Vec3Of<T> low;
  Vec3Of<T> high;
};

HWY_FLATTEN void FitBoxes(const Bodies& bodies, const BroadPhase& pairs, std::span<const int> fitted,
                          std::span<const BoxRequest> requests, std::vector<BoxMove>& moves) {
  static constexpr ColliderPose kNoOffset;
  for (std::size_t first = 0; first < fitted.size(); first += kWidth) {
    const std::size_t count = std::min<std::size_t>(kWidth, fitted.size() - first);
    const std::array<int, kWidth> indices = FillLanes(fitted.subspan(first));
    const auto request =
        GatherFrom<BoxRequestOf>([&](std::size_t lane) { return &requests[first + std::min(lane, count - 1)]; });
    Mat3Lanes axes = ToMatrix(GatherFrom<QuatOf>([&](int lane) { return &bodies.state[indices[lane]].orientation; }));
    Vec3Lanes centre =
        GatherFrom<Vec3Of>([&](int lane) { return &bodies.motion[indices[lane]].displacement.position; });
    if (!bodies.collider_poses.empty()) {  // A body without an offset keeps its bits.
      const auto poses = RecordsOf<const ColliderPose>(indices, [&](int i) {
        return bodies.traits[i].has_collider_offset ? &bodies.collider_poses[i] : &kNoOffset;
      });
      const auto own = GatherFrom<Mat3Of>([&](int lane) { return &poses[lane]->axes; });
      centre = centre + axes * GatherFrom<Vec3Of>([&](int lane) { return &poses[lane]->centre; });
      axes = {{axes * own[0], axes * own[1], axes * own[2]}};
    }
    const Vec3Lanes turned = Mat3Lanes{{Abs(axes[0]), Abs(axes[1]), Abs(axes[2])}} * request.half;
    const Vec3Lanes extent = Min(turned, {request.radius, request.radius, request.radius}) +
                             Vec3Lanes{request.margin, request.margin, request.margin};
    const Vec3Lanes sweep =
        GatherFrom<Vec3Of>([&](int lane) { return &bodies.motion[indices[lane]].velocity.linear; }) * request.sweep;
    const BoxOf<Lanes> box = {centre - extent + Min(sweep, ZeroVector()), centre + extent + Max(sweep, ZeroVector())};
    const auto now = GatherFrom<BoxOf>(
        [&](int lane) { return reinterpret_cast<const BoxOf<double>*>(&pairs.BoxOf(indices[lane])); });
    const LaneMask leaves = Largest(Max(now.low - box.low, box.high - now.high)) > Zero();
    for (unsigned lanes = BitsOf(hn::And(leaves, hn::FirstN(Tag(), count))); lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      const auto [low, high] = LaneOf(box, lane);
      moves.push_back({indices[lane], {low, high}, tumble::Largest(LaneOf(extent, lane))});
    }
  }
}

template <void (*kStep)(const PredictInput&, const std::array<int, kWidth>&)>
HWY_FLATTEN void ForLanes(const PredictInput& input, std::span<const int> bodies) {
  while (!bodies.empty()) kStep(input, TakeLanes(bodies));
}

BodyKernel GetKernel() {
  return {&ForLanes<PredictLanes>,
          &ForLanes<AdvanceLanes<false>>,
          &ForLanes<AdvanceLanes<true>>,
          &Finish<true>,
          &Finish<false>,
          &Turn,
          &FitBoxes};
}

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(GetKernel);

BodyKernel ChooseBodyKernel() { return HWY_DYNAMIC_DISPATCH(GetKernel)(); }

}  // namespace tumble
#endif
