#include "client/io/scene/load_scene.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <vector>

#include "client/io/gltf/container.h"
#include "client/io/gltf/import/import_gltf.h"
#include "client/io/gltf/stage.h"
#include "client/io/scene/json_fields.h"
#include "client/io/scene/json_scene.h"
#include "client/io/scene/locate_field.h"
#include "client/io/scene/text_encoding.h"
#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

absl::Status ReadFailure() {
  return absl::InvalidArgumentError("cannot be read: " + std::generic_category().message(errno));
}

absl::StatusOr<std::string> ReadAll(const std::string& path) {
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return ReadFailure();
  const absl::Cleanup closer = [file] { close(file); };
  std::string bytes;
  if (struct stat facts = {}; fstat(file, &facts) == 0 && S_ISREG(facts.st_mode)) bytes.reserve(facts.st_size);
  std::vector<char> block(std::size_t{1} << 16U);
  while (const ssize_t count = read(file, block.data(), block.size())) {
    if (count < 0 && errno != EINTR) return ReadFailure();
    if (count > 0) bytes.append(block.data(), count);
  }
  return bytes;
}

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
    const auto* field = FindField(*type, parts[3]);  // By a name that only JSON has.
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
  parser.SetRecursionLimit(kDeepestScene);
  v1::Scene scene;
  if (!parser.ParseFromString(text, &scene)) return absl::InvalidArgumentError(error.text());
  // The text parser lets through ids that the wire would not.
  if (!v1::Scene().ParseFromString(scene.SerializeAsString())) {
    return absl::InvalidArgumentError("has an id that is not UTF-8; save the file as UTF-8");
  }
  return scene;
}

absl::StatusOr<v1::Scene> ParseBinaryScene(const std::string& bytes) {
  v1::Scene scene;
  if (!scene.ParseFromString(bytes)) {
    return absl::InvalidArgumentError("is not a binary tumble.v1.Scene, or is cut short");
  }
  return scene;
}

std::string ExtensionOf(const std::string& path) {
  return path == "-" ? ".json" : absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
}

bool IsGltf(const std::string& path) { return ExtensionOf(path) == ".gltf" || ExtensionOf(path) == ".glb"; }

absl::StatusOr<std::string> ReadContent(const std::string& path) {
  TUMBLE_TRY_ASSIGN(std::string content, ReadAll(path));
  if (ExtensionOf(path) != ".binpb" && !IsGlb(content)) {
    TUMBLE_TRY_ASSIGN(content, DecodeText(std::move(content)));
  }
  if (content.empty()) return absl::InvalidArgumentError("is empty");
  return content;
}

absl::StatusOr<LoadedScene> ReadOwnFormat(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  if (!IsSceneName(path)) {
    return absl::InvalidArgumentError(
        "is not a known kind of scene; use .json, .txtpb, .binpb, .gltf or .glb, or - for JSON on standard input");
  }
  TUMBLE_TRY_ASSIGN(std::string content, ReadContent(path));
  LoadedScene loaded;
  if (extension == ".binpb") {
    TUMBLE_TRY_ASSIGN(loaded.scene, ParseBinaryScene(content));
    return loaded;
  }
  const bool is_json = extension == ".json";
  TUMBLE_TRY_ASSIGN(loaded.scene, is_json ? ParseJsonScene(content) : ParseTextScene(content));
  loaded.text = std::make_shared<const SceneText>(SceneText{std::move(content), is_json});
  return loaded;
}

void Override(const LoadOptions& options, v1::Scene& scene) {
  if (options.to_time) scene.mutable_settings()->set_to_time(*options.to_time);
  if (options.fps) scene.mutable_settings()->set_fps(*options.fps);
  if (options.substeps) scene.mutable_settings()->set_substeps(*options.substeps);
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
  return extension == ".json" || extension == ".txtpb" || extension == ".binpb" || IsGltf(path);
}

absl::StatusOr<std::shared_ptr<const GltfStage>> LoadStage(const std::string& path, const GltfOptions& options,
                                                           std::vector<std::string>& warnings) {
  if (!IsGltf(path)) return absl::InvalidArgumentError("is not a .gltf or .glb file");
  TUMBLE_TRY_ASSIGN(const std::string content, ReadContent(path));
  TUMBLE_TRY_ASSIGN(GltfDocument document,
                    ReadGltfDocument(content, std::filesystem::path(path).parent_path(), options.allow_outside_files));
  TUMBLE_TRY_ASSIGN(GltfStage stage, GltfStage::Create(std::move(document), options.animations, warnings));
  return std::make_shared<const GltfStage>(std::move(stage));
}

absl::StatusOr<LoadedScene> LoadScene(const std::string& path, const LoadOptions& options) {
  LoadedScene loaded;
  if (IsGltf(path)) {
    Override(options, loaded.scene);
    TUMBLE_TRY_ASSIGN(loaded.stage, LoadStage(path, options.gltf, loaded.warnings));
    TUMBLE_TRY_ASSIGN(loaded.scene, ImportGltf(*loaded.stage, options.gltf, loaded.scene.settings(), loaded.warnings));
    return loaded;
  }
  if (options.gltf.PicksNodes()) {
    return absl::InvalidArgumentError(
        "is not glTF, so --active, --passive, --shape, --spring, --damper and --rigid do not apply");
  }
  TUMBLE_TRY_ASSIGN(loaded, ReadOwnFormat(path));
  Override(options, loaded.scene);
  return loaded;
}

}  // namespace tumble::client
