#include "solver/dynamics/contact_builder.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "solver/collision/narrow_phase.h"
#include "solver/dynamics/contact_masses.h"
#include "solver/dynamics/locks.h"
#include "solver/dynamics/parting.h"

namespace tumble {
namespace {

constexpr double kNearGap = 0.005;  // Sizes.
constexpr double kUnusedGap = 1e30;

bool IsPlain(const Traits& traits) { return !traits.mounted && !traits.locked; }

class Builder {
 public:
  Builder(const World& world, const Pair& pair, int old, BuiltContact& built)
      : world_(world),
        bodies_(world.bodies),
        a_(pair.a),
        b_(pair.b),
        old_(old == kNone ? nullptr : &world.contacts[old]),
        old_row_(old_ == nullptr ? ContactRow{} : world.contacts.Read(old)),
        built_(built),
        contact_(built.contact),
        row_(built.row) {
    built.replaces = old;
    if (old_ != nullptr) FindFootholds(old_row_, std::span(footholds_).first(old_->points));
  }

  void Build(Pair& pair, const Shove& shove) {
    Collide(pair);
    if (HasCrossed()) return KeepOld();
    Finish({.surfaces = {kNone, kNone},
            .round = {encounter_.a.type == ColliderType::kSphere, encounter_.b.type == ColliderType::kSphere}},
           shove);
  }

  void Build(const Encounter& encounter, const Patch& patch, const Shove& shove) {
    encounter_ = encounter;
    encounter_.offset += patch.meeting.advanced;
    manifold_ = patch.manifold;
    Finish(patch.meeting, shove);
  }

 private:
  void Finish(const Meeting& meeting, const Shove& shove) {
    contact_ = {.a = a_,
                .b = b_,
                .points = static_cast<std::int16_t>(manifold_.count),
                .round = {static_cast<std::int16_t>(meeting.round[0]), static_cast<std::int16_t>(meeting.round[1])},
                .size = encounter_.size};
    contact_.turns = {bodies_.motion[a_].displacement.turn, bodies_.motion[b_].displacement.turn};
    built_.carry_change = {};
    built_.separation = manifold_.separation;
    if (manifold_.count > 0) FillRow(meeting, shove);
    if (old_ == nullptr) return;
    const Carry before = CarryOf(old_row_, old_->points);
    built_.carry_change = {built_.carry_change.a - before.a, built_.carry_change.b - before.b};
  }

  void FillRow(const Meeting& meeting, const Shove& shove) {
    row_ = {};
    row_.friction.slipping = 1;  // The pass then sets the anchor to match the impulse.
    row_.normal = manifold_.normal;
    row_.tangent = Perpendicular(manifold_.normal);
    axes_ = AxesOf(row_);
    SetMaterial(world_.MaterialAt(a_, meeting.surfaces[0]), world_.MaterialAt(b_, meeting.surfaces[1]));
    SetLevel();
    const bool continues = old_ != nullptr && Dot(old_row_.normal, row_.normal) > kSameContactCosine;
    const RelativeMotion old_moved = continues ? Moved(old_row_) : RelativeMotion{};
    if (continues) InheritPoints(old_moved, shove);
    Forgive((shove.happened || (old_ != nullptr && old_->parting != 0)) && CanPart(bodies_, contact_, row_.normal),
            shove.least_parted);
    SetArms();
    if (!SetMasses(bodies_, contact_, axes_, row_)) {
      contact_.points = 0;
      return;
    }
    if (continues) InheritFriction();
    const RelativeMotion moved = Moved(row_);
    if (continues && old_row_.friction.slipping == 0) KeepGrip(old_moved.linear, moved);
    built_.closing = SetGaps(moved);
    if (continues) built_.carry_change = CarryOf(row_, contact_.points);
  }

  RelativeMotion Moved(const ContactRow& row) const {
    return Relative(row, bodies_.motion[a_].displacement, bodies_.motion[b_].displacement);
  }

