#pragma once

#include <absl/strings/ascii.h>
#include <google/protobuf/message.h>

#include <string>
#include <string_view>

#include "tumble/text.h"

namespace tumble {

// Whether it is a body, a joint, a rig or a bone.
inline bool HasId(const google::protobuf::Message& message) {
  return message.GetDescriptor()->FindFieldByName("id") != nullptr;
}

// `owner` has an id, or is null.
inline std::string DescribeFaultIn(const google::protobuf::Message* owner, std::string_view path,
                                   std::string_view problem) {
  if (owner == nullptr) return DescribeFault(path, "", problem);
  const google::protobuf::Descriptor& type = *owner->GetDescriptor();
  return DescribeFault(path, owner->GetReflection()->GetString(*owner, type.FindFieldByName("id")), problem,
                       absl::AsciiStrToLower(type.name()));
}

}  // namespace tumble
