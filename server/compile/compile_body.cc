#include "server/compile/compile_body.h"

#include <cmath>

namespace tumble::server {
namespace {

// For the parts of a placement, which Validate() could name only as elements of the matrix.
template <class Array>
Array ReadPart(const char* field, const Numbers& numbers, const Array& fallback, FieldReader& read) {
  const auto array = read.OrElse<Array>(field, numbers, fallback);
  for (std::size_t i = 0; i < array.size(); ++i) {
    if (std::abs(array[i]) <= kLongestLength) continue;
    read.Fail(absl::StrCat(field, "[", i, "]"),
              absl::StrCat("must be a finite number within ", FormatNumber(kLongestLength), " of 0, but is ",
                           FormatNumber(array[i])));
  }
  return array;
}

Quaternion ReadRotation(const Numbers& numbers, FieldReader& read) {
  const auto rotation = ReadPart<Quaternion>("rotation", numbers, {0, 0, 0, 1}, read);
  if (std::ranges::all_of(rotation, [](double x) { return std::abs(x) < kShortestLength; })) {
    read.Fail("rotation", "has zero length; a quaternion is [x, y, z, w], and [0, 0, 0, 1] is no rotation");
  }
  return rotation;
}

Vector ReadScale(const Numbers& numbers, FieldReader& read) {
  const auto scale = ReadPart<Vector>("scale", numbers, {1, 1, 1}, read);
  for (std::size_t i = 0; i < scale.size(); ++i) {
    if (std::abs(scale[i]) >= kShortestLength) continue;
    read.Fail(absl::StrCat("scale[", i, "]"), "must not be 0; for a flat body, use bounds with no thickness");
  }
  return scale;
}

Shape CompileShape(const v1::Shape& message, FieldReader& read) {
  switch (message.geometry_case()) {
    case v1::Shape::kBox:
      return Box{read.Required<Vector>("shape.box.half", message.box().half())};
    case v1::Shape::kSphere:
      return Sphere{message.sphere().radius()};
    case v1::Shape::kBounds:
      return Bounds{read.Required<Vector>("shape.bounds.min", message.bounds().min()),
                    read.Required<Vector>("shape.bounds.max", message.bounds().max()),
                    message.bounds().fit() == v1::FIT_SPHERE ? Fit::kSphere : Fit::kBox};
    case v1::Shape::GEOMETRY_NOT_SET:
      break;
  }
  read.Fail("shape", "is missing or empty; give it a box, a sphere or bounds");
  return {};
}

Matrix CompilePlacement(const v1::Body& body, FieldReader& read) {
  if (body.matrix().empty()) {
    const auto position = ReadPart<Vector>("position", body.position(), {}, read);
    const Quaternion rotation = ReadRotation(body.rotation(), read);
    return ComposeMatrix(position, rotation, ReadScale(body.scale(), read));
  }
  if (!body.position().empty() || !body.rotation().empty() || !body.scale().empty()) {
    read.Fail("matrix", "is given along with position, rotation or scale; use one form or the other");
  }
  return read.Required<Matrix>("matrix", body.matrix());
}

Matrix CompileKey(const v1::Key& key, const v1::Body& body, const Matrix& placement, FieldReader& read) {
  if (!key.matrix().empty()) {
    if (!key.position().empty() || !key.rotation().empty()) {
      read.Fail("matrix", "is given along with position or rotation; use one form or the other");
    }
    return read.Required<Matrix>("matrix", key.matrix());
  }
  Matrix matrix = placement;
  if (!key.rotation().empty()) {
    const Quaternion rotation = ReadRotation(key.rotation(), read);
    matrix = body.matrix().empty() ? ComposeMatrix({}, rotation, ReadScale(body.scale(), read))
                                   : WithRotation(placement, rotation);
  }
  const auto position =
      ReadPart<Vector>("position", key.position(), {placement[12], placement[13], placement[14]}, read);
  std::ranges::copy(position, matrix.begin() + 12);
  return matrix;
}

std::optional<Tensor> ReadInertia(const Numbers& numbers, FieldReader& read) {
  if (numbers.size() == 3) return Tensor{numbers[0], 0, 0, 0, numbers[1], 0, 0, 0, numbers[2]};
  if (!numbers.empty() && numbers.size() != 9) {
    read.Fail("inertia", absl::StrCat("needs 3 moments or a tensor of 9 numbers, but has ", numbers.size()));
  }
  return read.Optional<Tensor>("inertia", numbers);
}

std::optional<Combine> ToCombine(v1::Combine rule) {
  switch (rule) {
    case v1::COMBINE_AVERAGE:
      return Combine::kAverage;
    case v1::COMBINE_MIN:
      return Combine::kMin;
    case v1::COMBINE_MAX:
      return Combine::kMax;
    case v1::COMBINE_MULTIPLY:
      return Combine::kMultiply;
    case v1::COMBINE_GEOMETRIC_MEAN:
      return Combine::kGeometricMean;
    default:
      return std::nullopt;
  }
}

void CompileMass(const v1::Body& message, FieldReader& read, Body& body) {
  if (message.has_mass()) body.mass = message.mass();
  if (message.has_density()) body.density = message.density();
  body.center_of_mass = read.Optional<Vector>("center_of_mass", message.center_of_mass());
  body.inertia = ReadInertia(message.inertia(), read);
}

void CompileSurface(const v1::Body& message, Body& body) {
  if (message.has_friction()) body.friction = message.friction();
  if (message.has_bounce()) body.bounce = message.bounce();
  body.rolling_friction = message.rolling_friction();
  body.friction_combine = ToCombine(message.friction_combine());
  body.bounce_combine = ToCombine(message.bounce_combine());
  body.layers.assign(message.layers().begin(), message.layers().end());
  body.collides_with.assign(message.collides_with().begin(), message.collides_with().end());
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
  body.shape = CompileShape(message.shape(), read);
  body.matrix = CompilePlacement(message, read);
  read.InEach("keys", message.keys(), [&](const v1::Key& key) {
    body.keys.push_back({key.time(), CompileKey(key, message, body.matrix, read)});
  });
  if (message.has_release_time()) body.release_time = message.release_time();
  CompileMass(message, read, body);
  CompileSurface(message, body);
  CompileMotion(message, read, body);
  return body;
}

}  // namespace tumble::server
