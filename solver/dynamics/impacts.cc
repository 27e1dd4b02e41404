#include "solver/dynamics/impacts.h"

#include <algorithm>
#include <cmath>

#include "solver/dynamics/contact_masses.h"

namespace tumble {

namespace {

double ThinnerActive(const Bodies& bodies, const Contact& contact) {
  const auto thickness = [&](int body) {
    return bodies.IsActive(body) ? Thickness(bodies.traits[body].collider) : Bodies::kFarthest;
  };
  return std::min(thickness(contact.a), thickness(contact.b));
}

}  // namespace

Impacts::Impacts(World& world) : world_(world), blows_(world.bodies.size()) {}

std::span<const int> Impacts::Resolve() {
  struck_.clear();
  candidates_.swap(world_.closing);
  world_.closing.clear();
  for (int wave = 0; wave < tuning::kImpactWaves && !candidates_.empty(); ++wave) {
    SortUnique(candidates_);
    wave_.clear();
    for (const int index : candidates_) Consider(index);
    ShareTimes();
    SolveWave();
    RecordWave();
    candidates_.clear();
    for (const int body : wave_bodies_) {
      const bool dull = world_.bodies.activity[body].crowded != 0 && !blows_[body].sharp;
      if (!dull || wave + 1 < tuning::kDullImpactWaves) FindCandidates(body, candidates_);
    }
  }
  SortUnique(struck_);
  for (const int body : struck_) world_.bodies.UpdatePace(body);
  return struck_;
}

void Impacts::Strike(int body, Velocity kick, double seconds) {
  Bodies& bodies = world_.bodies;
  // Its supports hold it until that moment, though the contact pass will see it leave at once.
  kick += bodies.Carried(body) * ((seconds - blows_[body].time) * bodies.activity[body].level / world_.settings.step);
  Velocity& velocity = bodies.motion[body].velocity;
  kick = bodies.handling[body].Limited(velocity + kick) - velocity;
  velocity += kick;
  RecordKick(body, kick, seconds);
  bodies.UpdatePace(body);
  FindCandidates(body, world_.closing);
}

void Impacts::Lead(int body, const Displacement& path, double seconds) {
  RecordKick(body, {}, seconds);
  blows_[body].shift = path;
  Drift(world_.bodies.motion[body].velocity, -seconds, blows_[body].shift);
}

void Impacts::ShiftStruckBodies() {
  for (const int body : shifted_) {
    Displacement& displacement = world_.bodies.motion[body].displacement;
    displacement.position += blows_[body].shift.position;
    displacement.turn += blows_[body].shift.turn;
    blows_[body] = {};
    if (world_.bodies.directed()) world_.bodies.kicks[body] = {};
  }
  shifted_.clear();
}

// Rules out what it can without reading a row, which is spread over many cache lines.
void Impacts::FindCandidates(int body, std::vector<int>& candidates) const {
  const Bodies& bodies = world_.bodies;
  const double own_swing_speed = bodies.SwingSpeed(body);
  for (const Link& link : world_.pairs.LinksOf(body)) {
    const Pair& pair = world_.pairs.pair(link.pair);
    if (pair.contact == kNone) continue;
    const double swing_speed = bodies.SwingSpeed(link.other);
    if (world_.ClosingSpeed(pair, pair.axis) + own_swing_speed + swing_speed <= world_.settings.slowest_bounce)
      continue;
    world_.ForEachContactIn(pair, [&](int contact) { candidates.push_back(contact); });
  }
}

void Impacts::Consider(int index) {
  const Contact& contact = world_.contacts[index];
  if (contact.points == 0 || contact.frozen != 0) return;
  const Bodies& bodies = world_.bodies;
  const WorldSettings& settings = world_.settings;
  const Motion& a = bodies.motion[contact.a];
  const Motion& b = bodies.motion[contact.b];
  const ContactRow row = world_.contacts.Read(index);
  const RelativeMotion velocity = Relative(row, a.velocity, b.velocity);
  const auto fast = [&](const RowPoint& point) { return velocity.AlongNormalAt(point) < -settings.slowest_bounce; };
  const auto points = std::span(row.points).first(contact.points);
  if (std::ranges::none_of(points, fast)) return;

  const auto shifted = [&](int body) {
    const Displacement& now = bodies.motion[body].displacement;
    return Displacement{now.position + blows_[body].shift.position, now.turn + blows_[body].shift.turn};
  };
  const auto fall = [&](int body) {
    return bodies.IsActive(body) && bodies.IsInFlight(body) ? Dot(world_.Acceleration(body), row.normal) : 0;
  };
  const RelativeMotion moved = Relative(row, shifted(contact.a), shifted(contact.b));
  const double acceleration = fall(contact.b) - fall(contact.a);
  const Mat3 axes = AxesOf(row);
  const bool locked = bodies.traits[contact.a].locked || bodies.traits[contact.b].locked;
  const auto axis_at = [&](Vec3 offset, Vec3 direction) {
    Axis axis = {direction, {Cross(row.a.arm + offset, direction), Cross(row.b.arm + offset, direction)}, {}, 0, 0, 0};
    axis.turn = {row.a.inverse_inertia * axis.lever[0], row.b.inverse_inertia * axis.lever[1]};
    const double linear = locked ? Dot(Scale(direction, InverseMassByAxis(bodies, contact)), direction)
                                 : row.a.inverse_mass + row.b.inverse_mass;
    const double inverse_mass = linear + Dot(axis.lever[0], axis.turn[0]) + Dot(axis.lever[1], axis.turn[1]);
    axis.mass = 1 / (locked ? std::max(inverse_mass, LeastInverseMass(row)) : inverse_mass);
    return axis;
  };

  Impact impact;
  impact.points = 0;
  impact.time = 1.5 * settings.step;
  Vec3 centre{};
  double fastest = 0;
  for (const RowPoint& point : points) {
    const double speed = velocity.AlongNormalAt(point);
    const double gap = moved.GapAt(point);
    if (!fast(point) || gap + (speed + std::min(acceleration, 0.0) * settings.step) * settings.step > 0) continue;
    const double time = 2 * gap / (std::sqrt(std::max(0.0, speed * speed - 2 * acceleration * gap)) - speed);
    const Vec3 offset = OffsetOf(point, axes);
    impact.time = std::min(impact.time, time);
    impact.normals[impact.points] = axis_at(offset, row.normal);
    impact.normals[impact.points++].target = speed;
    centre += offset;
    fastest = std::max(fastest, -speed);
  }
  if (impact.points == 0) return;

  impact.time = std::max({impact.time, blows_[contact.a].time, blows_[contact.b].time});
  const double gained = acceleration * impact.time;
  for (Axis& normal : std::span(impact.normals).first(impact.points)) {
    normal.target = -contact.bounce * (normal.target + gained) - gained;
  }
  centre = centre / impact.points;
  impact.tangents = {axis_at(centre, axes[1]), axis_at(centre, axes[2])};
  impact.bodies = {contact.a, contact.b};
  impact.inverse_mass = {row.a.inverse_mass, row.b.inverse_mass};
  impact.locked = locked;
  impact.concave = !IsConvex(bodies.traits[contact.a].collider) || !IsConvex(bodies.traits[contact.b].collider);
  impact.sharp = contact.bounce >= tuning::kLivelyBounce ||
                 fastest * settings.step > tuning::kSharpBlow * ThinnerActive(bodies, contact);
  impact.friction = row.friction.coefficient;
  const bool crowded = bodies.activity[contact.a].crowded != 0 || bodies.activity[contact.b].crowded != 0;
  impact.tolerance = fastest * (crowded ? tuning::kCrowdImpactTolerance : tuning::kImpactTolerance);
  impact.solved_at = -1;
  wave_.push_back(impact);
}

// The contacts of a concave pair may form a wedge, whose great impulses all but cancel. At different times they would
// not, and would shift the bodies far.
void Impacts::ShareTimes() {
  paired_.clear();
  for (Impact& impact : wave_) {
    if (impact.concave) paired_.push_back(&impact);
  }
  std::ranges::sort(paired_, {}, [](const Impact* impact) { return std::pair(impact->bodies, impact->time); });
  for (std::size_t i = 1; i < paired_.size(); ++i) {
    if (paired_[i]->bodies == paired_[i - 1]->bodies) paired_[i]->time = paired_[i - 1]->time;
  }
}

// Gauss-Seidel, which goes back only to the impacts whose bodies changed.
void Impacts::SolveWave() {
  bool changed = true;
  for (int iteration = 0; changed && iteration < tuning::kImpactIterations; ++iteration) {
    changed = false;
    for (Impact& impact : wave_) {
      const auto [a, b] = impact.bodies;
      if (impact.solved_at > std::max(blows_[a].changed_at, blows_[b].changed_at)) continue;
      impact.solved_at = ++clock_;
      if ((impact.locked ? SolveOnce<true>(impact) : SolveOnce<false>(impact)) <= impact.tolerance) continue;
      changed = true;
      for (const int body : impact.bodies) {
        if (world_.bodies.IsActive(body)) blows_[body].changed_at = clock_;
      }
    }
  }
}

// Returns the largest change of speed that it made.
template <bool kLocked>
double Impacts::SolveOnce(Impact& impact) {
  Velocity a = world_.bodies.motion[impact.bodies[0]].velocity;
  Velocity b = world_.bodies.motion[impact.bodies[1]].velocity;
  const auto wanted = [&](const Axis& axis, double mass) {
    const double speed =
        Dot(b.linear - a.linear, axis.direction) + Dot(b.angular, axis.lever[1]) - Dot(a.angular, axis.lever[0]);
    return axis.impulse - mass * (speed - axis.target);
  };
  double largest = 0;
  const auto apply = [&](Axis& axis, double impulse) {
    const double change = impulse - axis.impulse;
    axis.impulse = impulse;
    const auto push = [&](int side) {
      const Vec3 free = axis.direction * (change * impact.inverse_mass[side]);
      return kLocked ? world_.bodies.Unlocked(impact.bodies[side], free) : free;
    };
    a = {a.linear - push(0), a.angular - axis.turn[0] * change};
    b = {b.linear + push(1), b.angular + axis.turn[1] * change};
    largest = std::max(largest, std::abs(change) / axis.mass);
  };

  double load = 0;
  for (Axis& normal : std::span(impact.normals).first(impact.points)) {
    apply(normal, std::max(0.0, wanted(normal, normal.mass)));
    load += normal.impulse;
  }
  const double mass = std::min(impact.tangents[0].mass, impact.tangents[1].mass);
  const double x = wanted(impact.tangents[0], mass);
  const double y = wanted(impact.tangents[1], mass);
  const double limit = impact.friction * load;
  const double share = x * x + y * y > limit * limit ? limit / std::sqrt(x * x + y * y) : 1;
  apply(impact.tangents[0], x * share);
  apply(impact.tangents[1], y * share);

  world_.bodies.motion[impact.bodies[0]].velocity = a;
  world_.bodies.motion[impact.bodies[1]].velocity = b;
  return largest;
}

void Impacts::RecordWave() {
  const std::int64_t wave = ++clock_;
  wave_bodies_.clear();
  for (const Impact& impact : wave_) {
    for (const int side : {0, 1}) {
      const int body = impact.bodies[side];
      if (!world_.bodies.IsActive(body)) continue;
      Velocity kick{};
      const auto add = [&](const Axis& axis) {
        const double impulse = side == 0 ? -axis.impulse : axis.impulse;
        kick.linear += axis.direction * (impulse * impact.inverse_mass[side]);
        kick.angular += axis.turn[side] * impulse;
      };
      std::ranges::for_each(std::span(impact.normals).first(impact.points), add);
      std::ranges::for_each(impact.tangents, add);

      kick.linear = world_.bodies.Unlocked(body, kick.linear);
      RecordKick(body, kick, impact.time);
      Blow& blow = blows_[body];
      blow.sharp = blow.sharp || impact.sharp;
      if (std::exchange(blow.wave, wave) != wave) wave_bodies_.push_back(body);
    }
  }
  if (world_.bodies.directed()) {
    for (const int body : wave_bodies_) RecordKick(body, world_.bodies.LimitVelocity(body), blows_[body].time);
  }
  struck_.insert(struck_.end(), wave_bodies_.begin(), wave_bodies_.end());
}

// `kick` is already in the body's velocity.
inline void Impacts::RecordKick(int body, const Velocity& kick, double time) {
  world_.bodies.coasting[body] += kick;
  Blow& blow = blows_[body];
  Drift(kick, -time, blow.shift);
  blow.time = std::max(blow.time, time);
  if (!std::exchange(blow.shifted, true)) shifted_.push_back(body);
  if (world_.bodies.directed()) world_.bodies.kicks[body] = {world_.bodies.kicks[body].sum + kick, blow.time};
}

}  // namespace tumble
