// The words that scene files and messages use for fields and enum values.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <string>
#include <vector>

namespace tumble {

// Returns the name that the manual uses: the field's json_name if it declares one, as to_time does, or else its own.
const std::string& NameOf(const google::protobuf::FieldDescriptor& field);

std::vector<std::string> FieldNames(const google::protobuf::Descriptor& type);

// Returns the names of the message's fields, as "a, b, c".
std::string ListFields(const google::protobuf::Descriptor& type);

// Returns the word that a scene file uses for an enum value, such as "passive" for KIND_PASSIVE.
std::string ShortWord(const google::protobuf::EnumValueDescriptor& value);

// Returns the short word of every value except UNSPECIFIED.
std::vector<std::string> ShortWords(const google::protobuf::EnumDescriptor& type);

// Identifies a body, joint, rig or bone in an error message. Both strings are empty for a message without an id.
struct Owner {
  std::string id;
  std::string noun;
};
Owner OwnerOf(const google::protobuf::Message& message);

}  // namespace tumble
