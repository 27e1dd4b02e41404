#include "client/io/usd/export/usd_gltf_meshes.h"

#include <numeric>
#include <set>
#include <utility>

#include "client/io/gltf/import/read_mesh.h"
#include "client/io/usd/export/usd_meshes.h"
#include "client/io/usd/export/usd_motion.h"
#include "client/io/usd/export/usd_text.h"
#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

std::span<const PosableMesh::Point> PointsOf(const PosableMesh& posable, const RenderPrimitive& primitive) {
  return std::span(posable.points).subspan(primitive.first_point, primitive.mesh.points.size());
}

std::vector<Vec3> PosedPoints(const PosableMesh& posable, const RenderPrimitive& primitive, const MeshPose& pose) {
  std::vector<Vec3> own;
  own.reserve(primitive.mesh.points.size());
  for (const PosableMesh::Point& point : PointsOf(posable, primitive)) own.push_back(point.In(pose));
  return own;
}

// The joints turn the normals. What morph targets do to them is left out.
std::vector<Vec3> PosedNormals(std::span<const PosableMesh::Point> points, const std::vector<float>& rest,
                               const MeshPose& pose) {
  std::vector<Vec3> normals(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (const auto& [joint, weight] : points[i].influences)
      normals[i] += Cofactors(pose.joints[joint].linear) * Vec3At(&rest[3 * i]) * weight;
    normals[i] = NormalizedOr(normals[i], {0, 0, 1});
  }
  return normals;
}

bool AreSame(const MeshPose& a, const MeshPose& b) {
  return a.weights == b.weights && std::ranges::equal(a.joints, b.joints, {}, MatrixOf, MatrixOf);
}

}  // namespace

UsdGltfMeshes::UsdGltfMeshes(const UsdOutput& out, UsdShapes& shapes, UsdMaterials& materials)
    : out_(out), graph_(*out.bake.input.source), shapes_(shapes), materials_(materials), baked_(out.bake) {}

void UsdGltfMeshes::Read(std::span<UsdSkeleton> skeletons) {
  std::set<int> nodes;
  for (const int node : graph_.scene_nodes()) {
    if (graph_.NodeJson(node).contains("mesh")) nodes.insert(node);
  }
  if (nodes.empty()) return;  // The collision shapes are all that there is to see.
  for (const FracturedBody& body : out_.bake.input.fractured) {
    for (const int node : body.nodes) nodes.erase(node);
  }
  for (const auto& [node, body] : baked_.bodies()) shapes_.bodies()[body].instances.clear();
  for (const int node : nodes) {
    // A mesh that cannot be read would not have failed the bake, and must not lose it now.
    if (const absl::Status status = ReadNode(node, skeletons); !status.ok()) {
      out_.bake.warnings.push_back(
          absl::StrCat("node ", Quote(graph_.Id(node)), " is left out of the USD output: ", status.message()));
    }
  }
}

absl::Status UsdGltfMeshes::ReadNode(int index, std::span<UsdSkeleton> skeletons) {
  Node node = {index};
  if (graph_.NodeJson(index).contains("skin") || graph_.MorphsUntil(index) > 0) {
    TUMBLE_TRY_ASSIGN(node.posable, ReadNodeMeshes(graph_, index, {&index, 1}));
    TUMBLE_TRY_ASSIGN(node.primitives, ReadRenderMeshes(graph_, index));
    const auto bound = std::ranges::find_if(skeletons, [&](UsdSkeleton& one) { return TryToBind(node.posable, one); });
    (bound == skeletons.end() ? others_ : skins_[&*bound]).push_back(std::move(node));
    return absl::OkStatus();
  }
  TUMBLE_TRY_ASSIGN(node.instances, InstancesOf(index));
  const int baked = baked_.BakedAncestor(index);
  if (baked == kNoNode || graph_.MovesUntil(index, baked) > 0) {
    others_.push_back(std::move(node));
    return absl::OkStatus();
  }
  for (const MeshInstance& instance : node.instances)
    shapes_.bodies()[baked_.bodies().at(baked)].instances.push_back({instance.mesh, graph_.Placement(index, 0, baked)});
  return absl::OkStatus();
}

absl::StatusOr<std::vector<MeshInstance>> UsdGltfMeshes::InstancesOf(int node) {
  const Json& own = graph_.NodeJson(node);
  std::string key = own["mesh"].dump() + Member(own, "weights").dump();
  for (const Curve& weight : graph_.WeightCurves(node)) absl::StrAppend(&key, " ", weight.At(0)[0]);
  if (!instances_.contains(key)) {
    TUMBLE_TRY_ASSIGN(std::vector<RenderPrimitive> primitives, ReadRenderMeshes(graph_, node));
    for (auto& [look, mesh, first_point] : primitives)
      instances_[key].push_back({shapes_.AddRenderMesh(std::move(look), std::move(mesh))});
  }
  return instances_[key];
}

bool UsdGltfMeshes::TryToBind(const PosableMesh& posable, UsdSkeleton& skeleton) const {
  std::map<int, Affine> binds;
  for (const auto& [node, skins, inverse_bind] : posable.joints) {
    if (!skins || !baked_.bodies().contains(node) || !skeleton.Has(baked_.bodies().at(node)) ||
        IsDegenerate(inverse_bind.linear))
      return false;
    binds[baked_.bodies().at(node)] = RelativeTo(inverse_bind, {});
  }
  return skeleton.Bind(binds);
}

