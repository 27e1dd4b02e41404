#include "tests/support/joints.h"

#include <algorithm>

#include "solver/geometry/placement.h"

#include "tests/support/shapes.h"

namespace tumble::test {

BodyBuilder Rod(Vec3 from, Vec3 to, double mass, double width) {
  const Vec3 along = Normalized(to - from);
  const Vec3 axis = along.x > -1 ? Cross({1, 0, 0}, along) : kZ;
  BodyBuilder rod =
      Block((from + to) / 2, {Length(to - from) / 2, width / 2, width / 2}, {axis.x, axis.y, axis.z, 1 + along.x});
  return rod.Mass(mass).With(&Body::layers, {"rods"}).With(&Body::collides_with, {"nothing"});
}

void AddChain(Vec3 top, Vec3 step, int links, std::vector<Body>& bodies, std::vector<Joint>& joints) {
  const Vec3 halfway = step / Length(step) + (step.z < 0 ? -kZ : kZ);  // Half a turn about it lays Z along the step.
  const Capsule capsule = {.radius = 0.15 * Length(step), .half_height = 0.3 * Length(step)};
  for (int link = 0; link < links; ++link) {
    const int body = static_cast<int>(bodies.size());
    joints.push_back(JointAt(JointType::kBall, body, link == 0 ? kWorld : body - 1, top + step * link));
    bodies.push_back(Placed(capsule, top + step * (link + 0.5), {halfway.x, halfway.y, halfway.z, 0}).Mass(0.5));
  }
}

double WidestGap(const Scene& scene, const Bake& bake) {
  double widest = 0;
  for (const Joint& joint : scene.joints) {
    const auto end_at = [&](int frame, const std::optional<std::string>& id) {
      const Vec3 anchor = ToVec3(*joint.anchor);
      if (!id) return anchor;
      const int body = std::stoi(id->substr(1));
      return bake.PointAt(frame, Inverse(bake.Axes(0, body)) * (anchor - bake.Position(0, body)), body);
    };
    widest =
        std::max(widest, bake.Max([&](int frame) { return Length(end_at(frame, joint.a) - end_at(frame, joint.b)); }));
  }
  return widest;
}

double EnergyAt(const Scene& scene, const Bake& bake, int frame) {
  double energy = bake.report().kinetic_energy.at(frame < 0 ? bake.frames() + frame : frame);
  for (int body = 0; body < bake.bodies(); ++body) {
    if (scene.bodies[body].kind == Kind::kActive)
      energy += kG * *scene.bodies[body].mass * bake.Position(frame, body).z;
  }
  return energy;
}

}  // namespace tumble::test
