// A partition is a region of space whose bodies and contacts belong to one thread, so that they stay in its core's
// cache. No result may depend on the partitions, so sort their merged output wherever its order matters.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/math/assert.h"
#include "solver/math/lists.h"

namespace tumble {

inline constexpr int kMaxPartitions = 64;

// For each partition, a set of partitions, with one bit for each.
using PartitionSets = std::array<std::uint64_t, kMaxPartitions>;

// Two partitions are neighbours if they reach the bodies of a common one. Only neighbours have to wait for each other.
inline PartitionSets FindNeighbours(std::span<const std::uint64_t> reached) {
  PartitionSets reached_by{};
  PartitionSets neighbours{};
  for (std::size_t partition = 0; partition < reached.size(); ++partition) {
    for (std::uint64_t left = reached[partition]; left != 0; left &= left - 1)
      reached_by[std::countr_zero(left)] |= 1ULL << partition;
  }
  for (std::size_t partition = 0; partition < reached.size(); ++partition) {
    for (std::uint64_t left = reached[partition]; left != 0; left &= left - 1)
      neighbours[partition] |= reached_by[std::countr_zero(left)];
  }
  return neighbours;
}

// One value for each partition, padded to prevent false sharing.
template <class T>
class PerPartition {
 public:
  T& operator[](int partition) { return slots_[partition].value; }
  const T& operator[](int partition) const { return slots_[partition].value; }

 private:
  struct alignas(128) Slot {  // CPUs fetch cache lines in pairs.
    T value{};
  };
  std::vector<Slot> slots_ = std::vector<Slot>(kMaxPartitions);
};

template <class T>
class PartitionLists : public PerPartition<std::vector<T>> {
 public:
  std::size_t Total(int partitions) const {
    std::size_t total = 0;
    for (int partition = 0; partition < partitions; ++partition) total += (*this)[partition].size();
    return total;
  }

  // Moves the items of all lists into the first partition's list, and returns that list.
  std::vector<T>& Merged(int partitions) {
    TUMBLE_ASSERT(partitions >= 1 && partitions <= kMaxPartitions);
    std::vector<T>& all = (*this)[0];
    for (int partition = 1; partition < partitions; ++partition) AppendAndClear(all, (*this)[partition]);
    return all;
  }
};

// Passes items from the partitions that find them, in one parallel loop, to those that own them, in a later one.
template <class T>
class Mailboxes {
 public:
  void Post(int from, int to, const T& item) {
    std::vector<std::vector<T>>& outboxes = outboxes_[from];
    if (to >= std::ssize(outboxes)) outboxes.resize(to + 1);
    if (outboxes[to].empty()) senders_[to].fetch_or(1ULL << from, std::memory_order_relaxed);
    outboxes[to].push_back(item);
  }

  // Calls visit(item) for each item that was posted to a partition, and forgets it.
  template <class Visit>
  void Deliver(int to, const Visit& visit) {
    if (senders_[to].load(std::memory_order_relaxed) == 0) return;
    for (std::uint64_t left = senders_[to].exchange(0, std::memory_order_relaxed); left != 0; left &= left - 1) {
      const int from = std::countr_zero(left);
      for (const T& item : outboxes_[from][to]) visit(item);
      outboxes_[from][to].clear();
    }
  }

 private:
  PerPartition<std::vector<std::vector<T>>> outboxes_;
  PerPartition<std::atomic<std::uint64_t>> senders_;  // With one bit for each.
};

}  // namespace tumble
