#include <absl/strings/match.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>

#include "client/io/scene/scene_files.h"

namespace tumble::client {
namespace {

// Map entries are sorted, so that equal scenes give equal files.
std::string SerializeBinary(const v1::Scene& scene) {
  std::string bytes;
  google::protobuf::io::StringOutputStream sink(&bytes);
  google::protobuf::io::CodedOutputStream coded(&sink);
  coded.SetSerializationDeterministic(true);
  scene.SerializeToCodedStream(&coded);
  coded.Trim();
  return bytes;
}

std::string SerializeText(const v1::Scene& scene) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetUseShortRepeatedPrimitives(true);
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  printer.PrintToString(scene, &text);
  return text;
}

// Pretty-prints JSON, but keeps each list of numbers on one line.
void PrettyPrint(const nlohmann::ordered_json& value, const std::string& margin, std::string& text) {
  if (value.empty() || value.is_primitive() || (value.is_array() && value[0].is_primitive())) {
    text += value.dump();
    return;
  }
  const char* separator = value.is_array() ? "[\n" : "{\n";
  for (const auto& [key, item] : value.items()) {
    text.append(separator).append(margin).append("  ");
    if (value.is_object()) text.append(nlohmann::json(key).dump()).append(": ");
    PrettyPrint(item, margin + "  ", text);
    separator = ",\n";
  }
  text.append("\n").append(margin).append(value.is_array() ? "]" : "}");
}

absl::StatusOr<std::string> SerializeJson(const v1::Scene& scene) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string plain;
  if (const auto status = google::protobuf::util::MessageToJsonString(scene, &plain, options); !status.ok()) {
    return absl::InvalidArgumentError("the scene cannot be written as JSON: " + status.message().as_string());
  }
  auto json = nlohmann::ordered_json::parse(plain);
  if (json.contains("shapes")) json["shapes"] = nlohmann::json(json["shapes"]);  // This type sorts its keys.
  std::string text;
  PrettyPrint(json, "", text);
  return text + '\n';
}

bool HasUnknownFields(v1::Scene scene) {
  const std::size_t size = scene.ByteSizeLong();
  scene.DiscardUnknownFields();
  return scene.ByteSizeLong() != size;
}

}  // namespace

absl::StatusOr<std::string> SerializeScene(const v1::Scene& scene, const std::string& path) {
  if (absl::EndsWithIgnoreCase(path, ".binpb")) return SerializeBinary(scene);
  const bool json = absl::EndsWithIgnoreCase(path, ".json");
  if (!json && !absl::EndsWithIgnoreCase(path, ".txtpb")) {
    return absl::InvalidArgumentError("cannot write " + path + ": its name must end in one of .json, .txtpb, .binpb");
  }
  if (HasUnknownFields(scene)) {
    return absl::InvalidArgumentError("cannot write " + path +
                                      ": the scene has fields from a newer release, which only .binpb can keep");
  }
  return json ? SerializeJson(scene) : SerializeText(scene);
}

}  // namespace tumble::client
