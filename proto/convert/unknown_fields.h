#pragma once

#include <google/protobuf/message.h>

#include "solver/scene/first_fault.h"

namespace tumble {

// Finds a field or an enum value that this release does not know. Ignoring one would bake something other than what a
// newer client asked for. Does not look into the field `except`.
void FindUnknownFields(const google::protobuf::Message& message, FirstFault& faults,
                       const google::protobuf::FieldDescriptor* except = nullptr);

}  // namespace tumble
