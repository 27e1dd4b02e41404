#include "client/io/gltf/import/read_mesh.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "proto/common/try.h"

namespace tumble::client {
namespace {

using Numbers = std::vector<double>;

// The values of a primitive's `mode`. Lower values are points and lines.
constexpr int kTriangleList = 4;
constexpr int kTriangleStrip = 5;
constexpr int kTriangleFan = 6;

// The most elements of morph targets and skinning attributes in one shape. They may all share one accessor, so without
// a limit a small file could take any amount of memory.
constexpr std::size_t kMaxDeformerElements = 50'000'000;

// Reads an accessor that must have one element for each point.
absl::StatusOr<Numbers> ReadAttribute(const GltfDocument& document, int accessor, int width, std::size_t points) {
  if (document.At("accessors", accessor)["count"] == points) return ReadAccessor(document, accessor, width);
  return absl::InvalidArgumentError(absl::StrCat("accessors[", accessor, "]: must have ", points, " elements"));
}

std::string JointsName(int set) { return absl::StrCat("JOINTS_", set); }
std::string WeightsName(int set) { return absl::StrCat("WEIGHTS_", set); }

// Each set of skinning attributes gives a point four more joints.
int CountSkinningSets(const Json& attributes) {
  int sets = 0;
  while (attributes.contains(JointsName(sets)) || attributes.contains(WeightsName(sets))) ++sets;
  return sets;
}

// Appends mesh instances to a PosableMesh. It adds only the joints and morph weights that move some point.
class MeshAppender {
 public:
  MeshAppender(const GltfSceneGraph& graph, int root) : graph_(graph), document_(graph.document()) {
    result_.root = root;
  }

  // `node` is kNoNode for a mesh that no node places.
  absl::Status Append(int mesh, int node) {
    instance_ = {.mesh = mesh, .node = node};
    const Json& source = document_.At("meshes", mesh);
    const Json& own = node == kNoNode ? source : graph_.NodeJson(node);
    const std::size_t targets = CountMorphTargets(source);
    instance_.weights = (Member(own, "weights").empty() ? source : own).value("weights", Numbers(targets));
    if (targets > 0 && instance_.weights.size() != targets) {
      return Error(
          absl::StrCat("has ", targets, " morph targets, but is given ", instance_.weights.size(), " weights"));
    }
    if (node != kNoNode && own.contains("skin")) TUMBLE_TRY(ReadSkin(own["skin"]));
    instance_.mirrored = node != kNoNode && IsMirrored(graph_.Placement(node, 0, result_.root).linear);
    for (const Json& primitive : source["primitives"]) TUMBLE_TRY(AppendPrimitive(primitive));
    return absl::OkStatus();
  }

  PosableMesh Finish() && { return std::move(result_); }

 private:
  static constexpr int kOwnNode = -1;  // In place of an index into the skin's joints, for a primitive without a skin.

  struct Instance {
    int mesh = 0;
    int node = kNoNode;
    bool mirrored = false;
    Numbers weights;                       // The default morph weights.
    std::vector<PosableMesh::Joint> skin;  // Empty if the node has none.
    std::map<int, int> joint_indices;      // From an index into `skin` to one into the result's joints.
    std::map<int, int> morph_indices;      // From a morph target to an index into the result's morphs.
  };

  absl::Status Error(const std::string& text) const {
    return absl::InvalidArgumentError(absl::StrCat("meshes[", instance_.mesh, "]: ", text));
  }

  absl::Status ReadSkin(int index) {
    const Json& skin = document_.At("skins", index);
    for (const int node : skin["joints"]) instance_.skin.push_back({.node = node, .skins = true});
    if (!skin.contains("inverseBindMatrices")) return absl::OkStatus();
    TUMBLE_TRY_ASSIGN(const Numbers matrices, ReadAccessor(document_, skin["inverseBindMatrices"], 16));
    if (matrices.size() < 16 * instance_.skin.size()) {
      return absl::InvalidArgumentError(absl::StrCat("skins[", index, "]: has ", instance_.skin.size(),
                                                     " joints, but only ", matrices.size() / 16,
                                                     " inverseBindMatrices"));
    }
    for (std::size_t i = 0; i < instance_.skin.size(); ++i)
      instance_.skin[i].inverse_bind = AffineAt(&matrices[16 * i]);
    return absl::OkStatus();
  }

