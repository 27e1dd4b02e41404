// The start and the end of a substep for each body: its first guess, then its turn, travel and rest.
#include "solver/dynamics/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/dynamics/body/body_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

// Turns the body about its own X or Z, and its angular momentum the other way, which leaves that fixed in the world.
template <int kAxis>
HWY_INLINE void Precess(Lanes angle_per_momentum, QuatLanes& orientation, Vec3Lanes& momentum) {
  Vec3Lanes rotation = {Zero(), Zero(), Zero()};
  rotation[kAxis] = momentum[kAxis] * angle_per_momentum;
  const QuatLanes turn = TurnBy(rotation);
  orientation = orientation * turn;

  const Lanes half_sine = turn.v[kAxis];
  const Lanes scale = Splat(2) * half_sine / Fma(half_sine, half_sine, turn.w * turn.w);
  const Lanes sine = scale * turn.w;
  const Lanes cosine = Fnma(scale, half_sine, Splat(1));
  Lanes& first = momentum[(kAxis + 1) % 3];
  Lanes& second = momentum[(kAxis + 2) % 3];
  const Lanes turned_first = Fma(sine, second, cosine * first);
  second = Fnma(sine, first, cosine * second);
  first = turned_first;
}

// Splits a free body's energy into that of a ball with its middle moment, and a spin about each other axis. Each part
// is a plain rotation, so angular momentum is exact, energy does not drift, and no spin is too fast for a thin body.
// `turn` is what the mean angular velocity would have turned the body by.
HWY_INLINE QuatLanes Tumble(const QuatLanes& start, const Vec3Lanes& turn, const MassOf<Lanes>& mass) {
  Vec3Lanes momentum = Scale(Unrotate(start, turn), mass.inertia);
  const Vec3Lanes& inverse = mass.inverse_inertia;
  QuatLanes orientation = start * TurnBy(momentum * inverse.y);
  const Lanes half_z = (inverse.z - inverse.y) * Splat(0.5);
  Precess<2>(half_z, orientation, momentum);
  Precess<0>(inverse.x - inverse.y, orientation, momentum);
  Precess<2>(half_z, orientation, momentum);
  return Normalized(orientation);
}

// As Bodies::WarmStart(), to the bit, so nothing is fused.
HWY_INLINE LaneMask HasWarmStart(const Vec3Lanes& now, const Vec3Lanes& without) {
  const auto squared = [](const Vec3Lanes& a) HWY_ATTR { return a.x * a.x + a.y * a.y + a.z * a.z; };
  return squared(now - without) > Splat(Bodies::kRounding) * (Splat(1) + squared(now));
}

HWY_INLINE Vec3Lanes WarmStart(const Vec3Lanes& now, const Vec3Lanes& without) {
  return OrZero(HasWarmStart(now, without), now - without);
}

HWY_INLINE void PredictLanes(const PredictInput& input, const std::array<int, kWidth>& indices) {
  Bodies& bodies = *input.bodies;
  const auto velocity_at = RecordsOf<Velocity>(indices, [&](int i) { return &bodies.motion[i].velocity; });
  const auto free_velocity_at = RecordsOf<Velocity>(indices, [&](int i) { return &bodies.free_velocity[i]; });
  const auto velocity = Gather<VelocityOf>(velocity_at);
  const auto without = Gather<VelocityOf>(free_velocity_at);
  VelocityOf<Lanes> free_velocity = velocity;
  if (bodies.loads_applied) {
    const auto gain =
        Gather<VelocityOf>(RecordsOf<Velocity>(indices, [&](int i) { return &bodies.unconstrained[i].gain; }));
    free_velocity = {free_velocity.linear + gain.linear * Splat(input.share),
                     free_velocity.angular + gain.angular * Splat(input.share)};
  } else {
    free_velocity.linear =
        free_velocity.linear + Vec3Lanes{Splat(input.fall.x), Splat(input.fall.y), Splat(input.fall.z)};
  }
  Scatter(free_velocity, free_velocity_at);
  Scatter(VelocityOf<Lanes>{free_velocity.linear + WarmStart(velocity.linear, without.linear),
                            free_velocity.angular + WarmStart(velocity.angular, without.angular)},
          velocity_at);
}

// A body in flight moves at its mean velocity instead of its last, which makes its parabola exact.
HWY_INLINE void AdvanceLanes(const PredictInput& input, const std::array<int, kWidth>& indices) {
  Bodies& bodies = *input.bodies;
  const auto displacement_at = RecordsOf<Displacement>(indices, [&](int i) { return &bodies.motion[i].displacement; });
  const auto velocity = GatherFrom<VelocityOf>([&](int lane) { return &bodies.motion[indices[lane]].velocity; });
  const auto without = GatherFrom<Vec3Of>([&](int lane) { return &bodies.free_velocity[indices[lane]].linear; });
  const auto start = Gather<DisplacementOf>(displacement_at);
  const Lanes step = Splat(input.step);
  const Lanes lag = hn::IfThenZeroElse(HasWarmStart(velocity.linear, without), Splat(input.step / 2));
  const Vec3Lanes fall = {Splat(input.fall.x), Splat(input.fall.y), Splat(input.fall.z)};
  Scatter(DisplacementOf<Lanes>{SubScaled(AddScaled(start.position, velocity.linear, step), fall, lag),
                                AddScaled(start.turn, velocity.angular, step)},
          displacement_at);
}

