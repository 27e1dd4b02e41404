#include "client/io/scene/fields.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "tumble/text.h"
#include "tumble/v1/scene.pb.h"
#include "tumble/v1/spec.pb.h"

namespace tumble::client {
namespace {

std::string LettersOf(std::string_view word) {
  constexpr std::size_t kMaxLength = 64;
  std::string letters;
  for (const char c : word.substr(0, kMaxLength)) {
    if (absl::ascii_isalnum(c)) letters += absl::ascii_tolower(c);
  }
  return letters;
}

// Returns the edit distance from `a` to `b`: insertions, deletions, substitutions and swaps of adjacent letters.
std::size_t EditDistance(const std::string& a, const std::string& b) {
  std::vector edits(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = edits[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      best = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) best = std::min(best, edits[i - 2][j - 2] + 1);
    }
  }
  return edits[a.size()][b.size()];
}

// True for "pos" in "position", or "half" in "half_extents".
bool IsPartOf(const std::string& part, const std::string& whole) {
  return part.size() >= 3 && absl::StrContains(whole, part);
}

using google::protobuf::EnumDescriptor;
using google::protobuf::EnumValueDescriptor;
using google::protobuf::FieldDescriptor;

// proto3 JSON allows a number in quotes.
std::optional<double> AsNumber(const JsonScalar& value) {
  if (const auto* number = std::get_if<double>(&value)) return *number;
  double number = 0;
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr && absl::SimpleAtod(*text, &number) ? std::optional(number) : std::nullopt;
}

template <class Integer>
std::optional<Integer> AsInteger(const JsonScalar& value) {
  using Limits = std::numeric_limits<Integer>;
  const std::optional<double> number = AsNumber(value);
  if (!number || *number != std::floor(*number) || *number < Limits::min() || *number > Limits::max())
    return std::nullopt;
  return static_cast<Integer>(*number);
}

std::optional<int> AsEnum(const JsonScalar& value, const EnumDescriptor& type) {
  const auto* word = std::get_if<std::string>(&value);
  for (int i = 0; i < type.value_count(); ++i) {
    const EnumValueDescriptor& choice = *type.value(i);
    const bool matches = word == nullptr ? AsNumber(value) == choice.number()
                                         : absl::EqualsIgnoreCase(*word, choice.name()) ||
                                               absl::EqualsIgnoreCase(*word, ShortWord(choice));
    if (matches) return choice.number();
  }
  return std::nullopt;
}

template <class T>
std::optional<T> As(const JsonScalar& value) {
  const T* held = std::get_if<T>(&value);
  return held != nullptr ? std::optional(*held) : std::nullopt;
}

// Every string field in a scene is an id or a name, and exporters often write those as numbers.
std::optional<std::string> AsName(const JsonScalar& value) {
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr) return As<std::string>(value);
  if (*number != std::floor(*number) || std::abs(*number) > kMaxExactInteger) return std::nullopt;
  return absl::StrCat(static_cast<std::int64_t>(*number));
}

// Returns the position of the "]" that closes the "[" at the start of `text`, or the text's size if there is none.
// Brackets can nest, as in a wildcard pattern. A map key can be quoted, and can then contain anything.
std::size_t FindClosingBracket(std::string_view text, bool is_map) {
  std::size_t i = 1;
  if (is_map && text.starts_with("[\"")) {
    for (i = 2; i < text.size() && text[i] != '"';) i += text[i] == '\\' ? 2 : 1;
  }
  for (int depth = 1; i < text.size(); ++i) {
    depth += text[i] == '[' ? 1 : text[i] == ']' ? -1 : 0;
    if (depth == 0) return i;
  }
  return text.size();
}

}  // namespace

std::optional<std::string> NearestName(std::string_view word, std::span<const std::string> names) {
  const std::string typed = LettersOf(word);
  std::optional<std::string> nearest;
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for (const std::string& name : names) {
    const std::string meant = LettersOf(name);
    const std::size_t edits = EditDistance(typed, meant);
    const bool is_near = 3 * edits <= std::max(typed.size(), meant.size());
    if (edits >= fewest || !(is_near || IsPartOf(typed, meant) || IsPartOf(meant, typed))) continue;
    fewest = edits;
    nearest = name;
  }
  return nearest;
}

const FieldDescriptor* FindField(const google::protobuf::Descriptor& type, const std::string& key) {
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* field = type.field(i);
    if (key[0] != field->name()[0]) continue;  // All spellings of a name have the same first letter.
    if (key == field->name() || key == field->json_name() || key == field->camelcase_name()) return field;
  }
  return nullptr;
}

