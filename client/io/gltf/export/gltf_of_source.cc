// Writes a bake as a copy of the glTF file that its scene came from, with the bake added as an animation clip.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <set>

#include "client/io/common/recording.h"
#include "client/io/gltf/export/gltf_builder.h"
#include "client/io/gltf/export/gltf_pieces.h"
#include "client/io/gltf/scene_graph.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr double kPoseTolerance = 1e-7;  // Metres for a position, and a fraction of its length for an axis.

const char* ImageType(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return "image/png";
  if (bytes.starts_with("\xFF\xD8\xFF")) return "image/jpeg";
  if (bytes.starts_with("RIFF") && bytes.size() > 12 && bytes.substr(8, 4) == "WEBP") return "image/webp";
  return bytes.starts_with("\xABKTX 20") ? "image/ktx2" : nullptr;
}

// The output may be written to another folder, where relative URIs would not work.
void EmbedImages(const GltfDocument& document, GltfBuilder& file, std::vector<std::string>& warnings) {
  for (const auto& [index, path] : document.image_files) {
    const absl::StatusOr<std::string> bytes = ReadLinkedFile(path);
    const char* type = bytes.ok() ? ImageType(*bytes) : nullptr;
    if (type == nullptr) {
      const std::string cause = bytes.ok() ? Quote(path.filename().string()) + " is not PNG, JPEG, WebP or KTX2"
                                           : std::string(bytes.status().message());
      warnings.push_back(absl::StrCat("images[", index, "] is not embedded, and keeps its URI: ", cause));
      continue;
    }
    const int view = file.AddView(*bytes);
    Json& image = file.json["images"][index];
    image.erase("uri");
    image.update({{"bufferView", view}, {"mimeType", type}});
  }
}

void DropEarlierBakes(Json& gltf) {
  if (!gltf.contains("animations")) return;
  std::erase_if(gltf["animations"].get_ref<Json::array_t&>(),
                [](const Json& clip) { return Member(clip, "extras").contains(kBakedMark); });
  if (gltf["animations"].empty()) gltf.erase("animations");
}

class BakeAnimator {
 public:
  BakeAnimator(const FinishedBake& bake, GltfBuilder& file)
      : bake_(bake),
        graph_(*bake.input.source),
        recording_(bake.recording),
        file_(file),
        clip_(file, recording_.times()) {
    const std::vector<int> nodes = graph_.NodesOf(bake.input.scene);
    for (int body = 0; body < std::ssize(nodes); ++body) {
      if (nodes[body] != kNoNode) body_of_.emplace(nodes[body], body);
    }
  }

  void Run() {
    for (const auto& [node, body] : body_of_) AnimateNode(node, body);
    GltfPieces pieces(bake_, file_, clip_);
    for (const FracturedBody& body : bake_.input.fractured) AddPieces(body, pieces);
    KeepOtherChannels();
    clip_.Finish();
  }

 private:
  // Returns a node's world transform in the new clip, in which it moves with its nearest baked ancestor.
  Affine InWorld(int node, int frame) const {
    const int baked = graph_.FindUpwards(node, [this](int above) { return body_of_.contains(above); });
    const Affine below = graph_.Placement(node, recording_.times()[frame], baked);
    return baked == kNoNode ? below : recording_.At(body_of_.at(baked), frame) * below;
  }

