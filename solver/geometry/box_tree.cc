#include "solver/geometry/box_tree.h"

#include <algorithm>
#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/geometry/box_tree.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Returns one bit for each child that overlaps `box`.
HWY_INLINE unsigned OverlappingChildren(const BoxTreeNode& node, const Aabb& box) {
  const hn::CappedTag<float, BoxTreeNode::kChildren> tag;
  unsigned children = 0;
  for (std::size_t first = 0; first < BoxTreeNode::kChildren; first += hn::Lanes(tag)) {
    auto overlap = hn::FirstN(tag, hn::Lanes(tag));
    for (int axis = 0; axis < 3; ++axis) {
      overlap = hn::And(overlap, hn::Load(tag, &node.low[axis][first]) <= hn::Set(tag, box.high[axis]));
      overlap = hn::And(overlap, hn::Load(tag, &node.high[axis][first]) >= hn::Set(tag, box.low[axis]));
    }
    std::array<std::uint8_t, 8> bits{};
    hn::StoreMaskBits(tag, overlap, bits.data());
    children |= unsigned{bits[0]} << first;
  }
  return children;
}

void FindLeaves(const std::vector<std::vector<BoxTreeNode>>& levels, const std::vector<std::vector<LayerMask>>& masks,
                const Aabb& box, const LayerMask* mask, std::vector<int>& leaves) {
  struct Visit {
    int level;
    int node;
  };
  std::array<Visit, 96> stack;  // At most seven siblings wait on each of at most eleven levels.
  int waiting = 0;
  stack[waiting++] = {static_cast<int>(levels.size()) - 1, 0};
  while (waiting > 0) {
    const auto [level, node] = stack[--waiting];
    for (unsigned children = OverlappingChildren(levels[level][node], box); children != 0; children &= children - 1) {
      const int child = node * BoxTreeNode::kChildren + std::countr_zero(children);
      if (mask != nullptr && !masks[level][child].MayCollide(*mask)) continue;
      if (level == 0) {
        leaves.push_back(child);
      } else {
        stack[waiting++] = {level - 1, child};
      }
    }
  }
}

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {
namespace {

HWY_EXPORT(FindLeaves);

constexpr int kChildren = BoxTreeNode::kChildren;

struct Item {
  std::array<float, 3> centre;  // Twice the box's centre.
  int box;
};

void SetChild(std::vector<BoxTreeNode>& level, int child, const Aabb& box) {
  BoxTreeNode& node = level[child / kChildren];
  for (int axis = 0; axis < 3; ++axis) {
    node.low[axis][child % kChildren] = box.low[axis];
    node.high[axis][child % kChildren] = box.high[axis];
  }
}

Aabb BoundsOfNode(const BoxTreeNode& node) {
  Aabb box;
  for (int axis = 0; axis < 3; ++axis) {
    for (int child = 0; child < kChildren; ++child) {
      box.low[axis] = std::min(box.low[axis], node.low[axis][child]);
      box.high[axis] = std::max(box.high[axis], node.high[axis][child]);
    }
  }
  return box;
}

int WidestAxis(std::span<const Item> items) {
  Aabb centres;
  for (const Item& item : items) {
    for (int axis = 0; axis < 3; ++axis) {
      centres.low[axis] = std::min(centres.low[axis], item.centre[axis]);
      centres.high[axis] = std::max(centres.high[axis], item.centre[axis]);
    }
  }
  const auto width = [&](int axis) { return centres.high[axis] - centres.low[axis]; };
  return std::ranges::max({0, 1, 2}, {}, width);
}

// Whether to split by collision layer: the masks differ, and most boxes are too wide for a split on `axis` to help.
bool ShouldSplitByMask(std::span<const Item> items, int axis, std::span<const Aabb> boxes,
                       std::span<const LayerMask> masks) {
  const auto differs = [&](const Item& item) { return masks[item.box] != masks[items.front().box]; };
  if (masks.empty() || std::ranges::none_of(items, differs)) return false;
  const auto [first, last] = std::ranges::minmax(items, {}, [axis](const Item& item) { return item.centre[axis]; });
  const float centre_range = (last.centre[axis] - first.centre[axis]) / 2;
  const auto is_wider = [&](const Item& item) {
    return boxes[item.box].high[axis] - boxes[item.box].low[axis] > centre_range;
  };
  return 2 * std::ranges::count_if(items, is_wider) > std::ssize(items);
}

// Top-down build. Orders `items` so that each aligned run of a power of two is compact in space, or has similar masks.
void SortForBuild(std::span<Item> items, std::span<const Aabb> boxes, std::span<const LayerMask> masks) {
  while (items.size() > kChildren) {
    const std::size_t split = std::bit_floor(items.size() - 1);
    const int axis = WidestAxis(items);
    const auto middle = items.begin() + static_cast<std::ptrdiff_t>(split);
    if (ShouldSplitByMask(items, axis, boxes, masks)) {
      std::ranges::nth_element(items, middle, {}, [masks](const Item& item) { return masks[item.box]; });
    } else {
      std::ranges::nth_element(items, middle, {}, [axis](const Item& item) { return item.centre[axis]; });
    }
    SortForBuild(items.first(split), boxes, masks);
    items = items.subspan(split);
  }
}

}  // namespace

void BoxTree::Update(std::span<const Aabb> boxes, std::span<const int> moved, std::span<const LayerMask> masks) {
  TUMBLE_ASSERT(masks.empty() || masks.size() == boxes.size());
  TUMBLE_ASSERT(levels_.empty() || boxes.size() == leaf_of_box_.size());
  constexpr int kMovesPerBox = 3;  // A rebuild costs about one query for each box.
  moves_since_rebuild_ += std::ssize(moved);
  if (levels_.empty() || moves_since_rebuild_ > kMovesPerBox * std::ssize(boxes)) {
    return Rebuild(boxes, masks);
  }
  Refit(boxes, moved);
}

void BoxTree::Query(const Aabb& box, std::vector<int>& hits, const LayerMask* mask) const {
  TUMBLE_ASSERT(!levels_.empty() && (mask == nullptr || !masks_.empty()));
  const std::size_t first = hits.size();
  HWY_DYNAMIC_DISPATCH(FindLeaves)(levels_, masks_, box, mask, hits);
  for (int& hit : std::span(hits).subspan(first)) hit = box_at_leaf_[hit];
}

void BoxTree::Rebuild(std::span<const Aabb> boxes, std::span<const LayerMask> masks) {
  const int count = static_cast<int>(boxes.size());
  std::vector<Item> items(count);
  for (int i = 0; i < count; ++i) {
    items[i].box = i;
    for (int axis = 0; axis < 3; ++axis) items[i].centre[axis] = boxes[i].low[axis] + boxes[i].high[axis];
  }
  SortForBuild(items, boxes, masks);
  box_at_leaf_.resize(count);
  leaf_of_box_.resize(count);
  for (int leaf = 0; leaf < count; ++leaf) {
    box_at_leaf_[leaf] = items[leaf].box;
    leaf_of_box_[items[leaf].box] = leaf;
  }
  for (int children = count; levels_.empty() || levels_.back().size() > 1;) {
    const int nodes = std::max(1, (children + kChildren - 1) / kChildren);
    std::vector<BoxTreeNode>& level = levels_.emplace_back(nodes);
    for (int child = 0; child < nodes * kChildren; ++child) SetChild(level, child, Aabb());
    children = nodes;
  }
  Refit(boxes, box_at_leaf_);
  moves_since_rebuild_ = 0;
  if (masks.empty()) return;
  masks_.clear();
  for (const std::vector<BoxTreeNode>& level : levels_) masks_.emplace_back(level.size() * kChildren);
  for (int leaf = 0; leaf < count; ++leaf) {
    int child = leaf;
    for (std::vector<LayerMask>& level : masks_) {
      level[child].Add(masks[box_at_leaf_[leaf]]);
      child /= kChildren;
    }
  }
}

void BoxTree::Refit(std::span<const Aabb> boxes, std::span<const int> moved) {
  changed_.clear();
  is_changed_.resize(levels_[0].size());
  for (const int box : moved) {
    SetChild(levels_[0], leaf_of_box_[box], boxes[box]);
    changed_.push_back(leaf_of_box_[box] / kChildren);
  }
  for (std::size_t level = 1; level < levels_.size(); ++level) {
    std::erase_if(changed_, [this](int node) { return std::exchange(is_changed_[node], 1) != 0; });
    for (int& node : changed_) {
      is_changed_[node] = 0;
      SetChild(levels_[level], node, BoundsOfNode(levels_[level - 1][node]));
      node /= kChildren;
    }
  }
}

}  // namespace tumble
#endif
