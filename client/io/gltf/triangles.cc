#include "client/io/gltf/triangles.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "proto/common/try.h"

namespace tumble::client {
namespace {

using Doubles = std::vector<double>;

// What is done to a mesh's points.
struct Posing {
  Doubles morph_weights;
  std::vector<Affine> joints;  // If it is skinned, these take the place of `placement`.
  Affine placement;
};

absl::Status MeshFault(int mesh, const char* text) {
  return absl::InvalidArgumentError(absl::StrCat("meshes[", mesh, "]: ", text));
}

absl::StatusOr<Doubles> ReadForEachPoint(const GltfDocument& document, int accessor, int width, std::size_t points) {
  if (document.model.accessors[accessor].count == points) return ReadAccessor(document, accessor, width);
  return absl::InvalidArgumentError(absl::StrCat("accessors[", accessor, "]: must have ", points, " elements"));
}

absl::Status Morph(const GltfDocument& document, const tinygltf::Primitive& primitive, const Doubles& weights,
                   Doubles& positions) {
  for (std::size_t i = 0; i < std::min(weights.size(), primitive.targets.size()); ++i) {
    const auto target = primitive.targets[i].find("POSITION");
    if (weights[i] == 0 || target == primitive.targets[i].end()) continue;
    TUMBLE_TRY_ASSIGN(const Doubles shifts, ReadForEachPoint(document, target->second, 3, positions.size() / 3));
    for (std::size_t k = 0; k < shifts.size(); ++k) positions[k] += weights[i] * shifts[k];
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Vec3>> ReadPoints(const GltfDocument& document, int mesh,
                                             const tinygltf::Primitive& primitive, const Posing& posing) {
  TUMBLE_TRY_ASSIGN(Doubles positions, ReadAccessor(document, primitive.attributes.at("POSITION"), 3));
  TUMBLE_TRY(Morph(document, primitive, posing.morph_weights, positions));
  std::vector<Vec3> points(positions.size() / 3);
  const auto stored = [&](std::size_t point) { return Vec3At(&positions[3 * point]); };
  int set = 0;
  for (; !posing.joints.empty(); ++set) {
    const auto joints_at = primitive.attributes.find(absl::StrCat("JOINTS_", set));
    const auto weights_at = primitive.attributes.find(absl::StrCat("WEIGHTS_", set));
    if (joints_at == primitive.attributes.end() || weights_at == primitive.attributes.end()) break;
    TUMBLE_TRY_ASSIGN(const Doubles joints, ReadForEachPoint(document, joints_at->second, 4, points.size()));
    TUMBLE_TRY_ASSIGN(const Doubles weights, ReadForEachPoint(document, weights_at->second, 4, points.size()));
    for (std::size_t i = 0; i < joints.size(); ++i) {
      if (weights[i] == 0) continue;
      if (joints[i] < 0 || joints[i] >= static_cast<double>(posing.joints.size())) {
        return MeshFault(mesh, "names a joint that its skin does not have");
      }
      points[i / 4] += (posing.joints[static_cast<std::size_t>(joints[i])] * stored(i / 4)) * weights[i];
    }
  }
  for (std::size_t i = 0; set == 0 && i < points.size(); ++i) points[i] = posing.placement * stored(i);
  return points;
}

absl::Status AddPrimitive(const GltfDocument& document, int mesh, const tinygltf::Primitive& primitive,
                          const Posing& posing, Triangles& triangles) {
  if (!primitive.attributes.contains("POSITION")) return absl::OkStatus();
  if (primitive.extensions.contains("KHR_draco_mesh_compression") &&
      document.model.accessors[primitive.attributes.at("POSITION")].bufferView < 0) {
    return MeshFault(mesh, "is compressed; export the file without Draco compression");
  }
  TUMBLE_TRY_ASSIGN(const std::vector<Vec3> points, ReadPoints(document, mesh, primitive, posing));
  Doubles indices(points.size());
  std::iota(indices.begin(), indices.end(), 0);
  if (primitive.indices >= 0) {
    TUMBLE_TRY_ASSIGN(indices, ReadAccessor(document, primitive.indices, 1));
  }
  if (std::ranges::any_of(indices, [&](double i) { return i < 0 || i >= static_cast<double>(points.size()); })) {
    return MeshFault(mesh, "has an index beyond its points");
  }
  const bool separate = primitive.mode == TINYGLTF_MODE_TRIANGLES;
  for (std::size_t i = 0; primitive.mode >= TINYGLTF_MODE_TRIANGLES && i + 2 < indices.size(); i += separate ? 3 : 1) {
    std::array corners = {indices[primitive.mode == TINYGLTF_MODE_TRIANGLE_FAN ? 0 : i], indices[i + 1],
                          indices[i + 2]};
    const bool reversed = primitive.mode == TINYGLTF_MODE_TRIANGLE_STRIP && i % 2 == 1;
    if (reversed != IsMirrored(posing.placement.linear)) std::swap(corners[1], corners[2]);
    for (const double corner : corners) {
      triangles.corners.push_back(triangles.points.size() + static_cast<std::size_t>(corner));
    }
  }
  triangles.points.insert(triangles.points.end(), points.begin(), points.end());
  return absl::OkStatus();
}

absl::Status AddPosed(const GltfStage& stage, int mesh, const Posing& posing, Triangles& triangles) {
  for (const tinygltf::Primitive& primitive : stage.model().meshes[mesh].primitives) {
    TUMBLE_TRY(AddPrimitive(stage.document(), mesh, primitive, posing, triangles));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Affine>> JointsOf(const GltfStage& stage, const tinygltf::Skin& skin, int above) {
  Doubles unbind;
  if (skin.inverseBindMatrices >= 0) {
    TUMBLE_TRY_ASSIGN(unbind, ReadAccessor(stage.document(), skin.inverseBindMatrices, 16));
  }
  std::vector<Affine> joints;
  for (std::size_t i = 0; i < skin.joints.size(); ++i) {
    const Affine joint = Within(stage.Placement(above), stage.Placement(skin.joints[i]));
    joints.push_back(16 * i < unbind.size() ? joint * AffineAt(&unbind[16 * i]) : joint);
  }
  return joints;
}

}  // namespace

absl::Status AddMesh(const GltfStage& stage, int mesh, Triangles& triangles) {
  return AddPosed(stage, mesh, {stage.model().meshes[mesh].weights}, triangles);
}

absl::Status AddNodeMesh(const GltfStage& stage, int node, int above, Triangles& triangles) {
  const tinygltf::Node& source = stage.model().nodes[node];
  Posing posing = {.morph_weights = source.weights.empty() ? stage.model().meshes[source.mesh].weights : source.weights,
                   .placement = stage.Placement(node, 0, above)};
  if (source.skin >= 0) {
    TUMBLE_TRY_ASSIGN(posing.joints, JointsOf(stage, stage.model().skins[source.skin], above));
  }
  return AddPosed(stage, source.mesh, posing, triangles);
}

}  // namespace tumble::client
