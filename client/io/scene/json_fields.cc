#include "client/io/scene/json_fields.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "client/io/scene/nearest_name.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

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

// Every text in a scene is an id or a name, and exporters number those.
std::optional<std::string> AsName(const JsonScalar& value) {
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr) return As<std::string>(value);
  if (*number != std::floor(*number) || std::abs(*number) > kLargestExactWhole) return std::nullopt;
  return absl::StrCat(static_cast<std::int64_t>(*number));
}

}  // namespace

const FieldDescriptor* FindField(const google::protobuf::Descriptor& type, const std::string& key) {
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* field = type.field(i);
    if (key[0] != field->name()[0]) continue;  // All its names begin alike.
    if (key == field->name() || key == field->json_name() || key == field->camelcase_name()) return field;
  }
  return nullptr;
}

std::string DescribeUnknownField(const google::protobuf::Descriptor& type, const std::string& key) {
  std::vector<std::string> names;
  names.reserve(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) names.push_back(NameOf(*type.field(i)));
  const std::optional<std::string> nearest = NearestName(key, names);
  return absl::StrCat("unknown field ", Quote(key), nearest ? "; did you mean " + Quote(*nearest) + "? The" : "; the",
                      " fields here are ", ListFields(type));
}

std::string Expectation(const FieldDescriptor& field) {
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

}  // namespace tumble::client
