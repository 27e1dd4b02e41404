#include "solver/dynamics/contact_builder.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "solver/collision/narrow_phase.h"

namespace tumble {
namespace {

constexpr double kSameContactCosine = 0.9;  // A normal that turned more than this starts with no load.
constexpr double kNearGap = 0.005;          // Sizes.
constexpr double kUnusedGap = 1e30;

// Of a symmetric 2 by 2 matrix.
double LargerEigenvalue(double first, double second, double coupling_squared) {
  return (first + second) / 2 + std::sqrt(Square(first - second) / 4 + coupling_squared);
}

double Load(const ContactRow& row) {
  double load = 0;
  for (const RowPoint& point : row.points) load += point.impulse;
  return load;
}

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
  angular = axes * angular;
  return {Kick(row.a, -impulse, -angular), Kick(row.b, impulse, angular)};
}

// A passive body's thickness sets no tolerance: a floor may be a plane.
double PairSize(const Traits& a, const Traits& b) {
  if (a.role != Role::kActive) return b.size;
  return b.role != Role::kActive ? a.size : std::min(a.size, b.size);
}

class Builder {
 public:
  Builder(const World& world, const Pair& pair, BuiltContact& built)
      : world_(world),
        bodies_(world.bodies),
        a_(pair.a),
        b_(pair.b),
        old_(pair.contact == kNone ? nullptr : &world.contacts[pair.contact]),
        old_row_(old_ == nullptr ? ContactRow{} : world.contacts.Read(pair.contact)),
        contact_(built.contact),
        row_(built.row) {}

  void Build(Pair& pair, const Shove& shove, BuiltContact& built) {
    if (old_ != nullptr) FindFootholds();
    Collide(pair);
    if (HasCrossed()) return KeepOld(built);
    contact_ = {.a = a_, .b = b_, .points = static_cast<std::int16_t>(manifold_.count), .size = encounter_.size};
    contact_.turns = {bodies_.motion[a_].displacement.turn, bodies_.motion[b_].displacement.turn};
    built.carry_change = {};
    if (manifold_.count > 0) {
      row_ = {};
      row_.friction.slipping = 1;  // The pass then sets the anchor to match the impulse.
      row_.normal = manifold_.normal;
      row_.tangent = Perpendicular(manifold_.normal);
      axes_ = AxesOf(row_);
      SetMaterial();
      SetLevel();
      const bool continues = old_ != nullptr && Dot(old_row_.normal, row_.normal) > kSameContactCosine;
      const RelativeMotion old_moved = continues ? Moved(old_row_) : RelativeMotion{};
      if (continues) InheritPoints(old_moved, shove);
      Forgive(shove.happened || (old_ != nullptr && old_->parting != 0));
      SetArms();
      SetPointMasses();
      SetFrictionMass();
      if (continues) InheritFriction();
      const RelativeMotion moved = Moved(row_);
      if (continues && old_row_.friction.slipping == 0) KeepGrip(old_moved.linear, moved);
      built.closing = SetGaps(moved);
      if (continues) built.carry_change = CarryOf(row_, contact_.points);
    }
    if (old_ == nullptr) return;
    const Carry before = CarryOf(old_row_, old_->points);
    Carry& change = built.carry_change;
    change = {{change.a.linear - before.a.linear, change.a.angular - before.a.angular},
              {change.b.linear - before.b.linear, change.b.angular - before.b.angular}};
  }

 private:
  RelativeMotion Moved(const ContactRow& row) const {
    return Relative(row, bodies_.motion[a_].displacement, bodies_.motion[b_].displacement);
  }

  Vec3 Offset() const { return bodies_.motion[b_].displacement.position - bodies_.motion[a_].displacement.position; }

  void FindFootholds() {
    const Mat3 axes = AxesOf(old_row_);
    for (int i = 0; i < old_->points; ++i) {
      footholds_[i] = {old_row_.b.arm + OffsetOf(old_row_.points[i], axes), old_row_.points[i].impulse > 0};
    }
  }

