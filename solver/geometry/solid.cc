#include "solver/geometry/solid.h"

#include "solver/math/principal_axes.h"

namespace tumble {
namespace {

// From the placement's axes to the collider's, which are the same but for their order and sign.
Mat3 InColliderFrame(const Mat3& tensor, const Mat3& linear, const Mat3& axes, const AxisOrder& order) {
  Mat3 change{};
  for (int i = 0; i < 3; ++i) change[i][order[i]] = SignOf(Dot(axes[i], linear[order[i]]));
  return TransposeTimes(change, tensor * change);
}

void Override(const Body& body, const Mat3& linear, Solid& solid) {
  Fitting& fitting = solid.fitting;
  const Mat3 axes = RigidAxes(linear, fitting.order);
  Mount& mount = solid.mount.emplace();
  if (body.inertia) {
    const PrincipalAxes principal = Diagonalize(InColliderFrame(ToMat3(*body.inertia), linear, axes, fitting.order));
    solid.inertia = principal.moments;
    fitting.principal = ToQuat(principal.axes);
    mount.axes = TransposeTimes(principal.axes, kUnitMatrix);
  }
  if (body.center_of_mass) {
    const Vec3 centre = ToVec3(*body.center_of_mass);
    mount.centre = mount.axes * TransposeTimes(axes, linear * (fitting.centre - centre));
    fitting.centre = centre;
  }
}

}  // namespace

Solid MakeSolid(const Body& body, const Matrix& placement) {
  Solid solid = {.fitting = FitShape(body.shape, placement)};
  const Collider& collider = solid.fitting.collider;
  solid.mass = body.density ? *body.density * Volume(collider) : body.mass.value_or(1);
  solid.inertia = UnitInertia(collider) * solid.mass;
  if (body.kind == Kind::kActive && (body.center_of_mass || body.inertia)) Override(body, Linear(placement), solid);

  // A turned cube's sides differ in their last bits. Without that it needs no gyroscopic step.
  Vec3& inertia = solid.inertia;
  if (Largest(inertia) - Smallest(inertia) < 1e-12 * inertia.y) inertia.x = inertia.z = inertia.y;
  return solid;
}

}  // namespace tumble
