#include "client/cli/bake_input.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "client/cli/common.h"
#include "client/io/gltf/scene_graph.h"
#include "client/io/usd/stage.h"
#include "proto/common/try.h"
#include "solver/fracture/expand.h"
#include "solver/scene/derived.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

// `missing` has the ids of the bodies that the source lacks. `noun` is what it would have for each.
absl::Status CheckMissing(const std::vector<std::string>& missing, std::size_t total, const char* noun,
                          const char* format, std::vector<std::string>& warnings) {
  if (missing.empty()) return absl::OkStatus();
  const std::string first = Quote(missing[0]);
  if (missing.size() == total)
    return absl::InvalidArgumentError(absl::StrCat("has no ", noun, " for any body, such as ", first));
  warnings.push_back(absl::StrCat("--source has no ", noun, " for ", first,
                                  missing.size() > 1 ? absl::StrCat(" and ", missing.size() - 1, " more") : "",
                                  "; bodies without a ", noun, " are left out of the ", format, " output"));
  return absl::OkStatus();
}

absl::Status ReadGltfSource(const Flags& flags, BakeInput& input, std::vector<std::string>& warnings) {
  TUMBLE_TRY_ASSIGN(input.source, LoadSceneGraph(flags.source, flags.load.import, warnings));
  if (input.scene.settings.up_axis != UpAxis::kY) {
    return absl::InvalidArgumentError(
        "the scene cannot have come from this file, because glTF has Y up and it has Z up");
  }
  const std::vector<int> nodes = input.source->NodesOf(input.scene);
  const std::vector<std::string> ids = IdsBeforeCutting(input.scene);
  std::vector<std::string> missing;
  for (std::size_t body = 0; body < ids.size(); ++body) {
    if (nodes[body] == kNoNode) missing.push_back(ids[body]);
  }
  return CheckMissing(missing, ids.size(), "node", "glTF", warnings);
}

absl::Status ReadUsdSource(const std::string& path, const Flags& flags, bool for_preview, BakeInput& input,
                           std::vector<std::string>& warnings) {
  TUMBLE_TRY_ASSIGN(UsdStage stage, DescribeStage(path, input.scene, for_preview));
  if (input.scene.settings.up_axis != stage.up_axis)
    return absl::InvalidArgumentError("the scene cannot have come from this stage, because their up axes differ");
  const UsdOptions& usd = flags.usd;
  if (usd.up_axis.value_or(stage.up_axis) != stage.up_axis || usd.prim_each ||
      std::abs(usd.metres_per_unit.value_or(stage.metres_per_unit) / stage.metres_per_unit - 1) > 1e-6) {
    return absl::InvalidArgumentError(
        "a layer over it keeps its units, its up axis and its prims; leave out --usd-units, --usd-up-axis and "
        "--usd-prims");
  }
  for (const std::string& output : flags.outputs) {
    std::error_code absent;
    const auto is_output = [&](const std::string& file) { return std::filesystem::equivalent(file, output, absent); };
    if (std::ranges::any_of(stage.files, is_output))
      return absl::InvalidArgumentError(output +
                                        " is one of its layers, and a bake would replace it; give -o another name");
  }
  std::vector<std::string> missing = IdsBeforeCutting(input.scene);
  const std::size_t total = missing.size();
  std::erase_if(missing, [&](const std::string& id) { return stage.Find(id) != nullptr; });
  input.stage = std::make_shared<const UsdStage>(std::move(stage));
  return CheckMissing(missing, total, "prim", "USD", warnings);
}

}  // namespace

absl::StatusOr<BakeInput> GatherBakeInput(const Client& client, const Flags& flags, const Outputs& outputs,
                                          LoadedScene& loaded, const std::stop_token& stop) {
  BakeInput input = {.title = RunOptionsOf(flags).label(), .source = loaded.graph, .usd = flags.usd};
  if (!flags.job.empty()) {
    TUMBLE_TRY_ASSIGN(const v1::Job job, AddErrorSource(client.GetJob(flags.job), flags));
    TUMBLE_TRY_ASSIGN(loaded.scene, AddErrorSource(client.GetScene(flags.job, stop), flags));
    input.title = job.label();
  }
  TUMBLE_TRY_ASSIGN(input.scene, AddErrorSource(ConvertWithoutReplays(loaded.scene), flags));
  const bool needs_stage = outputs.HasUsd() || outputs.HasPreview() || NeedsExpansion(input.scene);
  const std::string path = flags.source.empty() && needs_stage ? loaded.stage : flags.source;
  if (path.empty()) return input;
  std::vector<std::string> warnings;
  const absl::Status status = IsUsdName(path) ? ReadUsdSource(path, flags, outputs.HasPreview(), input, warnings)
                                              : ReadGltfSource(flags, input, warnings);
  if (!status.ok())
    return absl::Status(status.code(),
                        absl::StrCat(flags.source.empty() ? "" : "--source ", path, ": ", status.message()));
  for (std::string& warning : warnings) Warn(loaded.warnings.emplace_back(std::move(warning)));
  return input;
}

}  // namespace tumble::client
