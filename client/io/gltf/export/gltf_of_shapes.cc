// Writes a bake as a new glTF file, with a node for each body and its collision shape as the mesh.
#include <absl/strings/str_cat.h>

#include <numbers>
#include <utility>

#include "client/io/common/deformation.h"
#include "client/io/common/formats.h"
#include "client/io/common/in_betweens.h"
#include "client/io/common/recording.h"
#include "client/io/common/scene_geometry.h"
#include "client/io/gltf/export/gltf_builder.h"
#include "client/io/gltf/export/gltf_pieces.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

// Each morph target has a weight in every key, so the animation grows with the square of their number.
constexpr std::size_t kMaxMorphTargets = 1024;

// Adds meshes and materials to the file on first use, so that identical bodies share them.
class MeshCache {
 public:
  MeshCache(GltfBuilder& file, const std::vector<DisplayMesh>& meshes) : file_(file), meshes_(meshes) {}

  int MeshOf(const BodyGeometry& body) {
    const auto [entry, added] = mesh_indices_.try_emplace(body.Key());
    if (added) entry->second = file_.AddFinished("meshes", {{"primitives", PrimitivesOf(body)}});
    return entry->second;
  }

  // Adds a mesh with a morph target for each of `times`.
  int AddDeformingMesh(const MeshInstance& instance, Role role, std::span<const double> times) {
    const auto& [mesh, placement] = instance;
    Json primitives = PrimitivesOf({role, {instance}});
    for (const double time : times) {
      std::vector<Vec3> shifts = DeformedPoints(meshes_[mesh].keys, time);
      for (std::size_t i = 0; i < shifts.size(); ++i)
        shifts[i] = placement.linear * (shifts[i] - meshes_[mesh].points[i]);
      primitives[0]["targets"].push_back(
          {{"POSITION", file_.AddFloats(ToFloats(shifts), 3, GltfBuilder::Use::kVertices, true)}});
    }
    return file_.AddFinished("meshes", {{"primitives", std::move(primitives)}});
  }

 private:
  // Returns one primitive for the flat-shaded parts, which need no normals in glTF, and one for the smooth parts.
  Json PrimitivesOf(const BodyGeometry& body) {
    Json primitives;
    for (const bool smooth : {false, true}) {
      DisplayMesh merged;
      for (const auto& [mesh, placement] : body.instances) {
        if (meshes_[mesh].smooth == smooth) merged.Add(meshes_[mesh], placement);
      }
      if (merged.corners.empty()) continue;
      Json attributes = {{"POSITION", file_.AddFloats(ToFloats(merged.points), 3, GltfBuilder::Use::kVertices, true)}};
      if (smooth)
        attributes["NORMAL"] = file_.AddFloats(ToFloats(merged.Normals()), 3, GltfBuilder::Use::kVertices, false);
      const int indices = file_.AddIndices(merged.corners);
      primitives.push_back({{"attributes", attributes}, {"indices", indices}, {"material", MaterialOf(body.role)}});
    }
    return primitives;
  }

  int MaterialOf(Role role) {
    const auto [material, added] = materials_.try_emplace(role);
    if (!added) return material->second;
    const auto& [name, color] = StyleOf(role);
    const Json matte = {
        {"baseColorFactor", {color[0], color[1], color[2], 1}}, {"metallicFactor", 0}, {"roughnessFactor", 0.7}};
    return material->second =
               file_.Add("materials", {{"name", name}, {"doubleSided", true}, {"pbrMetallicRoughness", matte}});
  }

  GltfBuilder& file_;
  const std::vector<DisplayMesh>& meshes_;
  std::map<std::vector<double>, int> mesh_indices_;
  std::map<Role, int> materials_;
};

