#include "server/compile/compile_timeline.h"

namespace tumble::server {
namespace {

template <class Message, class ForceOrField>
void ReadSpan(const Message& message, ForceOrField& source) {
  if (message.has_start()) source.start = message.start();
  if (message.has_duration()) source.duration = message.duration();
}

Force CompileForce(const v1::Force& message, FieldReader& read) {
  read.About(message.body());
  Force force = {.force = read.Optional<Vector>("force", message.force()),
                 .acceleration = read.Optional<Vector>("acceleration", message.acceleration()),
                 .torque = read.Optional<Vector>("torque", message.torque()),
                 .point = read.Optional<Vector>("point", message.point())};
  if (message.has_body()) force.body = message.body();
  ReadSpan(message, force);
  return force;
}

Impulse CompileImpulse(const v1::Impulse& message, FieldReader& read) {
  read.About(message.body());
  Impulse impulse = {.body = message.body(),
                     .impulse = read.Optional<Vector>("impulse", message.impulse()),
                     .angular_impulse = read.Optional<Vector>("angular_impulse", message.angular_impulse()),
                     .point = read.Optional<Vector>("point", message.point())};
  if (message.has_time()) impulse.time = message.time();
  return impulse;
}

Wind CompileWind(const v1::Wind& message, FieldReader& read) {
  Wind wind = {.velocity = read.Required<Vector>("wind.velocity", message.velocity())};
  if (message.has_drag()) wind.drag = message.drag();
  return wind;
}

Radial CompileRadial(const v1::Radial& message, FieldReader& read) {
  if (!message.has_strength()) read.Fail("radial.strength", "is missing; give it in m/s², negative to attract");
  Radial radial = {.center = read.OrElse<Vector>("radial.center", message.center()), .strength = message.strength()};
  if (message.has_radius()) radial.radius = message.radius();
  if (message.falloff() == v1::FALLOFF_CONSTANT) radial.falloff = Falloff::kConstant;
  if (message.falloff() == v1::FALLOFF_INVERSE_SQUARE) radial.falloff = Falloff::kInverseSquare;
  return radial;
}

Field CompileField(const v1::Field& message, FieldReader& read) {
  Field field = {.electric = read.Optional<Vector>("electric", message.electric()),
                 .magnetic = read.Optional<Vector>("magnetic", message.magnetic())};
  if (message.has_wind()) field.wind = CompileWind(message.wind(), read);
  if (message.has_radial()) field.radial = CompileRadial(message.radial(), read);
  ReadSpan(message, field);
  return field;
}

}  // namespace

void CompileTimeline(const v1::Scene& message, FieldReader& read, Scene& scene) {
  read.InEach("forces", message.forces(),
              [&](const v1::Force& force) { scene.forces.push_back(CompileForce(force, read)); });
  read.InEach("impulses", message.impulses(),
              [&](const v1::Impulse& impulse) { scene.impulses.push_back(CompileImpulse(impulse, read)); });
  read.InEach("fields", message.fields(),
              [&](const v1::Field& field) { scene.fields.push_back(CompileField(field, read)); });
}

}  // namespace tumble::server
