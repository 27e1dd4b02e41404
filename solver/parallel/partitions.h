// A zone is a part of space whose bodies and contacts one thread looks after, so that they stay in its core's cache.
// No result may depend on the zones: what they find is merged in an order of its own.
#pragma once

#include <cstddef>
#include <vector>

namespace tumble {

inline constexpr int kMaxPartitions = 64;

// A value for each zone, on cache lines of its own.
template <class T>
class PerPartition {
 public:
  T& operator[](int partition) { return slots_[partition].value; }
  const T& operator[](int partition) const { return slots_[partition].value; }

 private:
  struct alignas(128) Slot {  // Cores fetch lines in pairs.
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

  // Moves all into the first zone's list, and returns that.
  std::vector<T>& Merged(int partitions) {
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