// A skinned mesh is posed in the world, and any other in its node's space.
MeshPose UsdGltfMeshes::PoseAt(const Node& node, int sample) const {
  MeshPose pose;
  const bool is_skinned = graph_.NodeJson(node.index).contains("skin");
  for (const PosableMesh::Joint& joint : node.posable.joints)
    pose.joints.push_back(is_skinned ? baked_.InWorld(joint.node, sample) * joint.inverse_bind : Affine{});
  for (const Curve* morph : node.posable.morphs)
    pose.weights.push_back(morph->At(out_.bake.recording.times()[sample])[0]);
  return pose;
}

void UsdGltfMeshes::OpenMesh(const std::string& name, const RenderPrimitive& primitive, const RenderMesh& mesh,
                             const char* metadata) const {
  out_.layer.Open("def Mesh", name, metadata);
  materials_.Bind(primitive.look, mesh);
  WriteMeshData(out_, mesh, &primitive.look);
}

void UsdGltfMeshes::WriteSkins(const UsdSkeleton& skeleton) const {
  if (!skins_.contains(&skeleton)) return;
  UsdLayer& layer = out_.layer;
  const std::string root = layer.path();
  std::unordered_set<std::string> names = {"Skeleton"};
  for (const Node& node : skins_.at(&skeleton)) {
    const auto unskinned = [&](int sample) {
      MeshPose pose = PoseAt(node, sample);
      std::ranges::fill(pose.joints, Affine{});
      return pose;
    };
    std::vector<int> samples(node.posable.morphs.empty() ? 0 : out_.bake.recording.sample_count());
    std::iota(samples.begin(), samples.end(), 0);
    for (const RenderPrimitive& primitive : node.primitives) {
      RenderMesh mesh = primitive.mesh;
      mesh.points = PosedPoints(node.posable, primitive, unskinned(0));
      OpenMesh(TakePrimName(graph_.Id(node.index), names), primitive, mesh,
               R"(prepend apiSchemas = ["MaterialBindingAPI", "SkelBindingAPI"])");
      WritePointSamples(out_, samples,
                        [&](int sample) { return PosedPoints(node.posable, primitive, unskinned(sample)); });
      layer.Line("rel skel:skeleton = <", root, "/Skeleton>");
      layer.Line("matrix4d primvars:skel:geomBindTransform = ", UsdMatrix(MatrixOf({out_.turn})));
      WriteInfluences(PointsOf(node.posable, primitive), node.posable, skeleton);
      layer.Close();
    }
  }
}

void UsdGltfMeshes::WriteInfluences(std::span<const PosableMesh::Point> points, const PosableMesh& posable,
                                    const UsdSkeleton& skeleton) const {
  std::size_t width = 1;
  for (const PosableMesh::Point& point : points) width = std::max(width, point.influences.size());
  std::vector<int> joints(width * points.size());
  std::vector<double> weights(joints.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (std::size_t at = i * width; const auto& [joint, weight] : points[i].influences) {
      joints[at] = skeleton.JointOf(baked_.bodies().at(posable.joints[joint].node));
      weights[at++] = weight;
    }
  }
  const std::string metadata = absl::StrCat(" (elementSize = ", width, R"(; interpolation = "vertex"))");
  out_.layer.Line("int[] primvars:skel:jointIndices = ", UsdIntegers(joints), metadata);
  out_.layer.Line("float[] primvars:skel:jointWeights = ", UsdList(weights, AppendUsdNumber<float>), metadata);
}

void UsdGltfMeshes::WriteOthers() const {
  std::unordered_set<std::string> names;
  for (const Node& node : others_) {
    out_.layer.Open("def Xform", TakePrimName(graph_.Id(node.index), names));
    const bool is_skinned = graph_.NodeJson(node.index).contains("skin");
    Path path;
    for (int sample = 0; sample < out_.bake.recording.sample_count(); ++sample)
      path.Add(sample, is_skinned ? Affine{} : baked_.InWorld(node.index, sample));
    WriteMotion(out_, std::move(path));
    shapes_.WriteReferences({Role::kPassive, node.instances}, materials_);
    if (!node.primitives.empty()) WriteDeforming(node);
    out_.layer.Close();
  }
}

void UsdGltfMeshes::WriteDeforming(const Node& node) const {
  std::set<int> changing;
  for (int sample = 1; sample < out_.bake.recording.sample_count(); ++sample) {
    if (!AreSame(PoseAt(node, sample - 1), PoseAt(node, sample))) changing.insert({sample - 1, sample});
  }
  if (changing.empty()) changing = {0};
  const std::vector<int> samples(changing.begin(), changing.end());
  for (std::size_t i = 0; const RenderPrimitive& primitive : node.primitives) {
    const auto points_at = [&](int sample) { return PosedPoints(node.posable, primitive, PoseAt(node, sample)); };
    RenderMesh mesh = primitive.mesh;
    mesh.points = points_at(0);
    OpenMesh(ShapeName(i++), primitive, mesh, kBindsMaterial);
    WritePointSamples(out_, samples, points_at);
    if (const std::vector<float> rest = mesh.ValuesOf("NORMAL"); !rest.empty()) {
      out_.layer.OpenSamples("normal3f[] normals");
      for (const int sample : samples) {
        out_.layer.Sample(out_.TimeCode(sample),
                          UsdVectors(PosedNormals(PointsOf(node.posable, primitive), rest, PoseAt(node, sample))));
      }
      out_.layer.Close();
    }
    out_.layer.Close();
  }
}

}  // namespace tumble::client