// Brings the orientation up to date, with what that does to the spin. Returns the angle.
HWY_INLINE Lanes Turn(Bodies& bodies, const std::array<int, kWidth>& indices, const MassOf<Lanes>& mass,
                      const Vec3Lanes& turn, QuatLanes& orientation, VelocityOf<Lanes>& velocity) {
  const Lanes angle = Length(turn);
  const QuatLanes start = orientation;
  const LaneMask turned = angle != Zero();
  orientation = Select(turned, Normalized(TurnBy(turn) * start), start);

  const LaneMask tumbles = hn::And(turned, hn::Or(mass.inertia.x != mass.inertia.y, mass.inertia.y != mass.inertia.z));
  if (Any(tumbles)) {
    const QuatLanes end = Tumble(start, turn, mass);
    orientation = Select(tumbles, end, orientation);
    const Vec3Lanes momentum = Rotate(start, Scale(Unrotate(start, velocity.angular), mass.inertia));
    const Vec3Lanes spin = Rotate(end, Scale(Unrotate(end, momentum), mass.inverse_inertia));

    const auto free_velocity_at = RecordsOf<Velocity>(indices, [&](int i) { return &bodies.free_velocity[i]; });
    auto free_velocity = Gather<VelocityOf>(free_velocity_at);
    free_velocity.angular = Select(tumbles, spin - (velocity.angular - free_velocity.angular), free_velocity.angular);
    velocity.angular = Select(tumbles, spin, velocity.angular);
    Scatter(free_velocity, free_velocity_at);
    Scatter(velocity, RecordsOf<Velocity>(indices, [&](int i) { return &bodies.motion[i].velocity; }));
  }
  return angle;
}

template <bool kOnlyTurn>
HWY_INLINE void FinishLanes(const FinishInput& input, const std::array<int, kWidth>& indices) {
  Bodies& bodies = *input.bodies;
  const auto velocity_at = RecordsOf<Velocity>(indices, [&](int i) { return &bodies.motion[i].velocity; });
  const auto state_at = RecordsOf<BodyState>(indices, [&](int i) { return &bodies.state[i]; });
  const auto mass = Gather<MassOf>(RecordsOf<Mass>(indices, [&](int i) { return &bodies.mass[i]; }));
  const auto now =
      Gather<DisplacementOf>(RecordsOf<Displacement>(indices, [&](int i) { return &bodies.motion[i].displacement; }));
  auto velocity = Gather<VelocityOf>(velocity_at);
  auto state = Gather<BodyStateOf>(state_at);

  const Lanes angle = Turn(bodies, indices, mass, now.turn - state.displacement.turn, state.orientation, velocity);
  state.rotation_travel = Fma(angle, mass.max_extent, state.rotation_travel);
  if constexpr (kOnlyTurn) {
    state.displacement.turn = now.turn;
    state.travel = Fma(angle, mass.max_extent, state.travel);
    return Scatter(state, state_at);
  }

  const Lanes distance = Length(now.position - state.displacement.position);
  const Lanes speed = Length(velocity.linear);
  const Lanes spin = Length(velocity.angular);
  state.displacement = now;
  state.travel = state.travel + Fma(angle, mass.max_extent, distance);
  state.rotation_speed = spin * mass.max_extent;
  state.surface_speed = speed + state.rotation_speed;

  // A body that is being pushed out of an overlap moves without velocity, and is not at rest either.
  const Lanes motion = hn::Max(speed, distance * Splat((1 - 1e-6) / input.step));
  const auto restart = [&](Lanes since, Lanes max_speed, Lanes max_spin) HWY_ATTR {
    return hn::IfThenElse(hn::Or(motion > max_speed, spin > max_spin), Splat(input.next_step), since);
  };
  state.settled_since = restart(state.settled_since, Splat(input.settle_speed), Splat(input.settle_spin));
  state.still_since = restart(state.still_since, mass.freeze_speed, mass.freeze_spin);
  Scatter(state, state_at);
}

template <class Input, void (*kStep)(const Input&, const std::array<int, kWidth>&)>
HWY_FLATTEN void ForLanes(const Input& input, std::span<const int> bodies) {
  for (; !bodies.empty(); bodies = bodies.subspan(std::min<std::size_t>(bodies.size(), kWidth))) {
    std::array<int, kWidth> indices;
    if (bodies.size() >= kWidth) {
      std::copy_n(bodies.begin(), kWidth, indices.begin());
    } else {
      indices = FillLanes(bodies);
    }
    kStep(input, indices);
  }
}

BodyKernel Describe() {
  return {&ForLanes<PredictInput, PredictLanes>, &ForLanes<PredictInput, AdvanceLanes>,
          &ForLanes<FinishInput, FinishLanes<true>>, &ForLanes<FinishInput, FinishLanes<false>>};
}

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(Describe);

BodyKernel ChooseBodyKernel() { return HWY_DYNAMIC_DISPATCH(Describe)(); }

}  // namespace tumble
#endif
