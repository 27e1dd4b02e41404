// The step of a Chain. Each loop runs over the links or over the joints, with consecutive ones in the lanes.
#include <cmath>

#include "solver/dynamics/joint/chain.h"
#include "solver/dynamics/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/dynamics/joint/chain_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/dynamics/body/rotation-inl.h"
#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

using Data = Chain::Data;
using Ends = Chain::EndsOf<Lanes>;
using VelocityLanes = VelocityOf<Lanes>;

// The first fields of a JointedState.
template <class T>
struct HistoryOf {
  VelocityOf<T> last_change;
  VelocityOf<T> lag;
  Vec3Of<T> added_inertia;
};

// The first fields of a JointState.
template <class T>
struct StressOf {
  Vec3Of<T> force;
  T gap;
};
static_assert(offsetof(JointState, gap) == offsetof(StressOf<double>, gap));

template <class T>
struct EnergyOf {
  T gain;
  T kinetic;
  Vec3Of<T> momentum;
};

// The records of the bodies of the links from `first` on. Spare lanes repeat the last link's.
template <class Record, class Find>
HWY_INLINE LaneRecords<Record> RecordsFrom(const Data& data, int first, const Find& find) {
  LaneRecords<Record> records;
  for (int lane = 0; lane < kWidth; ++lane) records[lane] = find(data.body_ids[std::min(first + lane, data.links)]);
  return records;
}

template <template <class> class RecordOf, class Find>
HWY_INLINE RecordOf<Lanes> Read(const Data& data, int first, const Find& find) {
  return Gather<RecordOf>(RecordsFrom<const RecordOf<double>>(data, first, find));
}

// Spare lanes write nothing.
template <template <class> class RecordOf, class Find>
HWY_INLINE void Write(const RecordOf<Lanes>& values, const Data& data, int first, const Find& find) {
  RecordOf<double> discard;
  LaneRecords<RecordOf<double>> records = RecordsFrom<RecordOf<double>>(data, first, find);
  for (int lane = data.links + 1 - first; lane < kWidth; ++lane) records[lane] = &discard;
  Scatter(values, records);
}

HWY_INLINE HistoryOf<double>* HistoryAt(const Data& data, int body) {
  static_assert(offsetof(JointedState, added_inertia) == offsetof(HistoryOf<double>, added_inertia));
  return reinterpret_cast<HistoryOf<double>*>(&data.bodies.jointed[body]);
}

HWY_INLINE LaneMask IsLink(const Data& data, int first) {
  return hn::FirstN(Tag(), std::min(kWidth, data.links + 1 - first));
}

HWY_INLINE Vec3Lanes MinMod(const Vec3Lanes& a, const Vec3Lanes& b) {
  return Max(Min(a, b), Min(Max(a, b), ZeroVector()));
}

// Multiplies a vector by a tensor that is diagonal in the body's frame.
HWY_INLINE Vec3Lanes Along(const QuatLanes& orientation, const Vec3Lanes& diagonal, const Vec3Lanes& vector) {
  return Rotate(orientation, Scale(Unrotate(orientation, vector), diagonal));
}

// A top's angular momentum for this spin, over its inertia across its axis.
HWY_INLINE Vec3Lanes MomentumOfTop(const Chain::LinkOf<Lanes>& link, const Chain::StartOf<Lanes>& start,
                                   const Vec3Lanes& spin) {
  const Vec3Lanes axis = start.arms.upper - start.arms.lower;
  return AddScaled(spin, axis, Dot(spin, axis) * link.top.oblateness);
}

HWY_INLINE Ends SpeedsAt(const Ends& arms, const VelocityLanes& velocity) {
  return {AddCross(velocity.linear, velocity.angular, arms.upper),
          AddCross(velocity.linear, velocity.angular, arms.lower)};
}

