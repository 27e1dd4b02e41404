#include "solver/collision/broad_phase.h"

#include <utility>

namespace tumble {

namespace {

constexpr Extents kNoBox = {{Aabb::kFar, Aabb::kFar, Aabb::kFar}, {-Aabb::kFar, -Aabb::kFar, -Aabb::kFar}};

bool Overlap(const Extents& a, const Extents& b) {
  return a.low.x <= b.high.x && b.low.x <= a.high.x && a.low.y <= b.high.y && b.low.y <= a.high.y &&
         a.low.z <= b.high.z && b.low.z <= a.high.z;
}

}  // namespace

BroadPhase::BroadPhase(std::vector<Proxy> proxies, Layers layers, Vec3 origin, std::int64_t max_pairs)
    : proxies_(std::move(proxies)),
      layers_(std::move(layers)),
      origin_(origin),
      max_pairs_(max_pairs),
      boxes_(proxies_.size(), kNoBox),
      rounded_(proxies_.size()),
      paired_boxes_(proxies_.size(), kNoBox),
      edges_(proxies_.size()),
      has_moved_(proxies_.size()) {}

Aabb BroadPhase::ToAabb(const Extents& box) const {
  return box.low.x > box.high.x ? Aabb() : RoundOutwards(box.low - origin_, box.high - origin_);
}

void BroadPhase::SetGround(int up_axis, double height) {
  Extents box = {kNoBox.high, kNoBox.low};
  box.high[up_axis] = height;
  boxes_[ground()] = paired_boxes_[ground()] = box;
}

void BroadPhase::Clear(int body) {
  boxes_[body] = paired_boxes_[body] = kNoBox;
  rounded_[body] = {};
}

void BroadPhase::Activate(int body) {
  TUMBLE_ASSERT(proxies_[body].role != Role::kFixed);
  proxies_[body].role = Role::kActive;
  Clear(body);
}

void BroadPhase::FindPassive(int body, Vec3 low, Vec3 high, std::vector<int>& found) const {
  const Extents box = {low, high};
  found.clear();
  tree_.Query(ToAabb(box), found, layers_.MaskOf(body));
  std::erase_if(found, [&](int other) {
    return proxies_[other].role == Role::kActive || !Overlap(box, boxes_[other]) || !layers_.Collide(body, other);
  });
  std::ranges::sort(found);
  if (Overlap(box, boxes_[ground()])) found.push_back(ground());
}

void BroadPhase::Move(int body, Vec3 low, Vec3 high) {
  TUMBLE_ASSERT(body >= 0 && body < ground());
  boxes_[body] = {low, high};
  rounded_[body] = ToAabb(boxes_[body]);
  MarkMoved(body);
}

void BroadPhase::MarkMoved(int body) {
  if (std::exchange(has_moved_[body], 1) == 0) moved_.push_back(body);
}

void BroadPhase::Remove(int body) {
  Clear(body);
  DestroyStalePairs(body);
  TUMBLE_ASSERT(edges_[body].empty());
  MarkMoved(body);
}

int BroadPhase::Update(ThreadPool& pool, const std::stop_token& stop, const Exclusion& excluded) {
  if (moved_.empty()) return kNone;
  tree_.Update(std::span(rounded_).first(ground()), moved_, layers_.masks());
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
                       [&](int i, std::vector<NewPair>& found) { FindPairs(moved_[first + i], excluded, found); });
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

int BroadPhase::Admit(int body, int other) {
  const auto edge = std::ranges::find(edges_[body], other, &PairEdge::other);
  if (edge != edges_[body].end()) return edge->pair;
  return Overlap(paired_boxes_[body], paired_boxes_[other]) && layers_.Collide(body, other) ? CreatePair(body, other)
                                                                                            : kNone;
}

void BroadPhase::DestroyStalePairs(int body) {
  for (int index = static_cast<int>(edges_[body].size()) - 1; index >= 0; --index) {
    const PairEdge edge = edges_[body][index];
    if (Overlap(boxes_[body], boxes_[edge.other]) || pairs_[edge.pair].contact != kNone) continue;
    const Pair removed = std::exchange(pairs_[edge.pair], Pair());
    TUMBLE_ASSERT(std::minmax(removed.a, removed.b) == std::minmax(body, edge.other));
    RemoveEdge(removed.a, removed.b);
    RemoveEdge(removed.b, removed.a);
    free_pairs_.push_back(edge.pair);
  }
}

bool BroadPhase::ArePaired(int body, int other) const {
  if (Overlap(paired_boxes_[body], paired_boxes_[other])) return true;
  return std::ranges::binary_search(edges_[body], other, {}, &PairEdge::other);
}

void BroadPhase::FindPairs(int body, const Exclusion& excluded, std::vector<NewPair>& found) const {
  const Role role = proxies_[body].role;
  if (role == Role::kFixed || role == Role::kWelded) return;
  thread_local std::vector<int> hits;
  hits.clear();
  tree_.Query(rounded_[body], hits, layers_.MaskOf(body));
  if (Overlap(boxes_[body], boxes_[ground()])) hits.push_back(ground());

  const std::size_t first = found.size();
  for (const int other : hits) {
    const Role other_role = proxies_[other].role;
    const bool found_by_other = other <= body && has_moved_[other] != 0 && other_role != Role::kFixed;
    if (found_by_other || (role != Role::kActive && other_role != Role::kActive)) continue;
    if (!Overlap(boxes_[body], boxes_[other]) || ArePaired(body, other) || !layers_.Collide(body, other)) continue;
    if (!excluded || !excluded(body, other)) found.push_back({body, other});
  }
  std::ranges::sort(std::span(found).subspan(first), {}, &NewPair::other);
}

int BroadPhase::CreatePair(int a, int b) {
  TUMBLE_ASSERT(a != b && (proxies_[a].role == Role::kActive || proxies_[b].role == Role::kActive));
  if (std::pair(proxies_[a].type, a) > std::pair(proxies_[b].type, b)) std::swap(a, b);
  if (free_pairs_.empty()) {
    free_pairs_.push_back(static_cast<int>(pairs_.size()));
    pairs_.emplace_back();
  }
  const int index = free_pairs_.back();
  free_pairs_.pop_back();
  TUMBLE_ASSERT(pairs_[index].a == kNone && pairs_[index].contact == kNone);
  pairs_[index] = {.a = a, .b = b};
  AddEdge(a, {index, b});
  AddEdge(b, {index, a});
  return index;
}

void BroadPhase::AddEdge(int body, PairEdge edge) {
  if (proxies_[body].role == Role::kFixed) return;
  edges_[body].insert(std::ranges::lower_bound(edges_[body], edge.other, {}, &PairEdge::other), edge);
}

void BroadPhase::RemoveEdge(int body, int other) {
  if (proxies_[body].role == Role::kFixed) return;
  const auto edge = std::ranges::lower_bound(edges_[body], other, {}, &PairEdge::other);
  TUMBLE_ASSERT(edge != edges_[body].end() && edge->other == other);
  edges_[body].erase(edge);
}

}  // namespace tumble
