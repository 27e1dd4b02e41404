#include "client/io/gltf/import/seams.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "client/io/common/affine.h"
#include "solver/geometry/box_tree.h"

namespace tumble::client {

void CloseSeams(v1::Mesh& mesh) {
  constexpr int kUnjoined = -1;
  constexpr double kRoundingShare = 3e-7;  // Of the largest coordinate: a few steps of a 32-bit number.
  const std::span<double> numbers(mesh.mutable_points()->mutable_data(), mesh.points_size());
  double reach = 0;
  for (const double number : numbers) reach = std::max(reach, kRoundingShare * std::abs(number));
  std::vector<Aabb> boxes;
  for (std::size_t at = 0; at < numbers.size(); at += 3)
    boxes.push_back(RoundOutwards(Vec3At(&numbers[at]), Vec3At(&numbers[at]) + Replicate(reach)));
  BoxTree tree;
  tree.Update(boxes, {});

  std::vector<int> leaders(boxes.size(), kUnjoined);
  std::vector<int> near;
  for (int point = 0; point < std::ssize(boxes); ++point) {
    if (leaders[point] != kUnjoined) continue;
    near.clear();
    tree.Query(boxes[point], near);
    for (const int other : near) leaders[other] = leaders[other] == kUnjoined ? point : leaders[other];
    leaders[point] = point;
  }
  const std::vector<std::uint32_t> corners(mesh.triangles().begin(), mesh.triangles().end());
  mesh.clear_triangles();
  for (std::size_t at = 0; at < corners.size(); at += 3) {
    const std::array joined = {leaders[corners[at]], leaders[corners[at + 1]], leaders[corners[at + 2]]};
    if (joined[0] != joined[1] && joined[1] != joined[2] && joined[2] != joined[0])
      mesh.mutable_triangles()->Add(joined.begin(), joined.end());
  }
}

}  // namespace tumble::client
