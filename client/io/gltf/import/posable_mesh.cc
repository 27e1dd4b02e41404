#include "client/io/gltf/import/posable_mesh.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace tumble::client {

double PosableMesh::MovesUntil(const GltfSceneGraph& graph) const {
  std::set<int> root_and_above = {kNoNode};
  for (int node = root; node != kNoNode; node = graph.Parent(node)) root_and_above.insert(node);
  double end = 0;
  for (const Joint& joint : joints) {
    // What moves the joint and the root together does not change the pose.
    const int shared = graph.FindUpwards(joint.node, [&](int above) { return root_and_above.contains(above); });
    end = std::max({end, graph.MovesUntil(joint.node, shared), graph.MovesUntil(root, shared)});
  }
  for (const Curve* morph : morphs) end = std::max(end, morph->end());
  return end;
}

MeshPose PosableMesh::PoseAt(const GltfSceneGraph& graph, double time) const {
  const Affine space = graph.Placement(root, time);
  MeshPose pose;
  for (const auto& [node, skins, inverse_bind] : joints) {
    pose.joints.push_back(skins ? RelativeTo(space, graph.Placement(node, time)) * inverse_bind
                                : graph.Placement(node, time, root));
  }
  for (const Curve* morph : morphs) pose.weights.push_back(morph->At(time)[0]);
  return pose;
}

Vec3 PosableMesh::Point::In(const MeshPose& pose) const {
  Vec3 morphed = ToVec3(position);
  for (const auto& [morph, offset] : shifts) morphed += ToVec3(offset) * pose.weights[morph];
  Vec3 blend = {};
  for (const auto& [joint, weight] : influences) blend += (pose.joints[joint] * morphed) * weight;
  return blend;
}

std::vector<Vector> PosableMesh::PointsIn(const MeshPose& pose) const {
  std::vector<Vector> placed;
  placed.reserve(points.size());
  for (const Point& point : points) placed.push_back(AsVector(point.In(pose)));
  return placed;
}

void PosableMesh::Weld() {
  const auto by_value = [this](std::uint32_t a, std::uint32_t b) { return points[a] < points[b]; };
  std::map<std::uint32_t, std::uint32_t, decltype(by_value)> new_indices(by_value);
  std::vector<Point> kept;
  for (auto& triangle : triangles) {
    for (std::uint32_t& corner : triangle) {
      const auto [known, added] = new_indices.try_emplace(corner, kept.size());
      if (added) kept.push_back(points[corner]);
      corner = known->second;
    }
  }
  points = std::move(kept);
  std::erase_if(triangles, [](const auto& t) { return t[0] == t[1] || t[1] == t[2] || t[2] == t[0]; });
}

}  // namespace tumble::client
