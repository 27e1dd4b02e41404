#include "server/compile/compile_body.h"

#include "server/compile/compile_placement.h"
#include "server/compile/compile_shape.h"

namespace tumble::server {
namespace {

std::optional<Tensor> ReadInertia(const Numbers& numbers, FieldReader& read) {
  if (numbers.size() == 3) return Tensor{numbers[0], 0, 0, 0, numbers[1], 0, 0, 0, numbers[2]};
  if (!numbers.empty() && numbers.size() != 9) {
    read.Fail("inertia", absl::StrCat("needs 3 moments or a tensor of 9 numbers, but has ", numbers.size()));
  }
  return read.Optional<Tensor>("inertia", numbers);
}

void CompileMotion(const v1::Body& message, FieldReader& read, Body& body) {
  body.velocity = read.OrElse<Vector>("velocity", message.velocity());
  body.angular_velocity = read.OrElse<Vector>("angular_velocity", message.angular_velocity());
  if (message.has_gravity_scale()) body.gravity_scale = message.gravity_scale();
  body.charge = message.charge();
  ReadDampingAndLimits(message, body);
  body.lock.position = read.OrElse("lock.position", message.lock().position(), body.lock.position);
  body.lock.rotation = read.OrElse("lock.rotation", message.lock().rotation(), body.lock.rotation);
  ReadFreeze(message.freeze(), body.freeze);
  body.start_frozen = message.start_frozen();
}

}  // namespace

Body CompileBody(const v1::Body& message, FieldReader& read) {
  read.About(message.id());
  Body body;
  body.id = message.id();
  if (message.kind() == v1::KIND_PASSIVE) body.kind = Kind::kPassive;
  read.In("shape", [&] { body.shape = CompileShape(message.shape(), read); });
  body.matrix = CompilePlacement(PlacementOf(message), read);
  body.keys = CompileKeys(message.keys(), PlacementOf(message), body.matrix, read);
  if (message.has_release_time()) body.release_time = message.release_time();
  body.center_of_mass = read.Optional<Vector>("center_of_mass", message.center_of_mass());
  body.inertia = ReadInertia(message.inertia(), read);
  body.rolling_friction = message.rolling_friction();
  ReadSubstance(message, body);
  CompileMotion(message, read, body);
  return body;
}

}  // namespace tumble::server