// Reads the bodies. The change of their velocities is first taken to be that of their last steps.
HWY_INLINE void ReadLinks(Data& data) {
  const Bodies& bodies = data.bodies;
  const StepSettings& settings = data.context.settings;
  const Lanes fraction = Splat(1.0 / data.multiplier);
  for (int first = 1; first <= data.links; first += kWidth) {
    Chain::StartOf<Lanes> start;
    start.position = Read<Vec3Of>(data, first, [&](int i) { return &bodies.motion[i].displacement.position; });
    start.orientation = Read<QuatOf>(data, first, [&](int i) { return &bodies.state[i].orientation; });
    start.velocity = Read<VelocityOf>(data, first, [&](int i) { return &bodies.motion[i].velocity; });
    start.free_change = {SplatVector(tumble::operator*(settings.gravity, settings.step)), ZeroVector()};
    if (bodies.loads_applied)
      start.free_change = Read<VelocityOf>(data, first, [&](int i) { return &bodies.unconstrained[i].delta_v; });
    start.free_change = {start.free_change.linear * fraction, start.free_change.angular * fraction};
    const Ends anchors = Load(data.constants, first).anchors;
    start.arms = {Rotate(start.orientation, anchors.upper), Rotate(start.orientation, anchors.lower)};
    const auto history = Read<HistoryOf>(data, first, [&](int i) { return HistoryAt(data, i); });
    start.last_added_inertia = history.added_inertia;
    start.last_change = history.last_change;
    Store(start, data.work->starts, first);
    Store({start.position, start.arms}, data.work->places, first);
    Store(VelocityLanes{ZeroVector(), history.lag.angular * Splat(2)}, data.work->changes, first);
    Store(ZeroVector(), data.work->added_inertias, first);
  }
  data.has_added_inertia = false;
  data.work->places.Set(0, {.position = data.supports[0].position});
  data.work->places.Set(data.links + 1, {.position = data.supports[1].position});
}

// Returns false if a joint is too far open to close in one step.
HWY_INLINE bool MeasureJoints(Data& data) {
  LaneMask open = NoLanes();
  for (int first = 0; first <= data.last_joint; first += kWidth) {
    const Vec3Lanes force = GatherFrom<Vec3Of>([&](int lane) { return &data.states[first + lane]->force; });
    const auto above = Load(data.work->places, first);
    const auto below = Load(data.work->places, first + 1);
    const Vec3Lanes separation = OrZero(Load(data.joint_constants, first).compliance > Zero(),
                                        (above.position - below.position) + (above.arms.lower - below.arms.upper));
    Store(separation, data.work->separations, first);
    Store({Length(force) * Splat(data.step * data.step)}, data.work->pulls, first);
    open = hn::Or(open, Dot(separation, separation) > Splat(Square(tuning::kMaxPushOutSpeed * data.step)));
  }
  for (int first = 1; first <= data.links; first += kWidth) {
    const Ends arms = Load(data.work->starts, first).arms;
    Store({arms.upper + Load(data.work->separations, first - 1), arms.lower}, data.work->push_arms, first);
  }
  return !Any(open);
}

// As Mechanism::UpdateGeometricStiffness().
HWY_INLINE bool UpdateGeometricStiffness(Data& data, double margin) {
  const auto stiffness_at = [&](int first) HWY_ATTR {
    const Ends levers = Load(data.constants, first).levers;
    return AddScaled(levers.upper * Load(data.work->pulls, first - 1).value, levers.lower,
                     Load(data.work->pulls, first).value);
  };
  LaneMask unstable = NoLanes();
  for (int first = 1; first <= data.links; first += kWidth) {
    const Vec3Lanes inertia = Load(data.constants, first).inertia;
    const Vec3Lanes excess =
        SubScaled(stiffness_at(first) - inertia, inertia + Load(data.work->added_inertias, first), Splat(margin));
    unstable = hn::Or(unstable, hn::And(IsLink(data, first), Largest(excess) > Zero()));
  }
  if (!Any(unstable)) return false;
  for (int first = 1; first <= data.links; first += kWidth) {
    const Vec3Lanes needed = SubScaled(stiffness_at(first), Load(data.constants, first).inertia, Splat(2));
    Store(Max(Load(data.work->added_inertias, first), needed), data.work->added_inertias, first);
  }
  data.has_added_inertia = true;
  return true;
}

// The velocity of the end of `arm` for a unit impulse along each axis. `spins` has the spin that each gives the link.
HWY_INLINE Mat3Lanes ResponseAt(const Vec3Lanes& arm, const Mat3Lanes& spins, Lanes inverse_mass) {
  Mat3Lanes response = {{Cross(spins[0], arm), Cross(spins[1], arm), Cross(spins[2], arm)}};
  response[0].x = response[0].x + inverse_mass;
  response[1].y = response[1].y + inverse_mass;
  response[2].z = response[2].z + inverse_mass;
  return response;
}

