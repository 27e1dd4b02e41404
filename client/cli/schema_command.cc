// `tumble schema`: prints a JSON Schema of the files that ParseJsonScene() reads. It uses draft 7, the newest that
// editors fully support.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/descriptor.pb.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "client/cli/commands.h"
#include "client/cli/common.h"
#include "client/io/scene/fields.h"
#include "proto/common/scene_descriptors.h"
#include "tumble/v1/spec.pb.h"

namespace tumble::client {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::EnumDescriptor;
using google::protobuf::FieldDescriptor;
using Schema = nlohmann::ordered_json;

template <class Described>
std::string CommentOn(const Described& described) {
  google::protobuf::SourceLocation location;
  described.GetSourceLocation(&location);
  const std::string text = absl::StrReplaceAll(location.leading_comments, {{"\n\n ", "\n\n"}, {"\n ", " "}});
  return std::string(absl::StripAsciiWhitespace(text));
}

// Returns a pattern that matches `word` in any letter case. JSON Schema has no flag for that.
std::string InAnyCase(const std::string& word) {
  std::string pattern;
  for (const char c : word) {
    pattern +=
        absl::ascii_isalpha(c) ? std::string{'[', absl::ascii_toupper(c), absl::ascii_tolower(c), ']'} : std::string{c};
  }
  return pattern;
}

Schema RefTo(const std::string& name) { return {{"$ref", "#/definitions/" + name}}; }

// Accepts the numeric type, or a number in quotes.
Schema NumberSchema(const char* type) {
  return {{"type", Schema::array({type, "string"})},
          {"pattern", absl::StrCat(R"(^\s*[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|)", InAnyCase("nan"), "|",
                                   InAnyCase("inf"), "(", InAnyCase("inity"), R"()?)\s*$)")}};
}

// Editors suggest the short words, and also accept the other spellings.
Schema EnumSchema(const EnumDescriptor& type) {
  Schema choices;
  std::string spellings;
  for (int i = 0; i < type.value_count(); ++i) {
    const std::string word = ShortWord(*type.value(i));
    if (i > 0) choices.push_back({{"const", word}, {"description", CommentOn(*type.value(i))}});
    absl::StrAppend(&spellings, i == 0 ? "" : "|", InAnyCase(word), "|", InAnyCase(type.value(i)->name()));
  }
  choices.push_back({{"type", "string"}, {"pattern", "^(" + spellings + ")$"}});
  choices.push_back({{"type", "integer"}, {"minimum", 0}, {"maximum", type.value(type.value_count() - 1)->number()}});
  return {{"description", CommentOn(type)}, {"anyOf", choices}};
}

Schema ItemSchema(const FieldDescriptor& field) {
  if (field.message_type() != nullptr) return RefTo(field.message_type()->name());
  if (field.enum_type() != nullptr) return RefTo(field.enum_type()->name());
  return RefTo(field.cpp_type_name());
}

// Returns the field's comment, followed by what its (spec) option says.
std::string DescriptionOf(const FieldDescriptor& field, const v1::Spec& spec) {
  return CommentOn(field) + (spec.required() ? " Required." : "") +
         (spec.unit().empty() ? "" : " Unit: " + spec.unit() + ".");
}

// The schema does not enforce required fields, since each has several spellings. `tumble validate` does.
Schema FieldSchema(const FieldDescriptor& field) {
  const v1::Spec& spec = field.options().GetExtension(v1::spec);
  Schema item = ItemSchema(field.is_map() ? *field.message_type()->map_value() : field);
  if (spec.has_min() || spec.has_max())
    item = {{"allOf", Schema::array({item})}};  // Draft 7 ignores siblings of a $ref.
  if (spec.has_min()) item["minimum"] = spec.min();
  if (spec.has_max()) item["maximum"] = spec.max();
  const auto list_of = [](const Schema& items, std::uint32_t length) {
    Schema list = {{"type", "array"}, {"items", items}};
    if (length > 0) list.update({{"minItems", length}, {"maxItems", length}});
    return list;
  };

  Schema forms;
  if (field.is_map()) {
    forms.push_back({{"type", "object"}, {"additionalProperties", item}});
  } else {
    forms.push_back(field.is_repeated() ? list_of(item, spec.length()) : item);
  }
  if (spec.length() > 0 && !spec.required()) forms.push_back({{"type", "array"}, {"maxItems", 0}});
  if (const std::uint32_t row = spec.row_length(); row > 0) {
    forms.push_back(list_of(list_of(item, row), IsSquare(field) ? row : 0));
  }
  forms.push_back({{"type", "null"}});

  Schema schema = {{"description", DescriptionOf(field, spec)}, {"anyOf", forms}};
  for (const double number : spec.default_()) {
    const Schema value = field.type() == FieldDescriptor::TYPE_BOOL ? Schema(number != 0) : Schema(number);
    if (field.is_repeated()) schema["default"].push_back(value);
    if (!field.is_repeated()) schema["default"] = value;
  }
  return schema;
}

// The manual's field names are `properties`, which editors suggest. Other spellings are `patternProperties`, which
// editors only accept.
Schema MessageSchema(const Descriptor& type) {
  Schema schema = {{"description", CommentOn(type)}, {"type", "object"}, {"additionalProperties", false}};
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    schema["properties"][NameOf(field)] = FieldSchema(field);
    for (const std::string& key : std::set{field.name(), field.json_name(), field.camelcase_name()}) {
      if (key != NameOf(field)) {
        schema["patternProperties"]["^" + key + "$"] = RefTo(type.name() + "/properties/" + NameOf(field));
      }
      if (field.real_containing_oneof() == nullptr) continue;
      Schema chosen = {{"required", Schema::array({key})}};
      chosen["properties"][key]["not"]["type"] = "null";
      schema["oneOf"].push_back(chosen);
    }
  }
  return schema;
}

Schema Definitions() {
  Schema definitions = {{"double", NumberSchema("number")},
                        {"int32", NumberSchema("integer")},
                        {"uint32", NumberSchema("integer")},
                        {"bool", {{"type", "boolean"}}},
                        {"string", {{"type", Schema::array({"string", "integer"})}}}};
  definitions["uint32"]["minimum"] = 0;
  google::protobuf::FileDescriptorSet files;
  files.ParseFromString(std::string(SceneDescriptors()));
  google::protobuf::DescriptorPool pool;
  for (const google::protobuf::FileDescriptorProto& source : files.file()) {
    const google::protobuf::FileDescriptor& file = *pool.BuildFile(source);
    if (file.package() != "tumble.v1" || file.extension_count() > 0) continue;  // These files only define (spec).
    for (int i = 0; i < file.message_type_count(); ++i) {
      definitions[file.message_type(i)->name()] = MessageSchema(*file.message_type(i));
    }
    for (int i = 0; i < file.enum_type_count(); ++i) {
      definitions[file.enum_type(i)->name()] = EnumSchema(*file.enum_type(i));
    }
  }
  definitions["Scene"]["properties"]["$schema"]["description"] = "Where an editor finds this schema. It is ignored.";
  return definitions;
}

}  // namespace

ExitStatus RunSchema(const Flags& flags) {
  const Schema definitions = Definitions();
  Schema schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                   {"title", "Tumble scene"},
                   {"allowComments", true},  // Visual Studio Code reads these two.
                   {"allowTrailingCommas", true}};
  schema.update(definitions["Scene"]);
  schema["definitions"] = definitions;
  return PrintResult(schema.dump(2), flags);
}

}  // namespace tumble::client
