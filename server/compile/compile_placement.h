#pragma once

#include <vector>

#include "server/compile/field_reader.h"
#include "tumble/types.h"

namespace tumble::server {

// The fields that a body, a part and a bone have in common.
struct PlacementFields {
  const Numbers& matrix;
  const Numbers& position;
  const Numbers& rotation;
  const Numbers& scale;
};

template <class Message>
PlacementFields PlacementOf(const Message& message) {
  return {message.matrix(), message.position(), message.rotation(), message.scale()};
}

// Where the components that are not 0 have one size, as in every turn by right angles, rounding has lost nothing:
// [0, 0, 0.707, 0.707] can mean only one rotation. This gives it one set of bits, and leaves any other as it is.
Quaternion Unrounded(const Quaternion& rotation);

Matrix CompilePlacement(const PlacementFields& fields, FieldReader& read);

// `placement` is that of `owner`.
std::vector<Key> CompileKeys(const google::protobuf::RepeatedPtrField<v1::Key>& keys, const PlacementFields& owner,
                             const Matrix& placement, FieldReader& read);

}  // namespace tumble::server
