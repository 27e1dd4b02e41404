#include "solver/rigs/skeleton.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace tumble {
namespace {

Lists ChildLists(std::span<const int> parents) {
  std::vector<Lists::Entry> entries;
  for (int bone = 0; bone < std::ssize(parents); ++bone) {
    if (parents[bone] != kNone) entries.emplace_back(parents[bone], bone);
  }
  return {static_cast<int>(parents.size()), entries};
}

}  // namespace

std::vector<int> ParentsOf(const Rig& rig) {
  std::unordered_map<std::string_view, int> indices;
  for (int bone = 0; bone < std::ssize(rig.bones); ++bone) indices.emplace(rig.bones[bone].id, bone);
  std::vector<int> parents;
  for (const Bone& bone : rig.bones) {
    const auto parent = bone.parent ? indices.find(*bone.parent) : indices.end();
    parents.push_back(parent == indices.end() ? kNone : parent->second);
  }
  return parents;
}

std::vector<int> RootsFirst(std::span<const int> parents) {
  std::vector<int> order;
  for (int bone = 0; bone < std::ssize(parents); ++bone) {
    if (parents[bone] == kNone) order.push_back(bone);
  }
  const Lists children = ChildLists(parents);
  for (std::size_t done = 0; done < order.size(); ++done) {
    const std::span<const int> next = children[order[done]];
    order.insert(order.end(), next.begin(), next.end());
  }
  return order;
}

Skeleton::Skeleton(const Rig& rig, double first_time)
    : parents_(ParentsOf(rig)),
      children_(ChildLists(parents_)),
      order_(RootsFirst(parents_)),
      nodes_(rig.bones.size()) {
  TUMBLE_ASSERT(order_.size() == rig.bones.size());
  for (const int index : order_) {
    const Bone& bone = rig.bones[index];
    Node& node = nodes_[index];
    if (!bone.keys.empty()) node.track.emplace(bone.keys);
    node.first = node.track ? node.track->At(first_time) : bone.matrix;
    node.tip = ToVec3OrZero(bone.tip);
    node.rigid = bone.rigid || parents_[index] == kNone;
    if (parents_[index] == kNone) continue;
    const Node& parent = nodes_[parents_[index]];
    const Mat3 to_parent = Inverse(Linear(parent.first));
    const Vec3 along_parent = Origin(node.first) - Origin(parent.first);
    node.linear = to_parent * Linear(node.first);
    node.origin = to_parent * along_parent;
    if (!bone.tip) node.tip = Inverse(Linear(node.first)) * along_parent;
  }
}

bool Skeleton::IsStillDuring(double begin, double end) const {
  return std::ranges::all_of(nodes_,
                             [&](const Node& node) { return !node.track || node.track->IsStillDuring(begin, end); });
}

void Skeleton::Pose(double time, RigidPose& pose) const {
  auto& [matrices, points] = pose;
  matrices.resize(nodes_.size());
  points.resize(2 * nodes_.size());
  for (const int bone : order_) {
    const Node& node = nodes_[bone];
    const int parent = parents_[bone];
    Matrix& matrix = matrices[bone] = node.track ? node.track->At(time) : node.first;
    if (!node.track && parent != kNone && matrices[parent] != nodes_[parent].first) {
      const Mat3 parent_linear = Linear(matrices[parent]);
      SetPlacement(parent_linear * node.linear, Origin(matrices[parent]) + parent_linear * node.origin, matrix);
    }
    points[2 * bone] = Origin(matrix);
    points[2 * bone + 1] = children_[bone].empty() ? Origin(matrix) + Linear(matrix) * node.tip : Vec3{};
    if (parent != kNone) points[2 * parent + 1] += Origin(matrix) / static_cast<double>(children_[parent].size());
  }
}

}  // namespace tumble
