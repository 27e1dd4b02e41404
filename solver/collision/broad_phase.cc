#include "solver/collision/broad_phase.h"

#include <utility>

namespace tumble {

BroadPhase::BroadPhase(std::vector<Proxy> proxies, Layers layers, Vec3 origin, std::int64_t max_pairs)
    : proxies_(std::move(proxies)),
      layers_(std::move(layers)),
      origin_(origin),
      max_pairs_(max_pairs),
      boxes_(proxies_.size()),
      paired_boxes_(proxies_.size()),
      edges_(proxies_.size()),
      has_moved_(proxies_.size()) {}

void BroadPhase::SetGround(int up_axis, double height) {
  Aabb& box = boxes_[ground()];
  box.low.fill(-Aabb::kFar);
  box.high.fill(Aabb::kFar);
  box.high[up_axis] = RoundUp(height - origin_[up_axis]);
  paired_boxes_[ground()] = box;
}

void BroadPhase::Activate(int body) {
  TUMBLE_ASSERT(proxies_[body].role != Role::kFixed);
  proxies_[body].role = Role::kActive;
  boxes_[body] = paired_boxes_[body] = {};
}

bool BroadPhase::Encloses(int body, Vec3 low, Vec3 high) const {
  const Aabb& box = boxes_[body];
  low -= origin_;
  high -= origin_;
  return box.low[0] <= low.x && box.low[1] <= low.y && box.low[2] <= low.z && high.x <= box.high[0] &&
         high.y <= box.high[1] && high.z <= box.high[2];
}

void BroadPhase::FindPassive(int body, Vec3 low, Vec3 high, std::vector<int>& found) const {
  const Aabb box = ToAabb(low, high);
  found.clear();
  tree_.Query(box, found, layers_.MaskOf(body));
  std::erase_if(found,
                [&](int other) { return proxies_[other].role == Role::kActive || !layers_.Collide(body, other); });
  std::ranges::sort(found);
  if (Overlap(box, boxes_[ground()])) found.push_back(ground());
}

void BroadPhase::Move(int body, Vec3 low, Vec3 high) {
  TUMBLE_ASSERT(body >= 0 && body < ground());
  boxes_[body] = ToAabb(low, high);
  MarkMoved(body);
}

void BroadPhase::MarkMoved(int body) {
  if (std::exchange(has_moved_[body], 1) == 0) moved_.push_back(body);
}

void BroadPhase::Remove(int body) {
  boxes_[body] = paired_boxes_[body] = {};
  DestroyStalePairs(body);
  TUMBLE_ASSERT(edges_[body].empty());
  MarkMoved(body);
}

int BroadPhase::Update(ThreadPool& pool, const std::stop_token& stop) {
  if (moved_.empty()) return kNone;
  tree_.Update(std::span(boxes_).first(ground()), moved_, layers_.masks());
  for (const int body : moved_) DestroyStalePairs(body);

  // Find all new pairs before creating any, so that an overcrowded scene is refused at a twentieth of the memory.
  const int moved = static_cast<int>(moved_.size());
  constexpr int kQueriesPerBlock = 16;
  // The pair limit is checked between slices. One query may find every body, so large scenes get smaller slices.
  const int slice = std::clamp((1 << 24) / std::max(1, ground()), 2 * kQueriesPerBlock, 256);
  const std::int64_t pairs_left = max_pairs_ - std::ssize(pairs_) + std::ssize(free_pairs_);
  new_pairs_.clear();
  for (int first = 0; first < moved && !stop.stop_requested(); first += slice) {
    collector_.Collect(pool, std::min(slice, moved - first), kQueriesPerBlock, new_pairs_,
                       [&](int i, std::vector<NewPair>& found) { FindPairs(moved_[first + i], found); });
    if (std::ssize(new_pairs_) > pairs_left) return new_pairs_[pairs_left].body;
  }
  for (const auto [body, other] : new_pairs_) CreatePair(body, other);
  for (const int body : moved_) {
    paired_boxes_[body] = boxes_[body];
    has_moved_[body] = 0;
  }
  moved_.clear();
  return kNone;
}

void BroadPhase::DestroyStalePairs(int body) {
  for (int index = static_cast<int>(edges_[body].size()) - 1; index >= 0; --index) {
    const PairEdge edge = edges_[body][index];
    if (Overlap(boxes_[body], boxes_[edge.other]) || pairs_[edge.pair].contact != kNone) continue;
    const Pair removed = std::exchange(pairs_[edge.pair], Pair());
    TUMBLE_ASSERT(std::minmax(removed.a, removed.b) == std::minmax(body, edge.other));
    TUMBLE_ASSERT((removed.a == body ? removed.edge_in_a : removed.edge_in_b) == index);
    RemoveEdge(removed.a, removed.edge_in_a);
    RemoveEdge(removed.b, removed.edge_in_b);
    free_pairs_.push_back(edge.pair);
  }
}

bool BroadPhase::ArePaired(int body, int other) const {
  if (Overlap(paired_boxes_[body], paired_boxes_[other])) return true;
  if (proxies_[other].role != Role::kFixed && edges_[other].size() < edges_[body].size()) std::swap(body, other);
  return std::ranges::find(edges_[body], other, &PairEdge::other) != edges_[body].end();
}

void BroadPhase::FindPairs(int body, std::vector<NewPair>& found) const {
  const Role role = proxies_[body].role;
  if (role == Role::kFixed || role == Role::kWelded) return;
  thread_local std::vector<int> hits;
  hits.clear();
  tree_.Query(boxes_[body], hits, layers_.MaskOf(body));
  if (Overlap(boxes_[body], boxes_[ground()])) hits.push_back(ground());

  const std::size_t first = found.size();
  for (const int other : hits) {
    const Role other_role = proxies_[other].role;
    const bool found_by_other = other <= body && has_moved_[other] != 0 && other_role != Role::kFixed;
    if (found_by_other || (role != Role::kActive && other_role != Role::kActive)) continue;
    if (!ArePaired(body, other) && layers_.Collide(body, other)) found.push_back({body, other});
  }
  std::ranges::sort(std::span(found).subspan(first), {}, &NewPair::other);
}

void BroadPhase::CreatePair(int a, int b) {
  TUMBLE_ASSERT(a != b && (proxies_[a].role == Role::kActive || proxies_[b].role == Role::kActive));
  if (std::pair(proxies_[a].type, a) > std::pair(proxies_[b].type, b)) std::swap(a, b);
  if (free_pairs_.empty()) {
    free_pairs_.push_back(static_cast<int>(pairs_.size()));
    pairs_.emplace_back();
  }
  const int index = free_pairs_.back();
  free_pairs_.pop_back();
  TUMBLE_ASSERT(pairs_[index].a == kNone && pairs_[index].contact == kNone);
  pairs_[index] = {.a = a, .b = b, .edge_in_a = AddEdge(a, {index, b}), .edge_in_b = AddEdge(b, {index, a})};
}

int BroadPhase::AddEdge(int body, PairEdge edge) {
  if (proxies_[body].role == Role::kFixed) return kNone;
  edges_[body].push_back(edge);
  return static_cast<int>(edges_[body].size()) - 1;
}

void BroadPhase::RemoveEdge(int body, int index) {
  if (index == kNone) return;
  std::vector<PairEdge>& edges = edges_[body];
  if (index + 1 < std::ssize(edges)) {
    edges[index] = edges.back();
    Pair& shifted = pairs_[edges[index].pair];
    TUMBLE_ASSERT(shifted.a == body || shifted.b == body);
    (shifted.a == body ? shifted.edge_in_a : shifted.edge_in_b) = index;
  }
  edges.pop_back();
}

}  // namespace tumble
