#include "solver/collision/broad_phase.h"

#include <bit>
#include <utility>

#include "solver/math/lists.h"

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
  Emit(body);
}

void BroadPhase::Emit(int body) {
  layers_.Emit(body);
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

bool BroadPhase::IsClearOfPassive(int body, Vec3 low, Vec3 high) const {
  const auto is_active = [this](const PairEdge& edge) { return proxies_[edge.other].role == Role::kActive; };
  return Largest(Max(paired_boxes_[body].low - low, high - paired_boxes_[body].high)) <= 0 &&
         std::ranges::all_of(edges_[body], is_active);
}

void BroadPhase::SetBox(int body, const Extents& box) {
  TUMBLE_ASSERT(body >= 0 && body < ground());
  boxes_[body] = box;
  rounded_[body] = ToAabb(box);
}

void BroadPhase::MarkMoved(int body) {
  if (std::exchange(has_moved_[body], 1) == 0) moved_.push_back(body);
}

void BroadPhase::Remove(int body) {
  Clear(body);
  for (const PairEdge& edge : edges_[body]) changes_.push_back({body, edge.other, edge.pair});
  DestroyPairs(nullptr);
  TUMBLE_ASSERT(edges_[body].empty());
  MarkMoved(body);
}

int BroadPhase::Update(ThreadPool& pool, const std::stop_token& stop, const Exclusion& excluded) {
  if (moved_.empty()) return kNone;
  std::ranges::sort(moved_);  // So the indices of the pairs do not depend on the order of the calls of MarkMoved().
  tree_.Update(std::span(rounded_).first(ground()), moved_, layers_.masks());
  const int moved = static_cast<int>(moved_.size());
  constexpr int kQueriesPerBlock = 8;
  collector_.Collect(pool, moved, 4 * kQueriesPerBlock, changes_,
                     [this](int i, std::vector<PairChange>& found) { FindStalePairs(moved_[i], found); });
  DestroyPairs(&pool);

  // Find all new pairs before creating any, so that an overcrowded scene is refused at a fraction of the memory.
  // The pair limit is checked between slices. One query may find every body, so large scenes get smaller slices.
  const int slice = std::clamp((1 << 24) / std::max(1, ground()), 4 * kQueriesPerBlock, 1024);
  const std::int64_t pairs_left = max_pairs_ - std::ssize(pairs_) + std::ssize(free_pairs_);
  for (int first = 0; first < moved && !stop.stop_requested(); first += slice) {
    collector_.Collect(pool, std::min(slice, moved - first), kQueriesPerBlock, changes_,
                       [&](int i, std::vector<PairChange>& found) { FindPairs(moved_[first + i], excluded, found); });
    if (std::ssize(changes_) > pairs_left) return std::exchange(changes_, {})[pairs_left].body;
  }
  CreatePairs(&pool);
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
  if (!Overlap(paired_boxes_[body], paired_boxes_[other]) || !layers_.Collide(body, other)) return kNone;
  changes_.push_back({body, other});
  CreatePairs(nullptr);
  return Admit(body, other);
}

// Whether a pair is left to its other body, which has moved too.
inline bool BroadPhase::IsFoundBy(int other, int body) const {
  return other <= body && has_moved_[other] != 0 && proxies_[other].role != Role::kFixed;
}

void BroadPhase::FindStalePairs(int body, std::vector<PairChange>& found) const {
  for (const auto [pair, other] : edges_[body]) {
    if (!IsFoundBy(other, body) && !Overlap(boxes_[body], boxes_[other]) && pairs_[pair].contact == kNone)
      found.push_back({body, other, pair});
  }
}

// Calls visit(change, body, other) for both bodies of each of the changes, and clears those. Each thread takes the
// calls for its own share of the bodies.
template <class Visit>
void BroadPhase::ForEachEnd(ThreadPool* pool, const Visit& visit) {
  constexpr std::size_t kMinChangesPerShare = 16;
  const auto shares = static_cast<int>(std::bit_floor(
      std::clamp<std::size_t>(changes_.size() / kMinChangesPerShare, 1, pool != nullptr ? pool->size() : 1)));
  const auto take_shares = [&](int begin, int end, int) {
    const auto is_own = [&](int body) {
      const int share = body / 16 & (shares - 1);  // Consecutive bodies share cache lines.
      return share >= begin && share < end;
    };
    for (const PairChange& change : changes_) {
      if (is_own(change.body)) visit(change, change.body, change.other);
      if (is_own(change.other)) visit(change, change.other, change.body);
    }
  };
  pool != nullptr ? pool->For(shares, 1, take_shares) : take_shares(0, 1, 0);
  ClearAndTrim(changes_);
}

void BroadPhase::DestroyPairs(ThreadPool* pool) {
  for (const PairChange& change : changes_) free_pairs_.push_back(change.pair);
  ForEachEnd(pool, [this](const PairChange& change, int body, int other) {
    RemoveEdge(body, other);
    if (body != change.body) return;
    TUMBLE_ASSERT(pairs_[change.pair].contact == kNone);
    pairs_[change.pair] = Pair();
  });
}

bool BroadPhase::ArePaired(int body, int other) const {
  if (Overlap(paired_boxes_[body], paired_boxes_[other])) return true;
  return std::ranges::binary_search(edges_[body], other, {}, &PairEdge::other);
}

void BroadPhase::FindPairs(int body, const Exclusion& excluded, std::vector<PairChange>& found) const {
  const Role role = proxies_[body].role;
  if (role == Role::kFixed || role == Role::kWelded) return;
  thread_local std::vector<int> hits;
  hits.clear();
  tree_.Query(rounded_[body], hits, layers_.MaskOf(body));
  if (Overlap(boxes_[body], boxes_[ground()])) hits.push_back(ground());

  const std::size_t first = found.size();
  for (const int other : hits) {
    if (IsFoundBy(other, body) || (role != Role::kActive && proxies_[other].role != Role::kActive)) continue;
    if (!Overlap(boxes_[body], boxes_[other]) || ArePaired(body, other) || !layers_.Collide(body, other)) continue;
    if (!excluded || !excluded(body, other)) found.push_back({body, other});
  }
  std::ranges::sort(std::span(found).subspan(first), {}, &PairChange::other);
}

void BroadPhase::CreatePairs(ThreadPool* pool) {
  int count = static_cast<int>(pairs_.size());
  for (PairChange& change : changes_) {
    change.pair = free_pairs_.empty() ? count++ : free_pairs_.back();
    if (!free_pairs_.empty()) free_pairs_.pop_back();
  }
  constexpr std::size_t kPairsPerBody = 12;
  GrowTo(count, proxies_.size(), kPairsPerBody, pairs_);
  ForEachEnd(pool, [this](const PairChange& change, int body, int other) {
    TUMBLE_ASSERT(body != other && (proxies_[body].role == Role::kActive || proxies_[other].role == Role::kActive));
    AddEdge(body, {change.pair, other});
    if (std::pair(proxies_[body].type, body) > std::pair(proxies_[other].type, other)) return;
    TUMBLE_ASSERT(pairs_[change.pair].a == kNone);
    pairs_[change.pair].a = body;
    pairs_[change.pair].b = other;
  });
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
