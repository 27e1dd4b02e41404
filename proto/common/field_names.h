// The words that scene files and messages use for fields and enum values.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <string>
#include <vector>

namespace tumble {

// The name that the manual uses: `to` for to_time, and otherwise the field's own.
const std::string& NameOf(const google::protobuf::FieldDescriptor& field);

// "a, b, c"
std::string ListFields(const google::protobuf::Descriptor& type);

// "KIND_PASSIVE" gives "passive".
std::string ShortWord(const google::protobuf::EnumValueDescriptor& value);

// Those of all values but UNSPECIFIED.
std::vector<std::string> ShortWords(const google::protobuf::EnumDescriptor& type);

// How an error names a body, a joint, a rig or a bone. Both are empty for a message that has no id.
struct Owner {
  std::string id;
  std::string noun;
};
Owner OwnerOf(const google::protobuf::Message& message);

}  // namespace tumble
