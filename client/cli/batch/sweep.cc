#include "client/cli/batch/sweep.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <cmath>
#include <memory>
#include <utility>

#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

// At the commas outside brackets.
std::vector<std::string> SplitValues(const std::string& text) {
  std::vector<std::string> parts(1);
  bool in_list = false;
  for (const char letter : text) {
    in_list = letter == '[' || (in_list && letter != ']');
    if (letter == ',' && !in_list) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  for (std::string& part : parts) absl::StripAsciiWhitespace(&part);
  return parts;
}

absl::StatusOr<std::vector<std::string>> SpreadRange(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  double first = 0;
  double last = 0;
  int count = 0;
  if (parts.size() != 3 || !absl::SimpleAtod(parts[0], &first) || !absl::SimpleAtod(parts[1], &last) ||
      !std::isfinite(last - first) || !absl::SimpleAtoi(parts[2], &count) || count < 2 || count > kMostTasks) {
    return absl::InvalidArgumentError(
        absl::StrCat("a range is FIRST:LAST:COUNT, with a count of values from 2 to ", kMostTasks, ", as in 0:1:5"));
  }
  std::vector<std::string> values;
  values.reserve(count);
  for (int i = 0; i < count; ++i) {
    // Rounded, so that 0.3 is the number that a person would have typed, and so is 0.
    const double value = std::lerp(first, last, static_cast<double>(i) / (count - 1));
    values.push_back(absl::StrFormat("%.12g", std::abs(value) < 1e-12 * std::abs(last - first) ? 0 : value));
  }
  return values;
}

absl::StatusOr<JsonScalar> ReadItem(const std::string& text, const google::protobuf::FieldDescriptor& field) {
  JsonScalar item = text;
  const std::string word = absl::AsciiStrToLower(text);
  if (field.cpp_type() == google::protobuf::FieldDescriptor::CPPTYPE_BOOL && (word == "true" || word == "false")) {
    item = word == "true";
  }
  const std::unique_ptr<google::protobuf::Message> trial(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(field.containing_type())->New());
  if (Store(item, field, *trial)) return item;
  return absl::InvalidArgumentError(
      absl::StrCat("each value must be ", Expectation(field), ", but one is ", Quote(text)));
}

absl::StatusOr<Sweep::Value> ReadValue(const std::string& text, const FieldPath& path) {
  if (path.IsList() && !(text.starts_with('[') && text.ends_with(']'))) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is a list, so put each value in brackets, as in [0,0,1],[0,0,2]; or vary ",
                     NameOf(path.field()), "[0] alone"));
  }
  Sweep::Value value = {text};
  for (const std::string& part : path.IsList() ? SplitValues(text.substr(1, text.size() - 2)) : std::vector{text}) {
    TUMBLE_TRY_ASSIGN(JsonScalar item, ReadItem(part, path.field()));
    value.items.push_back(std::move(item));
  }
  return value;
}

absl::StatusOr<Sweep> ReadSweep(const std::string& text) {
  const std::size_t sign = text.rfind('=');
  if (sign == std::string::npos) return absl::InvalidArgumentError("give FIELD=VALUES, as in friction=0.2,0.5,0.8");
  Sweep sweep = {.name = text.substr(0, sign)};
  TUMBLE_TRY_ASSIGN(sweep.path, FieldPath::Parse(sweep.name));
  const std::string values = text.substr(sign + 1);
  const bool is_range = values.find(':') != std::string::npos &&
                        sweep.path.field().cpp_type() != google::protobuf::FieldDescriptor::CPPTYPE_STRING;
  TUMBLE_TRY_ASSIGN(const std::vector<std::string> parts, is_range ? SpreadRange(values) : SplitValues(values));
  for (const std::string& part : parts) {
    TUMBLE_TRY_ASSIGN(Sweep::Value value, ReadValue(part, sweep.path));
    sweep.values.push_back(std::move(value));
  }
  return sweep;
}

}  // namespace

absl::StatusOr<Sweep> Sweep::Parse(const std::string& text) {
  absl::StatusOr<Sweep> sweep = ReadSweep(text);
  if (sweep.ok()) return sweep;
  return absl::InvalidArgumentError(absl::StrCat("--vary ", text, ": ", sweep.status().message()));
}

absl::Status Sweep::Apply(const Value& value, google::protobuf::Message& scene) const {
  if (path.Set(value.items, scene) > 0) return absl::OkStatus();
  const bool is_item = path.field().is_repeated() && !path.IsList();
  return absl::InvalidArgumentError(
      absl::StrCat("--vary ", name, " matches nothing in the scene",
                   is_item ? "; one number of a list needs the scene to give that list" : ""));
}

}  // namespace tumble::client
