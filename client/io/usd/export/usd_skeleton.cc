#include "client/io/usd/export/usd_skeleton.h"

#include "client/io/common/tracks.h"
#include "client/io/usd/export/usd_text.h"

namespace tumble::client {
namespace {

constexpr double kBindTolerance = 1e-5;

std::string UsdMatrices(std::span<const Affine> placements) {
  return UsdList(placements,
                 [](const Affine& placement, std::string& text) { text += UsdMatrix(MatrixOf(placement)); });
}

}  // namespace

UsdSkeleton::UsdSkeleton(const UsdOutput& out, const Rig& rig, int first_body) : out_(out) {
  std::vector<std::string> ids;
  std::multimap<std::optional<std::string>, int> children;
  for (const Bone& bone : rig.bones) {
    children.emplace(bone.parent, static_cast<int>(ids.size()));
    ids.push_back(bone.id);
  }
  const std::vector<std::string> names = PrimNames(ids);
  for (int parent = -1; parent < std::ssize(joints_); ++parent) {
    const auto [first, last] =
        children.equal_range(parent < 0 ? std::nullopt : std::optional(ids[joints_[parent].body - first_body]));
    for (auto child = first; child != last; ++child) {
      const int bone = child->second;
      joint_of_[first_body + bone] = static_cast<int>(joints_.size());
      joints_.push_back({first_body + bone, parent, (parent < 0 ? "" : joints_[parent].path + "/") + names[bone]});
    }
  }
}

bool UsdSkeleton::Bind(const std::map<int, Affine>& by_body) {
  for (const auto& [body, placement] : by_body) {
    const auto known = bound_.find(body);
    if (known == bound_.end()) continue;
    if (!AreNear({}, RelativeTo(known->second, placement), kBindTolerance)) return false;
  }
  bound_.insert(by_body.begin(), by_body.end());
  return true;
}

std::vector<Affine> UsdSkeleton::LocalPose(int sample, const Affine& space) const {
  std::vector<Affine> world;
  std::vector<Affine> local;
  for (const Joint& joint : joints_) {
    world.push_back(out_.InStage(out_.bake.recording.At(joint.body, sample)));
    local.push_back(RelativeTo(joint.parent < 0 ? space : world[joint.parent], world.back()));
  }
  return local;
}

void UsdSkeleton::Write() const {
  UsdLayer& layer = out_.layer;
  // A joint's scale has only 16 bits, and its translation 32. So the skeleton itself takes those of the first root.
  const Affine space = out_.InStage(out_.bake.recording.At(joints_[0].body, 0));
  std::vector<std::string> paths;
  std::vector<Affine> binds;
  for (const Joint& joint : joints_) {
    paths.push_back(joint.path);
    const auto bound = bound_.find(joint.body);
    binds.push_back(out_.InStage(bound == bound_.end() ? out_.bake.recording.At(joint.body, 0) : bound->second));
  }
  layer.Open("def Skeleton", "Skeleton", R"(prepend apiSchemas = ["SkelBindingAPI"])");
  layer.Line("matrix4d xformOp:transform = ", UsdMatrix(MatrixOf(space)));
  layer.Line(R"(uniform token[] xformOpOrder = ["xformOp:transform"])");
  layer.Line("uniform token[] joints = ", UsdStrings(paths));
  layer.Line("uniform matrix4d[] bindTransforms = ", UsdMatrices(binds));
  layer.Line("uniform matrix4d[] restTransforms = ", UsdMatrices(LocalPose(0, space)));
  layer.Line("rel skel:animationSource = <", layer.path(), "/Animation>");
  layer.Open("def SkelAnimation", "Animation");
  layer.Line("uniform token[] joints = ", UsdStrings(paths));
  WriteAnimation(space);
  layer.Close();
  layer.Close();
}

void UsdSkeleton::WriteAnimation(const Affine& space) const {
  constexpr std::array kDeclarations = {"float3[] translations", "quatf[] rotations", "half3[] scales"};
  for (int part = 0; part < 3; ++part) {
    std::vector<Trs> pose(joints_.size());
    std::vector<Vec3> vectors(joints_.size());
    std::vector<Quat> rotations(joints_.size());
    out_.layer.OpenSamples(kDeclarations[part]);
    for (int sample = 0; sample < out_.bake.recording.sample_count(); ++sample) {
      for (std::size_t joint = 0; const Affine& local : LocalPose(sample, space)) {
        pose[joint] = ToTrs(local, pose[joint]);
        vectors[joint] = part == 0 ? pose[joint].translation : pose[joint].scale;
        rotations[joint] = pose[joint].rotation;
        ++joint;
      }
      out_.layer.Sample(out_.TimeCode(sample), part == 1 ? UsdRotations(rotations) : UsdVectors(vectors));
    }
    out_.layer.Close();
  }
}

}  // namespace tumble::client