  void Collide(Pair& pair) {
    const Motion& a = bodies_.motion[a_];
    const Motion& b = bodies_.motion[b_];
    const Progress& progress_a = bodies_.progress[a_];
    const Progress& progress_b = bodies_.progress[b_];
    const WorldSettings& settings = world_.settings;
    const double margin = Margin(world_, a_, b_);
    const double pace = progress_a.pace + progress_b.pace;
    const double horizon = pace * settings.tick() > margin ? std::max(margin / pace, settings.step) : settings.tick();
    const Vec3 offset = Offset();
    encounter_ = {.a = bodies_.traits[a_].collider,
                  .b = bodies_.traits[b_].collider,
                  .axes_a = ToMatrix(progress_a.orientation),
                  .axes_b = ToMatrix(progress_b.orientation),
                  .offset = offset,
                  .approach = (b.velocity.linear - a.velocity.linear) * horizon,
                  .margin = margin,
                  .size = PairSize(bodies_.traits[a_], bodies_.traits[b_]),
                  .footholds = std::span(footholds_).first(Load(old_row_) > 0 ? old_->points : 0)};
    manifold_ = CollideAhead(encounter_, (bodies_.SwingSpeed(a_) + bodies_.SwingSpeed(b_)) * horizon);
    pair.axis = manifold_.normal;
    pair.clearance = manifold_.separation - Dot(manifold_.normal, offset) + progress_a.swing + progress_b.swing;
  }

  // A thin body can be pressed past the middle of another. The nearest way out then leads through to the wrong side.
  bool HasCrossed() const {
    if (old_ == nullptr || old_->parting != 0 || Dot(old_row_.normal, manifold_.normal) > -kSameContactCosine)
      return false;
    const RelativeMotion moved = Moved(old_row_);
    return std::ranges::any_of(std::span(old_row_.points).first(old_->points),
                               [&](const RowPoint& point) { return moved.GapAt(point) < 0; });
  }

  void KeepOld(BuiltContact& built) const { built = {*old_, old_row_, {}, true}; }

