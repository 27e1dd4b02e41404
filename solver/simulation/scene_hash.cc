#include "solver/simulation/scene_hash.h"

#include <variant>

#include "solver/simulation/archive.h"

// Field by field wherever a struct has padding, whose bytes may be anything.
namespace tumble {
namespace {

void WriteSettings(const Settings& settings, Writer& write) {
  const Ground& ground = settings.ground;
  write(settings.fps, settings.from_time, settings.substeps, settings.up_axis, settings.gravity);
  write(ground.enabled, ground.height, ground.friction, ground.bounce, ground.rolling_friction);
  write(settings.freeze.enabled, settings.freeze.speed, settings.freeze.spin, settings.freeze.frames, settings.settle);
  write(settings.linear_damping, settings.angular_damping, settings.max_speed, settings.max_spin);
}

void WriteShape(const Shape& shape, Writer& write) {
  write(std::uint64_t{shape.index()});
  if (const auto* box = std::get_if<Box>(&shape)) write(box->half);
  if (const auto* sphere = std::get_if<Sphere>(&shape)) write(sphere->radius);
  if (const auto* bounds = std::get_if<Bounds>(&shape)) write(bounds->min, bounds->max, bounds->fit);
}

void WriteBody(const Body& body, Writer& write) {
  write(body.id, body.kind, body.matrix, body.keys, body.release_time);
  WriteShape(body.shape, write);
  write(body.mass, body.density, body.center_of_mass, body.inertia);
  write(body.friction, body.bounce, body.rolling_friction, body.friction_combine, body.bounce_combine);
  write(body.layers, body.collides_with, body.velocity, body.angular_velocity, body.gravity_scale, body.charge);
  write(body.linear_damping, body.angular_damping, body.max_speed, body.max_spin, body.lock);
  write(body.freeze.enabled, body.freeze.speed, body.freeze.spin, body.freeze.frames, body.start_frozen);
}

void WriteField(const Field& field, Writer& write) {
  write(field.electric, field.magnetic, field.wind, field.start, field.duration, field.radial.has_value());
  if (const auto& radial = field.radial) write(radial->center, radial->strength, radial->radius, radial->falloff);
}

}  // namespace

std::uint64_t HashScene(const Scene& scene) {
  Writer write;
  write(std::uint64_t{scene.bodies.size()}, std::uint64_t{scene.forces.size()}, std::uint64_t{scene.impulses.size()});
  WriteSettings(scene.settings, write);
  for (const Body& body : scene.bodies) WriteBody(body, write);
  for (const Force& force : scene.forces) {
    write(force.body, force.force, force.acceleration, force.torque, force.point, force.start, force.duration);
  }
  for (const Impulse& impulse : scene.impulses) {
    write(impulse.body, impulse.time, impulse.impulse, impulse.angular_impulse, impulse.point);
  }
  for (const Field& field : scene.fields) WriteField(field, write);
  return Hash(write.bytes());
}

}  // namespace tumble
