#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <stop_token>
#include <vector>

#include "solver/collision/layers.h"
#include "solver/collision/witness.h"
#include "solver/geometry/box_tree.h"
#include "solver/geometry/collider.h"
#include "solver/parallel/filter.h"
#include "solver/parallel/prefetch.h"
#include "solver/parallel/thread_pool.h"

namespace tumble {

enum class Role : std::uint8_t { kFixed, kKeyed, kActive };

// Two bodies whose boxes overlap, or did while they had a contact. At least one is active, and their layers collide.
struct alignas(64) Pair {
  int a = kNone;
  int b = kNone;
  int contact = kNone;     // The first. Only a concave body has more.
  int place_in_a = kNone;  // Where the pair stands in each body's list of links.
  int place_in_b = kNone;
  int freed = 0;  // Whether the joint that let them overlap has just broken.
  // The last separating axis, or 0 if one may not do. The bodies are at least `clearance + axis · (b's position - a's)
  // - both swings` apart.
  Vec3 axis{};
  double clearance = -std::numeric_limits<double>::infinity();
  // When they were last tested: b's position less a's, the sum of their swings, and how far they could then go before
  // they needed another test.
  Vec3 offset{};
  double rotation_travel = 0;
  double max_drift = 0;
  Witness witness;
  std::array<double, 2> padding{};  // A checkpoint must hold no undefined bytes.
};

// A pair, as one of its bodies sees it.
struct PairEdge {
  int pair;
  int other;
};

// Keeps a loose box around each body, and a pair for each two boxes that overlap. Only a body that leaves its box costs
// anything. Pairs are numbered the same whatever the tree's shape or the thread count.
class BroadPhase {
 public:
  struct Proxy {
    Role role;
    ColliderType type;
  };

  // The last proxy is the ground, which has no box until SetGround(). Boxes are floats, measured from `origin`.
  BroadPhase(std::vector<Proxy> proxies, Layers layers, Vec3 origin, std::int64_t max_pairs);

  void SetGround(int up_axis, double height);

  // Makes a keyed body active. It needs a new box before the next Update(), which pairs it with passive bodies too.
  void Activate(int body);

  bool Encloses(int body, Vec3 low, Vec3 high) const;

  // Gives a body a new box, to take effect in Update(). Each body needs one before the first Update().
  void Move(int body, Vec3 low, Vec3 high);

  // Ends and starts pairs for the moved boxes. A pair with a contact never ends. Returns kNone, or a body in the crowd
  // if there would be more than `max_pairs`. That, or a stop, leaves the pairs unfinished.
  int Update(ThreadPool& pool, const std::stop_token& stop = {});

  // Replaces `found` with the passive bodies that `body` collides with and whose boxes overlap this one, in order.
  void FindPassive(int body, Vec3 low, Vec3 high, std::vector<int>& found) const;

  const Layers& layers() const { return layers_; }

  // Empty for a fixed body.
  std::span<const PairEdge> EdgesOf(int body) const { return edges_[body]; }

  // Replaces `pairs` with those of `bodies`, and asks the cache for them. A pair is listed by its lower body alone if
  // is_listed(that body), which must then be among these or in another call.
  template <class IsListed>
  void ListPairsOf(std::span<const int> bodies, const IsListed& is_listed, std::vector<int>& pairs) const {
    std::size_t count = 0;
    for (const int body : bodies) {
      count += edges_[body].size();
      PrefetchStart(EdgesOf(body));
    }
    pairs.resize(count);
    int* next = pairs.data();
    for (const int body : bodies) {
      static_assert(kNone == -1);
      for (const PairEdge& edge : edges_[body])
        *next++ = edge.pair | -std::min<int>(edge.other < body, is_listed(edge.other));
    }
    FilterInPlace(pairs, [](int pair) { return pair != kNone; });
    for (const int pair : pairs) __builtin_prefetch(&pairs_[pair]);
  }

  Pair& pair(int index) { return pairs_[index]; }
  const Pair& pair(int index) const { return pairs_[index]; }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(boxes_, pairs_, free_pairs_, edges_);
    if constexpr (Archive::kReading) {
      paired_boxes_ = boxes_;
      tree_ = BoxTree();
      tree_.Update(std::span(boxes_).first(ground()), {}, layers_.masks());
    }
  }

 private:
  struct NewPair {
    int body;
    int other;
  };

  int ground() const { return static_cast<int>(proxies_.size()) - 1; }
  Aabb ToAabb(Vec3 low, Vec3 high) const { return RoundOutwards(low - origin_, high - origin_); }
  void EndPairs(int body);
  bool ArePaired(int body, int other) const;
  void FindPairs(int body, std::vector<NewPair>& found) const;
  void StartPair(int a, int b);
  int AddEdge(int body, PairEdge edge);
  void RemoveEdge(int body, int place);

  std::vector<Proxy> proxies_;
  Layers layers_;
  Vec3 origin_;
  std::int64_t max_pairs_;
  std::vector<Aabb> boxes_;
  std::vector<Aabb> paired_boxes_;  // As of the last Update(): two that overlap have been paired, if they may.
  std::vector<Pair> pairs_;
  std::vector<int> free_pairs_;
  std::vector<std::vector<PairEdge>> edges_;

  BoxTree tree_;
  std::vector<int> moved_;
  std::vector<std::uint8_t> has_moved_;
  std::vector<NewPair> new_pairs_;
  Collector<NewPair> collector_;
};

}  // namespace tumble
