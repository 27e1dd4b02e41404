// A zone is a part of space whose bodies and contacts one thread looks after, so that they stay in its core's cache.
// No result may depend on the zones: what they find is merged in an order of its own.
#pragma once

#include <cstddef>
#include <vector>

namespace tumble {

inline constexpr int kMostZones = 64;

// A value for each zone, on cache lines of its own.
template <class T>
class PerZone {
 public:
  T& operator[](int zone) { return slots_[zone].value; }
  const T& operator[](int zone) const { return slots_[zone].value; }

 private:
  struct alignas(128) Slot {  // Cores fetch lines in pairs.
    T value{};
  };
  std::vector<Slot> slots_ = std::vector<Slot>(kMostZones);
};

template <class T>
class ZoneLists : public PerZone<std::vector<T>> {
 public:
  std::size_t Total(int zones) const {
    std::size_t total = 0;
    for (int zone = 0; zone < zones; ++zone) total += (*this)[zone].size();
    return total;
  }

  // Moves all into the first zone's list, and returns that.
  std::vector<T>& Merged(int zones) {
    std::vector<T>& all = (*this)[0];
    for (int zone = 1; zone < zones; ++zone) {
      if ((*this)[zone].empty()) continue;
      all.insert(all.end(), (*this)[zone].begin(), (*this)[zone].end());
      (*this)[zone].clear();
    }
    return all;
  }
};

}  // namespace tumble
