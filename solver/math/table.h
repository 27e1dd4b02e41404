#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace tumble {

inline constexpr int kMaxLanes = 8;  // The most doubles in a SIMD vector.

// In kColumns, a vector may start at any record. In kBlocks, it must start a whole number of vectors after record 1,
// but the fields are at constant offsets, which saves registers.
enum class Layout : std::uint8_t { kColumns, kBlocks };

// A list of records (structs of doubles) that is stored field by field, so that consecutive records fill SIMD lanes
// with plain loads. It is padded with records of zeros, so the last vector may reach past its end.
template <template <class> class RecordOf, Layout kLayout = Layout::kColumns>
class Table {
 public:
  using Record = RecordOf<double>;
  static constexpr int kFields = sizeof(Record) / sizeof(double);

  explicit Table(int size) : stride_((size / kMaxLanes + 3) * kMaxLanes), lines_(kFields * stride_ / kMaxLanes) {}

  Record operator[](int index) const {
    const auto [first, stride] = At(index);
    Record record;
#pragma GCC unroll 64
    for (int field = 0; field < kFields; ++field) reinterpret_cast<double*>(&record)[field] = first[field * stride];
    return record;
  }
  void Set(int index, const Record& record) {
    const auto [first, stride] = At(index);
#pragma GCC unroll 64
    for (int field = 0; field < kFields; ++field)
      first[field * stride] = reinterpret_cast<const double*>(&record)[field];
  }

  // Where a record's first field is, and the doubles from each field to the next.
  std::pair<double*, std::ptrdiff_t> At(std::ptrdiff_t index) const {
    auto* values = reinterpret_cast<double*>(lines_.data());
    const std::size_t place = index + kMaxLanes - 1;
    if constexpr (kLayout == Layout::kBlocks)
      return {values + place / kMaxLanes * kMaxLanes * kFields + place % kMaxLanes, kMaxLanes};
    return {values + place, stride_};
  }

 private:
  struct alignas(64) Line {
    std::array<double, kMaxLanes> values;
  };

  std::ptrdiff_t stride_;
  mutable std::vector<Line> lines_;
};

}  // namespace tumble
