#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/ostreamwrapper.h>

#include <filesystem>
#include <sstream>
#include <vector>

#include "client/io/common/files.h"
#include "client/io/gltf/glb.h"
#include "client/io/gltf/import/import_gltf.h"
#include "client/io/gltf/scene_graph.h"
#include "client/io/scene/fields.h"
#include "client/io/scene/json_scene.h"
#include "client/io/scene/scene_files.h"
#include "client/io/usd/import_usd.h"
#include "client/io/usd/usd_inertia.h"
#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

// Converts a text file to UTF-8 with LF line ends and no byte-order mark. It also reads UTF-16, which PowerShell
// writes.
absl::StatusOr<std::string> DecodeText(std::string bytes) {
  // RapidJSON looks for a mark only in 4 bytes or more.
  if (bytes == "\xFF\xFE" || bytes == "\xFE\xFF" || bytes == "\xEF\xBB\xBF") return "";
  rapidjson::MemoryStream raw(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(raw);
  if (input.GetType() != rapidjson::kUTF8) {
    using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
    std::ostringstream text;
    rapidjson::OStreamWrapper output(text);
    bool valid = bytes.size() % 2 == 0;
    while (valid && input.Peek() != 0) valid = Transcoder::Transcode(input, output);
    if (!valid || raw.Tell() < bytes.size())
      return absl::InvalidArgumentError("is damaged UTF-16; save it again as UTF-8");
    bytes = std::move(text).str();
  } else if (input.HasBOM()) {
    bytes.erase(0, 3);
  }
  // If lines ended in CR alone, a comment would run to the end of the file.
  if (absl::StrContains(bytes, '\r')) absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &bytes);
  return bytes;
}

// Keeps the text parser's first error, and rewords the one for an unknown field.
class FirstError final : public google::protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& message) override {
    if (text_.empty()) text_ = absl::StrCat("line ", line + 1, ", column ", column + 1, ": ", Reword(message));
  }
  const std::string& text() const { return text_; }

 private:
  static std::string Reword(const std::string& message) {
    const std::vector<std::string> parts = absl::StrSplit(message, '"');
    if (parts.size() != 5 || parts[2] != " has no field named ") return message;
    const auto* type = google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(parts[1]);
    if (type == nullptr) return message;
    const auto* field = FindField(*type, parts[3]);  // Finds it if this is its JSON name.
    return field == nullptr
               ? DescribeUnknownField(*type, parts[3])
               : absl::StrCat("unknown field ", Quote(parts[3]), "; did you mean ", Quote(field->name()), "?");
  }

  std::string text_;
};

absl::StatusOr<v1::Scene> ParseTextScene(const std::string& text) {
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(kMaxSceneDepth);
  v1::Scene scene;
  if (!parser.ParseFromString(text, &scene)) return absl::InvalidArgumentError(error.text());
  // The text parser accepts invalid UTF-8, which the server would then fail to parse.
  if (!v1::Scene().ParseFromString(scene.SerializeAsString())) {
    return absl::InvalidArgumentError("has an id that is not UTF-8; save the file as UTF-8");
  }
  return scene;
}

std::string ExtensionOf(const std::string& path) {
  return path == "-" ? ".json" : absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
}

bool IsGltf(const std::string& path) { return ExtensionOf(path) == ".gltf" || ExtensionOf(path) == ".glb"; }

absl::StatusOr<std::string> ReadContent(const std::string& path) {
  TUMBLE_TRY_ASSIGN(std::string content, ReadWholeFile(path));
  if (ExtensionOf(path) != ".binpb" && !IsGlb(content)) {
    TUMBLE_TRY_ASSIGN(content, DecodeText(std::move(content)));
  }
  if (content.empty()) return absl::InvalidArgumentError("is empty");
  return content;
}

absl::StatusOr<LoadedScene> ReadNativeScene(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  if (!IsSceneName(path)) {
    return absl::InvalidArgumentError(
        absl::StrCat("is not a supported scene file; use ", kSceneExtensions, ", or - for JSON on standard input"));
  }
  TUMBLE_TRY_ASSIGN(std::string content, ReadContent(path));
  LoadedScene loaded;
  if (extension == ".binpb") {
    if (loaded.scene.ParseFromString(content)) return loaded;
    return absl::InvalidArgumentError("is not a binary tumble.v1.Scene, or is cut short");
  }
  const bool is_json = extension == ".json";
  TUMBLE_TRY_ASSIGN(loaded.scene, is_json ? ParseJsonScene(content) : ParseTextScene(content));
  loaded.text = std::make_shared<const SceneText>(SceneText{std::move(content), is_json});
  return loaded;
}

