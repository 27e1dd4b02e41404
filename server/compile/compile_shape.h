#pragma once

#include <optional>

#include "server/compile/field_reader.h"
#include "tumble/shape.h"

namespace tumble::server {

Shape CompileShape(const v1::Shape& message, FieldReader& read);

std::optional<Combine> ToCombine(v1::Combine rule);

// The fields that a part shares with a body, but for its shape, placement and rolling friction.
template <class Message, class BodyOrPart>
void ReadSubstance(const Message& message, BodyOrPart& owner) {
  if (message.has_mass()) owner.mass = message.mass();
  if (message.has_density()) owner.density = message.density();
  if (message.has_friction()) owner.friction = message.friction();
  if (message.has_bounce()) owner.bounce = message.bounce();
  owner.friction_combine = ToCombine(message.friction_combine());
  owner.bounce_combine = ToCombine(message.bounce_combine());
  owner.layers.assign(message.layers().begin(), message.layers().end());
  owner.collides_with.assign(message.collides_with().begin(), message.collides_with().end());
}

}  // namespace tumble::server
