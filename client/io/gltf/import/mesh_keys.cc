#include "client/io/gltf/import/mesh_keys.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "proto/common/wire.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

// Keys between frames are thinned out until the mesh's keys hold at most this many points, which take 69 MiB.
constexpr std::size_t kMaxPointsWithExtraKeys = 3'000'000;
constexpr std::size_t kMaxKeyPoints = kLargestRequest / sizeof(Vector);

// Limits on the work of sampling: the frames times the joints and weights, and the keys times the terms of all points.
constexpr double kMaxPoseValues = 2e7;
constexpr double kMaxBlendTerms = 1e10;
constexpr double kMinValuesPerPose = 20;  // So that even the simplest mesh has at most a million frames.

// A joint that moves with the mesh's root differs by rounding errors only. In metres, and as a fraction of an axis.
constexpr double kPoseRounding = 1e-10;

bool IsSamePose(const MeshPose& a, const MeshPose& b) {
  return a.weights == b.weights && std::ranges::equal(a.joints, b.joints, [](const Affine& x, const Affine& y) {
           return Length(x.origin - y.origin) <= kPoseRounding && AreClose(x.linear, y.linear, kPoseRounding);
         });
}

// Returns nothing while the root is scaled to 0 or mirrored. Its body keeps its last size then, and so must the mesh.
std::optional<MeshPose> UsablePose(const GltfSceneGraph& graph, const PosableMesh& mesh, double time) {
  const Mat3 space = graph.Placement(mesh.root, time).linear;
  if (IsDegenerate(space) || IsMirrored(space) != IsMirrored(graph.Placement(mesh.root).linear)) return std::nullopt;
  return mesh.PoseAt(graph, time);
}

struct KeyTime {
  double time;
  int halvings;             // How often a frame was halved to reach this time.
  double pose_time = time;  // An earlier time, if the key ends a pause.
};

// Chooses the times of a mesh's keys. It looks only at poses, which are far smaller than the points that they place.
class KeyPlanner {
 public:
  KeyPlanner(const GltfSceneGraph& graph, const PosableMesh& mesh) : graph_(graph), mesh_(mesh) {}

  // `frames` are the times to sample, after time 0.
  std::vector<KeyTime> Run(std::span<const double> frames) && {
    MeshPose pose = mesh_.PoseAt(graph_, 0);
    KeyTime last = {0, 0};
    for (const double time : frames) {
      std::optional<MeshPose> next = UsablePose(graph_, mesh_, time);
      if (!next || IsSamePose(pose, *next)) {
        last.time = time;
        continue;
      }
      if (keys_.empty() || keys_.back().time < last.time) keys_.push_back(last);
      AddBetween(last.time, pose, time, *next, 1);
      last = keys_.emplace_back(KeyTime{time, 0});
      pose = *std::move(next);
      ThinOut();
    }
    return std::move(keys_);
  }

 private:
  // Halves the interval recursively, for as long as some joint turns too far within it.
  void AddBetween(double start, const MeshPose& from, double end, const MeshPose& to, int halvings) {
    if (halvings > max_halvings_) return;
    const double time = (start + end) / 2;
    const std::optional<MeshPose> middle = UsablePose(graph_, mesh_, time);
    bool turns = false;
    for (std::size_t i = 0; middle && !turns && i < from.joints.size(); ++i) {
      turns = TurnsTooFar(from.joints[i], middle->joints[i], to.joints[i]);
    }
    if (!turns) return;
    AddBetween(start, from, time, *middle, halvings + 1);
    keys_.push_back({time, halvings});
    AddBetween(time, *middle, end, to, halvings + 1);
  }

  void ThinOut() {
    const std::size_t key_size = std::max(mesh_.points.size(), 30 * mesh_.joints.size());  // A joint costs about that.
    while (max_halvings_ > 0 && keys_.size() * key_size > kMaxPointsWithExtraKeys) {
      std::erase_if(keys_, [this](const KeyTime& key) { return key.halvings == max_halvings_; });
      --max_halvings_;
    }
  }

  const GltfSceneGraph& graph_;
  const PosableMesh& mesh_;
  std::vector<KeyTime> keys_;
  int max_halvings_ = kMaxHalvings;
};

double MaxFramesOf(const PosableMesh& mesh) {
  return std::floor(kMaxPoseValues /
                    std::max(kMinValuesPerPose, static_cast<double>(mesh.joints.size() + mesh.morphs.size())));
}

absl::Status TooLarge(const ImportContext& context, const PosableMesh& mesh, const std::string& how) {
  return absl::InvalidArgumentError(
      absl::StrCat("node ", Quote(context.graph.Id(mesh.root)), " deforms ", how,
                   "; bake less of it with --to or --fps, use a simpler mesh, or give it a rigid --shape"));
}

}  // namespace

absl::Status AddMeshKeys(ImportContext& context, const PosableMesh& mesh, v1::Mesh& result) {
  const std::vector<double> frames = context.FrameTimes(mesh.MovesUntil(context.graph));
  if (static_cast<double>(frames.size()) > MaxFramesOf(mesh)) {
    return TooLarge(context, mesh,
                    absl::StrCat("for ", frames.size(), " frames, but the limit for its joints and morph targets is ",
                                 static_cast<int>(MaxFramesOf(mesh))));
  }
  const std::vector<KeyTime> keys = KeyPlanner(context.graph, mesh).Run(frames);
  context.key_points += keys.size() * mesh.points.size();
  if (context.key_points > kMaxKeyPoints) {
    return TooLarge(context, mesh,
                    absl::StrCat("with ", keys.size(), " keys of ", mesh.points.size(),
                                 " points, which makes the scene larger than the 1 GiB limit of a message"));
  }
  std::size_t terms = 0;
  for (const PosableMesh::Point& point : mesh.points) terms += point.influences.size() + point.shifts.size();
  if (static_cast<double>(keys.size() * terms) > kMaxBlendTerms) {
    return TooLarge(
        context, mesh,
        absl::StrCat("with ", keys.size(), " keys that each blend ", terms, " weights, which would take too long"));
  }
  for (const KeyTime& planned : keys) {
    v1::MeshKey& key = *result.add_keys();
    key.set_time(planned.time);
    AssignPoints(key.mutable_points(), mesh.PointsIn(mesh.PoseAt(context.graph, planned.pose_time)));
  }
  return absl::OkStatus();
}

bool Deforms(const ImportContext& context, const PosableMesh& mesh) {
  const std::vector<double> frames = context.FrameTimes(mesh.MovesUntil(context.graph));
  if (static_cast<double>(frames.size()) > MaxFramesOf(mesh)) return true;  // It is animated for too long to check.
  const MeshPose start = mesh.PoseAt(context.graph, 0);
  return std::ranges::any_of(frames, [&](double time) {
    const std::optional<MeshPose> pose = UsablePose(context.graph, mesh, time);
    return pose && !IsSamePose(start, *pose);
  });
}

}  // namespace tumble::client
