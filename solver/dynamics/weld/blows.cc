// The part of the WeldBreaker that turns impacts, impulses, keys and jerks into blows.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "solver/dynamics/impact/drive.h"
#include "solver/dynamics/weld/strike.h"

namespace tumble {
namespace {

constexpr double kRecheckGrowth = 1.5;      // Repeated impacts are checked again once their energy has grown this much.
constexpr double kIrresistible = 1e30;      // Kilograms.
constexpr double kSlipMassShare = 2.0 / 7;  // A ball's effective mass along its surface, as a fraction of its mass.

struct Hit {
  ContactPatch patch;
  double mass;          // The effective mass of both bodies there.
  double striker_mass;  // That of the other body alone.
};

// Where an impact acts on its body a (0) or b (1).
Hit HitOf(const Bodies& bodies, const Impact& impact, int side) {
  const std::span<const Impact::Axis> normals = std::span(impact.normals).first(impact.points);
  const Vec3 normal = normals[0].direction;
  std::array<Vec3, 2> lever{};
  std::array<Vec3, 2> spin{};
  for (const Impact::Axis& axis : normals) {
    for (const int i : {0, 1}) {
      lever[i] += axis.lever[i] / impact.points;
      spin[i] += axis.spin[i] / impact.points;
    }
  }
  const int body = impact.body_ids[side];
  ContactPatch patch = {body, impact.body_ids[1 - side],
                        bodies.motion[body].displacement.position + impact.ArmAt(side, lever[side]),
                        side == 0 ? -normal : normal, 0};
  for (const Impact::Axis& axis : normals)
    patch.radius = std::max(patch.radius, Length(axis.lever[side] - lever[side]));
  const auto mobility = [&](int i) { return impact.inverse_mass[i] + Dot(lever[i], spin[i]); };
  return {patch, 1 / (mobility(0) + mobility(1)), 1 / std::max(mobility(1 - side), 1 / kIrresistible)};
}

// The velocity of body b against a, along the surface.
Vec3 SlipOf(const Bodies& bodies, const Impact& impact) {
  const Velocity& a = bodies.motion[impact.body_ids[0]].velocity;
  const Velocity& b = bodies.motion[impact.body_ids[1]].velocity;
  Vec3 slip{};
  for (const Impact::Axis& axis : impact.tangents)
    slip += axis.direction *
            (Dot(b.linear - a.linear, axis.direction) + Dot(b.angular, axis.lever[1]) - Dot(a.angular, axis.lever[0]));
  return slip;
}

// The friction on body a (0) or b (1) for each newton along the normal. It cannot do more than stop the slip.
Vec3 FrictionShareOf(const Bodies& bodies, const Impact& impact, int side) {
  const double speed = std::max(impact.speed, tuning::kRelaxSpeed);
  return ClampLength(SlipOf(bodies, impact) * ((side == 0 ? kSlipMassShare : -kSlipMassShare) / speed),
                     impact.friction);
}

}  // namespace

WeldBreaker::Cost WeldBreaker::Deliver(int index, const Blow& blow) {
  clusters_[index].dormant = 0;
  return Strike(*this, index, blow).Run();
}

double WeldBreaker::CrumbleDepth(const Impact& impact) {
  const auto was_glued = [&](int side) {
    return bodies_.traits[impact.body_ids[side]].crushing_force < kInfiniteDistance;
  };
  const auto is_fresh = [&](int side) { return clusters_.IsFresh(impact.body_ids[side], context_.steps); };
  // What is punched out of something anchored flies clear, whereas in rubble a deep overlap would stay.
  const auto flies_clear = [&](int side) {
    return clusters_.punched_until[impact.body_ids[side]] > static_cast<double>(context_.steps);
  };
  const double slip = Length(SlipOf(bodies_, impact));
  const int heavier = HeavierSide(bodies_, impact);
  if (heavier != kNone && was_glued(1 - heavier) && slip > std::max(tuning::kMaxSqueezeSpeed, impact.speed))
    return flies_clear(1 - heavier) ? tuning::kMaxShearingDepth : tuning::kSqueezingDepth;
  for (const int side : {0, 1}) {
    const int index = clusters_.IndexOf(impact.body_ids[side]);
    if (!is_fresh(1 - side) || (!is_fresh(side) && !IsBreakable(index))) continue;
    if (was_glued(1 - side) && slip > std::max(tuning::kShearingSpeed, impact.speed / 2)) {
      const double deeper = flies_clear(1 - side) ? slip / tuning::kShearingSpeed : 1;
      return std::min(tuning::kShearingDepth * deeper, tuning::kMaxShearingDepth);
    }
    if (CanBreak(index) && HitOf(bodies_, impact, side).mass * Square(impact.speed) / 2 > CapacityOf(index))
      return tuning::kCrumbleDepth;
  }
  return 0;
}

// Each of `hits` is an impact, and the cluster's side of it.
void WeldBreaker::CheckHits(int index, int striker, std::span<const std::pair<const Impact*, int>> hits,
                            double min_mass) {
  double mass = min_mass;
  Blow blow = {.mass = min_mass};
  double speed = 0;
  for (const auto& [impact, side] : hits) {
    const Hit hit = HitOf(bodies_, *impact, side);
    mass = std::max(mass, hit.mass);
    blow.mass = std::max(blow.mass, hit.striker_mass);
    speed = std::max(speed, impact->speed);
    blow.radius = std::max(
        {blow.radius, hit.patch.radius, PairSize(bodies_.traits[hit.patch.body], bodies_.traits[striker]) / 2});
  }
  // A light body that rattles between a heavy one and the cluster passes on the heavy one's energy bit by bit.
  Delivery& delivery = delivered_[{index, striker}];
  const double own_energy = mass * Square(speed) / 2;
  delivery.energy += own_energy;
  blow.energy = delivery.energy - spent_[striker];
  if (blow.energy <= CapacityOf(index) || delivery.energy <= kRecheckGrowth * delivery.checked) return;
  delivery.checked = delivery.energy;
  blow.mass = std::min(blow.mass * delivery.energy / own_energy, kIrresistible);
  blow.momentum = blow.mass * speed;
  loads_.Begin(clusters_[index]);
  Vec3 direction{};
  for (const auto& [impact, side] : hits) {
    const ContactPatch patch = HitOf(bodies_, *impact, side).patch;
    loads_.AddOver(patch, (patch.normal + FrictionShareOf(bodies_, *impact, side)) / static_cast<double>(hits.size()),
                   {});
    direction += patch.normal;
  }
  const bool is_plain = bodies_.IsActive(striker) && !clusters_.IsCarrier(striker);
  if (is_plain) {
    const double width = Width(bodies_.traits[striker].collider);
    blow.compliance = Square(width / tuning::kStrikerSoundSpeed) * bodies_.mass[striker].inverse_mass;
    blow.radius = std::max(blow.radius, bodies_.traits[striker].size / 2);
  }
  const Cost cost = Deliver(index, blow);
  if (cost.total == 0) return;
  delivered_.erase({index, striker});  // What is left of the cluster must be checked anew.
  if (is_plain) spent_[striker] += cost.total;
  if (is_plain && cost.owed > 0 && clusters_[index].IsAnchored())
    debts_.push_back({striker, NormalizedOr(direction, {}), cost.owed});
}

void WeldBreaker::CheckImpacts(std::span<const Impact* const> impacts, double min_mass) {
  std::map<std::pair<int, int>, std::vector<std::pair<const Impact*, int>>> hits;  // By cluster, and what strikes it.
  for (const Impact* impact : impacts) {
    for (const int side : {0, 1}) {
      const int index = clusters_.IndexOf(impact->body_ids[side]);
      if (CanBreak(index)) hits[{index, impact->body_ids[1 - side]}].emplace_back(impact, side);
    }
  }
  for (const auto& [pair, own] : hits) {
    if (CanBreak(pair.first)) CheckHits(pair.first, pair.second, own, min_mass);
  }
}

void WeldBreaker::CheckPushes(std::vector<Push> pushes) {
  const auto cluster_of = [this](const Push& push) { return clusters_.IndexOf(push.member); };
  std::erase_if(pushes,
                [&](const Push& push) { return !CanBreak(cluster_of(push)) || Dot(push.impulse, push.impulse) == 0; });
  std::ranges::stable_sort(pushes, {}, cluster_of);
  for (auto push = pushes.begin(); push != pushes.end();) {
    const int index = cluster_of(*push);
    loads_.Begin(clusters_[index]);
    double seconds = 0;
    for (; push != pushes.end() && cluster_of(*push) == index; ++push) {
      loads_.Add(push->member, push->impulse);
      seconds = std::max(seconds, push->seconds);
    }
    DeliverPulse(index, 1, seconds);
  }
}

// The impulses are `loads_` times `scale`.
void WeldBreaker::DeliverPulse(int index, double scale, double seconds) {
  Blow blow = {.duration = seconds};
  for (const int member : loads_.loaded())
    blow.energy += Square(scale * SizeOfLoad(loads_.LoadOn(member), bodies_.traits[member])) *
                   bodies_.OwnMass(member).inverse_mass / 2;
  if (blow.energy <= CapacityOf(index)) return;
  blow.momentum = scale * loads_.Normalise();
  Deliver(index, blow);
}

void WeldBreaker::CheckKeyedAgainst(int keyed, int member) {
  const int index = clusters_.IndexOf(member);
  if (clusters_[index].supported != 0) clusters_[index].allowance = -1;
  if (joints_.DisablesCollision(member, keyed)) return;
  const double step = context_.settings.step;
  const Motion& motion = bodies_.motion[keyed];
  std::vector<Touch> touches;
  FindTouches(bodies_, pairs_.layers(), member, keyed, bodies_.state[keyed].surface_speed * step, touches);
  const auto speed_at = [&](const Touch& touch) {
    return Dot(motion.velocity.linear + Cross(motion.velocity.angular, touch.point - motion.displacement.position),
               touch.normal);
  };
  const double yield = tuning::kYieldStrain * bodies_.traits[member].size;
  std::erase_if(touches, [&](const Touch& touch) {
    return speed_at(touch) <= tuning::kMinDriveSpeed || speed_at(touch) * step - touch.gap < yield;
  });
  if (touches.empty()) return;
  loads_.Begin(clusters_[index]);
  for (const Touch& touch : touches)
    loads_.AddAt(member, touch.point, touch.normal / static_cast<double>(touches.size()), {});
  Deliver(index, {kIrresistible * speed_at(std::ranges::max(touches, {}, speed_at)), kIrresistible, kUnlimited});
}

void WeldBreaker::CheckKeyed(std::span<const int> moving) {
  const bool any = !moving.empty() && std::ranges::any_of(clusters_.InUse(), [this](int index) {
    return clusters_[index].IsAnchored() && CanBreak(index);
  });
  for (const int keyed : any ? moving : std::span<const int>()) {
    const double margin = bodies_.state[keyed].surface_speed * context_.settings.step;
    for (const int member : FindAnchoredNear(bodies_, pairs_, keyed, margin)) {
      if (IsBreakable(clusters_.IndexOf(member))) CheckKeyedAgainst(keyed, member);
    }
  }
}

// A rope that snaps taut, or a joint that reaches its limit, stops a free cluster within one step. That is an impact.
void WeldBreaker::CheckJerk(int index) {
  const Cluster& cluster = clusters_[index];
  if (cluster.IsAnchored() || !bodies_.InMechanism(cluster.body)) return;
  const JointedState& jointed = bodies_.jointed[cluster.body];
  const Velocity jump = jointed.last_change - jointed.lag * 2;
  const Vec6 impulse = bodies_.MomentumOf(cluster.body, jump);
  const double energy = Dot(impulse, ToVec6(jump)) / 2;
  const double speed = Length(jump.linear) + Length(jump.angular) * bodies_.mass[cluster.body].max_extent;
  const double weight = Length(context_.settings.gravity) * context_.settings.step;
  if (speed < tuning::kMinJerk * weight || energy <= CapacityOf(index)) return;
  loads_.Begin(cluster);
  if (!loads_.AddJoints()) return;
  const double blow = loads_.Normalise() * context_.settings.step / bodies_.activity[cluster.body].multiplier;
  Deliver(index, {kIrresistible * 2 * energy / blow, kIrresistible, energy});
}

}  // namespace tumble