std::string DescribeUnknownField(const google::protobuf::Descriptor& type, const std::string& key) {
  const std::optional<std::string> nearest = NearestName(key, FieldNames(type));
  return absl::StrCat("unknown field ", Quote(key), nearest ? "; did you mean " + Quote(*nearest) + "? The" : "; the",
                      " fields here are ", ListFields(type));
}

absl::Status ParseFieldPath(std::string_view text, FieldPath& path) {
  for (const google::protobuf::Descriptor* type = v1::Scene::descriptor();;) {
    const std::string name(text.substr(0, text.find_first_of(".[")));
    const FieldDescriptor* field = FindField(*type, name);
    if (field == nullptr) return absl::InvalidArgumentError(DescribeUnknownField(*type, name));
    path.push_back({field});
    text.remove_prefix(name.size());
    if (text.starts_with('[')) {
      if (!field->is_repeated()) return absl::InvalidArgumentError(name + " is not a list, so it takes no [...]");
      const std::size_t end = FindClosingBracket(text, field->is_map());
      if (end == text.size()) return absl::InvalidArgumentError("a [ has no ]");
      path.back().selector = text.substr(1, end - 1);
      text.remove_prefix(end + 1);
    }
    type = (field->is_map() ? field->message_type()->map_value() : field)->message_type();
    if (type == nullptr && text.empty()) return absl::OkStatus();
    if (type == nullptr) {
      return absl::InvalidArgumentError(NameOf(*field) + " has no fields, but is followed by " + Quote(text));
    }
    if (!text.starts_with('.')) {
      return absl::InvalidArgumentError(NameOf(*field) + " must be followed by a dot and one of " + ListFields(*type));
    }
    text.remove_prefix(1);
  }
}

std::string DescribeExpected(const FieldDescriptor& field) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return "an object with the fields " + ListFields(*field.message_type());
    case FieldDescriptor::CPPTYPE_STRING:
      return "text in quotes, or a whole number";
    case FieldDescriptor::CPPTYPE_BOOL:
      return "true or false";
    case FieldDescriptor::CPPTYPE_INT32:
      return "a whole number that fits 32 bits";
    case FieldDescriptor::CPPTYPE_UINT32:
      return "a whole number, 0 or more";
    case FieldDescriptor::CPPTYPE_ENUM:
      return '"' + absl::StrJoin(ShortWords(*field.enum_type()), R"(" or ")") + '"';
    default:
      return "a number";
  }
}

std::string Describe(const JsonScalar& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* number = std::get_if<double>(&value)) return FormatNumber(*number);
  return Quote(std::get<std::string>(value));
}

bool Store(const JsonScalar& value, const FieldDescriptor& field, google::protobuf::Message& message) {
  using google::protobuf::Reflection;
  const auto store = [&]<class T>(const std::optional<T>& converted,
                                  void (Reflection::*set)(google::protobuf::Message*, const FieldDescriptor*, T) const,
                                  decltype(set) add) {
    if (converted) (message.GetReflection()->*(field.is_repeated() ? add : set))(&message, &field, *converted);
    return converted.has_value();
  };
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return store(AsNumber(value), &Reflection::SetDouble, &Reflection::AddDouble);
    case FieldDescriptor::CPPTYPE_INT32:
      return store(AsInteger<std::int32_t>(value), &Reflection::SetInt32, &Reflection::AddInt32);
    case FieldDescriptor::CPPTYPE_UINT32:
      return store(AsInteger<std::uint32_t>(value), &Reflection::SetUInt32, &Reflection::AddUInt32);
    case FieldDescriptor::CPPTYPE_BOOL:
      return store(As<bool>(value), &Reflection::SetBool, &Reflection::AddBool);
    case FieldDescriptor::CPPTYPE_STRING:
      return store(AsName(value), &Reflection::SetString, &Reflection::AddString);
    case FieldDescriptor::CPPTYPE_ENUM:
      return store(AsEnum(value, *field.enum_type()), &Reflection::SetEnumValue, &Reflection::AddEnumValue);
    default:
      return false;
  }
}

int RowLength(const google::protobuf::FieldDescriptor& field) {
  return static_cast<int>(field.options().GetExtension(v1::spec).row_length());
}

bool IsSquare(const google::protobuf::FieldDescriptor& field) {
  return field.name() == "matrix" || field.name() == "inertia";
}

}  // namespace tumble::client
