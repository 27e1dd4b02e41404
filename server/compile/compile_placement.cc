#include "server/compile/compile_placement.h"

#include <cmath>

#include "tumble/scene.h"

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
  return Unrounded(rotation);
}

Vector ReadScale(const Numbers& numbers, FieldReader& read) {
  const auto scale = ReadPart<Vector>("scale", numbers, {1, 1, 1}, read);
  for (std::size_t i = 0; i < scale.size(); ++i) {
    if (std::abs(scale[i]) >= kShortestLength) continue;
    read.Fail(absl::StrCat("scale[", i, "]"), "must not be 0; for a flat body, use bounds with no thickness");
  }
  return scale;
}

Matrix CompileKey(const v1::Key& key, const PlacementFields& owner, const Matrix& placement, FieldReader& read) {
  if (!key.matrix().empty()) {
    if (!key.position().empty() || !key.rotation().empty()) {
      read.Fail("matrix", "is given along with position or rotation; use one form or the other");
    }
    return read.Required<Matrix>("matrix", key.matrix());
  }
  Matrix matrix = placement;
  if (!key.rotation().empty()) {
    const Quaternion rotation = ReadRotation(key.rotation(), read);
    matrix = owner.matrix.empty() ? ComposeMatrix({}, rotation, ReadScale(owner.scale, read))
                                  : WithRotation(placement, rotation);
  }
  const auto position =
      ReadPart<Vector>("position", key.position(), {placement[12], placement[13], placement[14]}, read);
  std::ranges::copy(position, matrix.begin() + 12);
  return matrix;
}

}  // namespace

Quaternion Unrounded(const Quaternion& rotation) {
  constexpr double kNoise = 1e-15;  // What a sine and a cosine of one right angle differ by.
  const double largest = std::abs(std::ranges::max(rotation, {}, [](double x) { return std::abs(x); }));
  const auto is_zero = [&](double x) { return std::abs(x) <= kNoise * largest; };
  const auto is_zero_or_largest = [&](double x) { return is_zero(x) || is_zero(largest - std::abs(x)); };
  const bool is_valid = largest >= kShortestLength && largest <= kLongestLength;
  if (!is_valid || !std::ranges::all_of(rotation, is_zero_or_largest)) return rotation;
  const double share = std::sqrt(1.0 / static_cast<double>(4 - std::ranges::count_if(rotation, is_zero)));
  Quaternion exact{};
  std::ranges::transform(rotation, exact.begin(), [&](double x) { return is_zero(x) ? 0 : std::copysign(share, x); });
  return exact;
}

Matrix CompilePlacement(const PlacementFields& fields, FieldReader& read) {
  if (fields.matrix.empty()) {
    const auto position = ReadPart<Vector>("position", fields.position, {}, read);
    const Quaternion rotation = ReadRotation(fields.rotation, read);
    return ComposeMatrix(position, rotation, ReadScale(fields.scale, read));
  }
  if (!fields.position.empty() || !fields.rotation.empty() || !fields.scale.empty()) {
    read.Fail("matrix", "is given along with position, rotation or scale; use one form or the other");
  }
  return read.Required<Matrix>("matrix", fields.matrix);
}

std::vector<Key> CompileKeys(const google::protobuf::RepeatedPtrField<v1::Key>& keys, const PlacementFields& owner,
                             const Matrix& placement, FieldReader& read) {
  std::vector<Key> compiled;
  read.InEach("keys", keys,
              [&](const v1::Key& key) { compiled.push_back({key.time(), CompileKey(key, owner, placement, read)}); });
  return compiled;
}

}  // namespace tumble::server
