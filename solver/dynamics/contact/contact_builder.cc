#include "solver/dynamics/contact/contact_builder.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "solver/collision/box_box.h"
#include "solver/collision/compound_collision.h"
#include "solver/collision/escape.h"
#include "solver/collision/narrow_phase.h"
#include "solver/dynamics/contact/capsules_apart.h"
#include "solver/dynamics/contact/depenetration.h"
#include "solver/dynamics/contact/margins.h"
#include "solver/dynamics/contact/surface_velocity.h"
#include "solver/dynamics/pass_through.h"

namespace tumble {
namespace {

constexpr ContactFeatures kNoFeatures = {.surfaces = {kNone, kNone}};

// Fills in a pair's query, without cached points and without collider offsets. Returns how far rotation may move the
// two surfaces before the next update, in metres.
double SetQuery(const StepSettings& settings, const Bodies& bodies, const Pair& pair, CollisionQuery& query) {
  const auto set_axes = [&](int body, Mat3& axes) {
    const bool sphere = bodies.traits[body].collider.type == ColliderType::kSphere;
    axes = sphere ? kUnitMatrix : ToMatrix(bodies.state[body].orientation);
  };
  query.a = bodies.traits[pair.a].collider;
  query.b = bodies.traits[pair.b].collider;
  set_axes(pair.a, query.axes_a);
  set_axes(pair.b, query.axes_b);
  query.offset = bodies.Offset(pair.a, pair.b);
  query.margin = PairMargin(settings, bodies, pair.a, pair.b);
  query.size = PairSize(bodies.traits[pair.a], bodies.traits[pair.b]);
  query.loaded = false;
  query.cached_points = {};
  const double horizon = TimeToNextUpdate(settings, bodies, pair, query.margin);
  query.approach = (bodies.motion[pair.b].velocity.linear - bodies.motion[pair.a].velocity.linear) * horizon;
  return (bodies.RotationSpeed(pair.a) + bodies.RotationSpeed(pair.b)) * horizon;
}

CachedContact CachedContactOf(const ContactStore& contacts, const OldContact& old) {
  const Contact& contact = contacts[old.index];
  const RowFrame frame = old.row.Frame();
  const RelativeMotion moved = contacts.RelativeDisplacement(contact, frame);
  CachedContact cached = {frame.axes[0], -std::numeric_limits<double>::infinity(), old.loaded, contact.points};
  for (int i = 0; i < contact.points; ++i) {
    const RowPoint point = old.row.point(i);
    cached.cached_points[i] = frame.CachedPointOf(point);
    cached.depth = std::max(cached.depth, contact.penetration_offsets[i] - moved.GapAt(point));
  }
  return cached;
}

// Bodies that have crumbled into each other overlap at any new point too. Pushing that out would throw them.
void AddCrumbling(const ContactStore& contacts, const Pair& pair, Depenetration& depenetration) {
  contacts.ForEachIn(pair, [&](int index) {
    const Contact& contact = contacts[index];
    if (contact.crumbled != 0 &&
        std::ranges::max(contact.penetration_offsets) > tuning::kBrokenJointSlop * contact.size)
      depenetration.happened = depenetration.crumbled = true;
  });
}

// Whether the body rests on a round side that is not centred on its mass.
bool Rocks(const Bodies& bodies, int body, bool round, int points) {
  const Traits& traits = bodies.traits[body];
  const CompoundShape* compound = traits.collider.compound;
  const bool off_centre = compound != nullptr ? compound->off_centre : bodies.mass[body].max_extent > 0;
  return round && points <= 2 && off_centre && traits.role == Role::kActive;
}

// How far two colliders may move relative to each other before their contact must be rebuilt, in metres. It is at most
// the margin, because points beyond that were left out. It is 0 for a concave shape, where any motion may bring in a
// child shape that has no contact.
double MaxDrift(const CollisionQuery& query, double separation, const UpdateRules& rules) {
  if (!IsConvex(query.a) || !IsConvex(query.b)) return 0;
  const double size = query.size;
  const double excess = query.margin - tuning::kReuseMarginOffset * size;
  const double drift = std::clamp(excess, rules.reuse_drift * size, 2 * rules.max_margin * size);
  return std::min(query.margin, drift + std::max(separation, 0.0) / 2);
}

}  // namespace

[[gnu::flatten]] void ContactBuilder::Build(int pair_index, Depenetration& depenetration) {
  Pair& pair = pairs_.pair(pair_index);
  if (joints_.size() > 0) AddCrumbling(contacts_, pair, depenetration);
  TUMBLE_ASSERT(bodies_.traits[pair.a].collider.type <= bodies_.traits[pair.b].collider.type);
  if (bodies_.traits[pair.b].collider.compound != nullptr) {
    if (!TryCapsulesApart(settings_, bodies_, pair)) BuildCompound(pair_index, depenetration);
    return;
  }
  TUMBLE_ASSERT(boxes_ < kBatch && (pair.contact == kNone || contacts_[pair.contact].next == kNone));
  PairTest& test = tests_[boxes_];
  CollisionQuery& query = queries_[boxes_];
  test.pair = pair_index;
  test.depenetration = depenetration;
  PrepareTest(pair, test, query);
  if (query.a.type == ColliderType::kBox && query.b.type == ColliderType::kBox) {
    if (++boxes_ == kBatch) FlushBoxes();
    return;
  }
  Manifold manifold = Collide(query);
  FinishTest(test, query, manifold);
}

void ContactBuilder::EndContacts(int pair) {
  int order = 0;
  contacts_.ForEachIn(pairs_.pair(pair), [&](int contact) {
    QueueRow(pair, order++, OldContact::Of(contacts_, contact), {}, kNoFeatures, {});
  });
}

void ContactBuilder::Flush() {
  if (boxes_ > 0) FlushBoxes();
  for (int row_class = 0; row_class < std::ssize(queues_); ++row_class) {
    for (RowQueue& queue : queues_[row_class]) FlushRows(row_class, queue);
  }
}

void ContactBuilder::PrepareTest(const Pair& pair, PairTest& test, CollisionQuery& query) const {
  test.rotation_travel = SetQuery(settings_, bodies_, pair, query);
  test.centre_b = {};
  const Traits& a = bodies_.traits[pair.a];
  const Traits& b = bodies_.traits[pair.b];
  if (a.has_collider_offset || a.locked || b.has_collider_offset || b.locked) {
    const ColliderPose pose_a = bodies_.WorldColliderPose(pair.a);
    const ColliderPose pose_b = bodies_.WorldColliderPose(pair.b);
    query.axes_a = pose_a.axes;
    query.axes_b = pose_b.axes;
    query.offset += pose_b.centre - pose_a.centre;
    test.centre_b = pose_b.centre;
    Extrude(a.flat & b.flat, query);
  }
  test.old = OldContact::Of(contacts_, pair.contact);
  if (!test.old.loaded) return;

  const int points = contacts_[pair.contact].points;
  query.loaded = true;
  if (points < kMaxContactPoints) return;
  RowFrame frame = test.old.row.Frame();
  frame.arm_b -= test.centre_b;
  for (int i = 0; i < points; ++i) test.cached_points[i] = frame.CachedPointOf(test.old.row.point(i));
  query.cached_points = test.cached_points;
}

[[gnu::noinline]] void ContactBuilder::FlushBoxes() {
  const int count = std::exchange(boxes_, 0);
  CollideBoxes(std::span(queries_).first(count), manifolds_);
  for (int i = 0; i < count; ++i) FinishTest(tests_[i], queries_[i], manifolds_[i]);
}

void ContactBuilder::FinishTest(const PairTest& test, CollisionQuery& query, Manifold& manifold) {
  Pair& pair = pairs_.pair(test.pair);
  const Vec3 advanced = MakeSpeculative(query, test.rotation_travel, manifold);
  CacheSeparation(query, manifold.normal, manifold.separation, pair);
  if (HasPassedMiddle(pair, test.old.row, manifold, query.size)) {
    contacts_.impact_candidates[partition_].push_back(pair.contact);
    pending_.pairs_to_wake.push_back(test.pair);
    return;
  }
  if (bodies_.traits[pair.b].has_collider_offset) {
    for (ManifoldPoint& point : std::span(manifold.points).first(manifold.count)) point.arm_b += test.centre_b;
  }
  const std::array round = {query.a.type == ColliderType::kSphere, query.b.type == ColliderType::kSphere};
  QueueRow(test.pair, 0, test.old, manifold, {advanced, kNoFeatures.surfaces, round}, test.depenetration);
}

// A thin body can be pressed past the middle of another. The shortest way out then leads through to the wrong side, so
// the old contact and its normal are kept. A body that keys have pushed right through and well clear stays there.
bool ContactBuilder::HasPassedMiddle(const Pair& pair, const RowView& row, const Manifold& manifold,
                                     double size) const {
  if (pair.contact == kNone || Dot(row.normal(), manifold.normal) > -kSameContactCosine) return false;
  const Contact& contact = contacts_[pair.contact];
  if (manifold.separation > size || contact.depenetrating != 0) return false;
  const RelativeMotion moved = contacts_.RelativeDisplacement(contact, row.Frame());
  bool overlaps = false;
  for (int i = 0; i < contact.points; ++i) overlaps = overlaps || moved.GapAt(row.point(i)) < 0;
  return overlaps;
}

[[gnu::noinline]] void ContactBuilder::BuildCompound(int pair_index, Depenetration depenetration) {
  Pair& pair = pairs_.pair(pair_index);
  old_.clear();
  cached_contacts_.clear();
  contacts_.ForEachIn(pair, [&](int contact) {
    cached_contacts_.push_back(CachedContactOf(contacts_, old_.emplace_back(OldContact::Of(contacts_, contact))));
  });

  const Layers& layers = pairs_.layers();
  CompoundQuery query;
  query.rotation_travel = SetQuery(settings_, bodies_, pair, query.colliders);
  query.keeps_arms_of_a = Largest(bodies_.mass[pair.a].inverse_inertia) > Largest(bodies_.mass[pair.b].inverse_inertia);
  query.both_active = bodies_.IsActive(pair.a) && bodies_.IsActive(pair.b);
  query.last_axis = pair.axis;
  query.flat = bodies_.traits[pair.a].flat & bodies_.traits[pair.b].flat;
  query.cached_contacts = cached_contacts_;
  query.layers = layers.FiltersByPart(pair.a, pair.b) ? &layers : nullptr;
  query.bodies = {pair.a, pair.b};
  if (joints_.size() > 0) joints_.ListJoinedMembers(pair.a, pair.b, joined_);
  query.joined = joined_;
  query.witness = IsConvex(query.colliders.a) && IsConvex(query.colliders.b) ? &pair.witness : nullptr;
  if (bodies_.traits[pair.a].has_collider_offset) {
    const ColliderPose pose = bodies_.WorldColliderPose(pair.a);
    query.colliders.axes_a = pose.axes;
    query.colliders.offset -= pose.centre;
  }
  const double room = query.colliders.margin + query.colliders.size;
  const bool is_rigid = bodies_.traits[pair.a].role != Role::kKeyed && bodies_.traits[pair.b].role != Role::kKeyed;
  if (old_.empty() && is_rigid && query.flat == 0 && AreChildrenFartherThan(query.colliders, room)) {
    CacheSeparation(query.colliders, {}, -kInfiniteDistance, pair);
    pair.max_drift = room;
    return;
  }
  depenetration.escapes = BuildEscape(query, depenetration);
  const Separation separation =
      depenetration.escapes ? Separation{{}, -kInfiniteDistance} : CollideCompound(query, merged_manifolds_);
  CacheSeparation(query.colliders, separation.normal, separation.distance, pair);

  int order = 0;
  for (const auto& [manifold, features, cached, has_changed_points] : merged_manifolds_) {
    TUMBLE_ASSERT(cached < std::ssize(old_));
    const OldContact old = cached == kNone ? OldContact() : std::exchange(old_[cached], {});
    // A point that was left out has sunk in freely. Its spring would kick the body, and could keep it rocking for ever,
    // so that overlap becomes a penetration offset, which decays. In a pile it would only add to the overlap.
    const bool hides = has_changed_points && !bodies_.AreDebris(pair.a, pair.b) && !depenetration.happened &&
                       contacts_[old.index].depenetrating == 0;
    QueueRow(pair_index, order++, old, manifold, features,
             hides ? Depenetration{.happened = true, .slop = Bodies::kMaxDistance} : depenetration);
  }
  for (const OldContact& old : old_) {
    if (old.index != kNone) QueueRow(pair_index, order++, old, {}, kNoFeatures, depenetration);
  }
}

// While a body that was placed deep in a mesh is moved out, the pair has just one contact, which shows the way.
// It acts through the centre of the smaller body, so that it does not turn that.
bool ContactBuilder::BuildEscape(const CompoundQuery& query, const Depenetration& depenetration) {
  const CollisionQuery& both = query.colliders;
  const bool has_solid = HasSolidMesh(both.a) || HasSolidMesh(both.b);
  const auto is_terrain = [&](int side, const Collider& collider) {
    return !bodies_.IsActive(query.bodies[side]) && HasShell(collider);
  };
  const int lifted = is_terrain(0, both.a) ? 1 : is_terrain(1, both.b) ? -1 : 0;  // The sign of b's way up.
  if ((!has_solid && lifted == 0) || both.a.type == ColliderType::kPlane) return false;
  const bool continues =
      old_.size() == 1 && contacts_[old_[0].index].depenetrating != 0 && cached_contacts_[0].count == 1;
  if (!continues && (!depenetration.happened || depenetration.crumbled)) return false;
  Separation last{};
  if (continues) {
    last.normal = cached_contacts_[0].normal;
    last.distance = Dot(depenetration.relative, last.normal) - contacts_[old_[0].index].penetration_offsets[0];
  }
  const Vec3 up = NormalizedOr(settings_.gravity, {}) * -lifted;
  if (!has_solid && LengthSquared(up) == 0) return false;
  const std::optional<Separation> way = has_solid ? FindEscape(query, last) : FindLift(query, up, last);
  if (!way) return false;
  const Vec3 arm_b =
      query.keeps_arms_of_a ? way->normal * way->distance - bodies_.Offset(query.bodies[0], query.bodies[1]) : Vec3{};
  merged_manifolds_.assign(
      1, {{way->normal, way->distance, 1, {{{arm_b, way->distance}}}}, kNoFeatures, continues ? 0 : kNone});
  return true;
}

void ContactBuilder::CacheSeparation(const CollisionQuery& query, Vec3 axis, double separation, Pair& pair) const {
  KeepAxis(bodies_, axis, separation, pair);
  pair.max_drift = MaxDrift(query, separation, RulesFor(bodies_.AreDebris(pair.a, pair.b)));
}

// Queues a row to replace `old`. A manifold with no points ends `old` instead.
[[gnu::flatten, gnu::noinline]] void ContactBuilder::QueueRow(int pair, int order, const OldContact& old,
                                                              const Manifold& manifold, const ContactFeatures& features,
                                                              const Depenetration& depenetration) {
  TUMBLE_ASSERT(manifold.count >= 0 && manifold.count <= kMaxContactPoints);
  if (old.index == kNone) {
    if (manifold.count == 0) return;
    const int near_miss = NearMissBody(pairs_.pair(pair), manifold);
    if (near_miss != kNone) return pending_.updates_every_substep.push_back(near_miss);
  }
  UpdateIfPivoting(pair, old, manifold, features);
  RowTarget target = {pair, order, old.index, kNone};
  Contact& contact = ContactToEdit(target, manifold.count);
  const auto& offsets = contact.penetration_offsets;
  const bool inherits = old.loaded || depenetration.happened || contact.depenetrating != 0 ||
                        offsets[0] + offsets[1] + offsets[2] + offsets[3] > 0;
  const int old_count = inherits ? contact.points : 0;
  const int row_class = ClassOf(std::max(manifold.count, old_count));
  RowQueue& queue = queues_[row_class][old_count > 0 ? 1 : 0];
  TUMBLE_ASSERT(queue.count < kBatch && (old_count == 0 || old.index != kNone));
  queue.targets[queue.count] = target;

  RowRequest& request = queue.requests[queue.count];
  request.a = contact.a;
  request.b = contact.b;
  request.params.old_count = old_count;
  request.row = old.row;
  if (old_count > 0) {
    request.old_row = old.row;
    request.old_rotations = contact.rotations;
    request.penetration_offsets.values = offsets;
  }
  SetParameters(manifold, features, depenetration, contact, request);
  // A sudden drop of the limit would leave the rest of a jam's forces unopposed for a step.
  double& max_impulse = request.params.max_impulse;
  for (int i = 0; max_impulse < Bodies::kMaxDistance && i < old_count; ++i)
    max_impulse = std::max(max_impulse, old.row.point(i).impulse * tuning::kUnloadingRate);
  const double surface_closing =
      settings_.long_rows ? SetSurfaceVelocity(pairs_.pair(pair), manifold, features, request) : 0;
  // Most contacts are too slow and shallow for fine steps or a probe, as their bodies' own speeds already show.
  const double travel =
      (bodies_.state[contact.a].surface_speed + bodies_.state[contact.b].surface_speed) * settings_.step;
  const double thickness = std::min(bodies_.traits[contact.a].thickness, bodies_.traits[contact.b].thickness);
  if (travel - manifold.separation > tuning::kWatchedDepth / 2 * thickness && manifold.count > 0 &&
      !depenetration.escapes)
    CheckMotion(pairs_.pair(pair), manifold, features, {surface_closing, contact.size, thickness, old.loaded});
  if (manifold.count == 0) {
    request.points = {};
  } else {
    for (int i = 0; i < kMaxContactPoints; ++i) request.points[i] = manifold.points[std::min(i, manifold.count - 1)];
  }
  contact.points = static_cast<std::int16_t>(manifold.count);
  contact.round = features.round;
  contact.rotations = {bodies_.motion[request.a].displacement.rotation,
                       bodies_.motion[request.b].displacement.rotation};
  if (++queue.count == kBatch) FlushRows(row_class, queue);
}

// Returns how fast the surfaces' own motion closes the contact, in m/s.
double ContactBuilder::SetSurfaceVelocity(Pair& pair, const Manifold& manifold, const ContactFeatures& features,
                                          RowRequest& request) const {
  Velocity& velocity = request.surface_velocity = {};
  if (manifold.count == 0) return 0;
  const Vec3 arm_b = manifold.points[0].arm_b;
  velocity = SurfaceVelocity(bodies_, pair, manifold, features.advanced, request.params.size);
  const Vec3 wedge = WedgeVelocity(bodies_, pair, manifold.normal, arm_b);
  velocity.linear += wedge;
  if (LengthSquared(wedge) > 0) request.params.depenetrating = 1;
  // Keys may change these velocities at any moment, so the contact must not be reused.
  if (LengthSquared(wedge) > 0 || bodies_.DeformerOf(pair.a) != nullptr || bodies_.DeformerOf(pair.b) != nullptr)
    pair.max_drift = 0;
  return -Dot(velocity.linear + Cross(velocity.angular, arm_b), manifold.normal);
}

// For a contact that is fast or deep. It may need fine steps, and its bodies may pass through each other.
[[gnu::noinline]] void ContactBuilder::CheckMotion(const Pair& pair, const Manifold& manifold,
                                                   const ContactFeatures& features, const ContactMotion& motion) {
  const double closing = std::max(bodies_.ClosingSpeed(pair, manifold.normal) + motion.surface_closing, 0.0);
  if (const int multiplier =
          NeededMultiplier(settings_, bodies_, contacts_, pair, manifold, features, motion, closing)) {
    for (const int body : {pair.a, pair.b}) pending_.too_fast.emplace_back(multiplier, body);
  }
  const double approach = closing * bodies_.StepOf(pair.a, pair.b, settings_);
  if (approach - manifold.separation < tuning::kWatchedDepth * motion.thickness) return;
  const auto deepest = std::ranges::min(std::span(manifold.points).first(manifold.count), {}, &ManifoldPoint::gap);
  const Vec3 arm_a = manifold.ArmOfA(deepest, bodies_.Offset(pair.a, pair.b), features.advanced);
  AddProbe(bodies_, pair.a, pair.b, arm_a, manifold.normal, pending_.probes);
  AddProbe(bodies_, pair.b, pair.a, deepest.arm_b, -manifold.normal, pending_.probes);
}

// While a body rocks on a round side or tips over an edge, the lever arm of its support keeps changing. An outdated one
// would change the body's energy, so such a contact is rebuilt in every step.
inline void ContactBuilder::UpdateIfPivoting(int index, const OldContact& old, const Manifold& manifold,
                                             const ContactFeatures& features) {
  Pair& pair = pairs_.pair(index);
  const int tipping = old.loaded ? contacts_.TippingBodyOf(contacts_[old.index], old.row) : kNone;
  if (tipping == kNone && !features.round[0] && !features.round[1]) return;
  for (const int side : {0, 1}) {
    const int body = side == 0 ? pair.a : pair.b;
    const bool tips = body == tipping && bodies_.RotationSpeed(body) > 0;
    const bool rocks = Rocks(bodies_, body, features.round[side], manifold.count) && contacts_.CountOf(body) <= 2;
    if (!tips && !rocks) continue;
    pending_.updates_every_substep.push_back(body);
    pair.max_drift = 0;
  }
}

// If one body has never woken, and the other moves but cannot reach it in this substep, returns the other. Else kNone.
int ContactBuilder::NearMissBody(const Pair& pair, const Manifold& manifold) const {
  const int other = bodies_.HasNeverWoken(pair.a) ? pair.b : bodies_.HasNeverWoken(pair.b) ? pair.a : kNone;
  if (other == kNone || !bodies_.Moves(other)) return kNone;
  const double step = bodies_.StepOf(other, settings_);
  const double speed = std::max(bodies_.ClosingSpeed(pair, manifold.normal), 0.0) + bodies_.RotationSpeed(other) +
                       2 * bodies_.SurfaceAcceleration(other, settings_) * step;
  const double size = PairSize(bodies_.traits[pair.a], bodies_.traits[pair.b]);
  return manifold.separation > tuning::kClosedGap * size + speed * step ? other : kNone;
}

[[gnu::noinline]] Contact ContactBuilder::NewContact(const Pair& pair) const {
  return {.a = pair.a,
          .b = pair.b,
          .multiplier = std::max(bodies_.activity[pair.a].multiplier, bodies_.activity[pair.b].multiplier),
          .frozen = static_cast<std::uint8_t>(bodies_.IsAwake(pair.a) || bodies_.IsAwake(pair.b) ? 0 : 1),
          .size = PairSize(bodies_.traits[pair.a], bodies_.traits[pair.b])};
}

// Returns the stored contact if a row of `points` points fits its slot, or else a copy in the pending changes.
Contact& ContactBuilder::ContactToEdit(RowTarget& target, int points) {
  if (target.old != kNone && points > 0 && ClassOf(points) == ClassOf(contacts_[target.old].points)) {
    return contacts_[target.old];
  }
  if (target.old == kNone) ++pending_.new_contacts;
  target.change = static_cast<int>(pending_.changes.size());
  const Contact contact = target.old == kNone ? NewContact(pairs_.pair(target.pair)) : contacts_[target.old];
  pending_.changes.push_back({target.pair, target.order, target.old, false, {}, contact});
  return pending_.changes.back().contact;
}

void ContactBuilder::SetParameters(const Manifold& manifold, const ContactFeatures& features,
                                   const Depenetration& depenetration, Contact& contact, RowRequest& request) const {
  const auto material_at = [this](int body, int surface) -> const Material& {
    return surface == kNone ? bodies_.traits[body].material : surfaces_[surface].material;
  };
  const Material& a = material_at(contact.a, features.surfaces[0]);
  const Material& b = material_at(contact.b, features.surfaces[1]);
  contact.bounce = Combined(a.bounce, b.bounce, settings_.bounce_combine);
  const bool depenetrating =
      (depenetration.happened || contact.depenetrating != 0) && CanDepenetrate(bodies_, contact, manifold.normal);
  RowParametersOf<double>& params = request.params;
  params.normal = manifold.normal;
  params.advanced = features.advanced;
  params.depenetration = depenetration.relative;
  params.count = manifold.count;
  params.size = contact.size;
  params.friction = Combined(a.friction, b.friction, settings_.friction_combine);
  if (depenetration.escapes && !(bodies_.IsActive(contact.a) && bodies_.IsActive(contact.b)))
    params.friction = std::max(params.friction, tuning::kBuriedFriction);
  params.static_friction =
      settings_.long_rows
          ? std::max(Combined(a.static_friction, b.static_friction, settings_.friction_combine), params.friction)
          : 0;
  params.rolling_lever = std::max(a.rolling_friction, b.rolling_friction);
  params.closing_speed = MinBounceSpeed(settings_, bodies_, contact, manifold.normal) / 2;
  params.relax_speed = bodies_.AreDebris(contact.a, contact.b) ? tuning::kDebrisRelaxSpeed : tuning::kRelaxSpeed;
  params.max_impulse = MaxImpulse(settings_, bodies_, contact);
  if (IsCrushedByKeys(bodies_, contact.a, contact.b, manifold, contact.size))
    params.closing_speed = Bodies::kMaxDistance;
  params.closing_time = settings_.LookAheadAt(contact.multiplier);
  params.multiplier = contact.multiplier;
  params.depenetrating = depenetrating ? 1 : 0;
  if (depenetration.crumbled) contact.crumbled = 1;
  params.slop = contact.crumbled != 0 ? Bodies::kMaxDistance : depenetration.slop;
  params.locked = bodies_.traits[contact.a].locked || bodies_.traits[contact.b].locked ? 1 : 0;
  params.round = {features.round[0] ? 1.0 : 0.0, features.round[1] ? 1.0 : 0.0};
}

[[gnu::noinline]] void ContactBuilder::FlushRows(int row_class, RowQueue& queue) {
  const int count = std::exchange(queue.count, 0);
  if (count == 0) return;
  for (int i = 0; i < count; ++i) {
    if (queue.targets[i].change == kNone) continue;
    ContactChange& change = pending_.changes[queue.targets[i].change];
    queue.requests[i].row = change.row =
        pending_.rows.Allocate(FieldRange::For(kClassPoints[ClassOf(change.contact.points)], settings_.long_rows));
  }
  build_rows_(settings_, bodies_, row_class, std::span(queue.requests).first(count));
  for (int i = 0; i < count; ++i) FinishRow(queue.requests[i], queue.targets[i]);
}

inline void ContactBuilder::FinishRow(const RowRequest& request, const RowTarget& target) {
  if (request.params.old_count > 0) {
    RecordWarmStart(request.a, target.old, request.warm_start_change.a);
    RecordWarmStart(request.b, target.old, request.warm_start_change.b);
  }
  const bool in_place = target.change == kNone;
  Contact& contact = in_place ? contacts_[target.old] : pending_.changes[target.change].contact;
  if (!request.movable) {  // The contact ends.
    if (in_place) pending_.changes.push_back({target.pair, target.order, target.old, false, {}, contact});
    Contact& ended = in_place ? pending_.changes.back().contact : contact;
    ended.points = 0;
    return;
  }
  contact.penetration_offsets = request.penetration_offsets.values;
  contact.depenetrating = request.depenetrating ? 1 : 0;
  if (request.depenetrating) contact.crumbled = 0;
  if (contact.points > 0 && (target.old == kNone || contact.frozen != 0)) pending_.pairs_to_wake.push_back(target.pair);
  if (!in_place) {
    pending_.changes[target.change].is_candidate = request.is_candidate;
    return;
  }
  if (request.is_candidate) contacts_.impact_candidates[partition_].push_back(target.old);
  if (request.depenetrating) pending_.depenetrating.push_back(target.old);
}

inline void ContactBuilder::RecordWarmStart(int body, int contact, const Velocity& change) {
  if (LengthSquared(change.linear) + LengthSquared(change.angular) == 0) return;
  const int colour = contacts_[contact].colour;
  const WarmStartChange allowed = {body, contact, {bodies_.AllowedPart(body, change.linear), change.angular}};
  if (bodies_.partition[body] != partition_ || ContactStore::IsShared(colour))
    return pending_.other_warm_starts.push_back(allowed);
  pending_.own_warm_starts.Add(colour, allowed);
}

}  // namespace tumble
