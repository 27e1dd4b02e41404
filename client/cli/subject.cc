#include "client/cli/subject.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "client/cli/session.h"
#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

// The server that bakes it may be of another release.
absl::StatusOr<Scene> ConvertForDrawing(v1::Scene message) {
  message.DiscardUnknownFields();
  message.clear_solver_revision();
  return ConvertScene(message);
}

absl::Status ReadSource(const Flags& flags, Subject& subject, std::vector<std::string>& warnings) {
  TUMBLE_TRY_ASSIGN(subject.source, LoadStage(flags.source, flags.load.gltf, warnings));
  if (subject.scene.settings.up_axis != UpAxis::kY) {
    return absl::InvalidArgumentError("glTF has Y up, and the scene does not, so it did not come from this file");
  }
  const std::vector<int> nodes = NodesOf(subject.scene, *subject.source);
  const auto strays = std::ranges::count(nodes, -1);
  if (strays == 0) return absl::OkStatus();
  const std::string first = Quote(OutputIds(subject.scene)[std::ranges::find(nodes, -1) - nodes.begin()]);
  if (strays == std::ssize(nodes)) return absl::InvalidArgumentError("has no node named as any body, such as " + first);
  warnings.push_back(absl::StrCat("--source has no node for ", first,
                                  strays > 1 ? absl::StrCat(" and ", strays - 1, " more") : "",
                                  "; glTF output leaves out what has none"));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Subject> SubjectOf(LoadedScene& loaded, std::string title, const Flags& flags) {
  Subject subject = {.title = std::move(title), .source = loaded.stage};
  TUMBLE_TRY_ASSIGN(subject.scene, Attribute(ConvertForDrawing(loaded.scene), flags));
  if (flags.source.empty()) return subject;
  std::vector<std::string> warnings;
  if (const absl::Status status = ReadSource(flags, subject, warnings); !status.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("--source ", flags.source, ": ", status.message()));
  }
  for (std::string& warning : warnings) Warn(loaded.warnings.emplace_back(std::move(warning)));
  return subject;
}

}  // namespace tumble::client