  void Collide(Pair& pair) {
    const double swing = SetEncounter(world_, pair, encounter_);
    encounter_.footholds = std::span(footholds_).first(TotalLoad(old_row_) > 0 ? old_->points : 0);
    manifold_ = IsPlain(bodies_.traits[a_]) && IsPlain(bodies_.traits[b_]) ? CollideAhead(encounter_, swing)
                                                                           : CollideMounted(swing);
    NoteAxis(bodies_, manifold_.normal, manifold_.separation, pair);
  }

  // Collides in the colliders' frames, and leaves the encounter and the manifold in the bodies'.
  [[gnu::noinline]] Manifold CollideMounted(double swing) {
    const Mount a = bodies_.WorldMount(a_);
    const Mount b = bodies_.WorldMount(b_);
    std::array<Foothold, kMaxContactPoints> footholds = footholds_;
    for (Foothold& foothold : std::span(footholds).first(encounter_.footholds.size())) foothold.arm_b -= b.centre;
    Encounter colliders = encounter_;
    colliders.axes_a = a.axes;
    colliders.axes_b = b.axes;
    colliders.offset += b.centre - a.centre;
    colliders.footholds = std::span(footholds).first(encounter_.footholds.size());
    Extrude(bodies_.traits[a_].flat & bodies_.traits[b_].flat, colliders);

    const Vec3 start = colliders.offset;
    Manifold manifold = CollideAhead(colliders, swing);
    encounter_.offset += colliders.offset - start;
    for (ManifoldPoint& point : std::span(manifold.points).first(manifold.count)) point.arm_b += b.centre;
    return manifold;
  }

  // A thin body can be pressed past the middle of another. The nearest way out then leads through to the wrong side.
  // One that was pushed right through and well clear, as keys can do, stays where it is.
  bool HasCrossed() const {
    if (manifold_.separation > encounter_.size) return false;
    if (old_ == nullptr || old_->parting != 0 || Dot(old_row_.normal, manifold_.normal) > -kSameContactCosine)
      return false;
    const RelativeMotion moved = Moved(old_row_);
    return std::ranges::any_of(std::span(old_row_.points).first(old_->points),
                               [&](const RowPoint& point) { return moved.GapAt(point) < 0; });
  }

  void KeepOld() const { built_ = {*old_, old_row_, {}, true, built_.replaces, manifold_.separation}; }

  void SetMaterial(const Material& a, const Material& b) {
    row_.friction.coefficient = Combined(a.friction, b.friction, Combine::kGeometricMean);
    row_.rolling.lever = std::max(a.rolling_friction, b.rolling_friction);
    row_.sticky_gap = tuning::kStickyGap * contact_.size;
    contact_.bounce = Combined(a.bounce, b.bounce, Combine::kMax);
  }

  void SetLevel() {
    contact_.level = std::max(bodies_.activity[a_].level, bodies_.activity[b_].level);
    contact_.frozen = bodies_.IsAwake(a_) || bodies_.IsAwake(b_) ? 0 : 1;
  }

  // Each old point hands its load to the nearest new one.
  void InheritPoints(const RelativeMotion& old_moved, const Shove& shove) {
    for (int i = 0; i < old_->points; ++i) {
      const RowPoint& old = old_row_.points[i];
      const Vec3 arm = footholds_[i].arm_b;
      int nearest = 0;
      double least = LengthSquared(manifold_.points[0].arm_b - arm);
      for (int j = 1; j < manifold_.count; ++j) {
        const double distance = LengthSquared(manifold_.points[j].arm_b - arm);
        nearest = distance < least ? j : nearest;
        least = std::min(least, distance);
      }
      row_.points[nearest].impulse += old.impulse;
      contact_.forgiven[nearest] = std::max(contact_.forgiven[nearest], old_->forgiven[i]);
      const double gap = old_moved.GapAt(old) - Dot(shove.relative, old_row_.normal);
      compression_[nearest] = std::max(compression_[nearest], -gap);
    }
  }

  // While parting, the solver sees only the compression that it made itself.
  void Forgive(bool parting, double least_parted) {
    for (int i = 0; i < manifold_.count; ++i) {
      const double depth = -manifold_.points[i].gap;
      double& forgiven = contact_.forgiven[i];
      forgiven = std::max(0.0, parting ? depth - compression_[i] : std::min(forgiven, depth));
      if (parting && forgiven > least_parted * contact_.size) contact_.parting = 1;
    }
  }

