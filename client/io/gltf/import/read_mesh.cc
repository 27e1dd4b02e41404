// Reads the triangles of a glTF mesh, with its morph targets and its skin applied.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "client/io/gltf/import/shapes.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

using Numbers = std::vector<double>;

// The values of a primitive's `mode`. Lower values are points and lines.
constexpr int kTriangleList = 4;
constexpr int kTriangleStrip = 5;
constexpr int kTriangleFan = 6;

// How a mesh's points are deformed and placed.
struct MeshPose {
  Numbers morph_weights;
  std::vector<Affine> joints;  // The skinning matrices. A skinned primitive uses these instead of `placement`.
  Affine placement;
};

absl::Status MeshError(int mesh, const char* text) {
  return absl::InvalidArgumentError(absl::StrCat("meshes[", mesh, "]: ", text));
}

// Reads an accessor that must have one element for each point.
absl::StatusOr<Numbers> ReadAttribute(const GltfDocument& document, int accessor, int width, std::size_t points) {
  if (document.At("accessors", accessor)["count"] == points) return ReadAccessor(document, accessor, width);
  return absl::InvalidArgumentError(absl::StrCat("accessors[", accessor, "]: must have ", points, " elements"));
}

absl::Status ApplyMorphs(const GltfDocument& document, const Json& targets, const Numbers& weights,
                         Numbers& positions) {
  for (std::size_t i = 0; i < std::min(weights.size(), targets.size()); ++i) {
    if (weights[i] == 0 || !targets[i].contains("POSITION")) continue;
    TUMBLE_TRY_ASSIGN(const Numbers shifts, ReadAttribute(document, targets[i]["POSITION"], 3, positions.size() / 3));
    for (std::size_t k = 0; k < shifts.size(); ++k) positions[k] += weights[i] * shifts[k];
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Vec3>> ReadPoints(const GltfDocument& document, int mesh, const Json& primitive,
                                             const MeshPose& pose) {
  const Json& attributes = primitive["attributes"];
  TUMBLE_TRY_ASSIGN(Numbers positions, ReadAccessor(document, attributes["POSITION"], 3));
  TUMBLE_TRY(ApplyMorphs(document, Member(primitive, "targets"), pose.morph_weights, positions));
  std::vector<Vec3> points(positions.size() / 3);
  const auto stored = [&](std::size_t point) { return Vec3At(&positions[3 * point]); };
  int set = 0;  // Each set of skinning attributes gives a point four more joints.
  for (; !pose.joints.empty(); ++set) {
    const int joints_accessor = attributes.value(absl::StrCat("JOINTS_", set), -1);
    const int weights_accessor = attributes.value(absl::StrCat("WEIGHTS_", set), -1);
    if (joints_accessor < 0 || weights_accessor < 0) break;
    TUMBLE_TRY_ASSIGN(const Numbers joints, ReadAttribute(document, joints_accessor, 4, points.size()));
    TUMBLE_TRY_ASSIGN(const Numbers weights, ReadAttribute(document, weights_accessor, 4, points.size()));
    for (std::size_t i = 0; i < joints.size(); ++i) {
      if (weights[i] == 0) continue;
      if (joints[i] < 0 || joints[i] >= static_cast<double>(pose.joints.size())) {
        return MeshError(mesh, "uses a joint that its skin does not have");
      }
      points[i / 4] += (pose.joints[static_cast<std::size_t>(joints[i])] * stored(i / 4)) * weights[i];
    }
  }
  for (std::size_t i = 0; set == 0 && i < points.size(); ++i) points[i] = pose.placement * stored(i);
  return points;
}

absl::Status AppendPrimitive(const GltfDocument& document, int mesh, const Json& primitive, const MeshPose& pose,
                             Mesh& result) {
  if (!primitive["attributes"].contains("POSITION")) return absl::OkStatus();
  if (Member(primitive, "extensions").contains("KHR_draco_mesh_compression") &&
      !document.At("accessors", primitive["attributes"]["POSITION"]).contains("bufferView")) {
    return MeshError(mesh, "is compressed; export the file without Draco compression");
  }
  TUMBLE_TRY_ASSIGN(const std::vector<Vec3> points, ReadPoints(document, mesh, primitive, pose));
  Numbers indices(points.size());
  std::iota(indices.begin(), indices.end(), 0);
  if (primitive.contains("indices")) {
    TUMBLE_TRY_ASSIGN(indices, ReadAccessor(document, primitive["indices"], 1));
  }
  if (std::ranges::any_of(indices, [&](double i) { return i < 0 || i >= static_cast<double>(points.size()); })) {
    return MeshError(mesh, "has a vertex index that is out of range");
  }
  const int mode = primitive.value("mode", kTriangleList);
  const auto vertex = [&](std::size_t i) -> std::uint32_t {
    return result.points.size() + static_cast<int>(indices[i]);
  };
  for (std::size_t i = 0; mode >= kTriangleList && i + 2 < indices.size(); i += mode == kTriangleList ? 3 : 1) {
    std::array triangle = {vertex(mode == kTriangleFan ? 0 : i), vertex(i + 1), vertex(i + 2)};
    const bool reversed = mode == kTriangleStrip && i % 2 == 1;
    if (reversed != IsMirrored(pose.placement.linear)) std::swap(triangle[1], triangle[2]);
    result.triangles.push_back(triangle);
  }
  for (const Vec3& point : points) result.points.push_back({point.x, point.y, point.z});
  return absl::OkStatus();
}

absl::Status AppendPosedMesh(const GltfDocument& document, int mesh, MeshPose pose, Mesh& result) {
  const Json& source = document.At("meshes", mesh);
  if (pose.morph_weights.empty()) pose.morph_weights = source.value("weights", Numbers());
  for (const Json& primitive : source["primitives"])
    TUMBLE_TRY(AppendPrimitive(document, mesh, primitive, pose, result));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Affine>> SkinningMatrices(const GltfSceneGraph& graph, const Json& skin, int above) {
  Numbers inverse_binds;
  if (skin.contains("inverseBindMatrices")) {
    TUMBLE_TRY_ASSIGN(inverse_binds, ReadAccessor(graph.document(), skin["inverseBindMatrices"], 16));
  }
  std::vector<Affine> joints;
  for (std::size_t i = 0; i < skin["joints"].size(); ++i) {
    const Affine joint = RelativeTo(graph.Placement(above), graph.Placement(skin["joints"][i]));
    joints.push_back(16 * i < inverse_binds.size() ? joint * AffineAt(&inverse_binds[16 * i]) : joint);
  }
  return joints;
}

}  // namespace

absl::Status AppendMesh(const GltfSceneGraph& graph, int mesh, Mesh& result) {
  return AppendPosedMesh(graph.document(), mesh, {}, result);
}

absl::Status AppendNodeMesh(const GltfSceneGraph& graph, int node, int above, Mesh& result) {
  const Json& source = graph.NodeJson(node);
  MeshPose pose = {.morph_weights = source.value("weights", Numbers()), .placement = graph.Placement(node, 0, above)};
  if (source.contains("skin")) {
    TUMBLE_TRY_ASSIGN(pose.joints, SkinningMatrices(graph, graph.document().At("skins", source["skin"]), above));
  }
  return AppendPosedMesh(graph.document(), source["mesh"], std::move(pose), result);
}

}  // namespace tumble::client
