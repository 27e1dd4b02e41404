// How JSON names and values map to a message's fields.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <string>

#include "client/io/scene/json_reader.h"
#include "proto/common/field_names.h"

namespace tumble::client {

// By its name in snake_case or camelCase, or its JSON name. Null if there is none.
const google::protobuf::FieldDescriptor* FindField(const google::protobuf::Descriptor& type, const std::string& key);

// Says that `type` has no field `key`, and which it has.
std::string DescribeUnknownField(const google::protobuf::Descriptor& type, const std::string& key);

// What one value of the field must be, as in "must be a number".
std::string Expectation(const google::protobuf::FieldDescriptor& field);

std::string Describe(const JsonScalar& value);

// Sets the field, or appends to it. Returns false if the value does not suit it.
bool Store(const JsonScalar& value, const google::protobuf::FieldDescriptor& field, google::protobuf::Message& message);

}  // namespace tumble::client
