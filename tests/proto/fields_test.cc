// Takes every field of the scene format in turn, by reflection, so that a new field is covered as soon as it exists.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>

#include <cmath>
#include <regex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "proto/common/field_error.h"
#include "proto/common/field_names.h"
#include "proto/convert/scene_message.h"
#include "server/admission/bake_key.h"
#include "solver/scene/added_fields.h"
#include "tests/proto/convert_support.h"
#include "tumble/v1/spec.pb.h"

namespace tumble {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

using FieldPath = std::vector<const FieldDescriptor*>;  // From Scene to a field that is not a message.

const v1::Spec& SpecOf(const FieldDescriptor& field) { return field.options().GetExtension(v1::spec); }

void CollectPaths(const google::protobuf::Descriptor& type, FieldPath& path, std::vector<FieldPath>& paths) {
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* field = type.field(i);
    if (std::ranges::count(path, field) > 0) continue;  // A compound within a compound.
    path.push_back(field);
    const FieldDescriptor* value = field->is_map() ? field->message_type()->map_value() : field;
    if (value->message_type() == nullptr) paths.push_back(path);
    if (value->message_type() != nullptr) CollectPaths(*value->message_type(), path, paths);
    path.pop_back();
  }
}

// All but solver_revision, which pins a bake and does not change it.
std::vector<FieldPath> AllPaths() {
  std::vector<FieldPath> paths;
  FieldPath path;
  CollectPaths(*v1::Scene::descriptor(), path, paths);
  std::erase_if(paths, [](const FieldPath& each) { return each[0]->name() == "solver_revision"; });
  return paths;
}

std::string NameOfPath(const FieldPath& path) {
  std::string name = "scene";
  for (const FieldDescriptor* field : path) {
    const bool is_list = field->is_repeated() && field->message_type() != nullptr;
    absl::StrAppend(&name, ".", NameOf(*field), field->is_map() ? R"(["a"])" : is_list ? "[0]" : "");
  }
  return name;
}

// Writes a field of any type from numbers: one for a scalar, or one for each item of a list.
void SetField(Message& message, const FieldDescriptor& field, const std::vector<double>& numbers) {
  std::string list;
  for (const double number : numbers) {
    const bool is_text = field.type() == FieldDescriptor::TYPE_STRING;
    const bool is_whole = field.type() == FieldDescriptor::TYPE_INT32;  // It must have no exponent.
    const std::string digits = is_whole ? absl::StrCat(std::llround(number)) : absl::StrCat(number);
    const std::string word = is_text ? absl::StrCat("'", digits, "'") : digits;
    absl::StrAppend(&list, field.name(), ": ", word, " ");
  }
  message.GetReflection()->ClearField(&message, &field);
  ASSERT_TRUE(google::protobuf::TextFormat::MergeFromString(list, &message)) << list;
}

// How many numbers make one value of the field.
int CountFor(const FieldDescriptor& field) {
  const v1::Spec& spec = SpecOf(field);
  return static_cast<int>(spec.length() > 0 ? spec.length() : std::max(1U, spec.row_length() * spec.row_length()));
}

void FillRequired(Message& message) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  if (&type == v1::Shape::descriptor()) return static_cast<v1::Shape&>(message).set_ref("b");
  if (&type == v1::Record::descriptor()) static_cast<v1::Record&>(message).set_impacts(true);  // For min_impact_speed.
  if (&type == v1::Radial::descriptor()) static_cast<v1::Radial&>(message).set_strength(1);    // This or a pressure.
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    if (!SpecOf(field).required()) continue;
    if (field.message_type() == nullptr) {
      SetField(message, field, std::vector<double>(CountFor(field), 1));
    } else if (!field.is_repeated()) {
      FillRequired(*message.GetReflection()->MutableMessage(&message, &field));
    }
  }
}

// A scene that has the path's messages with their required fields, and `numbers` in the last field, if there are any.
v1::Scene SceneWith(const FieldPath& path, const std::vector<double>& numbers) {
  v1::Scene scene;
  Message* message = &scene;
  for (const FieldDescriptor* field : std::span(path).first(path.size() - 1)) {
    const google::protobuf::Reflection& reflection = *message->GetReflection();
    message = field->is_map()        ? &(*scene.mutable_shapes())["a"]
              : field->is_repeated() ? reflection.AddMessage(message, field)
                                     : reflection.MutableMessage(message, field);
    FillRequired(*message);
  }
  if (!numbers.empty()) SetField(*message, *path.back(), numbers);
  return scene;
}

Scene Converted(const v1::Scene& message) {
  FirstFault faults;
  Scene scene = ConvertUnchecked(message, faults);
  EXPECT_TRUE(faults.ok()) << faults.status().message();
  return scene;
}

std::string KeyOf(const v1::Scene& message) { return server::BakeKey(server::SceneDigest(Converted(message)), 1); }

// Values that all differ in meaning: each word of an enum, or each item of a list changed in turn.
std::vector<std::vector<double>> DistinctValuesFor(const FieldDescriptor& field) {
  const double plain = field.type() == FieldDescriptor::TYPE_BOOL ? 0 : 2;
  std::vector<std::vector<double>> values = {std::vector<double>(CountFor(field), plain)};
  if (field.enum_type() != nullptr) {
    values.clear();
    for (int i = 1; i < field.enum_type()->value_count(); ++i) values.push_back({static_cast<double>(i)});
    return values;
  }
  values.resize(1 + CountFor(field), std::vector<double>(CountFor(field), plain));
  for (int i = 0; i < CountFor(field); ++i) values[1 + i][i] += 1;
  return values;
}

