#include "proto/common/field_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

namespace tumble {

using google::protobuf::EnumValueDescriptor;
using google::protobuf::FieldDescriptor;

const std::string& NameOf(const FieldDescriptor& field) {
  return field.json_name() == field.camelcase_name() ? field.name() : field.json_name();
}

std::vector<std::string> FieldNames(const google::protobuf::Descriptor& type) {
  std::vector<std::string> names;
  names.reserve(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) names.push_back(NameOf(*type.field(i)));
  return names;
}

std::string ListFields(const google::protobuf::Descriptor& type) { return absl::StrJoin(FieldNames(type), ", "); }

// The enum's prefix is taken from its first value, which is always PREFIX_UNSPECIFIED.
std::string ShortWord(const EnumValueDescriptor& value) {
  const std::size_t prefix = value.type()->value(0)->name().rfind('_') + 1;
  return absl::AsciiStrToLower(value.name().substr(prefix));
}

std::vector<std::string> ShortWords(const google::protobuf::EnumDescriptor& type) {
  std::vector<std::string> words;
  for (int i = 1; i < type.value_count(); ++i) words.push_back(ShortWord(*type.value(i)));
  return words;
}

Owner OwnerOf(const google::protobuf::Message& message) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  if (type.field_count() == 0 || type.field(0)->name() != "id") return {};
  return {message.GetReflection()->GetString(message, type.field(0)), absl::AsciiStrToLower(type.name())};
}

}  // namespace tumble
