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

Matrix CompilePlacement(const PlacementFields& fields, FieldReader& read);

// `placement` is that of `owner`.
std::vector<Key> CompileKeys(const google::protobuf::RepeatedPtrField<v1::Key>& keys, const PlacementFields& owner,
                             const Matrix& placement, FieldReader& read);

}  // namespace tumble::server
