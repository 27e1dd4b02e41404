#pragma once

#include <absl/strings/str_cat.h>
#include <google/protobuf/repeated_field.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "solver/simulation/first_fault.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::server {

using Numbers = google::protobuf::RepeatedField<double>;

// Checks what the solver's structs cannot get wrong, such as the length of a list. Validate() checks the values.
class FieldReader : public FirstFault {
 public:
  template <class Array, class List>
  Array Required(std::string_view field, const List& list) {
    Array array{};
    if (list.size() == std::ssize(array)) {
      std::ranges::copy(list, array.begin());
    } else {
      const char* items = std::is_same_v<List, Numbers> ? " numbers" : " of true or false";
      Fail(field, absl::StrCat("needs ", array.size(), items, ", but has ", list.size()));
    }
    return array;
  }

  // An empty list is absent.
  template <class Array, class List>
  std::optional<Array> Optional(std::string_view field, const List& list) {
    return list.empty() ? std::nullopt : std::optional(Required<Array>(field, list));
  }

  template <class Array, class List>
  Array OrElse(std::string_view field, const List& list, const Array& fallback = {}) {
    return Optional<Array>(field, list).value_or(fallback);
  }
};

// These two read fields that a body shares with the world.
template <class Thresholds>
void ReadFreeze(const v1::Freeze& message, Thresholds& freeze) {
  if (message.has_enabled()) freeze.enabled = message.enabled();
  if (message.has_speed()) freeze.speed = message.speed();
  if (message.has_spin()) freeze.spin = message.spin();
  if (message.has_frames()) freeze.frames = message.frames();
}

template <class Message, class BodyOrSettings>
void ReadDampingAndLimits(const Message& message, BodyOrSettings& owner) {
  owner.linear_damping = message.linear_damping();
  owner.angular_damping = message.angular_damping();
  if (message.has_max_speed()) owner.max_speed = message.max_speed();
  if (message.has_max_spin()) owner.max_spin = message.max_spin();
}

}  // namespace tumble::server
