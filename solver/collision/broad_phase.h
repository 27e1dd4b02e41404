#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "solver/collision/layers.h"
#include "solver/collision/separation.h"
#include "solver/geometry/box_tree.h"
#include "solver/geometry/collider.h"
#include "solver/parallel/prefetch.h"
#include "solver/parallel/thread_pool.h"

namespace tumble {

// How a body moves.
enum class Role : std::uint8_t {
  kFixed,
  kKeyed,
  kActive,
  kAnchored,  // Not at all, until the welds that hold it to something fixed break.
  kWelded,    // With the body that carries its cluster. It has no box. A spare slot for a carrier has this role too.
};

// Two bodies whose boxes overlap, or did while they had a contact. At least one is active, and their layers collide.
// The broad phase sets the bodies. The contact update keeps the rest, as a cache between tests.
struct alignas(64) Pair {
  int a = kNone;
  int b = kNone;
  int contact = kNone;       // Its first contact. Only a pair with a concave body has more than one.
  int joint_just_broke = 0;  // 1 if the joint that disabled their collision has just broken.
  // The last separating axis, or 0 if no single axis is valid. The distance between the bodies is at least
  // clearance + axis · (b's position - a's) - the sum of their current rotation_travel.
  Vec3 axis{};
  double clearance = -kInfiniteDistance;
  // As of the last test, in metres: b's position minus a's, the sum of their rotation_travel, and how far they may move
  // against each other before they need another test.
  Vec3 offset{};
  double rotation_travel = 0;
  double max_drift = 0;
  Witness witness;
  std::array<double, 3> padding{};  // A checkpoint must hold no undefined bytes.
};

// An edge of the pair graph, as stored with one of its two bodies.
struct PairEdge {
  int pair;
  int other;
};

// Owns a fat bounding box for each body, the BVH over them, and a Pair for each two boxes that overlap. Only a body
// that leaves its box costs any time. Pair indices depend on neither the shape of the tree nor the thread count. They
// do depend on all the bodies in the scene, so they must never decide an order.
class BroadPhase {
 public:
  struct Proxy {
    Role role;
    ColliderType type;
  };

  // The last proxy is the ground, which has no box until SetGround(). The tree holds floats, measured from `origin`.
  BroadPhase(std::vector<Proxy> proxies, Layers layers, Vec3 origin, std::int64_t max_pairs);

  void SetGround(int up_axis, double height);

  // Makes a keyed body active. It needs a new box before the next Update(), which pairs it with passive bodies too.
  void Activate(int body);

  // Lets a keyed body collide from its birth on. It needs a new box too.
  void Emit(int body);

  // Changes the role of a body that has no box, or whose box is about to be read from a checkpoint.
  void SetRole(int body, Role role) { proxies_[body].role = role; }

  // Takes away a body's box and its pairs, which must have no contacts.
  void Remove(int body);

  const Extents& BoxOf(int body) const { return boxes_[body]; }
  // Gives a body a new box. Calls for different bodies may run in parallel. Until the first, it has none.
  void SetBox(int body, const Extents& box);
  // Makes that take effect in the next Update().
  void MarkMoved(int body);

  // Destroys and creates pairs for the moved boxes, but keeps any pair that has a contact. Returns kNone, or one of the
  // crowded bodies if there would be more than `max_pairs`. That, or a stop request, leaves the pairs incomplete.
  // Two bodies for which `excluded` holds get no new pair. If that changes, call Admit().
  using Exclusion = std::function<bool(int, int)>;
  int Update(ThreadPool& pool, const std::stop_token& stop = {}, const Exclusion& excluded = nullptr);
  // Returns the pair of an active body and another, and creates it if it was excluded. kNone if they need none.
  int Admit(int body, int other);

  // Replaces `found` with the passive bodies that may collide with `body` and overlap the given box, in index order.
  void FindPassive(int body, Vec3 low, Vec3 high, std::vector<int>& found) const;

  // A quick test that no passive body that an active one is allowed to pair with overlaps the box. It may miss that.
  bool IsClearOfPassive(int body, Vec3 low, Vec3 high) const;

  const Layers& layers() const { return layers_; }

  // The pairs that a body is in, in order of the other body. They are not recorded for a fixed body.
  std::span<const PairEdge> EdgesOf(int body) const { return edges_[body]; }

  // Replaces `pairs` with the pairs of `bodies`, and prefetches them. is_listed(body) says whether this or another call
  // lists that body's pairs. If both bodies of a pair are listed, only the lower one reports it.
  template <class IsListed>
  void ListPairsOf(std::span<const int> bodies, const IsListed& is_listed, std::vector<int>& pairs) const {
    std::size_t count = 0;
    for (const int body : bodies) {
      count += edges_[body].size();
      PrefetchStart(EdgesOf(body));
    }
    pairs.resize(count);
    int* next = pairs.data();
    const auto has_pairs = [this](int body) { return !edges_[body].empty(); };
    ForEachIf(bodies, has_pairs, [&](int body) {
      for (const PairEdge& edge : edges_[body]) {
        *next = edge.pair;
        next += 1 - std::min<int>(edge.other < body, is_listed(edge.other));
      }
    });
    pairs.resize(next - pairs.data());
    for (const int pair : pairs) __builtin_prefetch(&pairs_[pair]);
  }

  Pair& pair(int index) { return pairs_[index]; }
  const Pair& pair(int index) const { return pairs_[index]; }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(boxes_, pairs_, free_pairs_, edges_);
    if constexpr (Archive::kReading) {
      paired_boxes_ = boxes_;
      std::ranges::transform(boxes_, rounded_.begin(), [this](const Extents& box) { return ToAabb(box); });
      tree_ = BoxTree();
      tree_.Update(std::span(rounded_).first(ground()), {}, layers_.masks());
    }
  }

 private:
  // A pair to create or to destroy.
  struct PairChange {
    int body;
    int other;
    int pair = kNone;
  };

  int ground() const { return static_cast<int>(proxies_.size()) - 1; }
  Aabb ToAabb(const Extents& box) const;
  void Clear(int body);
  bool IsFoundBy(int other, int body) const;
  void FindStalePairs(int body, std::vector<PairChange>& found) const;
  void DestroyPairs(ThreadPool* pool);
  bool ArePaired(int body, int other) const;
  void FindPairs(int body, const Exclusion& excluded, std::vector<PairChange>& found) const;
  void CreatePairs(ThreadPool* pool);
  template <class Visit>
  void ForEachEnd(ThreadPool* pool, const Visit& visit);
  void AddEdge(int body, PairEdge edge);
  void RemoveEdge(int body, int other);

  std::vector<Proxy> proxies_;
  Layers layers_;
  Vec3 origin_;
  std::int64_t max_pairs_;
  // Pairs follow from these exact boxes, since their rounding for the tree depends on where all other bodies are.
  std::vector<Extents> boxes_;
  std::vector<Aabb> rounded_;
  std::vector<Extents> paired_boxes_;  // The boxes as of the last Update(). Overlaps among them are already paired.
  std::vector<Pair> pairs_;
  std::vector<int> free_pairs_;
  std::vector<std::vector<PairEdge>> edges_;

  BoxTree tree_;
  std::vector<int> moved_;
  std::vector<std::uint8_t> has_moved_;
  std::vector<PairChange> changes_;
  Collector<PairChange> collector_;
};

}  // namespace tumble
