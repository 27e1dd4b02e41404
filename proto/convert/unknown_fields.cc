#include "proto/convert/unknown_fields.h"

#include <absl/strings/str_cat.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/unknown_field_set.h>

#include <string>

#include "proto/common/field_names.h"

namespace tumble {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

void FailUnknown(std::string_view field, const std::string& what, FirstFault& faults) {
  faults.Fail(field, "unknown " + what + "; remove it, or use a newer release of Tumble", FieldReason::kUnknownField);
}

void SearchItem(const Message& item, const FieldDescriptor& list, int index, FirstFault& faults) {
  if (list.is_map()) {
    const google::protobuf::Descriptor& entry = *list.message_type();
    return faults.InEntry(list.name(), item.GetReflection()->GetString(item, entry.map_key()), [&] {
      FindUnknownFields(item.GetReflection()->GetMessage(item, entry.map_value()), faults);
    });
  }
  const Owner owner = OwnerOf(item);
  const auto search = [&] {
    faults.About(owner.id, owner.noun);
    FindUnknownFields(item, faults);
  };
  faults.In(list.name(), search, index);
}

}  // namespace

void FindUnknownFields(const Message& message, FirstFault& faults, const FieldDescriptor* except) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (const auto& unknown = reflection.GetUnknownFields(message); !unknown.empty()) {
    FailUnknown("", absl::StrCat("field number ", unknown.field(0).number(), " in ", type.name()), faults);
  }
  for (int i = 0; i < type.field_count() && faults.ok(); ++i) {
    const FieldDescriptor* field = type.field(i);
    const FieldDescriptor::Type kind = field->type();
    if (kind == FieldDescriptor::TYPE_ENUM && !field->is_repeated()) {
      const int value = reflection.GetEnumValue(message, field);
      if (field->enum_type()->FindValueByNumber(value) == nullptr) {
        FailUnknown(field->name(), absl::StrCat("value ", value), faults);
      }
    }
    if (kind != FieldDescriptor::TYPE_MESSAGE || field == except) continue;
    if (field->is_repeated()) {
      for (int index = 0; index < reflection.FieldSize(message, field) && faults.ok(); ++index) {
        SearchItem(reflection.GetRepeatedMessage(message, field, index), *field, index, faults);
      }
    } else if (reflection.HasField(message, field)) {
      faults.In(field->name(), [&] { FindUnknownFields(reflection.GetMessage(message, field), faults); });
    }
  }
}

}  // namespace tumble