  int JointIndex(int in_skin) {
    const auto [known, added] = instance_.joint_indices.try_emplace(in_skin, std::ssize(result_.joints));
    if (added)
      result_.joints.push_back(in_skin == kOwnNode ? PosableMesh::Joint{instance_.node} : instance_.skin[in_skin]);
    return known->second;
  }

  const Curve* WeightCurve(int target) const {
    const bool animated = instance_.node != kNoNode && !graph_.WeightCurves(instance_.node).empty();
    return animated ? &graph_.WeightCurves(instance_.node)[target] : nullptr;
  }

  int MorphIndex(int target) {
    const auto [known, added] = instance_.morph_indices.try_emplace(target, std::ssize(result_.morphs));
    if (added) result_.morphs.push_back(WeightCurve(target));
    return known->second;
  }

  // Returns the targets that ever move a point of the primitive.
  std::vector<int> TargetsInUse(const Json& targets) const {
    std::vector<int> used;
    for (int target = 0; target < std::ssize(targets); ++target) {
      if (targets[target].contains("POSITION") && (Changes(target) || FirstWeight(target) != 0)) used.push_back(target);
    }
    return used;
  }

  bool Changes(int target) const { return WeightCurve(target) != nullptr && WeightCurve(target)->end() > 0; }

  double FirstWeight(int target) const {
    return WeightCurve(target) != nullptr ? WeightCurve(target)->At(0)[0] : instance_.weights[target];
  }

