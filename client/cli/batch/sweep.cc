#include "client/cli/batch/sweep.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "proto/common/try.h"
#include "solver/math/assert.h"
#include "tumble/text.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// Expands a short path, such as `mass` to `bodies.mass`, or `fps` to `settings.fps`.
absl::StatusOr<std::string> ExpandPath(const std::string& path) {
  const std::string name = path.substr(0, path.find_first_of(".["));
  if (FindField(*v1::Scene::descriptor(), name) != nullptr) return path;
  if (FindField(*v1::Body::descriptor(), name) != nullptr) return "bodies." + path;
  if (FindField(*v1::Settings::descriptor(), name) != nullptr) return "settings." + path;
  std::vector<std::string> names;
  for (const Descriptor* type : {v1::Body::descriptor(), v1::Settings::descriptor(), v1::Scene::descriptor()}) {
    for (std::string& field : FieldNames(*type)) names.push_back(std::move(field));
  }
  const std::optional<std::string> nearest = NearestName(name, names);
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(name), " is not a field of a body or of the settings, nor one of ",
                   ListFields(*v1::Scene::descriptor()), nearest ? "; did you mean " + Quote(*nearest) + "?" : ""));
}

std::optional<int> IndexBelow(int size, const std::string& selector) {
  int index = 0;
  return absl::SimpleAtoi(selector, &index) && index >= 0 && index < size ? std::optional(index) : std::nullopt;
}

// Returns the indices of the entries that a selector matches: as an exact id, or else as a pattern, or else as an
// index.
std::vector<int> SelectEntries(const Message& owner, const FieldDescriptor& list, const std::string& selector) {
  const FieldDescriptor* id = list.message_type()->FindFieldByName(list.is_map() ? "key" : "id");
  const int size = owner.GetReflection()->FieldSize(owner, &list);
  std::vector<int> selected;
  for (int i = 0; i < size; ++i) {
    const Message& entry = owner.GetReflection()->GetRepeatedMessage(owner, &list, i);
    const std::string name = id == nullptr ? "" : entry.GetReflection()->GetString(entry, id);
    if (id != nullptr && name == selector) return {i};
    if (fnmatch(selector.c_str(), name.c_str(), 0) == 0) selected.push_back(i);
  }
  if (const std::optional<int> index = IndexBelow(size, selector); index && selected.empty()) return {*index};
  return selected;
}

bool SetValues(const FieldDescriptor& field, const std::optional<std::string>& selector,
               std::span<const JsonScalar> values, Message& message) {
  const Reflection& reflection = *message.GetReflection();
  const auto store = [&](const JsonScalar& value) { return Store(value, field, message); };
  if (!selector) {
    reflection.ClearField(&message, &field);
    return std::ranges::all_of(values, store);
  }
  TUMBLE_ASSERT(values.size() == 1);
  const int size = reflection.FieldSize(message, &field);
  const std::optional<int> index = IndexBelow(size, *selector);
  if (!index || !store(values[0])) return false;
  reflection.SwapElements(&message, &field, *index, size);  // Store() appended the value, so move it into place.
  reflection.RemoveLast(&message, &field);
  return true;
}

// Sets `values` in every place that the path matches, and returns how many places that was.
int SetAlongPath(std::span<const PathStep> steps, std::span<const JsonScalar> values, Message& message) {
  const auto& [field, selector] = steps.front();
  if (steps.size() == 1) return SetValues(*field, selector, values, message) ? 1 : 0;
  const Reflection& reflection = *message.GetReflection();
  const auto follow = [&](Message* inner) { return SetAlongPath(steps.subspan(1), values, *inner); };
  if (!field->is_repeated()) {
    // Never switch a oneof: setting a sphere's radius must not turn boxes into spheres.
    if (field->real_containing_oneof() != nullptr && !reflection.HasField(message, field)) return 0;
    return follow(reflection.MutableMessage(&message, field));
  }
  int count = 0;
  for (const int index : SelectEntries(message, *field, selector.value_or("*"))) {
    Message* entry = reflection.MutableRepeatedMessage(&message, field, index);
    count += follow(field->is_map() ? entry->GetReflection()->MutableMessage(entry, field->message_type()->map_value())
                                    : entry);
  }
  return count;
}

// Splits at the commas that are outside brackets.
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

