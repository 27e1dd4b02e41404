#include "client/cli/batch/field_path.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <fnmatch.h>

#include <algorithm>

#include "client/io/scene/nearest_name.h"
#include "proto/common/try.h"
#include "tumble/text.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

std::string FirstName(const std::string& path) { return path.substr(0, path.find_first_of(".[")); }

absl::StatusOr<std::string> FromTheTop(const std::string& path) {
  const std::string name = FirstName(path);
  if (FindField(*v1::Scene::descriptor(), name) != nullptr) return path;
  if (FindField(*v1::Body::descriptor(), name) != nullptr) return "bodies." + path;
  if (FindField(*v1::Settings::descriptor(), name) != nullptr) return "settings." + path;
  std::vector<std::string> names;
  for (const Descriptor* type : {v1::Body::descriptor(), v1::Settings::descriptor(), v1::Scene::descriptor()}) {
    for (int i = 0; i < type->field_count(); ++i) names.push_back(NameOf(*type->field(i)));
  }
  const std::optional<std::string> nearest = NearestName(name, names);
  return absl::InvalidArgumentError(absl::StrCat(Quote(name), " is no field of a body or of the settings, nor one of ",
                                                 ListFields(*v1::Scene::descriptor()),
                                                 nearest ? "; did you mean " + Quote(*nearest) + "?" : ""));
}

// Takes "[...]" off the front. A pattern may have brackets of its own.
absl::StatusOr<std::string> TakePick(std::string& rest) {
  int depth = 0;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    depth += rest[i] == '[' ? 1 : rest[i] == ']' ? -1 : 0;
    if (depth > 0) continue;
    std::string pick = rest.substr(1, i - 1);
    rest.erase(0, i + 1);
    return pick;
  }
  return absl::InvalidArgumentError("a [ has no ]");
}

const Descriptor* TypeWithin(const FieldDescriptor& field) {
  return field.is_map() ? field.message_type()->map_value()->message_type() : field.message_type();
}

std::optional<int> IndexBelow(int size, const std::string& pick) {
  int index = 0;
  return absl::SimpleAtoi(pick, &index) && index >= 0 && index < size ? std::optional(index) : std::nullopt;
}

// An exact id comes before a pattern, and that before an index.
std::vector<int> Picked(const Message& owner, const FieldDescriptor& list, const std::string& pick) {
  const FieldDescriptor* id = list.message_type()->FindFieldByName(list.is_map() ? "key" : "id");
  const int size = owner.GetReflection()->FieldSize(owner, &list);
  std::vector<int> picked;
  for (int i = 0; i < size; ++i) {
    const Message& entry = owner.GetReflection()->GetRepeatedMessage(owner, &list, i);
    const std::string name = id == nullptr ? "" : entry.GetReflection()->GetString(entry, id);
    if (id != nullptr && name == pick) return {i};
    if (fnmatch(pick.c_str(), name.c_str(), 0) == 0) picked.push_back(i);
  }
  if (const std::optional<int> index = IndexBelow(size, pick); index && picked.empty()) return {*index};
  return picked;
}

bool SetValues(const FieldDescriptor& field, const std::optional<std::string>& pick, std::span<const JsonScalar> values,
               Message& message) {
  const Reflection& reflection = *message.GetReflection();
  const auto store = [&](const JsonScalar& value) { return Store(value, field, message); };
  if (!pick) {
    reflection.ClearField(&message, &field);
    return std::ranges::all_of(values, store);
  }
  const int size = reflection.FieldSize(message, &field);
  const std::optional<int> index = IndexBelow(size, *pick);
  if (!index || !store(values[0])) return false;
  reflection.SwapElements(&message, &field, *index, size);  // Store() appends.
  reflection.RemoveLast(&message, &field);
  return true;
}

}  // namespace

absl::StatusOr<FieldPath> FieldPath::Parse(const std::string& text) {
  TUMBLE_TRY_ASSIGN(std::string rest, FromTheTop(text));
  FieldPath path;
  for (const Descriptor* type = v1::Scene::descriptor(); type != nullptr; type = TypeWithin(path.field())) {
    if (!path.steps_.empty()) {
      if (!rest.starts_with('.')) {
        return absl::InvalidArgumentError(
            absl::StrCat("after ", NameOf(path.field()), " must come a dot and one of ", ListFields(*type)));
      }
      rest.erase(0, 1);
    }
    const std::string name = FirstName(rest);
    Step& step = path.steps_.emplace_back(Step{FindField(*type, name)});
    if (step.field == nullptr) return absl::InvalidArgumentError(DescribeUnknownField(*type, name));
    rest.erase(0, name.size());
    if (!rest.starts_with('[')) continue;
    if (!step.field->is_repeated()) return absl::InvalidArgumentError(name + " is not a list, so it takes no [...]");
    TUMBLE_TRY_ASSIGN(step.pick, TakePick(rest));
  }
  if (rest.empty()) return path;
  return absl::InvalidArgumentError(
      absl::StrCat(NameOf(path.field()), " has no fields, but ", Quote(rest), " follows"));
}

int FieldPath::Set(std::span<const JsonScalar> values, Message& scene) const { return Follow(steps_, values, scene); }

int FieldPath::Follow(std::span<const Step> steps, std::span<const JsonScalar> values, Message& message) {
  const auto& [field, pick] = steps.front();
  if (steps.size() == 1) return SetValues(*field, pick, values, message) ? 1 : 0;
  const Reflection& reflection = *message.GetReflection();
  const auto follow = [&](Message* inner) { return Follow(steps.subspan(1), values, *inner); };
  if (!field->is_repeated()) {
    // A sphere's radius must not turn the boxes into spheres.
    if (field->real_containing_oneof() != nullptr && !reflection.HasField(message, field)) return 0;
    return follow(reflection.MutableMessage(&message, field));
  }
  int count = 0;
  for (const int index : Picked(message, *field, pick.value_or("*"))) {
    Message* entry = reflection.MutableRepeatedMessage(&message, field, index);
    count += follow(field->is_map() ? entry->GetReflection()->MutableMessage(entry, field->message_type()->map_value())
                                    : entry);
  }
  return count;
}

}  // namespace tumble::client
