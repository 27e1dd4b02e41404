#include "client/io/scene/write_scene.h"

#include <absl/strings/match.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tumble::client {
namespace {

// Maps are in order, so that equal scenes give equal files.
std::string SpellBinary(const v1::Scene& scene) {
  std::string bytes;
  google::protobuf::io::StringOutputStream sink(&bytes);
  google::protobuf::io::CodedOutputStream coded(&sink);
  coded.SetSerializationDeterministic(true);
  scene.SerializeToCodedStream(&coded);
  coded.Trim();
  return bytes;
}

std::string SpellText(const v1::Scene& scene) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetUseShortRepeatedPrimitives(true);
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  printer.PrintToString(scene, &text);
  return text;
}

// A list of numbers takes one line.
void Indent(const nlohmann::ordered_json& value, const std::string& margin, std::string& text) {
  if (value.empty() || value.is_primitive() || (value.is_array() && value[0].is_primitive())) {
    text += value.dump();
    return;
  }
  const char* separator = value.is_array() ? "[\n" : "{\n";
  for (const auto& [key, item] : value.items()) {
    text.append(separator).append(margin).append("  ");
    if (value.is_object()) text.append(nlohmann::json(key).dump()).append(": ");
    Indent(item, margin + "  ", text);
    separator = ",\n";
  }
  text.append("\n").append(margin).append(value.is_array() ? "]" : "}");
}

absl::StatusOr<std::string> SpellJson(const v1::Scene& scene) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string plain;
  if (const auto status = google::protobuf::util::MessageToJsonString(scene, &plain, options); !status.ok()) {
    return absl::InvalidArgumentError("the scene has no JSON form: " + status.message().as_string());
  }
  auto json = nlohmann::ordered_json::parse(plain);
  if (json.contains("shapes")) json["shapes"] = nlohmann::json(json["shapes"]);  // Sorts them.
  std::string text;
  Indent(json, "", text);
  return text + '\n';
}

bool HasUnknownFields(v1::Scene scene) {
  const std::size_t size = scene.ByteSizeLong();
  scene.DiscardUnknownFields();
  return scene.ByteSizeLong() != size;
}

}  // namespace

absl::StatusOr<std::string> SpellScene(const v1::Scene& scene, const std::string& path) {
  if (absl::EndsWithIgnoreCase(path, ".binpb")) return SpellBinary(scene);
  const bool json = absl::EndsWithIgnoreCase(path, ".json");
  if (!json && !absl::EndsWithIgnoreCase(path, ".txtpb")) {
    return absl::InvalidArgumentError("cannot write " + path + ": its name must end in one of .json, .txtpb, .binpb");
  }
  if (HasUnknownFields(scene)) {
    return absl::InvalidArgumentError("cannot write " + path +
                                      ": the scene has fields of a later release, which text would lose");
  }
  return json ? SpellJson(scene) : SpellText(scene);
}

}  // namespace tumble::client
