#include "server/compile/unknown_fields.h"

#include <absl/strings/str_cat.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/unknown_field_set.h>

#include <optional>
#include <string>

#include "proto/common/describe_fault.h"

namespace tumble::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

struct Unknown {
  std::string path;
  const Message* owner;
  std::string what;
};

std::optional<Unknown> Find(const Message& message, const FieldDescriptor* except);

std::optional<Unknown> FindInField(const Message& message, const FieldDescriptor* field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (field->type() == FieldDescriptor::TYPE_ENUM && !field->is_repeated()) {
    const int value = reflection.GetEnumValue(message, field);
    if (field->enum_type()->FindValueByNumber(value) != nullptr) return std::nullopt;
    return Unknown{field->name(), nullptr, absl::StrCat("value ", value)};
  }
  if (field->type() != FieldDescriptor::TYPE_MESSAGE) return std::nullopt;

  const bool list = field->is_repeated();
  const int count = list ? reflection.FieldSize(message, field) : static_cast<int>(reflection.HasField(message, field));
  for (int i = 0; i < count; ++i) {
    const Message& child =
        list ? reflection.GetRepeatedMessage(message, field, i) : reflection.GetMessage(message, field);
    const google::protobuf::Descriptor& type = *field->message_type();
    std::optional<Unknown> unknown =
        Find(field->is_map() ? child.GetReflection()->GetMessage(child, type.map_value()) : child, nullptr);
    if (!unknown) continue;
    const std::string index =
        field->is_map() ? Quote(child.GetReflection()->GetString(child, type.map_key())) : absl::StrCat(i);
    unknown->path =
        absl::StrCat(field->name(), list ? "[" + index + "]" : "", unknown->path.empty() ? "" : ".", unknown->path);
    if (unknown->owner == nullptr && HasId(child)) unknown->owner = &child;
    return unknown;
  }
  return std::nullopt;
}

std::optional<Unknown> Find(const Message& message, const FieldDescriptor* except) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::UnknownFieldSet& fields = message.GetReflection()->GetUnknownFields(message);
  if (!fields.empty())
    return Unknown{"", nullptr, absl::StrCat("field number ", fields.field(0).number(), " in ", type.name())};
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i) == except) continue;
    if (std::optional<Unknown> unknown = FindInField(message, type.field(i))) return unknown;
  }
  return std::nullopt;
}

}  // namespace

absl::Status RefuseUnknown(const Message& message, const FieldDescriptor* except) {
  const std::optional<Unknown> unknown = Find(message, except);
  if (!unknown) return absl::OkStatus();
  return absl::InvalidArgumentError(DescribeFaultIn(
      unknown->owner, unknown->path, "unknown " + unknown->what + "; remove it, or use a newer release of Tumble"));
}

}  // namespace tumble::server
