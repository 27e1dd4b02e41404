// Writes a bake as a copy of the glTF file that its scene came from, with the bake added as an animation clip.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "client/io/common/in_betweens.h"
#include "client/io/common/recording.h"
#include "client/io/gltf/baked_nodes.h"
#include "client/io/gltf/export/gltf_builder.h"
#include "client/io/gltf/export/gltf_pieces.h"
#include "client/io/gltf/export/retimed_channel.h"
#include "client/io/gltf/scene_graph.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr double kPoseTolerance = 1e-7;  // Metres for a position, and a fraction of its length for an axis.

// The output may be written to another folder, where relative URIs would not work.
void EmbedImages(const GltfDocument& document, GltfBuilder& file, std::vector<std::string>& warnings) {
  for (const auto& [index, path] : document.image_files) {
    const absl::StatusOr<Image> read = ReadImage(document, index);
    if (!read.ok()) {
      warnings.push_back(
          absl::StrCat("images[", index, "] is not embedded, and keeps its URI: ", read.status().message()));
      continue;
    }
    const int view = file.AddView(read->bytes);
    Json& image = file.json["images"][index];
    image.erase("uri");
    image.update({{"bufferView", view}, {"mimeType", "image/" + read->type}});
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
        clip_(file, bake, bake.StartTime()),
        fitter_(bake.input.scene, recording_),
        nodes_(bake) {}

  void Run() {
    if (CanKeepInstances()) file_.json.update(graph_.document().instanced);
    // A child's keys make up for the way in which its parent's will play, so parents come first.
    std::set<std::pair<int, int>> by_depth;
    for (const auto& entry : nodes_.bodies()) {
      int depth = 0;
      for (int above = entry.first; above != kNoNode; above = graph_.Parent(above)) ++depth;
      by_depth.emplace(depth, entry.first);
    }
    for (const auto& [depth, node] : by_depth) AnimateNode(node, nodes_.bodies().at(node));
    GltfPieces pieces(bake_, file_, clip_);
    for (const FracturedBody& body : bake_.input.fractured) AddPieces(body, pieces);
    KeepOtherChannels();
    clip_.Finish();
  }

 private:
  // Instances cannot be animated one by one, so they stay instances only if the bake leaves them all as they are.
  bool CanKeepInstances() const {
    const Json& original = graph_.document().instanced;
    if (original.is_null()) return false;
    const auto is_instance = [&](int node) { return node >= std::ssize(original["nodes"]); };
    const auto cuts_one = [&](const FracturedBody& body) { return std::ranges::any_of(body.nodes, is_instance); };
    return std::ranges::none_of(bake_.input.fractured, cuts_one) &&
           std::ranges::none_of(nodes_.bodies(), [&](const auto& entry) {
             return is_instance(entry.first) && !NewLocalPath(entry.first, entry.second).empty();
           });
  }

  // Returns a node's world transform in the new clip, also between two samples.
  Affine InWorld(int node, double sample) const {
    if (sample == std::floor(sample)) return nodes_.InWorld(node, static_cast<int>(sample));
    const double time = recording_.TimeAt(sample);
    Affine placement;
    for (; node != kNoNode; node = graph_.Parent(node)) {
      const auto paths = replaced_.find(node);
      if (paths == replaced_.end()) {
        placement = graph_.Local(node, time) * placement;
      } else {
        for (const Path& path : paths->second) placement = path.At(sample) * placement;
      }
    }
    return placement;
  }

  ParentSpace SpaceOf(int parent) const {
    if (parent == kNoNode) return {};
    const int keyed = graph_.FindUpwards(parent, [this](int above) { return replaced_.contains(above); });
    return {[this, parent](double sample) { return InWorld(parent, sample); },
            keyed == kNoNode ? std::vector<double>() : replaced_.at(keyed)[0].samples,
            keyed != kNoNode || graph_.MovesUntil(parent) > 0};
  }

  // The node's transform in each sample that makes it follow its body. Empty if the file's own animation does that.
  std::vector<Affine> NewLocalPath(int node, int body) const {
    std::vector<Affine> local;
    bool differs = false;
    for (int sample = 0; sample < recording_.sample_count(); ++sample) {
      const Affine parent = InWorld(graph_.Parent(node), sample);
      const Affine own = graph_.Local(node, recording_.times()[sample]);
      const Affine unbaked = parent * own;
      const Affine baked = recording_.At(body, sample);
      const bool hidden = IsDegenerate(unbaked.linear);  // A scale of 0 hides the node. A body cannot have one.
      local.push_back(hidden ? own : RelativeTo(parent, baked));
      differs =
          differs || (!hidden && (!AreNear(baked, unbaked, kPoseTolerance) || SpinsUnlikeItsNode(node, body, sample)));
    }
    return differs ? local : std::vector<Affine>();
  }

  void AnimateNode(int node, int body) {
    const std::vector<Affine> local = NewLocalPath(node, body);
    if (local.empty()) return;
    std::vector<Path> paths = {fitter_.Fit(body, local, SpaceOf(graph_.Parent(node)))};
    if (HasShear(paths[0].placements, kMinGltfShear))
      paths.insert(paths.begin(), {paths[0].samples, FactorOutShear(paths[0].placements)});
    const Trs& rest = graph_.Rest(node);
    if (file_.json["nodes"][node].contains("matrix")) SetRest(rest, file_.json["nodes"][node]);
    const std::vector<double>& samples = paths[0].samples;
    clip_.Animate(node, samples, ToTrsPath(paths[0].placements, paths.size() == 1 ? rest : Trs{}), rest);
    if (paths.size() > 1) clip_.Animate(InsertAbove(node), samples, ToTrsPath(paths[1].placements), {});
    replaced_[node] = graph_.NodeJson(node).contains("children") ? std::move(paths) : std::vector<Path>();
  }

  // A wheel that makes whole turns between its samples seems to stand still in them.
  bool SpinsUnlikeItsNode(int node, int body, int sample) const {
    return LengthSquared(recording_.SpinAt(body, sample)) > 0 && graph_.MovesUntil(node) == 0;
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
      const int root = FollowPath(file_, clip_, first + piece, fitter_.Fit(body.first + piece));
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
        const int node = target.value("node", kNoNode);
        if (target["path"] == "weights" ? emptied_.contains(node) : replaced_.contains(node)) continue;
        const int sampler = channel["sampler"];
        if (targets.insert(target.dump()).second) KeepChannel(index, channel, animation["samplers"][sampler]);
      }
    }
  }

  void KeepChannel(int animation, const Json& channel, const Json& sampler) {
    if (!bake_.input.scene.settings.retime.empty()) {
      const absl::Status status = AddRetimedChannel(graph_.document(), channel, sampler, recording_, clip_);
      if (status.ok()) return;
      bake_.warnings.push_back(
          absl::StrCat("a channel of animations[", animation, "] does not follow the retime: ", status.message()));
    }
    clip_.AddSampledChannel(channel, sampler);
  }

  const FinishedBake& bake_;
  const GltfSceneGraph& graph_;
  const Recording& recording_;
  GltfBuilder& file_;
  BakedClip clip_;
  KeyFitter fitter_;
  BakedNodes nodes_;
  // The nodes whose motion comes from the bake. One with children has its keys, and then those of any added parent.
  std::map<int, std::vector<Path>> replaced_;
  std::set<int> emptied_;  // The nodes whose meshes have been cut into pieces.
};

}  // namespace

void BuildFromSource(const FinishedBake& bake, GltfBuilder& file) {
  const GltfDocument& document = bake.input.source->document();
  file.json = document.json;
  if (!document.buffers.empty()) file.buffers = document.buffers;
  DropEarlierBakes(file.json);
  EmbedImages(document, file, bake.warnings);
  BakeAnimator(bake, file).Run();
}

}  // namespace tumble::client