TEST(EveryField, ChangesTheBakeKey) {
  const std::vector<FieldPath> paths = AllPaths();
  EXPECT_GT(paths.size(), 250);
  for (const FieldPath& path : paths) {
    const std::vector<std::vector<double>> values = DistinctValuesFor(*path.back());
    std::set<std::string> keys;
    for (const std::vector<double>& value : values) keys.insert(KeyOf(SceneWith(path, value)));
    EXPECT_EQ(keys.size(), values.size()) << NameOfPath(path);
  }
}

TEST(EveryField, IsWrittenBackToAMessage) {
  for (const FieldPath& path : AllPaths()) {
    for (const std::vector<double>& value : DistinctValuesFor(*path.back())) {
      const v1::Scene message = SceneWith(path, value);
      EXPECT_EQ(KeyOf(SceneMessage(Converted(message))), KeyOf(message)) << NameOfPath(path);
    }
  }
}

bool IsInFirstRelease(const FieldDescriptor* field) {
  const std::string name = std::regex_replace(field->containing_type()->name(), std::regex("(.)([A-Z])"), "$1_$2");
  return field->number() <= (name == "Shape" ? 10 : LastFixedField(absl::AsciiStrToLower(name)));
}

// Stored bakes are found by their keys. This digest of them comes from the first release, and must never change.
TEST(EveryField, OfTheFirstReleaseKeepsItsKey) {
  std::set<std::string> keys;
  for (const FieldPath& path : AllPaths()) {
    if (!std::ranges::all_of(path, IsInFirstRelease)) continue;
    for (const int i : {0, 1}) keys.insert(KeyOf(SceneWith(path, DistinctValuesFor(*path.back())[i])));
  }
  EXPECT_EQ(server::BakeKey(absl::StrJoin(keys, " "), 1),
            "fe4114ac86002c4be21314a16aa11be28e80c27abae32aea6d6ab521573e9c7e");
}

TEST(EveryField, HasTheDefaultThatItDeclares) {
  for (const FieldPath& path : AllPaths()) {
    const auto& declared = SpecOf(*path.back()).default_();
    const std::string name = NameOfPath(path);
    if (declared.empty() || name.starts_with("scene.bodies[0].freeze")) continue;  // That defaults to the world's.
    EXPECT_EQ(KeyOf(SceneWith(path, {declared.begin(), declared.end()})), KeyOf(SceneWith(path, {}))) << name;
  }
}

void ExpectRefused(const FieldPath& path, const std::vector<double>& numbers, v1::FieldErrorReason reason) {
  const std::optional<v1::FieldError> error = FieldErrorOf(ConvertScene(SceneWith(path, numbers)).status());
  ASSERT_TRUE(error) << NameOfPath(path);
  EXPECT_THAT(error->field(), testing::AnyOf(NameOfPath(path), NameOfPath(path) + "[0]"));
  EXPECT_EQ(error->reason(), reason) << NameOfPath(path);
}

TEST(EveryField, IsRefusedOutsideItsRangeAndLength) {
  for (const FieldPath& path : AllPaths()) {
    const v1::Spec& spec = SpecOf(*path.back());
    const auto filled = [&](double value, int extra = 0) { return std::vector(CountFor(*path.back()) + extra, value); };
    constexpr v1::FieldErrorReason kInvalid = v1::FIELD_ERROR_REASON_INVALID_VALUE;
    if (spec.has_min()) ExpectRefused(path, filled(spec.min() - std::max(1.0, std::abs(spec.min()))), kInvalid);
    if (spec.has_max()) ExpectRefused(path, filled(2 * spec.max()), kInvalid);
    if (path.back()->type() == FieldDescriptor::TYPE_DOUBLE) ExpectRefused(path, filled(std::nan("")), kInvalid);
    if (spec.length() == 0) continue;
    ExpectRefused(path, filled(1, -1), v1::FIELD_ERROR_REASON_LIST_TOO_SHORT);
    ExpectRefused(path, filled(1, 1), v1::FIELD_ERROR_REASON_LIST_TOO_LONG);
  }
}

// As if the first release had only the scene's lists, and every field in them had been added since.
constexpr int OnlyTheScene(std::string_view message) { return message == "scene" ? 9 : 0; }

TEST(AddedFields, AreEncodedUnlessAtTheirDefault) {
  const auto encode = [](const v1::Scene& scene) { return AddedFields<OnlyTheScene>::Encode(Converted(scene)); };
  EXPECT_EQ(encode(Parse("settings { fps: 30 freeze { frames: 15 } } forces {} fields {}")), "");
  EXPECT_NE(encode(Parse("forces { start: 1 } forces {}")), encode(Parse("forces {} forces { start: 1 }")));
  for (const FieldPath& path : AllPaths()) {
    const std::vector<std::vector<double>> values = DistinctValuesFor(*path.back());
    std::set<std::string> encodings;
    for (const std::vector<double>& value : values) encodings.insert(encode(SceneWith(path, value)));
    EXPECT_EQ(encodings.size(), values.size()) << NameOfPath(path);
  }
}

}  // namespace
}  // namespace tumble
