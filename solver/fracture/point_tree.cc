#include "solver/fracture/point_tree.h"

#include <algorithm>

#include "solver/geometry/child_shape.h"

namespace tumble {

PointTree::PointTree(const std::vector<Vec3>& points) {
  nodes_.reserve(points.size());
  for (const Vec3& point : points) nodes_.push_back({point, static_cast<int>(nodes_.size())});
  Build(0, static_cast<int>(nodes_.size()));
}

void PointTree::Build(int begin, int end) {
  if (end - begin < 2) return;
  Extents box = {nodes_[begin].point, nodes_[begin].point};
  for (int i = begin; i < end; ++i) box = {Min(box.low, nodes_[i].point), Max(box.high, nodes_[i].point)};
  const int axis = LargestAxis(box.high - box.low);
  const int middle = (begin + end) / 2;
  std::ranges::nth_element(nodes_.begin() + begin, nodes_.begin() + middle, nodes_.begin() + end, {},
                           [axis](const Node& node) { return node.point[axis]; });
  nodes_[middle].axis = axis;
  Build(begin, middle);
  Build(middle + 1, end);
}

// `offsets` has the distance along each axis from `to` to the region that the range covers.
void PointTree::Search(int begin, int end, Vec3 to, Vec3 offsets, std::vector<Neighbour>& found) const {
  if (begin == end || LengthSquared(offsets) > found.back().first) return;
  const int middle = (begin + end) / 2;
  const Node& node = nodes_[middle];
  if (const Neighbour own = {LengthSquared(node.point - to), node.index}; own < found.back()) {
    found.pop_back();
    found.insert(std::ranges::upper_bound(found, own), own);
  }
  const double offset = to[node.axis] - node.point[node.axis];
  Search(offset < 0 ? begin : middle + 1, offset < 0 ? middle : end, to, offsets, found);
  offsets[node.axis] = offset;
  Search(offset < 0 ? middle + 1 : begin, offset < 0 ? end : middle, to, offsets, found);
}

void PointTree::FindNearest(Vec3 to, int count, std::vector<Neighbour>& found) const {
  found.assign(std::min<std::size_t>(count, nodes_.size()), {kInfiniteDistance, kNone});
  if (!found.empty()) Search(0, static_cast<int>(nodes_.size()), to, {}, found);
}

}  // namespace tumble
