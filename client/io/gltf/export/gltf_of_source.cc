// The glTF file that a scene came from, with the bake added to it.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "client/io/common/recording.h"
#include "client/io/gltf/export/gltf_builder.h"
#include "client/io/gltf/stage.h"
#include "client/io/gltf/uri.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr double kSamePlace = 1e-7;  // Metres, and a share of each axis.

const char* ImageType(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return "image/png";
  if (bytes.starts_with("\xFF\xD8\xFF")) return "image/jpeg";
  if (bytes.starts_with("RIFF") && bytes.size() > 12 && bytes.substr(8, 4) == "WEBP") return "image/webp";
  return bytes.starts_with("\xABKTX 20") ? "image/ktx2" : nullptr;
}

// The new file may lie in another folder, where the URIs would lead nowhere.
void EmbedImages(const GltfDocument& document, GltfBuilder& file, std::vector<std::string>& warnings) {
  for (const auto& [index, path] : document.image_files) {
    const absl::StatusOr<std::string> bytes = ReadRegularFile(path);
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

class Grafter {
 public:
  Grafter(const Shot& shot, GltfBuilder& file)
      : stage_(*shot.subject.source), recording_(shot.recording), file_(file), clip_(file, recording_.times()) {
    const std::vector<int> nodes = NodesOf(shot.subject.scene, stage_);
    for (int body = 0; body < std::ssize(nodes); ++body) {
      if (nodes[body] != kNoNode) body_of_.emplace(nodes[body], body);
    }
  }

  void Run() {
    for (const auto& [node, body] : body_of_) Graft(node, body);
    KeepOtherChannels();
    clip_.Finish();
  }

 private:
  // Where the clip puts a node: its nearest baked ancestor carries it.
  Affine InWorld(int node, int frame) const {
    const int baked = stage_.FindUpwards(node, [this](int above) { return body_of_.contains(above); });
    const Affine below = stage_.Placement(node, recording_.times()[frame], baked);
    return baked == kNoNode ? below : recording_.At(body_of_.at(baked), frame) * below;
  }

  // A node that is where the file's own animation puts it keeps that animation.
  void Graft(int node, int body) {
    std::vector<Affine> path;
    bool differs = false;
    for (int frame = 0; frame < recording_.frame_count(); ++frame) {
      const Affine parent = InWorld(stage_.Parent(node), frame);
      const Affine own = stage_.Local(node, recording_.times()[frame]);
      const Affine unbaked = parent * own;
      const Affine& baked = recording_.At(body, frame);
      const bool hidden = IsFlat(unbaked.linear);  // By a scale of 0, which no body can have.
      path.push_back(hidden ? own : Within(parent, baked));
      differs = differs || (!hidden && (Length(baked.origin - unbaked.origin) > kSamePlace ||
                                        !AreAlike(baked.linear, unbaked.linear, kSamePlace)));
    }
    if (!differs) return;
    replaced_.insert(node);
    const Trs& rest = stage_.Rest(node);
    if (file_.json["nodes"][node].contains("matrix")) SetRest(rest, file_.json["nodes"][node]);
    if (!HasShear(path, kLeastGltfShear)) return clip_.Animate(node, ToTrsPath(path, rest), rest);
    clip_.Animate(node, ToTrsPath(TakeOutShear(path)), rest);
    clip_.Animate(InsertAbove(node), ToTrsPath(path), {});
  }

  int InsertAbove(int node) {
    const int added = file_.Add("nodes", {{"name", stage_.Id(node) + " shear"}, {"children", {node}}});
    const auto replace_in = [&](Json& owner, const char* list) {
      if (owner.contains(list)) std::replace(owner[list].begin(), owner[list].end(), Json(node), Json(added));
    };
    if (stage_.Parent(node) != kNoNode) replace_in(file_.json["nodes"][stage_.Parent(node)], "children");
    for (std::size_t i = 0; i < Member(file_.json, "scenes").size(); ++i) replace_in(file_.json["scenes"][i], "nodes");
    return added;
  }

  // The one clip then plays the whole shot.
  void KeepOtherChannels() {
    std::set<std::string> targets;
    for (const int index : stage_.clips()) {
      const Json& animation = stage_.document().json["animations"][index];
      for (const Json& channel : animation["channels"]) {
        const Json& target = channel["target"];
        if (replaced_.contains(target.value("node", kNoNode)) && target["path"] != "weights") continue;
        if (targets.insert(target.dump()).second)
          clip_.Keep(channel, animation["samplers"][channel["sampler"].get<int>()]);
      }
    }
  }

  const GltfStage& stage_;
  const Recording& recording_;
  GltfBuilder& file_;
  BakedClip clip_;
  std::map<int, int> body_of_;  // By node.
  std::set<int> replaced_;
};

}  // namespace

std::vector<int> NodesOf(const Scene& scene, const GltfStage& source) {
  std::unordered_map<std::string_view, int> known;
  for (const int node : source.shown()) known.emplace(source.Id(node), node);
  std::vector<int> nodes;
  const auto add = [&](const std::string& id) { nodes.push_back(known.contains(id) ? known[id] : kNoNode); };
  for (const Body& body : scene.bodies) add(body.id);
  for (const Rig& rig : scene.rigs) {
    for (const Bone& bone : rig.bones) add(bone.id);
  }
  return nodes;
}

GltfBuilder GltfOfSource(const Shot& shot) {
  const GltfDocument& document = shot.subject.source->document();
  GltfBuilder file;
  file.json = document.json;
  if (!document.buffers.empty()) file.buffers = document.buffers;
  DropEarlierBakes(file.json);
  EmbedImages(document, file, shot.warnings);
  Grafter(shot, file).Run();
  return file;
}

}  // namespace tumble::client
