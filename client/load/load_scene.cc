#include "client/load/load_scene.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <vector>

#include "client/load/json_scene.h"
#include "client/load/text_encoding.h"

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
    if (text_.empty()) text_ = absl::StrCat("line ", line + 1, ", column ", column + 1, ": ", message);
  }
  const std::string& text() const { return text_; }

 private:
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

}  // namespace

absl::StatusOr<v1::Scene> LoadScene(const std::string& path) {
  const std::string extension =
      path == "-" ? ".json" : absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
  if (extension != ".json" && extension != ".txtpb" && extension != ".binpb") {
    return absl::InvalidArgumentError(
        "is not a known kind of scene; use .json, .txtpb or .binpb, or - for JSON on standard input");
  }
  absl::StatusOr<std::string> content = ReadAll(path);
  if (content.ok() && extension != ".binpb") content = DecodeText(*std::move(content));
  if (!content.ok()) return content.status();
  if (content->empty()) return absl::InvalidArgumentError("is empty");
  if (extension == ".json") return ParseJsonScene(*content);
  return extension == ".txtpb" ? ParseTextScene(*content) : ParseBinaryScene(*content);
}

}  // namespace tumble::client
