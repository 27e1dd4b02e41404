// The types in which fields.h describes the scene's structs.
#pragma once

#include <limits>
#include <string_view>

#include "tumble/scene.h"

namespace tumble {

// The part of a field's (spec) option that C++ needs; see proto/tumble/v1/spec.proto.
struct FieldSpec {
  std::string_view name;  // As a scene file writes it.
  int number = 0;         // In its message.
  double min = std::numeric_limits<double>::lowest();
  double max = std::numeric_limits<double>::max();
  bool required = false;
};

// Specialised for the struct of each message. `kName` is the message's name in snake_case, and
// ForEach(visit, structs...) calls visit(spec, that field's member of each struct...) for each field.
template <class Struct>
struct Fields {};

template <class Struct>
concept Described = requires { Fields<Struct>::kName; };

// The format writes a Ref as a bare string.
template <>
struct Fields<Ref> {
  static constexpr std::string_view kName = "ref";
  static void ForEach(const auto& visit, auto&... of) { visit({.name = "", .number = 1}, of.name...); }
};

constexpr bool CountsFromZero(auto... values) {
  int expected = 0;
  return ((static_cast<int>(values) == expected++) && ...);
}

}  // namespace tumble
