// How JSON names and values map to a message's fields.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <string>
#include <variant>

namespace tumble::client {

using JsonScalar = std::variant<bool, double, std::string>;

// By either of its two proto3 JSON names. Null if there is none.
const google::protobuf::FieldDescriptor* FindField(const google::protobuf::Descriptor& type, const std::string& key);

// The name that the manual uses.
const std::string& NameOf(const google::protobuf::FieldDescriptor& field);

// "a, b, c"
std::string ListFields(const google::protobuf::Descriptor& type);

// What one value of the field must be, as in "must be a number".
std::string Expectation(const google::protobuf::FieldDescriptor& field);

std::string Describe(const JsonScalar& value);

// Sets the field, or appends to it. Returns false if the value does not suit it.
bool Store(const JsonScalar& value, const google::protobuf::FieldDescriptor& field, google::protobuf::Message& message);

}  // namespace tumble::client