absl::StatusOr<std::vector<std::string>> ExpandRange(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  double first = 0;
  double last = 0;
  int count = 0;
  if (parts.size() != 3 || !absl::SimpleAtod(parts[0], &first) || !absl::SimpleAtod(parts[1], &last) ||
      !std::isfinite(last - first) || !absl::SimpleAtoi(parts[2], &count) || count < 2 || count > kMaxTasks) {
    return absl::InvalidArgumentError(
        absl::StrCat("a range is FIRST:LAST:COUNT, with a count of values from 2 to ", kMaxTasks, ", as in 0:1:5"));
  }
  std::vector<std::string> values;
  values.reserve(count);
  for (int i = 0; i < count; ++i) {
    // Rounds off arithmetic error, so that 0.3 and 0 come out exactly as a person would type them.
    const double value = std::lerp(first, last, static_cast<double>(i) / (count - 1));
    values.push_back(absl::StrFormat("%.12g", std::abs(value) < 1e-12 * std::abs(last - first) ? 0 : value));
  }
  return values;
}

// Replaces each FIRST..LAST with the whole numbers that it stands for.
absl::StatusOr<std::vector<std::string>> ExpandWholeNumbers(const std::vector<std::string>& parts) {
  std::vector<std::string> values;
  for (const std::string& part : parts) {
    const std::vector<std::string> ends = absl::StrSplit(part, "..");
    if (ends.size() == 1) {
      values.push_back(part);
      continue;
    }
    int first = 0;
    int last = 0;
    if (ends.size() != 2 || !absl::SimpleAtoi(ends[0], &first) || !absl::SimpleAtoi(ends[1], &last) || first > last) {
      return absl::InvalidArgumentError(
          "FIRST..LAST takes two whole numbers, the smaller first, as in 1..10; for other steps, use FIRST:LAST:COUNT");
    }
    if (std::ssize(values) + last - first >= kMaxTasks) {
      return absl::InvalidArgumentError(absl::StrCat("it makes more than ", kMaxTasks, " tasks"));
    }
    for (std::int64_t value = first; value <= last; ++value) values.push_back(absl::StrCat(value));
  }
  return values;
}

absl::StatusOr<JsonScalar> ReadItem(const std::string& text, const FieldDescriptor& field) {
  JsonScalar item = text;
  const std::string word = absl::AsciiStrToLower(text);
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_BOOL && (word == "true" || word == "false")) {
    item = word == "true";
  }
  const std::unique_ptr<Message> trial(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(field.containing_type())->New());
  if (Store(item, field, *trial)) return item;
  return absl::InvalidArgumentError(
      absl::StrCat("each value must be ", DescribeExpected(field), ", but one is ", Quote(text)));
}

absl::StatusOr<Sweep::Value> ReadValue(const std::string& text, const Sweep& sweep) {
  if (sweep.IsWholeList() && !(text.starts_with('[') && text.ends_with(']'))) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is a list, so put each value in brackets, as in [0,0,1],[0,0,2]; or vary ",
                     NameOf(sweep.field()), "[0] alone"));
  }
  Sweep::Value value = {text};
  for (const std::string& part :
       sweep.IsWholeList() ? SplitValues(text.substr(1, text.size() - 2)) : std::vector{text}) {
    TUMBLE_TRY_ASSIGN(JsonScalar item, ReadItem(part, sweep.field()));
    value.items.push_back(std::move(item));
  }
  return value;
}

absl::StatusOr<Sweep> ReadSweep(const std::string& text) {
  const std::size_t sign = text.rfind('=');
  if (sign == std::string::npos) return absl::InvalidArgumentError("give FIELD=VALUES, as in friction=0.2,0.5,0.8");
  Sweep sweep = {.name = text.substr(0, sign)};
  TUMBLE_TRY_ASSIGN(const std::string full_path, ExpandPath(sweep.name));
  TUMBLE_TRY(ParseFieldPath(full_path, sweep.path));
  const std::string values = text.substr(sign + 1);
  std::vector<std::string> parts = SplitValues(values);
  if (sweep.field().cpp_type() != FieldDescriptor::CPPTYPE_STRING) {
    TUMBLE_TRY_ASSIGN(parts, values.find(':') == std::string::npos ? ExpandWholeNumbers(parts) : ExpandRange(values));
  }
  for (const std::string& part : parts) {
    TUMBLE_TRY_ASSIGN(Sweep::Value value, ReadValue(part, sweep));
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

absl::Status Sweep::Apply(const Value& value, Message& scene) const {
  if (SetAlongPath(path, value.items, scene) > 0) return absl::OkStatus();
  const bool is_item = field().is_repeated() && !IsWholeList();
  return absl::InvalidArgumentError(
      absl::StrCat("--vary ", name, " matches nothing in the scene",
                   is_item ? "; to vary one number of a list, the scene must already contain that list" : ""));
}

}  // namespace tumble::client
