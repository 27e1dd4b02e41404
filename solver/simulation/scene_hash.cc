#include "solver/simulation/scene_hash.h"

#include <variant>

#include "solver/simulation/archive.h"
#include "solver/simulation/body_setup.h"

// Field by field wherever a struct has padding, whose bytes may be anything. Servers store digests of these bytes, so a
// new field must add some only where it is not at its default.
namespace tumble {
namespace {

template <class... Calls>
struct Overloaded : Calls... {  // NOLINT(misc-multiple-inheritance): they are lambdas.
  using Calls::operator()...;
};
template <class... Calls>
Overloaded(Calls...) -> Overloaded<Calls...>;

void WriteSettings(const Settings& settings, Writer& write) {
  const Ground& ground = settings.ground;
  const Vec3 gravity = GravityOf(settings);
  write(settings.fps, settings.from_time, settings.substeps, settings.up_axis);
  write(gravity.x + 0.0, gravity.y + 0.0, gravity.z + 0.0);  // Adding makes -0 into 0.
  write(ground.enabled, ground.height, ground.friction, ground.bounce, ground.rolling_friction);
  write(settings.freeze.enabled, settings.freeze.speed, settings.freeze.spin, settings.freeze.frames, settings.settle);
  write(settings.linear_damping, settings.angular_damping, settings.max_speed, settings.max_spin);
}

template <class T>
void WriteEach(const std::vector<T>& items, void (*write_item)(const T&, Writer&), Writer& write) {
  write(std::uint64_t{items.size()});
  for (const T& item : items) write_item(item, write);
}

void WritePart(const Part& part, Writer& write);

void WriteShape(const Shape& shape, Writer& write) {
  write(std::uint64_t{shape.index()});
  std::visit(
      Overloaded{[&](const Bounds& bounds) { write(bounds.min, bounds.max, bounds.fit); },
                 [&](const Hull& hull) { write(hull.points); },
                 [&](const Mesh& mesh) { write(mesh.points, mesh.triangles); },
                 [&](const PointMasses& frame) { write(frame.points, frame.masses); },
                 [&](const Compound& compound) { WriteEach(compound.parts, WritePart, write); },
                 [&](const Ref& ref) { write(ref.name); }, [&](const auto& only_numbers) { write(only_numbers); }},
      shape);
}

void WritePart(const Part& part, Writer& write) {
  WriteShape(part.shape, write);
  write(part.matrix, part.mass, part.density, part.friction, part.bounce, part.rolling_friction);
  write(part.friction_combine, part.bounce_combine, part.layers, part.collides_with);
}

// Stored bakes are found by their keys, so a plain spring's bytes must stay as they are.
void WriteSpring(const Spring& spring, Writer& write) {
  constexpr double kNoStiffness = -1;
  if (spring.speed != 0 || spring.slack != 0 || spring.max_force || spring.per_mass) {
    write(kNoStiffness, spring.speed, spring.slack, spring.max_force, spring.per_mass);
  }
  write(spring.stiffness, spring.damping, spring.rest);
}

void WriteAxis(const JointAxis& axis, Writer& write) {
  write(axis.limits, axis.spring.has_value(), axis.motor.has_value());
  if (axis.spring) WriteSpring(*axis.spring, write);
  if (axis.motor) write(axis.motor->speed, axis.motor->max_force);
}

void WriteJoint(const Joint& joint, Writer& write) {
  write(joint.id, joint.type, joint.a, joint.b, joint.anchor, joint.axis, joint.anchor_a, joint.frame_a, joint.frame_b);
  write(joint.twist_limits, joint.break_force, joint.break_torque, joint.collide);
  WriteAxis({joint.limits, joint.spring, joint.motor}, write);
  for (const std::optional<JointAxis>& axis : joint.axes) {
    write(axis.has_value());
    if (axis) WriteAxis(*axis, write);
  }
}

void WriteBone(const Bone& bone, Writer& write) {
  write(bone.id, bone.parent, bone.matrix, bone.keys, bone.tip, bone.spring, bone.damper, bone.rigid);
}

void WriteRig(const Rig& rig, Writer& write) {
  write(rig.id, rig.internal_strength, rig.gravity_scale, rig.spring, rig.damper, rig.spring_range, rig.damper_range);
  WriteEach(rig.bones, WriteBone, write);
}

// Other shapes may bring masses of their own, or have no volume.
std::optional<double> MassOf(const Body& body) {
  const bool plain = std::holds_alternative<Box>(body.shape) || std::holds_alternative<Sphere>(body.shape) ||
                     std::holds_alternative<Bounds>(body.shape);
  return plain && !body.density ? body.mass.value_or(1) : body.mass;
}

void WriteBody(const Body& body, Writer& write) {
  write(body.id, body.kind, body.matrix, body.keys, body.release_time);
  WriteShape(body.shape, write);
  write(MassOf(body), body.density, body.center_of_mass, body.inertia);
  write(body.friction, body.bounce, body.rolling_friction, body.friction_combine, body.bounce_combine);
  write(body.layers, body.collides_with, body.velocity, body.angular_velocity, body.gravity_scale, body.charge);
  write(body.linear_damping, body.angular_damping, body.max_speed, body.max_spin, body.lock);
  write(body.freeze.enabled, body.freeze.speed, body.freeze.spin, body.freeze.frames, body.start_frozen);
}

void WriteForce(const Force& force, Writer& write) {
  write(force.body, force.force, force.acceleration, force.torque, force.point, force.start, force.duration);
}

void WriteImpulse(const Impulse& impulse, Writer& write) {
  write(impulse.body, impulse.time, impulse.impulse, impulse.angular_impulse, impulse.point);
}

void WriteField(const Field& field, Writer& write) {
  write(field.electric, field.magnetic, field.wind, field.start, field.duration, field.radial.has_value());
  if (const auto& radial = field.radial) write(radial->center, radial->strength, radial->radius, radial->falloff);
}

void WriteMotion(const Scene& scene, const ByteSink& sink) {
  Writer write;
  const auto flush = [&] {
    sink(write.bytes());
    write.bytes().clear();
  };
  WriteSettings(scene.settings, write);
  write(std::uint64_t{scene.bodies.size()});
  for (const Body& body : scene.bodies) {
    WriteBody(body, write);
    flush();
  }
  WriteEach(scene.forces, WriteForce, write);
  WriteEach(scene.impulses, WriteImpulse, write);
  WriteEach(scene.fields, WriteField, write);
  WriteEach(scene.joints, WriteJoint, write);
  WriteEach(scene.rigs, WriteRig, write);
  write(std::uint64_t{scene.shapes.size()});
  for (const auto& [name, shape] : scene.shapes) {
    write(name);
    WriteShape(shape, write);
  }
  flush();
}

}  // namespace

void EncodeScene(const Scene& scene, const ByteSink& sink) {
  Writer write;
  write(scene.settings.to_time, scene.settings.first_frame);
  sink(write.bytes());
  WriteMotion(scene, sink);

  const Settings& settings = scene.settings;
  const Record& record = settings.record;
  if (!settings.until_settled && !record.velocities && !record.impacts) return;
  write.bytes().clear();
  write(settings.until_settled, record.velocities, record.impacts, record.impacts ? record.min_impact_speed : 0);
  sink(write.bytes());
}

std::uint64_t HashScene(const Scene& scene) {
  std::uint64_t hash = 0;
  WriteMotion(scene, [&hash](std::string_view bytes) { hash = Hash(bytes, hash); });
  return hash;
}

}  // namespace tumble
