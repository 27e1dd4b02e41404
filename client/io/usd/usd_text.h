// Writes values as OpenUSD's text format does.
#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "client/io/common/scene_geometry.h"

namespace tumble::client {

// Returns the shortest text that reads back as the same `Number`.
template <class Number = double>
std::string UsdNumber(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), static_cast<Number>(value + 0.0)).ptr};
}

template <class Number = double>
std::string UsdTuple(std::span<const double> numbers) {
  return "(" + absl::StrJoin(numbers, ", ", [](std::string* out, double x) { *out += UsdNumber<Number>(x); }) + ")";
}

inline std::string UsdQuaternion(std::span<const double> q) { return UsdTuple(std::array{q[3], q[0], q[1], q[2]}); }

// USD uses row vectors, so Tumble's columns are written as its rows.
inline std::string UsdMatrix(std::span<const double> m) {
  const auto row = [m](std::size_t i) { return UsdTuple(m.subspan(4 * i, 4)); };
  return absl::StrCat("(", row(0), ", ", row(1), ", ", row(2), ", ", row(3), ")");
}

inline std::string UsdVectors(const std::vector<Vec3>& vectors) {
  return "[" + absl::StrJoin(vectors, ", ", [](std::string* out, Vec3 v) { *out += UsdTuple<float>(ListOf(v)); }) + "]";
}

inline std::string UsdString(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += absl::ascii_iscntrl(c) ? absl::StrFormat("\\%03o", c) : std::string(1, c);
  }
  return quoted + '"';
}

// Returns a unique ASCII identifier for each id, since every USD release accepts those. An id that is already one is
// kept.
inline std::vector<std::string> PrimNames(const std::vector<std::string>& ids) {
  std::vector<std::string> names = ids;
  for (std::string& name : names) {
    std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
    if (absl::ascii_isdigit(name[0])) name.insert(0, "_");
  }
  std::unordered_set<std::string> taken(ids.begin(), ids.end());
  for (std::size_t body = 0; body < ids.size(); ++body) {
    if (names[body] == ids[body]) continue;
    while (!taken.insert(names[body]).second) absl::StrAppend(&names[body], "_", body);
  }
  return names;
}

inline std::string UsdExtent(std::span<const Vec3> points) {
  const auto [low, high] = BoundsOf(points);
  return UsdVectors({low, high});
}

}  // namespace tumble::client