  // A target whose weight never changes is applied at once.
  absl::Status ReadTarget(int target, int accessor, std::span<PosableMesh::Point> points) {
    TUMBLE_TRY_ASSIGN(const Numbers shifts, ReadAttribute(document_, accessor, 3, points.size()));
    const bool changes = Changes(target);
    const double weight = FirstWeight(target);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Vec3 shift = Vec3At(&shifts[3 * i]);
      if (LengthSquared(shift) == 0) continue;
      if (changes) {
        points[i].shifts.push_back({MorphIndex(target), {shift.x, shift.y, shift.z}});
      } else {
        points[i].position = AsVector(ToVec3(points[i].position) + shift * weight);
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadSkinningSet(const Json& attributes, int set, std::span<PosableMesh::Point> points) {
    if (!attributes.contains(JointsName(set)) || !attributes.contains(WeightsName(set))) {
      return Error(absl::StrCat("must have both ", JointsName(set), " and ", WeightsName(set), ", or neither"));
    }
    TUMBLE_TRY_ASSIGN(const Numbers joints, ReadAttribute(document_, attributes[JointsName(set)], 4, points.size()));
    TUMBLE_TRY_ASSIGN(const Numbers weights, ReadAttribute(document_, attributes[WeightsName(set)], 4, points.size()));
    for (std::size_t i = 0; i < joints.size(); ++i) {
      if (weights[i] == 0) continue;
      if (weights[i] < 0) return Error("has a negative weight in " + WeightsName(set));
      if (joints[i] < 0 || joints[i] >= static_cast<double>(instance_.skin.size())) {
        return Error("uses a joint that its skin does not have");
      }
      points[i / 4].influences.push_back({JointIndex(static_cast<int>(joints[i])), weights[i]});
    }
    return absl::OkStatus();
  }

  absl::Status ReadInfluences(const Json& attributes, int sets, std::span<PosableMesh::Point> points) {
    for (int set = 0; set < sets; ++set) TUMBLE_TRY(ReadSkinningSet(attributes, set, points));
    for (PosableMesh::Point& point : points) {
      if (sets == 0) point.influences = {{JointIndex(kOwnNode), 1}};
      if (point.influences.empty()) return Error("has a skinned vertex whose weights are all 0; give it a joint");
      // The weighted sum of matrices gives a homogeneous point, whose fourth coordinate is the sum of the weights.
      double sum = 0;
      for (const PosableMesh::Influence& influence : point.influences) sum += influence.weight;
      for (PosableMesh::Influence& influence : point.influences) influence.weight /= sum;
    }
    return absl::OkStatus();
  }

  absl::Status AppendPoints(const Json& primitive) {
    const Json& attributes = primitive["attributes"];
    const Json& targets = Member(primitive, "targets");
    if (!targets.empty() && targets.size() != instance_.weights.size()) {
      return Error("has primitives with different numbers of morph targets");
    }
    const std::vector<int> used = TargetsInUse(targets);
    const int sets = instance_.skin.empty() ? 0 : CountSkinningSets(attributes);
    const std::size_t count = document_.At("accessors", attributes["POSITION"])["count"];
    deformer_elements_ += count * (used.size() + 2 * sets);
    if (deformer_elements_ > kMaxDeformerElements) {
      return Error(absl::StrCat("has over ", kMaxDeformerElements,
                                " elements in its morph targets and skinning attributes, which is too many for a "
                                "collider; use a simpler mesh"));
    }
    TUMBLE_TRY_ASSIGN(const Numbers positions, ReadAccessor(document_, attributes["POSITION"], 3));
    result_.points.resize(result_.points.size() + count);
    const std::span points = std::span(result_.points).last(count);
    for (std::size_t i = 0; i < count; ++i) points[i].position = AsVector(Vec3At(&positions[3 * i]));
    for (const int target : used) TUMBLE_TRY(ReadTarget(target, targets[target]["POSITION"], points));
    return ReadInfluences(attributes, sets, points);
  }

  absl::Status AppendPrimitive(const Json& primitive) {
    if (!primitive["attributes"].contains("POSITION")) return absl::OkStatus();
    const std::size_t first = result_.points.size();
    TUMBLE_TRY(AppendPoints(primitive));
    const std::size_t count = result_.points.size() - first;
    Numbers indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    if (primitive.contains("indices")) {
      TUMBLE_TRY_ASSIGN(indices, ReadAccessor(document_, primitive["indices"], 1));
    }
    if (std::ranges::any_of(indices, [&](double i) { return i < 0 || i >= static_cast<double>(count); })) {
      return Error("has a vertex index that is out of range");
    }
    const int mode = primitive.value("mode", kTriangleList);
    const auto vertex = [&](std::size_t i) -> std::uint32_t { return first + static_cast<int>(indices[i]); };
    for (std::size_t i = 0; mode >= kTriangleList && i + 2 < indices.size(); i += mode == kTriangleList ? 3 : 1) {
      std::array triangle = {vertex(mode == kTriangleFan ? 0 : i), vertex(i + 1), vertex(i + 2)};
      const bool reversed = mode == kTriangleStrip && i % 2 == 1;
      if (reversed != instance_.mirrored) std::swap(triangle[1], triangle[2]);
      result_.triangles.push_back(triangle);
    }
    return absl::OkStatus();
  }

  const GltfSceneGraph& graph_;
  const GltfDocument& document_;
  PosableMesh result_;
  Instance instance_;
  std::size_t deformer_elements_ = 0;
};

}  // namespace

absl::StatusOr<PosableMesh> ReadNodeMeshes(const GltfSceneGraph& graph, int root, std::span<const int> nodes) {
  MeshAppender appender(graph, root);
  for (const int node : nodes) TUMBLE_TRY(appender.Append(graph.NodeJson(node)["mesh"], node));
  return std::move(appender).Finish();
}

absl::StatusOr<Mesh> ReadMesh(const GltfSceneGraph& graph, int mesh) {
  MeshAppender appender(graph, kNoNode);
  TUMBLE_TRY(appender.Append(mesh, kNoNode));
  return std::move(appender).Finish().AtStart(graph);
}

}  // namespace tumble::client