  // Each point's share of the load, or with no load yet, of the nearest points'.
  std::array<double, kMaxContactPoints> Shares() const {
    const bool loaded = TotalLoad(row_) > 0;
    const auto points = std::span(manifold_.points).first(manifold_.count);
    const double nearest = std::max(0.0, std::ranges::min(points, {}, &ManifoldPoint::gap).gap);
    std::array<double, kMaxContactPoints> shares{};
    double total = 0;
    for (int i = 0; i < manifold_.count; ++i) {
      shares[i] = loaded ? row_.points[i].impulse
                         : std::clamp(2 - (points[i].gap - nearest) / (kNearGap * contact_.size), 0.0, 1.0);
      total += shares[i];
    }
    for (double& share : shares) share /= total;
    return shares;
  }

  // Of a (0) or b (1), since the old row was built.
  Vec3 TurnOf(int side) const { return contact_.turns[side] - old_->turns[side]; }

  // How far that turn has taken the end of `arm` from a straight line.
  Vec3 Bend(int side, Vec3 arm) const { return Cross(TurnOf(side), Cross(TurnOf(side), arm)) / 2; }

  // Where b has carried the old row's centre.
  Vec3 OldCentre() const {
    const Vec3& arm = old_row_.b.arm;
    return contact_.round[1] != 0 ? arm : arm + Cross(TurnOf(1), arm) + Bend(1, arm);
  }

  // Friction moves the centre of pressure, so a centre that follows it at once can make a wedged body buzz.
  Vec3 CentreLag(Vec3 centre_of_pressure) const {
    Vec3 back = OldCentre() - centre_of_pressure;
    back -= row_.normal * Dot(back, row_.normal);
    const bool rolls = contact_.round[0] != 0 || contact_.round[1] != 0;
    return old_row_.friction.slipping == 0 && !rolls ? back : back * (1 - tuning::kCentreFollow);
  }

  // Puts the centre, where friction acts, at the centre of pressure.
  ManifoldPoint PlacePoints() {
    if (manifold_.count == 1) return manifold_.points[0];
    const std::array<double, kMaxContactPoints> shares = Shares();
    ManifoldPoint centre{};
    for (int i = 0; i < manifold_.count; ++i) {
      centre.arm_b += manifold_.points[i].arm_b * shares[i];
      centre.gap += manifold_.points[i].gap * shares[i];
    }
    if (TotalLoad(row_) > 0 && old_->points > 1) centre.arm_b += CentreLag(centre.arm_b);
    for (int i = 0; i < manifold_.count; ++i) {
      const Vec3 offset = TransposeTimes(axes_, manifold_.points[i].arm_b - centre.arm_b);
      row_.points[i].about_tangent = offset.z;
      row_.points[i].about_bitangent = -offset.y;
      row_.twist_radius += shares[i] * std::sqrt(Square(offset.y) + Square(offset.z));
    }
    return centre;
  }

  // Each arm ends on its own body's surface, where the two will meet.
  void SetArms() {
    const auto describe = [&](int body, const Mat3& axes, Vec3 arm) {
      return RowBody{arm, bodies_.mass[body].inverse_mass, InverseInertia(bodies_, body, axes)};
    };
    const ManifoldPoint centre = PlacePoints();
    const double gap_when_met = centre.gap + Dot(row_.normal, encounter_.offset - bodies_.Offset(a_, b_));
    row_.a = describe(a_, encounter_.axes_a, centre.arm_b + encounter_.offset - row_.normal * gap_when_met);
    row_.b = describe(b_, encounter_.axes_b, centre.arm_b);
  }

  // Keeps the same force and torque on the bodies though the centre has moved, as far as the limit allows.
  void InheritFriction() {
    const Mat3 old_axes = AxesOf(old_row_);
    const Vec3& old = old_row_.friction.impulse;
    const Vec3 slide = old_axes[1] * old.x + old_axes[2] * old.y;
    row_.friction.impulse = {Dot(slide, axes_[1]), Dot(slide, axes_[2]), 0};
    row_.rolling.impulse = old_row_.rolling.impulse;
    if (row_.twist_radius == 0) return;
    const double twist = old.z * old_row_.twist_radius + Dot(Cross(OldCentre() - row_.b.arm, slide), row_.normal);
    const double room =
        std::sqrt(std::max(0.0, Square(row_.friction.coefficient * TotalLoad(row_)) - LengthSquared(slide)));
    row_.friction.impulse.z = std::clamp(twist / row_.twist_radius, -room, room);
  }

