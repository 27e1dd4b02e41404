// Encodes, for the bake key, the fields that were added to the scene format after its first release.
//
// Data folders hold digests of encoded scenes, so the bytes of an older scene must never change. The first release's
// fields therefore keep their fixed layout in scene_hash.cc. Every later field is found here from its description, and
// adds bytes only if it is not at its default.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "solver/scene/archive.h"
#include "solver/scene/fields.h"

namespace tumble {

// The highest field number of each message that the fixed layout covers.
constexpr int LastFixedField(std::string_view message) {
  constexpr std::array<std::pair<std::string_view, int>, 32> kLast = {
      {{"scene", 9},    {"settings", 16}, {"record", 3},      {"ground", 5},       {"freeze", 4},   {"settle", 3},
       {"body", 31},    {"lock", 2},      {"key", 4},         {"force", 7},        {"impulse", 5},  {"field", 6},
       {"wind", 2},     {"radial", 4},    {"box", 1},         {"sphere", 1},       {"bounds", 3},   {"capsule", 2},
       {"cylinder", 2}, {"hull", 1},      {"mesh", 2},        {"point_masses", 2}, {"compound", 1}, {"part", 14},
       {"ref", 1},      {"joint", 22},    {"joint_frame", 2}, {"joint_axis", 3},   {"spring", 7},   {"motor", 2},
       {"rig", 8},      {"bone", 11}}};
  for (const auto& [name, number] : kLast) {
    if (name == message) return number;
  }
  return 0;
}

// `kLastFixed` is LastFixedField(), except in tests.
template <auto kLastFixed>
class AddedFields {
 public:
  // Empty if all of them are at their defaults.
  static std::string Encode(const Scene& scene) {
    AddedFields added;
    added.Search(scene);
    return std::move(added.write_.bytes());
  }

  // All of a value, with every field of its structs. A struct writes only the fields that are not at their defaults, so
  // that it too can gain fields later.
  template <class T>
  static std::string BytesOf(const T& value) {
    Writer write;
    if constexpr (Described<T>) {
      static const T defaults{};
      const auto visit = [&](const FieldSpec& spec, const auto& member, const auto& default_member) {
        if (const std::string bytes = BytesOf(member); bytes != BytesOf(default_member)) write(spec.number, bytes);
      };
      Fields<T>::ForEach(visit, value, defaults);
    } else if constexpr (std::is_same_v<T, Shape>) {
      write(std::uint64_t{value.index()}, std::visit([](const auto& choice) { return BytesOf(choice); }, value));
    } else if constexpr (requires { value.has_value(); }) {
      if (value) write(BytesOf(*value));
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (const auto& [name, item] : value) write(name, BytesOf(item));
    } else if constexpr (requires { requires Described<typename T::value_type>; }) {
      for (const auto& item : value) write(BytesOf(item));
    } else {
      write(value);
    }
    return std::move(write.bytes());
  }

 private:
  // Follows the fixed fields. An added one is identified by its number, and by how many structs came before its own.
  template <class T>
  void Search(const T& value) {
    if constexpr (Described<T>) {
      static const T defaults{};
      constexpr int kLast = kLastFixed(Fields<T>::kName);
      const std::uint64_t ordinal = structs_++;
      const auto visit = [&](const FieldSpec& spec, const auto& member, const auto& default_member) {
        if (spec.number <= kLast) return Search(member);
        if (const std::string bytes = BytesOf(member); bytes != BytesOf(default_member)) {
          write_(ordinal, spec.number, bytes);
        }
      };
      Fields<T>::ForEach(visit, value, defaults);
    } else if constexpr (std::is_same_v<T, Shape>) {
      std::visit([this](const auto& choice) { Search(choice); }, value);
    } else if constexpr (requires { value.has_value(); }) {
      if (value) Search(*value);
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (const auto& entry : value) Search(entry.second);
    } else if constexpr (requires { requires Described<typename T::value_type>; }) {
      for (const auto& item : value) Search(item);
    }
  }

  Writer write_;
  std::uint64_t structs_ = 0;
};

}  // namespace tumble