HWY_INLINE Mat3Lanes SpinsFrom(const Vec3Lanes& arm, const Symmetric3Of<Lanes>& m) {
  const Mat3Lanes columns = {{Vec3Lanes{m.xx, m.xy, m.xz}, Vec3Lanes{m.xy, m.yy, m.yz}, Vec3Lanes{m.xz, m.yz, m.zz}}};
  return {{SubScaled(columns[1] * arm.z, columns[2], arm.y), SubScaled(columns[2] * arm.x, columns[0], arm.z),
           SubScaled(columns[0] * arm.y, columns[1], arm.x)}};
}

HWY_INLINE void FindResponses(Data& data) {
  const auto symmetric = [](const Mat3Lanes& m)
                             HWY_ATTR { return Symmetric3Of<Lanes>{m[0].x, m[0].y, m[0].z, m[1].y, m[1].z, m[2].z}; };
  for (int first = 1; first <= data.links; first += kWidth) {
    const auto link = Load(data.constants, first);
    const Vec3Lanes inertia = link.inertia + Load(data.work->added_inertias, first);
    const Vec3Lanes inverse =
        OrZero(IsLink(data, first), {Splat(1) / inertia.x, Splat(1) / inertia.y, Splat(1) / inertia.z});
    const Symmetric3Of<Lanes> inverse_inertia = RotateDiagonal(Load(data.work->starts, first).orientation, inverse);
    const Ends arms = Load(data.work->push_arms, first);
    const Mat3Lanes from_upper = SpinsFrom(arms.upper, inverse_inertia);
    Store({inverse_inertia, symmetric(ResponseAt(arms.upper, from_upper, link.inverse_mass)),
           symmetric(ResponseAt(arms.lower, SpinsFrom(arms.lower, inverse_inertia), link.inverse_mass)),
           ResponseAt(arms.lower, from_upper, link.inverse_mass)},
          data.work->responses, first);
  }
}

// The same for tops with no added inertia. The inverse inertia is a multiple of the unit matrix, but for a term along
// the axis, which only the upper arm can feel: it reaches across the joint's gap.
HWY_INLINE void FindResponsesOfTops(Data& data) {
  const auto add_outer = [](const Symmetric3Of<Lanes>& m, const Vec3Lanes& v, Lanes factor) HWY_ATTR {
    const Vec3Lanes w = v * factor;
    return Symmetric3Of<Lanes>{Fma(w.x, v.x, m.xx), Fma(w.x, v.y, m.xy), Fma(w.x, v.z, m.xz),
                               Fma(w.y, v.y, m.yy), Fma(w.y, v.z, m.yz), Fma(w.z, v.z, m.zz)};
  };
  const auto scalar = [](Lanes value)
                          HWY_ATTR { return Symmetric3Of<Lanes>{value, Zero(), Zero(), value, Zero(), value}; };
  for (int first = 1; first <= data.links; first += kWidth) {
    const auto link = Load(data.constants, first);
    const Ends own = Load(data.work->starts, first).arms;
    const Vec3Lanes axis = own.upper - own.lower;
    const auto [upper, lower] = Load(data.work->push_arms, first);
    const Lanes across = link.top.inverse_across;
    const auto diagonal = [&](const Vec3Lanes& a, const Vec3Lanes& b)
                              HWY_ATTR { return Fma(Dot(a, b), across, link.inverse_mass); };
    const auto at = [&](const Vec3Lanes& arm)
                        HWY_ATTR { return add_outer(scalar(diagonal(arm, arm)), arm, hn::Neg(across)); };
    const Vec3Lanes turned = upper * hn::Neg(across);
    Mat3Lanes between = {{turned * lower.x, turned * lower.y, turned * lower.z}};
    const Lanes shared = diagonal(upper, lower);
    between[0].x = between[0].x + shared;
    between[1].y = between[1].y + shared;
    between[2].z = between[2].z + shared;
    Store({add_outer(scalar(across), axis, link.top.inverse_along),
           add_outer(at(upper), Cross(upper, axis), link.top.inverse_along), at(lower), between},
          data.work->responses, first);
  }
}

