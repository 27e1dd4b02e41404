// A glTF file made from nothing: a node for each body, with its shape as a mesh.
#include <numbers>
#include <utility>

#include "client/io/common/figures.h"
#include "client/io/common/packed.h"
#include "client/io/common/recording.h"
#include "client/io/gltf/export/gltf_builder.h"

namespace tumble::client {
namespace {

// Bodies that look the same share a mesh.
class MeshShelf {
 public:
  MeshShelf(GltfBuilder& file, const std::vector<Surface>& surfaces) : file_(file), surfaces_(surfaces) {}

  int MeshOf(const Figure& figure) {
    std::vector<double> key = {static_cast<double>(figure.role)};
    for (const auto& [surface, placement] : figure.children) {
      key.push_back(surface);
      for (const double number : MatrixOf(placement)) key.push_back(number);
    }
    const auto [mesh, added] = meshes_.try_emplace(std::move(key));
    if (added) mesh->second = file_.Add("meshes", {{"primitives", PrimitivesOf(figure)}});
    return mesh->second;
  }

 private:
  // glTF shades flat what has no normals.
  Json PrimitivesOf(const Figure& figure) {
    Json primitives;
    for (const bool smooth : {false, true}) {
      Surface whole;
      for (const auto& [surface, placement] : figure.children) {
        if (surfaces_[surface].smooth == smooth) whole.Add(surfaces_[surface], placement);
      }
      if (whole.corners.empty()) continue;
      Json attributes = {{"POSITION", file_.AddFloats(Packed(whole.points), 3, GltfBuilder::Use::kVertices, true)}};
      if (smooth)
        attributes["NORMAL"] = file_.AddFloats(Packed(whole.Normals()), 3, GltfBuilder::Use::kVertices, false);
      const int indices = file_.AddIndices(whole.corners);
      primitives.push_back({{"attributes", attributes}, {"indices", indices}, {"material", MaterialOf(figure.role)}});
    }
    return primitives;
  }

  int MaterialOf(Role role) {
    const auto [material, added] = materials_.try_emplace(role);
    if (!added) return material->second;
    const auto& [name, color] = StyleOf(role);
    const Json matt = {
        {"baseColorFactor", {color[0], color[1], color[2], 1}}, {"metallicFactor", 0}, {"roughnessFactor", 0.7}};
    return material->second =
               file_.Add("materials", {{"name", name}, {"doubleSided", true}, {"pbrMetallicRoughness", matt}});
  }

  GltfBuilder& file_;
  const std::vector<Surface>& surfaces_;
  std::map<std::vector<double>, int> meshes_;
  std::map<Role, int> materials_;
};

void FollowPath(GltfBuilder& file, BakedClip& clip, int node, std::span<const Affine> path) {
  const std::vector<Trs> keys = ToTrsPath(path);
  SetRest(keys[0], file.json["nodes"][node]);
  clip.Animate(node, keys, keys[0]);
}

// Stands a Z-up scene upright, and carries a far one to its place: JSON, unlike keys, has 64 bits.
Json UnderRoot(GltfBuilder& file, Json nodes, UpAxis up_axis, Vec3 origin) {
  if (up_axis == UpAxis::kY && LengthSquared(origin) == 0) return nodes;
  constexpr double kHalfRoot = std::numbers::sqrt2 / 2;
  Json root = {{"name", "Tumble root"}, {"children", std::move(nodes)}};
  SetRest(up_axis == UpAxis::kY ? Trs{origin} : Trs{{origin.x, origin.z, -origin.y}, {{-kHalfRoot, 0, 0}, kHalfRoot}},
          root);
  return Json::array({file.Add("nodes", std::move(root))});
}

}  // namespace

GltfBuilder GltfOfShapes(const Shot& shot) {
  const Scene& scene = shot.subject.scene;
  const std::vector<std::string> ids = OutputIds(scene);
  const Figures figures = DrawFigures(scene);
  GltfBuilder file;
  file.json["asset"] = {{"version", "2.0"}, {"generator", "Tumble"}};
  MeshShelf shelf(file, figures.surfaces);
  for (std::size_t body = 0; body < ids.size(); ++body) {
    Json node = {{"name", ids[body]}};
    if (!figures.bodies[body].children.empty()) node["mesh"] = shelf.MeshOf(figures.bodies[body]);
    file.Add("nodes", std::move(node));
  }

  std::vector<double> times = shot.recording.times();
  for (double& time : times) time -= shot.recording.times()[0];
  BakedClip clip(file, std::move(times));
  const Vec3 origin = shot.recording.LocalOrigin();
  Json tops;
  for (int body = 0; body < std::ssize(ids); ++body) {
    std::vector<Affine> path = shot.recording.PathOf(body, origin);
    int top = body;
    if (HasShear(path, kLeastGltfShear)) {
      FollowPath(file, clip, body, TakeOutShear(path));
      top = file.Add("nodes", {{"name", ids[body] + " shear"}, {"children", {body}}});
    }
    FollowPath(file, clip, top, path);
    tops.push_back(top);
  }
  clip.Finish();

  Json shown = {{"name", shot.subject.title}};
  if (!tops.empty()) shown["nodes"] = UnderRoot(file, std::move(tops), scene.settings.up_axis, origin);
  file.json["scene"] = file.Add("scenes", std::move(shown));
  return file;
}

}  // namespace tumble::client
