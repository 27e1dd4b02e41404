#pragma once

#include <absl/status/status.h>
#include <google/protobuf/message.h>

namespace tumble::server {

// Fails with kInvalidArgument if `message` holds a field or an enum value that this release does not know. Ignoring one
// would bake something other than what a newer client asked for. Does not look into the field `except`.
absl::Status RefuseUnknown(const google::protobuf::Message& message,
                           const google::protobuf::FieldDescriptor* except = nullptr);

}  // namespace tumble::server
