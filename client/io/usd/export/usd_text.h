// Writes values as OpenUSD's text format does.
#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "client/io/common/scene_geometry.h"

namespace tumble::client {

// Appends the shortest text that reads back as the same `Number`.
template <class Number>
void AppendUsdNumber(double value, std::string& text) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), static_cast<Number>(value + 0.0)).ptr);
}

template <class Number>
void AppendUsdTuple(std::span<const double> numbers, std::string& text) {
  for (std::size_t i = 0; i < numbers.size(); ++i) AppendUsdNumber<Number>(numbers[i], text.append(i > 0 ? ", " : "("));
  text += ')';
}

template <class Number = double>
std::string UsdNumber(double value) {
  std::string text;
  AppendUsdNumber<Number>(value, text);
  return text;
}

template <class Number = double>
std::string UsdTuple(std::span<const double> numbers) {
  std::string text;
  AppendUsdTuple<Number>(numbers, text);
  return text;
}

inline std::string UsdQuaternion(std::span<const double> q) { return UsdTuple(std::array{q[3], q[0], q[1], q[2]}); }

// USD uses row vectors, so Tumble's columns are written as its rows.
inline std::string UsdMatrix(std::span<const double> m) {
  const auto row = [m](std::size_t i) { return UsdTuple(m.subspan(4 * i, 4)); };
  return absl::StrCat("(", row(0), ", ", row(1), ", ", row(2), ", ", row(3), ")");
}

// `append` takes an element and the text so far.
template <class Range, class Append>
std::string UsdList(const Range& range, const Append& append) {
  std::string text = "[";
  for (const auto& element : range) append(element, text.append(text.size() > 1 ? ", " : ""));
  return text += ']';
}

template <class Range>
std::string UsdIntegers(const Range& range) {
  return "[" + absl::StrJoin(range, ", ") + "]";
}

// These two write 32-bit numbers.
inline std::string UsdVectors(std::span<const Vec3> vectors, double scale = 1) {
  return UsdList(vectors, [scale](Vec3 v, std::string& text) {
    AppendUsdTuple<float>(std::array{v.x * scale, v.y * scale, v.z * scale}, text);
  });
}

inline std::string UsdRotations(std::span<const Quat> rotations) {
  return UsdList(rotations, [](const Quat& q, std::string& text) {
    AppendUsdTuple<float>(std::array{q.w, q.v.x, q.v.y, q.v.z}, text);
  });
}

inline std::string UsdString(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += absl::ascii_iscntrl(c) ? absl::StrFormat("\\%03o", c) : std::string(1, c);
  }
  return quoted + '"';
}

inline std::string UsdStrings(std::span<const std::string> texts) {
  return UsdList(texts, [](const std::string& text, std::string& list) { list += UsdString(text); });
}

// A path with an "@" in it needs the longer quotes.
inline std::string UsdAsset(const std::string& path) {
  return absl::StrContains(path, '@') ? "@@@" + absl::StrReplaceAll(path, {{"@@@", "\\@@@"}}) + "@@@"
                                      : "@" + path + "@";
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

// Returns an identifier like `text` that is not yet taken, and takes it.
inline std::string TakePrimName(const std::string& text, std::unordered_set<std::string>& taken) {
  const std::string wanted = text.empty() ? "_" : PrimNames({text})[0];
  std::string name = wanted;
  for (std::size_t number = taken.size(); !taken.insert(name).second; ++number)
    name = absl::StrCat(wanted, "_", number);
  return name;
}

inline std::string UsdExtent(std::span<const Vec3> points, double scale) {
  const auto [low, high] = BoundsOf(points);
  return UsdVectors(std::array{low, high}, scale);
}

}  // namespace tumble::client