// Fma() for the two ends of a BlockTridiagonal.
struct FusedPairs {
  Vec6::Pair operator()(Vec6::Pair a, Vec6::Pair b, Vec6::Pair c) const {
#if HWY_NATIVE_FMA && HWY_TARGET != HWY_SCALAR
    const hn::Full128<double> tag;
    const auto load = [&](const Vec6::Pair& pair)
                          HWY_ATTR { return hn::Load(tag, reinterpret_cast<const double*>(&pair)); };
    hn::Store(hn::MulAdd(load(a), load(b), load(c)), tag, reinterpret_cast<double*>(&c));
    return c;
#else
    return Vec6::Pair{std::fma(a[0], b[0], c[0]), std::fma(a[1], b[1], c[1])};
#endif
  }
};

HWY_NOINLINE HWY_FLATTEN void Factor(Data& data, bool for_impact = false) {
  data.are_tops && !data.has_added_inertia ? FindResponsesOfTops(data) : FindResponses(data);
  const auto& responses = data.work->responses;
  const auto diagonal = [&](int j) {
    const Symmetric3 above = responses[j].lower;
    const Symmetric3 below = responses[j + 1].upper;
    const double compliance = for_impact ? data.joints[j].impact_compliance : data.joint_constants[j].compliance;
    return Symmetric3{above.xx + below.xx + compliance, above.xy + below.xy, above.xz + below.xz,
                      above.yy + below.yy + compliance, above.yz + below.yz, above.zz + below.zz + compliance};
  };
  data.work->factors.Factor(
      data.first_joint, data.last_joint, diagonal, [&](int j) { return responses[j].lower_per_upper; }, FusedPairs());
}

// How the anchors move about the centres as the links turn by `rotation`. Where the terms of third order are within
// the tolerance, as they mostly are, those of first and second order stand in for the exact rotation.
HWY_INLINE Ends ArcsOf(const Chain::LinkOf<Lanes>& link, const Chain::StartOf<Lanes>& start, const Vec3Lanes& rotation,
                       const Vec3Lanes& drift) {
  const Ends chords = {Cross(rotation, start.arms.upper), Cross(rotation, start.arms.lower)};
  const auto arc = [&](const Vec3Lanes& arm, const Vec3Lanes& chord)
                       HWY_ATTR { return AddScaled(chord, AddCross(Cross(drift, arm), rotation, chord), Splat(0.5)); };
  const Ends series = {arc(start.arms.upper, chords.upper), arc(start.arms.lower, chords.lower)};
  const Lanes squared = Dot(rotation, rotation);
  const LaneMask fast = squared * squared * hn::Max(Dot(chords.upper, chords.upper), Dot(chords.lower, chords.lower)) >
                        link.tolerance * link.tolerance;
  if (!Any(fast)) return series;
  const QuatLanes end = Turned(start.orientation, rotation, link.inertia, link.inverse_inertia);
  return {Select(fast, Rotate(end, link.anchors.upper) - start.arms.upper, series.upper),
          Select(fast, Rotate(end, link.anchors.lower) - start.arms.lower, series.lower)};
}

// The same for a symmetric top, which is exact: Rodrigues' formula for the turn of its axis.
HWY_INLINE Ends ArcsOfTop(const Ends& arms, const Vec3Lanes& rotation) {
  const Lanes squared = Dot(rotation, rotation);
  const auto [per_angle, half_cosine] = HalfAngle(squared);
  const Lanes scale = (per_angle + per_angle) / Fma(per_angle * per_angle, squared, half_cosine * half_cosine);
  const auto arc = [&, along = half_cosine * scale, inwards = per_angle * scale](const Vec3Lanes& arm) HWY_ATTR {
    const Vec3Lanes chord = Cross(rotation, arm);
    return AddScaled(chord * along, Cross(rotation, chord), inwards);
  };
  return {arc(arms.upper), arc(arms.lower)};
}

// The rotation in this step that `changes` lead to. The axis of a top turns about its angular momentum instead.
HWY_INLINE Vec3Lanes RotationAt(const Data& data, int first) {
  const auto start = Load(data.work->starts, first);
  const Vec3Lanes rotation = (start.velocity.angular + Load(data.work->changes, first).angular) * Splat(data.step);
  return data.are_tops ? MomentumOfTop(Load(data.constants, first), start, rotation) : rotation;
}