// Gives a body's node its mesh. Each part that deforms becomes a child node, because it needs weights of its own.
void AddMeshes(const FinishedBake& bake, const SceneGeometry& geometry, int body, MeshCache& cache, GltfBuilder& file,
               BakedClip& clip) {
  const std::string id = file.json["nodes"][body]["name"];
  BodyGeometry rigid = {geometry.bodies[body].role};
  for (const MeshInstance& instance : geometry.bodies[body].instances) {
    const std::vector<int> all_frames = DeformingFrames(geometry.meshes[instance.mesh].keys, bake.recording.times());
    if (all_frames.empty()) {
      rigid.instances.push_back(instance);
      continue;
    }
    std::vector<int> frames = all_frames;
    for (int gap = 2; frames.size() > kMaxMorphTargets; gap += 1 + gap / 8) frames = ThinFrames(all_frames, gap);
    if (frames.size() < all_frames.size()) {
      bake.warnings.push_back(absl::StrCat("body ", Quote(id), " deforms in ", all_frames.size(),
                                           " frames, but the glTF output holds only ", frames.size(),
                                           " of them; write fewer frames, or USD"));
    }
    std::vector<double> times;
    times.reserve(frames.size());
    for (const int frame : frames) times.push_back(bake.recording.times()[frame]);
    const std::size_t number = Member(file.json["nodes"][body], "children").size();
    const int mesh = cache.AddDeformingMesh(instance, rigid.role, times);
    const int node = file.Add("nodes", {{"name", absl::StrCat(id, " deforming ", number)}, {"mesh", mesh}});
    file.json["nodes"][body]["children"].push_back(node);
    clip.PlayMorphTargets(node, frames);
  }
  if (!rigid.instances.empty()) file.json["nodes"][body]["mesh"] = cache.MeshOf(rigid);
}

// Puts the nodes under a root node if one is needed: to turn a Z-up scene to Y-up, or to hold the offset of a scene
// that is far from the origin. A node's own translation has 64 bits, while keys have only 32.
Json UnderRoot(GltfBuilder& file, Json nodes, UpAxis up_axis, Vec3 origin) {
  if (up_axis == UpAxis::kY && LengthSquared(origin) == 0) return nodes;
  constexpr double kSin45 = std::numbers::sqrt2 / 2;
  Json root = {{"name", "Tumble root"}, {"children", std::move(nodes)}};
  SetRest(up_axis == UpAxis::kY ? Trs{origin} : Trs{{origin.x, origin.z, -origin.y}, {{-kSin45, 0, 0}, kSin45}}, root);
  return Json::array({file.Add("nodes", std::move(root))});
}

}  // namespace

void BuildFromShapes(const FinishedBake& bake, GltfBuilder& file) {
  const Scene& scene = bake.input.scene;
  const std::vector<std::string> ids = OutputIds(scene);
  const SceneGeometry geometry = BuildGeometry(scene, bake.recording.times()[0], bake.input.fractured);
  file.json["asset"] = {{"version", "2.0"}, {"generator", "Tumble"}};
  MeshCache cache(file, geometry.meshes);
  for (const std::string& id : ids) file.Add("nodes", {{"name", id}});

  BakedClip clip(file, bake, 0);
  for (int body = 0; body < std::ssize(ids); ++body) AddMeshes(bake, geometry, body, cache, file, clip);
  GltfPieces pieces(bake, file, clip);
  for (const FracturedBody& body : bake.input.fractured) pieces.AddMeshes(body, body.first);
  const Vec3 origin = bake.recording.LocalOrigin();
  Json roots;
  KeyFitter fitter(scene, bake.recording);
  for (int body = 0; body < std::ssize(ids); ++body) {
    Path path = fitter.Fit(body);
    for (Affine& placement : path.placements) placement.origin -= origin;
    roots.push_back(FollowPath(file, clip, body, std::move(path)));
  }
  clip.Finish();

  Json gltf_scene = {{"name", bake.input.title}};
  if (!roots.empty()) gltf_scene["nodes"] = UnderRoot(file, std::move(roots), scene.settings.up_axis, origin);
  file.json["scene"] = file.Add("scenes", std::move(gltf_scene));
}

}  // namespace tumble::client
