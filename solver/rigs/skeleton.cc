#include "solver/rigs/skeleton.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace tumble {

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
  std::vector<Lists::Entry> entries;
  for (int bone = 0; bone < std::ssize(parents); ++bone) {
    if (parents[bone] == kNone) order.push_back(bone);
    if (parents[bone] != kNone) entries.emplace_back(parents[bone], bone);
  }
  const Lists children(static_cast<int>(parents.size()), entries);
  for (std::size_t done = 0; done < order.size(); ++done) {
    const std::span<const int> next = children[order[done]];
    order.insert(order.end(), next.begin(), next.end());
  }
  return order;
}

Skeleton::Skeleton(const Rig& rig, double first_time)
    : parents_(ParentsOf(rig)), order_(RootsFirst(parents_)), links_(rig.bones.size()) {
  for (const int index : order_) {
    const Bone& bone = rig.bones[index];
    PairEdge& link = links_[index];
    if (!bone.keys.empty()) link.track.emplace(bone.keys);
    link.first = link.track ? link.track->At(first_time) : bone.matrix;
    link.tip = ToVec3OrZero(bone.tip);
    if (parents_[index] == kNone) continue;
    PairEdge& parent = links_[parents_[index]];
    ++parent.children;
    const Mat3 inwards = Inverse(Linear(parent.first));
    const Vec3 along_parent = Origin(link.first) - Origin(parent.first);
    link.linear = inwards * Linear(link.first);
    link.origin = inwards * along_parent;
    if (!bone.tip) link.tip = Inverse(Linear(link.first)) * along_parent;
  }
}

bool Skeleton::HoldsThrough(double begin, double end) const {
  return std::ranges::all_of(links_,
                             [&](const PairEdge& link) { return !link.track || link.track->HoldsThrough(begin, end); });
}

void Skeleton::Pose(double time, std::span<Matrix> matrices, std::span<Vec3> points) const {
  for (const int bone : order_) {
    const PairEdge& link = links_[bone];
    const int parent = parents_[bone];
    Matrix& matrix = matrices[bone] = link.track ? link.track->At(time) : link.first;
    if (!link.track && parent != kNone && matrices[parent] != links_[parent].first) {
      const Mat3 carrier = Linear(matrices[parent]);
      SetPlacement(carrier * link.linear, Origin(matrices[parent]) + carrier * link.origin, matrix);
    }
    points[2 * bone] = Origin(matrix);
    points[2 * bone + 1] = link.children > 0 ? Vec3{} : Origin(matrix) + Linear(matrix) * link.tip;
    if (parent != kNone) points[2 * parent + 1] += Origin(matrix) / links_[parent].children;
  }
}

}  // namespace tumble