// arcs_at(first) gives the arcs of a vector of links.
template <class ArcsAt>
HWY_INLINE void SetAnchorSpeeds(Data& data, const ArcsAt& arcs_at) {
  const Lanes rate = Splat(1 / data.step);
  for (int first = 1; first <= data.links; first += kWidth) {
    const Ends arcs = arcs_at(first);
    const Ends linear = SpeedsAt(Load(data.work->push_arms, first), {Load(data.work->starts, first).velocity.linear,
                                                                     -Load(data.work->changes, first).angular});
    Store({AddScaled(linear.upper, arcs.upper, rate), AddScaled(linear.lower, arcs.lower, rate)},
          data.work->anchor_speeds, first);
  }
}

// Sets the joints' speeds from the poses that `changes` lead to. Returns whether that has changed any noticeably.
HWY_NOINLINE HWY_FLATTEN bool Remeasure(Data& data) {
  Chain::Workspace& work = *data.work;
  const Lanes step = Splat(data.step);
  const Lanes rate = Splat(1 / data.step);
  for (int first = 1; first <= data.links; first += kWidth) {
    const Vec3Lanes rotation = RotationAt(data, first);
    Store(rotation, work.measured, first);
    if (data.are_tops) continue;
    const QuatLanes orientation = Load(work.starts, first).orientation;
    const Vec3Lanes own = Unrotate(orientation, rotation);
    const Vec3Lanes euler =
        Scale(Load(data.constants, first).gyroscopic, {own.y * own.z, own.z * own.x, own.x * own.y});
    Store(Rotate(orientation, euler), work.drifts, first);
  }
  if (data.are_tops) {
    SetAnchorSpeeds(
        data, [&](int first) HWY_ATTR { return ArcsOfTop(Load(work.starts, first).arms, Load(work.measured, first)); });
  } else {
    SetAnchorSpeeds(data, [&](int first) HWY_ATTR {
      return ArcsOf(Load(data.constants, first), Load(work.starts, first), Load(work.measured, first),
                    Load(work.drifts, first));
    });
  }
  data.work->anchor_speeds.Set(0, {{}, data.supports[0].velocity});
  data.work->anchor_speeds.Set(data.links + 1, {data.supports[1].velocity, {}});
  LaneMask changed = NoLanes();
  for (int first = 0; first <= data.last_joint; first += kWidth) {
    const Lanes compliance = Load(data.joint_constants, first).compliance;
    const Lanes tolerance = Load(data.joint_constants, first).gap;
    const Vec3Lanes speed = OrZero(compliance > Zero(), AddScaled(Load(data.work->anchor_speeds, first).lower -
                                                                      Load(data.work->anchor_speeds, first + 1).upper,
                                                                  Load(data.work->separations, first), rate));
    const Vec3Lanes miss = (speed - Load(data.work->speeds, first)) * step;
    Store(speed, data.work->speeds, first);
    changed = hn::Or(changed, Dot(miss, miss) > tolerance * tolerance);
  }
  return Any(changed);
}

// Whether Remeasure() could find a change. A rotation φ bends an arm r by at most 0.8 φ² r, since no coefficient of
// Euler's equations is over 1. So a change δ of it opens the joint of two links by at most 3.2 δ φ r. For tops, 0.5
// and 2.
HWY_INLINE bool MayHaveOpened(const Data& data) {
  const Lanes factor = Splat(Square(data.are_tops ? 2 : 3.2));
  LaneMask opened = NoLanes();
  for (int first = 1; first <= data.links; first += kWidth) {
    const auto link = Load(data.constants, first);
    const Vec3Lanes before = Load(data.work->measured, first);
    const Vec3Lanes now = RotationAt(data, first);
    const Lanes bound = Dot(now - before, now - before) * hn::Max(Dot(now, now), Dot(before, before)) *
                        (link.reach * link.reach * factor);
    opened = hn::Or(opened, bound > link.tolerance * link.tolerance);
  }
  return Any(opened);
}

HWY_INLINE VelocityLanes ImpulsesAt(const Data& data, int first, std::span<const Vec6> impulses) {
  return GatherFrom<VelocityOf>([&](int lane) {
    return reinterpret_cast<const Velocity*>(&impulses[data.nodes[std::min(first + lane, data.links)]]);
  });
}

HWY_INLINE void ReadLoads(Data& data, std::span<const Vec6> impulses) {
  for (int first = 1; first <= data.links; first += kWidth) {
    const auto link = Load(data.constants, first);
    const auto start = Load(data.work->starts, first);
    VelocityLanes load =
        impulses.empty() ? VelocityLanes{ZeroVector(), ZeroVector()} : ImpulsesAt(data, first, impulses);
    load.linear = AddScaled(load.linear, start.free_change.linear, link.mass);
    if (data.bodies.loads_applied)
      load.angular = load.angular + Along(start.orientation, link.inertia, start.free_change.angular);
    Store(load, data.work->loads, first);
  }
}