  void SetMaterial() {
    const Traits& a = bodies_.traits[a_];
    const Traits& b = bodies_.traits[b_];
    row_.friction.coefficient =
        a.friction < 0 || a.friction == b.friction ? b.friction : std::sqrt(a.friction * b.friction);
    row_.sticky_gap = tuning::kStickyGap * contact_.size;
    contact_.bounce = std::max(a.bounce, b.bounce);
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
  void Forgive(bool parting) {
    for (int i = 0; i < manifold_.count; ++i) {
      const double depth = -manifold_.points[i].gap;
      double& forgiven = contact_.forgiven[i];
      forgiven = std::max(0.0, parting ? depth - compression_[i] : std::min(forgiven, depth));
      if (parting && forgiven > tuning::kPartedDepth * contact_.size) contact_.parting = 1;
    }
  }

  // Each point's share of the load, or with no load yet, of the nearest points'.
  std::array<double, kMaxContactPoints> Shares() const {
    const bool loaded = Load(row_) > 0;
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
  Vec3 OldCentre() const { return old_row_.b.arm + Cross(TurnOf(1), old_row_.b.arm) + Bend(1, old_row_.b.arm); }

  // Friction moves the centre of pressure, so a centre that follows it at once can make a wedged body buzz.
  Vec3 CentreLag(Vec3 centre_of_pressure) const {
    Vec3 back = OldCentre() - centre_of_pressure;
    back -= row_.normal * Dot(back, row_.normal);
    return old_row_.friction.slipping == 0 ? back : back * (1 - tuning::kCentreFollow);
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
    if (Load(row_) > 0 && old_->points > 1) centre.arm_b += CentreLag(centre.arm_b);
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
      const Mass& mass = bodies_.mass[body];
      return RowBody{arm, mass.inverse_mass, RotateDiagonal(axes, mass.inverse_inertia)};
    };
    const ManifoldPoint centre = PlacePoints();
    const double gap_when_met = centre.gap + Dot(row_.normal, encounter_.offset - Offset());
    row_.a = describe(a_, encounter_.axes_a, centre.arm_b + encounter_.offset - row_.normal * gap_when_met);
    row_.b = describe(b_, encounter_.axes_b, centre.arm_b);
  }

  // What a unit impulse on one axis of the row does to the two bodies' spin.
  struct Lever {
    Vec3 a;
    Vec3 b;
    Vec3 turn_a;
    Vec3 turn_b;

    double On(const Lever& other) const { return Dot(turn_a, other.a) + Dot(turn_b, other.b); }
  };

  Lever LeverOf(Vec3 a, Vec3 b) const { return {a, b, row_.a.inverse_inertia * a, row_.b.inverse_inertia * b}; }
  Lever PushAlong(Vec3 direction) const { return LeverOf(Cross(row_.a.arm, direction), Cross(row_.b.arm, direction)); }
  Lever TurnAbout(Vec3 axis) const { return LeverOf(axis, axis); }
  double InverseMass() const { return row_.a.inverse_mass + row_.b.inverse_mass; }

  void SetPointMasses() {
    const Lever push = PushAlong(axes_[0]);
    if (manifold_.count == 1) {
      row_.points[0].mass = 1 / (InverseMass() + push.On(push));
      return;
    }
    const Lever x = TurnAbout(axes_[1]);
    const Lever y = TurnAbout(axes_[2]);
    row_.response = {InverseMass() + push.On(push), push.On(x), push.On(y), x.On(x), x.On(y), y.On(y)};
    for (RowPoint& point : std::span(row_.points).first(manifold_.count)) {
      const Vec3 unit = {1, point.about_tangent, point.about_bitangent};
      point.mass = 1 / Dot(unit, row_.response * unit);
    }
  }

  // The three axes share a mass, so it is the least that any mix of them has.
  void SetFrictionMass() {
    const Lever x = PushAlong(axes_[1]);
    const Lever y = PushAlong(axes_[2]);
    double inverse_mass = InverseMass() + LargerEigenvalue(x.On(x), y.On(y), Square(x.On(y)));
    if (manifold_.count > 1) {
      const Lever twist = TurnAbout(axes_[0] * row_.twist_radius);
      inverse_mass = LargerEigenvalue(inverse_mass, twist.On(twist), Square(twist.On(x)) + Square(twist.On(y)));
    }
    row_.friction.inverse_mass = inverse_mass;
    row_.friction.mass = 1 / inverse_mass;
  }

  // Keeps the same force and torque on the bodies though the centre has moved, as far as the limit allows.
  void InheritFriction() {
    const Mat3 old_axes = AxesOf(old_row_);
    const Vec3& old = old_row_.friction.impulse;
    const Vec3 slide = old_axes[1] * old.x + old_axes[2] * old.y;
    row_.friction.impulse = {Dot(slide, axes_[1]), Dot(slide, axes_[2]), 0};
    if (row_.twist_radius == 0) return;
    const double twist = old.z * old_row_.twist_radius + Dot(Cross(OldCentre() - row_.b.arm, slide), row_.normal);
    const double room = std::sqrt(std::max(0.0, Square(row_.friction.coefficient * Load(row_)) - LengthSquared(slide)));
    row_.friction.impulse.z = std::clamp(twist / row_.twist_radius, -room, room);
  }

  // Keeps static friction's stretch. The old row moved each body's point along a straight line, where it really went
  // along an arc: without that difference, a box on a turntable would spiral outwards.
  void KeepGrip(Vec3 old_slid, const RelativeMotion& moved) {
    const Vec3& old_anchor = old_row_.friction.anchor;
    const Vec3 stretch = AxesOf(old_row_) * Vec3{0, old_anchor.x + old_slid.y, old_anchor.y + old_slid.z} +
                         Bend(1, old_row_.b.arm) - Bend(0, old_row_.a.arm);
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
  Contact& contact_;
  ContactRow& row_;
  std::array<Foothold, kMaxContactPoints> footholds_;
  Encounter encounter_;
  Manifold manifold_;
  Mat3 axes_;                                            // Of the new row.
  std::array<double, kMaxContactPoints> compression_{};  // What the solver saw at each point before.
};

}  // namespace

void BuildContact(const World& world, Pair& pair, const Shove& shove, BuiltContact& built) {
  Builder(world, pair, built).Build(pair, shove, built);
}

}  // namespace tumble