absl::StatusOr<LoadedScene> ReadUsdScene(const std::string& path, const LoadOptions& options) {
  TUMBLE_TRY_ASSIGN(ImportedStage imported, ImportUsd(path, options.import, options.fps, options.to_time));
  absl::StatusOr<v1::Scene> scene = ParseJsonScene(imported.scene);
  if (!scene.ok()) return absl::InternalError(absl::StrCat("could not be converted: ", scene.status().message()));
  MoveInertiaToCentres(*scene);
  return LoadedScene{.scene = *std::move(scene),
                     .stage = path,
                     .files = std::move(imported.files),
                     .warnings = std::move(imported.warnings)};
}

void ApplyOverrides(const LoadOptions& options, v1::Scene& scene) {
  if (options.to_time) scene.mutable_settings()->set_to_time(*options.to_time);
  if (options.fps) scene.mutable_settings()->set_fps(*options.fps);
  if (options.substeps) scene.mutable_settings()->set_substeps(*options.substeps);
  if (options.seed) scene.mutable_settings()->set_seed(*options.seed);
  if (options.until_settled) scene.mutable_settings()->set_until_settled(true);
  const auto record = [&scene] { return scene.mutable_settings()->mutable_record(); };
  if (options.record_velocities) record()->set_velocities(true);
  if (options.record_impacts) record()->set_impacts(true);
  if (options.min_impact_speed) record()->set_min_impact_speed(*options.min_impact_speed);
  if (!options.ground) return;
  scene.mutable_settings()->mutable_ground()->set_enabled(true);
  scene.mutable_settings()->mutable_ground()->set_height(*options.ground);
}

}  // namespace

bool IsSceneName(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  return extension == ".json" || extension == ".txtpb" || extension == ".binpb" || IsGltf(path) || IsUsdName(path);
}

bool IsUsdName(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  return extension == ".usd" || extension == ".usda" || extension == ".usdc" || extension == ".usdz";
}

absl::StatusOr<std::shared_ptr<const GltfSceneGraph>> LoadSceneGraph(const std::string& path,
                                                                     const ImportOptions& options,
                                                                     std::vector<std::string>& warnings) {
  if (!IsGltf(path)) return absl::InvalidArgumentError("is not a glTF or USD file");
  TUMBLE_TRY_ASSIGN(const std::string content, ReadContent(path));
  TUMBLE_TRY_ASSIGN(GltfDocument document,
                    ReadGltfDocument(content, std::filesystem::path(path).parent_path(), options.allow_outside_files));
  TUMBLE_TRY_ASSIGN(GltfSceneGraph graph, GltfSceneGraph::Create(std::move(document), options.animations, warnings));
  return std::make_shared<const GltfSceneGraph>(std::move(graph));
}

absl::StatusOr<LoadedScene> LoadScene(const std::string& path, const LoadOptions& options) {
  LoadedScene loaded;
  if (IsGltf(path)) {
    ApplyOverrides(options, loaded.scene);
    TUMBLE_TRY_ASSIGN(loaded.graph, LoadSceneGraph(path, options.import, loaded.warnings));
    TUMBLE_TRY_ASSIGN(loaded.scene,
                      ImportGltf(*loaded.graph, options.import, loaded.scene.settings(), loaded.warnings));
    loaded.files = {path};
    return loaded;
  }
  const ImportOptions& import = options.import;
  if (import.SetsBones() || import.stretchy) {
    return absl::InvalidArgumentError(
        "is not glTF, so --spring, --damper, --radius, --rigid and --stretchy do not apply");
  }
  if (import.PicksNodes() && !IsUsdName(path)) {
    return absl::InvalidArgumentError(
        "is not glTF or USD, so --active, --passive, --shape, --fracture, --material and --anchor do not apply");
  }
  TUMBLE_TRY_ASSIGN(loaded, IsUsdName(path) ? ReadUsdScene(path, options) : ReadNativeScene(path));
  if (const auto& retime = loaded.scene.settings().retime(); options.to_time && !retime.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--to does not apply, because settings.retime ends the bake at frame ", retime.rbegin()->frame(),
                     "; change its last entry instead"));
  }
  ApplyOverrides(options, loaded.scene);
  return loaded;
}

}  // namespace tumble::client