// Finds the impulses that cancel the joints' speeds and those of their anchors.
HWY_INLINE void Substitute(Data& data) {
  Chain::Workspace& work = *data.work;
  for (int first = 0; first <= data.last_joint; first += kWidth) {
    const Vec3Lanes closing = Load(work.anchor_speeds, first + 1).upper - Load(work.anchor_speeds, first).lower;
    Store(OrZero(Load(data.joint_constants, first).compliance > Zero(), closing - Load(work.speeds, first)),
          work.impulses, first);
  }
  const auto [impulses, stride] = work.impulses.At(0);
  work.factors.Solve(impulses, stride);
}

// Finds the joints' impulses and the links' `changes`.
HWY_NOINLINE HWY_FLATTEN void SolveLinear(Data& data) {
  for (int first = 1; first <= data.links; first += kWidth) {
    VelocityLanes load = Load(data.work->loads, first);
    if (data.has_added_inertia) {  // Inertia that is new in this step starts at rest, or it would bring energy with it.
      const auto start = Load(data.work->starts, first);
      const Vec3Lanes added = Load(data.work->added_inertias, first);
      const Vec3Lanes resting =
          SubScaled(added, Min(added, start.last_added_inertia), Splat(1 - tuning::kGeometricDamping));
      load.angular = load.angular - Along(start.orientation, resting, start.velocity.angular);
    }
    const VelocityLanes change = {load.linear * Load(data.constants, first).inverse_mass,
                                  Load(data.work->responses, first).inverse_inertia * load.angular};
    Store(change, data.work->changes, first);
    Store(SpeedsAt(Load(data.work->push_arms, first), change), data.work->anchor_speeds, first);
  }
  for (const int support : {0, data.links + 1}) data.work->anchor_speeds.Set(support, {});
  Substitute(data);
  for (int first = 0; first <= data.last_joint; first += kWidth)
    Store({Length(Load(data.work->impulses, first)) * Splat(data.step)}, data.work->pulls, first);
  for (int first = 1; first <= data.links; first += kWidth) {
    const Vec3Lanes from_above = Load(data.work->impulses, first - 1);
    const Vec3Lanes from_below = Load(data.work->impulses, first);
    const Ends arms = Load(data.work->push_arms, first);
    const VelocityLanes change = Load(data.work->changes, first);
    const Vec3Lanes moment = AddCross(Cross(arms.lower, from_below), from_above, arms.upper);
    Store({AddScaled(change.linear, from_below - from_above, Load(data.constants, first).inverse_mass),
           change.angular + Load(data.work->responses, first).inverse_inertia * moment},
          data.work->changes, first);
  }
}

HWY_INLINE void WriteVelocities(Data& data, bool changed) {
  for (int first = 1; first <= data.links; first += kWidth) {
    VelocityLanes velocity = Load(data.work->starts, first).velocity;
    const VelocityLanes change = Load(data.work->changes, first);
    if (changed) velocity = {velocity.linear + change.linear, velocity.angular + change.angular};
    Write(velocity, data, first, [&](int i) { return &data.bodies.motion[i].velocity; });
  }
}

HWY_FLATTEN bool Begin(Data& data) {
  ReadLinks(data);
  if (!MeasureJoints(data)) return false;

  UpdateGeometricStiffness(data, 1);
  Remeasure(data);
  Factor(data);
  return true;
}

HWY_FLATTEN bool Solve(Data& data, std::span<const Vec6> impulses, bool& differs) {
  ReadLoads(data, impulses);
  bool converged = true;
  for (; converged; differs = true) {
    SolveLinear(data);
    if (data.revisions < tuning::kMaxMechanismRevisions && UpdateGeometricStiffness(data, tuning::kStiffnessMargin)) {
      ++data.revisions;
      Factor(data);
    } else if (MayHaveOpened(data) && Remeasure(data)) {
      converged = data.remeasures++ < tuning::kExplicitRemeasures;
    } else {
      break;
    }
  }
  WriteVelocities(data, converged);
  return converged;
}

