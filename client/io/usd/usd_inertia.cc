#include "client/io/usd/usd_inertia.h"

#include <algorithm>

#include "client/io/common/affine.h"
#include "proto/convert/convert_scene.h"
#include "solver/geometry/solid.h"

namespace tumble::client {
namespace {

bool HasCentreAlone(const v1::Body& body) { return !body.center_of_mass().empty() && body.inertia().empty(); }

}  // namespace

void MoveInertiaToCentres(v1::Scene& message) {
  if (std::ranges::none_of(message.bodies(), HasCentreAlone)) return;
  const absl::StatusOr<Scene> scene = ConvertScene(message);
  if (!scene.ok()) return;
  ShapeLibrary library(*scene);
  for (int index = 0; index < message.bodies_size(); ++index) {
    if (!HasCentreAlone(message.bodies(index))) continue;
    Body body = scene->bodies[index];
    const Vec3 centre = ToAffine(body.matrix) * Vec3At(message.bodies(index).center_of_mass());
    body.center_of_mass.reset();
    const Solid solid = MakeSolid(body, body.matrix, library);
    const Pose pose = PoseOf(solid.fitting, body.matrix);
    const Mat3 own_axes = ToMatrix(RotationOf(Linear(body.matrix)));
    const Mat3 principal = TransposeTimes(own_axes, ToMatrix(pose.orientation));
    const Vec3 arm = Transposed(own_axes) * (centre - pose.position);
    const Mat3 about_own_centre = principal * Diagonal(solid.inertia) * Transposed(principal);
    for (int row = 0; row < 3; ++row) {
      for (int column = 0; column < 3; ++column) {
        const double shift = (row == column ? LengthSquared(arm) : 0) - arm[row] * arm[column];
        const auto [low, high] = std::minmax(row, column);  // So that it is symmetric to the bit.
        message.mutable_bodies(index)->add_inertia(about_own_centre[low][high] + solid.mass * shift);
      }
    }
  }
}

}  // namespace tumble::client