  // Keeps static friction's stretch. The old row moved each body's point along a straight line, where it really went
  // along an arc: without that difference, a box on a turntable would spiral outwards. A ball's point of contact stays
  // put as the ball turns, and an arc there would steer one with side spin.
  void KeepGrip(Vec3 old_slid, const RelativeMotion& moved) {
    const auto bend = [&](int side, Vec3 arm) { return contact_.round[side] != 0 ? Vec3{} : Bend(side, arm); };
    const Vec3& old_anchor = old_row_.friction.anchor;
    const Vec3 stretch = AxesOf(old_row_) * Vec3{0, old_anchor.x + old_slid.y, old_anchor.y + old_slid.z} +
                         bend(1, old_row_.b.arm) - bend(0, old_row_.a.arm);
    FrictionOf<double>& friction = row_.friction;
    const double give = friction.inverse_mass * world_.settings.step / (contact_.level * Square(tuning::kStiffness));
    friction.anchor = {Dot(stretch, axes_[1]) - moved.linear.y, Dot(stretch, axes_[2]) - moved.linear.z,
                       -friction.impulse.z * give - moved.angular.x * row_.twist_radius};
    friction.slipping = 0;
  }

  // Returns whether a point may soon be an impact.
  bool SetGaps(const RelativeMotion& moved) {
    const RelativeMotion velocity = Relative(row_, bodies_.motion[a_].velocity, bodies_.motion[b_].velocity);
    bool closing = false;
    for (int i = 0; i < manifold_.count; ++i) {
      RowPoint& point = row_.points[i];
      const double gap = manifold_.points[i].gap + contact_.forgiven[i];
      const double speed = velocity.AlongNormalAt(point);
      point.gap = gap - moved.AlongNormalAt(point);
      closing = closing || (speed < -world_.settings.closing_speed && gap + speed * world_.settings.closing_time < 0);
    }
    for (int i = manifold_.count; i < kMaxContactPoints; ++i) row_.points[i].gap = kUnusedGap;
    return closing;
  }

  const World& world_;
  const Bodies& bodies_;
  const int a_;
  const int b_;
  const Contact* old_;
  const ContactRow old_row_;
  BuiltContact& built_;
  Contact& contact_;
  ContactRow& row_;
  std::array<Foothold, kMaxContactPoints> footholds_;
  Encounter encounter_;
  Manifold manifold_;
  Mat3 axes_;                                            // Of the new row.
  std::array<double, kMaxContactPoints> compression_{};  // What the solver saw at each point before.
};

}  // namespace

Carry CarryOf(const ContactRow& row, int points) {
  Vec3 impulse = {0, row.friction.impulse.x, row.friction.impulse.y};
  Vec3 angular = {row.friction.impulse.z * row.twist_radius, 0, 0};
  for (const RowPoint& point : std::span(row.points).first(points)) {
    impulse.x += point.impulse;
    angular += Vec3{0, point.about_tangent, point.about_bitangent} * point.impulse;
  }
  if (impulse.x == 0) return {};  // No load, so no friction either.
  const Mat3 axes = AxesOf(row);
  impulse = axes * impulse;
  angular = axes * angular + row.rolling.impulse;
  return {Kick(row.a, -impulse, -angular), Kick(row.b, impulse, angular)};
}

[[gnu::flatten]] void BuildContact(const World& world, Pair& pair, const Shove& shove, BuiltContact& built) {
  Builder(world, pair, pair.contact, built).Build(pair, shove);
}

[[gnu::flatten]] void BuildPatchContact(const World& world, const Pair& pair, const Encounter& encounter,
                                        const Patch& patch, int old, const Shove& shove, BuiltContact& built) {
  Builder(world, pair, old, built).Build(encounter, patch, shove);
}

}  // namespace tumble
