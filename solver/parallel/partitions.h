// A partition is a region of space whose bodies and contacts belong to one thread, so that they stay in its core's
// cache. No result may depend on the partitions, so sort their merged output wherever its order matters.
#pragma once

#include <vector>

#include "solver/math/assert.h"

namespace tumble {

inline constexpr int kMaxPartitions = 64;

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
    for (int partition = 1; partition < partitions; ++partition) {
      if ((*this)[partition].empty()) continue;
      all.insert(all.end(), (*this)[partition].begin(), (*this)[partition].end());
      (*this)[partition].clear();
    }
    return all;
  }
};

}  // namespace tumble