// As Mechanism::EndStep(). Every eighth link goes into one partial sum, however many lanes there are.
HWY_FLATTEN EnergyChange End(Data& data) {
  Bodies& bodies = data.bodies;
  const Lanes step = Splat(data.step);
  const Lanes half = Splat(0.5);
  std::array<EnergyOf<Lanes>, kMaxLanes / kWidth> sums;
  sums.fill({Zero(), Zero(), ZeroVector()});
  for (int first = 1; first <= data.links; first += kWidth) {
    const auto link = Load(data.constants, first);
    const auto start = Load(data.work->starts, first);
    const auto [linear, angular] = Load(data.work->changes, first);
    const VelocityLanes velocity = {start.velocity.linear + linear, start.velocity.angular + angular};
    const Vec3Lanes rotation =
        Read<Vec3Of>(data, first, [&](int i) { return &bodies.motion[i].displacement.rotation; });
    Write<DisplacementOf>(
        {AddScaled(start.position, velocity.linear, step), AddScaled(rotation, velocity.angular, step)}, data, first,
        [&](int i) { return &bodies.motion[i].displacement; });
    Write<VelocityOf>(
        {start.velocity.linear + start.free_change.linear, start.velocity.angular + start.free_change.angular}, data,
        first, [&](int i) { return &bodies.free_velocity[i]; });
    const VelocityLanes lag = {MinMod(linear, start.last_change.linear) * half,
                               MinMod(angular, start.last_change.angular) * half};
    Write<HistoryOf>({{linear, angular}, lag, Load(data.work->added_inertias, first)}, data, first,
                     [&](int i) { return HistoryAt(data, i); });

    const VelocityLanes mean = {AddScaled(start.velocity.linear, linear, half),
                                AddScaled(start.velocity.angular, angular, half)};
    const VelocityLanes momentum = {mean.linear * link.mass,
                                    data.are_tops ? MomentumOfTop(link, start, mean.angular) * link.top.across
                                                  : Along(start.orientation, link.inertia, mean.angular)};
    const auto work = [](const VelocityLanes& a, const VelocityLanes& b)
                          HWY_ATTR { return Dot(a.linear, b.linear) + Dot(a.angular, b.angular); };
    const Lanes gain = work(momentum, {linear, angular}) - work(Load(data.work->loads, first), mean);
    const LaneMask counts = IsLink(data, first);
    EnergyOf<Lanes>& sum = sums[(first - 1) / kWidth % sums.size()];
    sum = {sum.gain + hn::IfThenElseZero(counts, gain),
           sum.kinetic + hn::IfThenElseZero(counts, work(momentum, mean) * half),
           sum.momentum + OrZero(counts, velocity.linear * link.mass)};
  }
  EnergyChange total;
  for (int i = 0; i < kMaxLanes; ++i) {
    const EnergyOf<double> own = LaneOf(sums[i / kWidth], i % kWidth);
    total = {total.gain + own.gain, total.kinetic + own.kinetic, total.momentum + own.momentum};
  }
  for (int first = 0; first <= data.last_joint; first += kWidth) {
    const auto joint = Load(data.joint_constants, first);
    LaneRecords<StressOf<double>> states;
    for (int lane = 0; lane < kWidth; ++lane)
      states[lane] = reinterpret_cast<StressOf<double>*>(data.states[first + lane]);
    Scatter(StressOf<Lanes>{OrZero(joint.compliance > Zero(),
                                   Load(data.work->impulses, first) * (joint.sign * Splat(1 / data.step))),
                            Load(data.work->pulls, first).value * joint.compliance},
            states);
  }
  return total;
}

// Only the change of the velocities counts, since the step deals with the rest.
HWY_FLATTEN void BeginImpact(Data& data) {
  ReadLinks(data);
  MeasureJoints(data);
  for (int first = 0; first <= data.last_joint; first += kWidth) Store(ZeroVector(), data.work->speeds, first);
  Factor(data, true);
}

HWY_FLATTEN void SolveImpact(Data& data, std::span<const Vec6> impulses) {
  for (int first = 1; first <= data.links; first += kWidth)
    Store(ImpulsesAt(data, first, impulses), data.work->loads, first);
  SolveLinear(data);
}

Chain::Kernel GetKernel() { return {&Begin, &Solve, &End, &BeginImpact, &SolveImpact}; }

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(GetKernel);

Chain::Kernel Chain::ChooseKernel() { return HWY_DYNAMIC_DISPATCH(GetKernel)(); }

}  // namespace tumble
#endif