  // Animates a node to follow its body. If the file's own animation already does that, the node keeps that animation.
  void AnimateNode(int node, int body) {
    std::vector<Affine> path;
    bool differs = false;
    for (int frame = 0; frame < recording_.frame_count(); ++frame) {
      const Affine parent = InWorld(graph_.Parent(node), frame);
      const Affine own = graph_.Local(node, recording_.times()[frame]);
      const Affine unbaked = parent * own;
      const Affine& baked = recording_.At(body, frame);
      const bool hidden = IsDegenerate(unbaked.linear);  // A scale of 0 hides the node. A body cannot have one.
      path.push_back(hidden ? own : RelativeTo(parent, baked));
      differs = differs || (!hidden && (Length(baked.origin - unbaked.origin) > kPoseTolerance ||
                                        !AreClose(baked.linear, unbaked.linear, kPoseTolerance)));
    }
    if (!differs) return;
    replaced_.insert(node);
    const Trs& rest = graph_.Rest(node);
    if (file_.json["nodes"][node].contains("matrix")) SetRest(rest, file_.json["nodes"][node]);
    if (!HasShear(path, kMinGltfShear)) return clip_.Animate(node, ToTrsPath(path, rest), rest);
    clip_.Animate(node, ToTrsPath(FactorOutShear(path)), rest);
    clip_.Animate(InsertAbove(node), ToTrsPath(path), {});
  }

  // The pieces are new roots of the scene. The nodes that they replace stay, but without their meshes.
  void AddPieces(const FracturedBody& body, GltfPieces& pieces) {
    for (const int node : body.nodes) {
      for (const char* member : {"mesh", "skin", "weights"}) file_.json["nodes"][node].erase(member);
      emptied_.insert(node);
    }
    const int first = static_cast<int>(file_.json["nodes"].size());
    for (int piece = 0; piece < body.size(); ++piece)
      file_.Add("nodes", {{"name", bake_.input.scene.bodies[body.first + piece].id}});
    pieces.AddMeshes(body, first);
    for (int piece = 0; piece < body.size(); ++piece) {
      const int root = FollowPath(file_, clip_, first + piece, recording_.PathOf(body.first + piece));
      if (!Member(file_.json, "scenes").empty())
        file_.json["scenes"][file_.json.value("scene", 0)]["nodes"].push_back(root);
    }
  }

  // Inserts a parent node. A single glTF node cannot hold shear, but two nested ones can.
  int InsertAbove(int node) {
    const int added = file_.Add("nodes", {{"name", graph_.Id(node) + " shear"}, {"children", {node}}});
    const auto replace_in = [&](Json& owner, const char* list) {
      if (owner.contains(list)) std::replace(owner[list].begin(), owner[list].end(), Json(node), Json(added));
    };
    if (graph_.Parent(node) != kNoNode) replace_in(file_.json["nodes"][graph_.Parent(node)], "children");
    for (std::size_t i = 0; i < Member(file_.json, "scenes").size(); ++i) replace_in(file_.json["scenes"][i], "nodes");
    return added;
  }

  // Copies the file's channels that the bake did not replace, so that the new clip plays the whole shot on its own.
  void KeepOtherChannels() {
    std::set<std::string> targets;
    for (const int index : graph_.clips()) {
      const Json& animation = graph_.document().At("animations", index);
      for (const Json& channel : animation["channels"]) {
        const Json& target = channel["target"];
        if ((target["path"] == "weights" ? emptied_ : replaced_).contains(target.value("node", kNoNode))) continue;
        const int sampler = channel["sampler"];
        if (targets.insert(target.dump()).second) clip_.AddSampledChannel(channel, animation["samplers"][sampler]);
      }
    }
  }

  const FinishedBake& bake_;
  const GltfSceneGraph& graph_;
  const Recording& recording_;
  GltfBuilder& file_;
  BakedClip clip_;
  std::map<int, int> body_of_;  // By node.
  std::set<int> replaced_;      // The nodes whose motion comes from the bake.
  std::set<int> emptied_;       // The nodes whose meshes have been cut into pieces.
};

}  // namespace

GltfBuilder GltfOfSource(const FinishedBake& bake) {
  const GltfDocument& document = bake.input.source->document();
  GltfBuilder file;
  file.json = document.json;
  if (!document.buffers.empty()) file.buffers = document.buffers;
  DropEarlierBakes(file.json);
  EmbedImages(document, file, bake.warnings);
  BakeAnimator(bake, file).Run();
  return file;
}

}  // namespace tumble::client
