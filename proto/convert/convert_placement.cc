#include "proto/convert/convert_placement.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "tumble/v1/scene.pb.h"

namespace tumble {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;

// In a rotation made of right angles, all components other than 0 have the same size, so [0, 0, 0.707, 0.707] can mean
// only one rotation. This gives such a quaternion the same bits however it was rounded, and leaves any other as it is.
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

// Checks the range here, because Validate() could name these numbers only as elements of the matrix.
template <class Array>
Array ReadOr(const char* field, const Numbers& numbers, Array array, FirstFault& faults) {
  if (numbers.size() == std::ssize(array)) {
    std::ranges::copy(numbers, array.begin());
  } else if (!numbers.empty()) {
    faults.FailLength(field, absl::StrCat(array.size(), " numbers"), std::ssize(array), numbers.size());
  }
  for (std::size_t i = 0; i < array.size(); ++i) {
    if (std::abs(array[i]) <= kLongestLength) continue;
    faults.Fail(absl::StrCat(field, "[", i, "]"),
                absl::StrCat("must be a finite number within ", FormatNumber(kLongestLength), " of 0, but is ",
                             FormatNumber(array[i])));
  }
  return array;
}

Quaternion ReadRotation(const Numbers& numbers, FirstFault& faults) {
  const auto rotation = ReadOr<Quaternion>("rotation", numbers, {0, 0, 0, 1}, faults);
  if (std::ranges::all_of(rotation, [](double x) { return std::abs(x) < kShortestLength; })) {
    faults.Fail("rotation", "has zero length; a quaternion is [x, y, z, w], and [0, 0, 0, 1] is no rotation");
  }
  return Unrounded(rotation);
}

Vector ReadScale(const Numbers& numbers, FirstFault& faults) {
  const auto scale = ReadOr<Vector>("scale", numbers, {1, 1, 1}, faults);
  for (std::size_t i = 0; i < scale.size(); ++i) {
    if (std::abs(scale[i]) >= kShortestLength) continue;
    faults.Fail(absl::StrCat("scale[", i, "]"), "must not be 0; for a flat body, use bounds with no thickness");
  }
  return scale;
}

// What a key leaves out comes from its owner, whose matrix is `placement`.
void ConvertKey(const v1::Key& message, const auto& owner, const Matrix& placement, Key& key, FirstFault& faults) {
  if (!message.matrix().empty()) {
    if (message.position_size() + message.rotation_size() > 0) faults.FailConflict("matrix", "position or rotation");
    return;
  }
  key.matrix = placement;
  if (!message.rotation().empty()) {
    const Quaternion rotation = ReadRotation(message.rotation(), faults);
    key.matrix = owner.matrix().empty() ? ComposeMatrix({}, rotation, ReadScale(owner.scale(), faults))
                                        : WithRotation(placement, rotation);
  }
  if (message.position().empty()) return static_cast<void>(std::copy_n(&placement[12], 3, &key.matrix[12]));
  std::ranges::copy(ReadOr<Vector>("position", message.position(), {}, faults), &key.matrix[12]);
}

// With any mirror moved to X, what is left of the signs of a scale is half a turn about X, Y or Z.
Quaternion WithMirrorInX(const Quaternion& rotation, const Numbers& scale) {
  if (scale.size() != 3) return rotation;
  const auto [x, y, z, w] = rotation;
  if (scale[1] < 0) return scale[2] < 0 ? Quaternion{w, z, -y, -x} : Quaternion{y, -x, w, -z};
  return scale[2] < 0 ? Quaternion{-z, w, x, -y} : rotation;
}

template <class Placed>
void ConvertMatrixAndKeys(const auto& message, Placed& placed, FirstFault& faults) {
  if (message.matrix().empty()) {
    const auto position = ReadOr<Vector>("position", message.position(), {}, faults);
    const Quaternion rotation = ReadRotation(message.rotation(), faults);
    placed.matrix = ComposeMatrix(position, rotation, ReadScale(message.scale(), faults));
  } else if (message.position_size() + message.rotation_size() + message.scale_size() > 0) {
    faults.FailConflict("matrix", "position, rotation or scale");
  }
  if constexpr (requires { placed.keys; }) {
    int index = 0;
    faults.InEach("keys", placed.keys,
                  [&](Key& key) { ConvertKey(message.keys(index++), message, placed.matrix, key, faults); });
  }
}

}  // namespace

void ConvertPlacement(const google::protobuf::Message& message, Body& body, FirstFault& faults) {
  ConvertMatrixAndKeys(static_cast<const v1::Body&>(message), body, faults);
}

void ConvertPlacement(const google::protobuf::Message& message, Bone& bone, FirstFault& faults) {
  ConvertMatrixAndKeys(static_cast<const v1::Bone&>(message), bone, faults);
}

void ConvertPlacement(const google::protobuf::Message& message, Part& part, FirstFault& faults) {
  ConvertMatrixAndKeys(static_cast<const v1::Part&>(message), part, faults);
}

void ConvertPlacement(const google::protobuf::Message& message, Scene& scene, FirstFault& faults) {
  if (scene.targets.empty() && scene.replays.empty()) return;
  const auto& whole = static_cast<const v1::Scene&>(message);
  std::map<std::string_view, int> index_of;
  for (int body = 0; body < whole.bodies_size(); ++body) index_of.emplace(whole.bodies(body).id(), body);
  for (Target& target : scene.targets) {
    if (const auto body = index_of.find(target.body); body != index_of.end() && target.rotation)
      target.rotation = WithMirrorInX(*target.rotation, whole.bodies(body->second).scale());
  }
  faults.InEach("replays", scene.replays, [&](Replay& replay) {
    const auto body = index_of.find(replay.body);
    const bool is_piece = body == index_of.end();
    const v1::Body& owner = is_piece ? v1::Body::default_instance() : whole.bodies(body->second);
    const Matrix& placement = is_piece ? kIdentity : scene.bodies[body->second].matrix;
    const auto& keys = whole.replays(static_cast<int>(&replay - scene.replays.data())).keys();
    int index = 0;
    faults.InEach("keys", replay.keys, [&](Key& key) { ConvertKey(keys[index++], owner, placement, key, faults); });
  });
}

void ConvertPlacement(const google::protobuf::Message& /*message*/, JointFrame& frame, FirstFault& /*faults*/) {
  frame.rotation = Unrounded(frame.rotation);
}

}  // namespace tumble
