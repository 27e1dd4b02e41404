#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "solver/math/assert.h"

namespace tumble {

inline constexpr int kNone = -1;  // The index that refers to nothing.

inline std::vector<int> IndicesBelow(std::size_t count) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

inline void SortUnique(std::vector<int>& indices) {
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
}

template <class T>
void AppendAndClear(std::vector<T>& all, std::vector<T>& more) {
  if (more.empty()) return;
  all.insert(all.end(), more.begin(), more.end());
  more.clear();
}

// Clears a list, and gives its memory back if it was unusually long, as after the first contact update.
template <class T>
void ClearAndTrim(std::vector<T>& list) {
  constexpr std::size_t kMaxKept = 4096;
  if (list.size() > kMaxKept) list = std::vector<T>();
  list.clear();
}

// Grows a list that a pile fills with up to about `per_body` items for each body. Once it has one for each, it takes
// room for that many, because copying it later would raise the peak of memory, and untouched room takes none.
template <class T>
void GrowTo(std::size_t size, std::size_t bodies, std::size_t per_body, std::vector<T>& list) {
  if (size > list.capacity() && size > bodies && size < per_body * bodies) list.reserve(per_body * bodies);
  list.resize(size);
}

// An immutable list of ints for each owner, such as the neighbours of each vertex, in compressed sparse row form.
class Lists {
 public:
  using Entry = std::pair<int, int>;  // Owner, item.

  Lists() = default;

  // Each list keeps the order of `entries`.
  Lists(int owners, std::span<const Entry> entries) : starts_(owners + 2), items_(entries.size()) {
    TUMBLE_ASSERT(std::ranges::all_of(entries, [&](Entry entry) { return entry.first >= 0 && entry.first < owners; }));
    for (const auto& [owner, item] : entries) ++starts_[owner + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const auto& [owner, item] : entries) items_[starts_[owner + 1]++] = item;
  }

  std::span<const int> operator[](int owner) const {
    if (items_.empty()) return {};
    TUMBLE_ASSERT(owner >= 0 && owner + 2 < std::ssize(starts_));
    return std::span(items_).subspan(starts_[owner], starts_[owner + 1] - starts_[owner]);
  }

 private:
  std::vector<int> starts_;
  std::vector<int> items_;
};

}  // namespace tumble
