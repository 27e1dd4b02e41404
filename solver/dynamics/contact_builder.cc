#include "solver/dynamics/contact_builder.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "solver/collision/narrow_phase.h"

namespace tumble {
namespace {

constexpr double kSameContactCosine = 0.9;  // A normal that turned more than this starts with no load.
constexpr double kUnusedGap = 1e30;

double Load(const ContactRow& row) {
  double load = 0;
  for (const RowPoint& point : row.points) load += point.impulse;
  return load;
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
    Collide(pair);
    contact_ = {.a = a_, .b = b_, .points = static_cast<std::int16_t>(manifold_.count), .size = encounter_.size};
    built.carry_change = {};
    if (manifold_.count > 0) {
      row_ = {};
      row_.slide.slipping = row_.twist.slipping = 1;
      row_.normal = manifold_.normal;
      row_.tangent = Perpendicular(manifold_.normal);
      SetMaterial();
      SetLevel();
      const bool continues = old_ != nullptr && Dot(old_row_.normal, row_.normal) > kSameContactCosine;
      const RelativeMotion old_moved = continues ? Moved(old_row_) : RelativeMotion{};
      if (continues) InheritPoints(old_moved, shove);
      Forgive(shove.happened || (old_ != nullptr && old_->parting != 0));
      SetGeometry();
      const RelativeMotion moved = Moved(row_);
      if (continues) InheritFriction(old_moved, moved);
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

  void Collide(Pair& pair) {
    const Motion& a = bodies_.motion[a_];
    const Motion& b = bodies_.motion[b_];
    const Progress& progress_a = bodies_.progress[a_];
    const Progress& progress_b = bodies_.progress[b_];
    const WorldSettings& settings = world_.settings;
    const double margin = Margin(world_, a_, b_);
    const double pace = progress_a.pace + progress_b.pace;
    const double horizon = pace * settings.tick() > margin ? std::max(margin / pace, settings.step) : settings.tick();
    const Vec3 offset = b.displacement.position - a.displacement.position;
    encounter_ = {.a = bodies_.traits[a_].collider,
                  .b = bodies_.traits[b_].collider,
                  .axes_a = ToMatrix(progress_a.orientation),
                  .axes_b = ToMatrix(progress_b.orientation),
                  .offset = offset,
                  .approach = (b.velocity.linear - a.velocity.linear) * horizon,
                  .margin = margin,
                  .size = PairSize(bodies_.traits[a_], bodies_.traits[b_]),
                  .loaded = Load(old_row_) > 0};
    const auto swing = [&](int body, const Motion& motion) {
      return bodies_.mass[body].reach > 0 ? Length(motion.velocity.angular) * bodies_.mass[body].reach : 0;
    };
    manifold_ = CollideAhead(encounter_, (swing(a_, a) + swing(b_, b)) * horizon);
    pair.axis = manifold_.normal;
    pair.clearance = manifold_.separation - Dot(manifold_.normal, offset) + progress_a.swing + progress_b.swing;
  }

  void SetMaterial() {
    const Traits& a = bodies_.traits[a_];
    const Traits& b = bodies_.traits[b_];
    row_.friction = a.friction < 0 || a.friction == b.friction ? b.friction : std::sqrt(a.friction * b.friction);
    row_.sticky_gap = tuning::kStickyGap * contact_.size;
    contact_.bounce = std::max(a.bounce, b.bounce);
  }

  void SetLevel() {
    contact_.level = std::max(bodies_.activity[a_].level, bodies_.activity[b_].level);
    contact_.frozen = bodies_.IsAwake(a_) || bodies_.IsAwake(b_) ? 0 : 1;
  }

  // Each old point hands its load to the nearest new one.
  void InheritPoints(const RelativeMotion& old_moved, const Shove& shove) {
    const Vec3 bitangent = Cross(old_row_.normal, old_row_.tangent);
    for (int i = 0; i < old_->points; ++i) {
      const RowPoint& old = old_row_.points[i];
      const Vec3 arm = old_row_.b.arm + bitangent * old.about_tangent - old_row_.tangent * old.about_bitangent;
      int nearest = 0;
      double least = LengthSquared(manifold_.points[0].arm_b - arm);
      for (int j = 1; j < manifold_.count; ++j) {
        const double distance = LengthSquared(manifold_.points[j].arm_b - arm);
        nearest = distance < least ? j : nearest;
        least = std::min(least, distance);
      }
      row_.points[nearest].impulse += old.impulse;
      contact_.forgiven[nearest] = std::max(contact_.forgiven[nearest], old_->forgiven[i]);
      const double gap = old.gap + old_moved.AlongNormalAt(old) - Dot(shove.relative, old_row_.normal);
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

  // Friction acts at the centre of pressure, or with no load yet, in the middle of the nearest points.
  ManifoldPoint Centre() const {
    const auto points = std::span(manifold_.points).first(manifold_.count);
    if (points.size() == 1) return points[0];
    const bool loaded = Load(row_) > 0;
    const double nearest = std::max(0.0, std::ranges::min(points, {}, &ManifoldPoint::gap).gap);
    ManifoldPoint sum{};
    double total = 0;
    for (int i = 0; i < manifold_.count; ++i) {
      const double weight = loaded ? row_.points[i].impulse
                                   : std::clamp(2 - (points[i].gap - nearest) / (0.005 * contact_.size), 0.0, 1.0);
      sum = {sum.arm_b + points[i].arm_b * weight, sum.gap + points[i].gap * weight};
      total += weight;
    }
    return {sum.arm_b / total, sum.gap / total};
  }

  RowBody Describe(int body, const Mat3& axes, Vec3 arm) const {
    const Mass& mass = bodies_.mass[body];
    return {arm, mass.inverse_mass, RotateDiagonal(axes, mass.inverse_inertia)};
  }

  void SetGeometry() {
    const ManifoldPoint centre = Centre();
    const auto [normal, tangent, bitangent] = AxesOf(row_).columns;
    // Each arm ends on its own body's surface, where the two will meet.
    const double gap = centre.gap + Dot(normal, encounter_.offset - (bodies_.motion[b_].displacement.position -
                                                                     bodies_.motion[a_].displacement.position));
    row_.a = Describe(a_, encounter_.axes_a, centre.arm_b + encounter_.offset - normal * gap);
    row_.b = Describe(b_, encounter_.axes_b, centre.arm_b);

    const double inverse_mass = row_.a.inverse_mass + row_.b.inverse_mass;
    double push = inverse_mass;
    Vec3 push_turn{};
    std::array<double, 3> slide = {inverse_mass, 0, inverse_mass};
    for (const RowBody* body : {&row_.a, &row_.b}) {
      const Vec3 lever = Cross(body->arm, normal);
      const Vec3 turn = body->inverse_inertia * lever;
      push += Dot(lever, turn);
      push_turn += turn;
      const Vec3 lever_x = Cross(body->arm, tangent);
      const Vec3 lever_y = Cross(body->arm, bitangent);
      const Vec3 turn_x = body->inverse_inertia * lever_x;
      slide = {slide[0] + Dot(lever_x, turn_x), slide[1] + Dot(lever_y, turn_x),
               slide[2] + Dot(lever_y, body->inverse_inertia * lever_y)};
    }
    // Both tangents take the larger eigenvalue, so that friction has no favourite direction.
    row_.slide.inverse_mass = (slide[0] + slide[2]) / 2 + std::sqrt(Square(slide[0] - slide[2]) / 4 + Square(slide[1]));
    row_.slide.mass = 1 / row_.slide.inverse_mass;
    if (manifold_.count == 1) {
      row_.points[0].mass = 1 / push;
      return;
    }

    const auto turn_of = [&](Vec3 torque) { return row_.a.inverse_inertia * torque + row_.b.inverse_inertia * torque; };
    const Vec3 tangent_turn = turn_of(tangent);
    row_.response = {push,
                     Dot(push_turn, tangent),
                     Dot(push_turn, bitangent),
                     Dot(tangent_turn, tangent),
                     Dot(tangent_turn, bitangent),
                     Dot(turn_of(bitangent), bitangent)};
    row_.twist.inverse_mass = Dot(turn_of(normal), normal);
    row_.twist.mass = 1 / row_.twist.inverse_mass;
    for (int i = 0; i < manifold_.count; ++i) {
      const Vec3 offset = manifold_.points[i].arm_b - centre.arm_b;
      const Vec3 unit = {1, Dot(offset, bitangent), -Dot(offset, tangent)};
      RowPoint& point = row_.points[i];
      point.mass = 1 / Dot(unit, row_.response * unit);
      point.about_tangent = unit.y;
      point.about_bitangent = unit.z;
      point.distance = std::sqrt(Square(unit.y) + Square(unit.z));
    }
  }

  void InheritFriction(const RelativeMotion& old_moved, const RelativeMotion& moved) {
    const Mat3 old_axes = AxesOf(old_row_);
    const Mat3 axes = AxesOf(row_);
    const auto in_new_axes = [&](double x, double y) {
      return TransposeTimes(axes, old_axes[1] * x + old_axes[2] * y);
    };
    const Vec3 impulse = in_new_axes(old_row_.slide_impulse[0], old_row_.slide_impulse[1]);
    const Vec3 stretch =
        in_new_axes(old_row_.slide_anchor[0] + old_moved.linear.y, old_row_.slide_anchor[1] + old_moved.linear.z);
    row_.slide_impulse = {impulse.y, impulse.z};
    row_.slide_anchor = {stretch.y - moved.linear.y, stretch.z - moved.linear.z};
    row_.slide.slipping = old_row_.slide.slipping;
    if (manifold_.count == 1 || old_->points == 1) return;
    row_.twist_impulse = old_row_.twist_impulse;
    row_.twist_anchor = old_row_.twist_anchor + old_moved.angular.x - moved.angular.x;
    row_.twist.slipping = old_row_.twist.slipping;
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
  Encounter encounter_;
  Manifold manifold_;
  std::array<double, kMaxContactPoints> compression_{};  // What the solver saw at each point before.
};

}  // namespace

Carry CarryOf(const ContactRow& row, int points) {
  Vec3 impulse = {0, row.slide_impulse[0], row.slide_impulse[1]};
  Vec3 angular = {row.twist_impulse, 0, 0};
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

void BuildContact(const World& world, Pair& pair, const Shove& shove, BuiltContact& built) {
  Builder(world, pair, built).Build(pair, shove, built);
}

}  // namespace tumble
