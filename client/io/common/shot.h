// The formats that show a whole bake with its shapes; see docs/guides/gltf.md, docs/reference/usd.md and
// docs/guides/preview.md.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tumble/scene.h"

namespace tumble::client {

struct BakeOutcome;
class GltfStage;
class Recording;

// What was baked.
struct Subject {
  std::string title;
  Scene scene;
  std::shared_ptr<const GltfStage> source;  // The glTF file that a bake is added to, if any.
};

struct Shot {
  const Subject& subject;
  const Recording& recording;
  const BakeOutcome& outcome;
  std::vector<std::string>& warnings;  // For a writer to add to.
};

using TextSink = std::function<absl::Status(std::string_view bytes)>;

absl::Status WriteGltf(const Shot& shot, const TextSink& sink);
absl::Status WriteGlb(const Shot& shot, const TextSink& sink);
absl::Status WriteUsd(const Shot& shot, const TextSink& sink);
absl::Status WritePreview(const Shot& shot, const TextSink& sink);

// The node of `source` for each of OutputIds(), or -1 where it has none.
std::vector<int> NodesOf(const Scene& scene, const GltfStage& source);

}  // namespace tumble::client
