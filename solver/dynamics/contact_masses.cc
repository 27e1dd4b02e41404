#include "solver/dynamics/contact_masses.h"

#include <algorithm>
#include <cmath>

namespace tumble {
namespace {

// Of a symmetric 2 by 2 matrix.
double LargerEigenvalue(double first, double second, double coupling_squared) {
  return (first + second) / 2 + std::sqrt(Square(first - second) / 4 + coupling_squared);
}

// What a unit impulse on one axis of the row does to the two bodies' spin.
struct Lever {
  Vec3 a;
  Vec3 b;
  Vec3 turn_a;
  Vec3 turn_b;

  double On(const Lever& other) const { return Dot(turn_a, other.a) + Dot(turn_b, other.b); }
};

Lever LeverOf(const ContactRow& row, Vec3 a, Vec3 b) {
  return {a, b, row.a.inverse_inertia * a, row.b.inverse_inertia * b};
}
Lever PushAlong(const ContactRow& row, Vec3 direction) {
  return LeverOf(row, Cross(row.a.arm, direction), Cross(row.b.arm, direction));
}
Lever TurnAbout(const ContactRow& row, Vec3 axis) { return LeverOf(row, axis, axis); }

// `linear` is the inverse mass along the normal, and `least` a floor on each point's. Returns whether any is above it.
bool SetPointMasses(int points, const Mat3& axes, double linear, double least, ContactRow& row) {
  const Lever push = PushAlong(row, axes[0]);
  bool yields = false;
  const auto set_mass = [&](RowPoint& point, double inverse_mass) {
    point.mass = 1 / std::max(inverse_mass, least);
    yields = yields || inverse_mass > least;
  };
  if (points == 1) {
    set_mass(row.points[0], linear + push.On(push));
    return yields;
  }
  const Lever x = TurnAbout(row, axes[1]);
  const Lever y = TurnAbout(row, axes[2]);
  row.response = {linear + push.On(push), push.On(x), push.On(y), x.On(x), x.On(y), y.On(y)};
  for (RowPoint& point : std::span(row.points).first(points)) {
    const Vec3 unit = {1, point.about_tangent, point.about_bitangent};
    set_mass(point, Dot(unit, row.response * unit));
  }
  return yields;
}

// The three axes share a mass, so it is the least that any mix of them has. `linear` is the largest inverse mass along
// any tangent.
void SetFrictionMass(int points, const Mat3& axes, double linear, ContactRow& row) {
  const Lever x = PushAlong(row, axes[1]);
  const Lever y = PushAlong(row, axes[2]);
  double inverse_mass = linear + LargerEigenvalue(x.On(x), y.On(y), Square(x.On(y)));
  if (points > 1) {
    const Lever twist = TurnAbout(row, axes[0] * row.twist_radius);
    inverse_mass = LargerEigenvalue(inverse_mass, twist.On(twist), Square(twist.On(x)) + Square(twist.On(y)));
  }
  row.friction.inverse_mass = inverse_mass;
  row.friction.mass = 1 / inverse_mass;
}

// Likewise, by Gershgorin's bound.
void SetRollingMass(ContactRow& row) {
  const Symmetric3& a = row.a.inverse_inertia;
  const Symmetric3& b = row.b.inverse_inertia;
  const auto [xy, xz, yz] = Abs(Vec3{a.xy + b.xy, a.xz + b.xz, a.yz + b.yz});
  const double inverse_mass = Largest({a.xx + b.xx + xy + xz, a.yy + b.yy + xy + yz, a.zz + b.zz + xz + yz});
  row.rolling.mass = inverse_mass > 0 ? 1 / inverse_mass : 0;
}

}  // namespace

[[gnu::flatten]] bool SetMasses(const Bodies& bodies, const Contact& contact, const Mat3& axes, ContactRow& row) {
  double along_normal = row.a.inverse_mass + row.b.inverse_mass;
  double along_tangents = along_normal;
  double least = 0;
  if (bodies.traits[contact.a].locked || bodies.traits[contact.b].locked) {
    least = LeastInverseMass(row);
    const Vec3 by_axis = InverseMassByAxis(bodies, contact);
    const auto on = [&](int i, int j) { return Dot(Scale(axes[i], by_axis), axes[j]); };
    along_normal = on(0, 0);
    along_tangents = std::max(least, LargerEigenvalue(on(1, 1), on(2, 2), Square(on(1, 2))));
  }
  SetFrictionMass(contact.points, axes, along_tangents, row);
  if (row.rolling.lever > 0) SetRollingMass(row);
  return SetPointMasses(contact.points, axes, along_normal, least, row);
}

}  // namespace tumble
