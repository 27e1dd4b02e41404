#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace tumble {

// A list of records (structs of doubles) that is stored field by field, so that consecutive records fill SIMD lanes
// with plain loads. It is padded with records of zeros, so a whole vector may be read or written from any index.
template <template <class> class RecordOf>
class Table {
 public:
  using Record = RecordOf<double>;
  static constexpr int kFields = sizeof(Record) / sizeof(double);
  static constexpr int kPadding = 8;  // The most lanes.

  // The record `aligned`, which is under kPadding, starts a cache line in each field.
  Table(int size, int aligned)
      : stride_((size / kPadding + 3) * kPadding), shift_(kPadding - aligned), lines_(kFields * stride_ / kPadding) {}

  Record operator[](int index) const {
    Record record;
#pragma GCC unroll 64
    for (int field = 0; field < kFields; ++field) reinterpret_cast<double*>(&record)[field] = *At(field, index);
    return record;
  }
  void Set(int index, const Record& record) {
#pragma GCC unroll 64
    for (int field = 0; field < kFields; ++field) *At(field, index) = reinterpret_cast<const double*>(&record)[field];
  }

  const double* At(int field, int index) const {
    return reinterpret_cast<const double*>(lines_.data()) + shift_ + field * stride_ + index;
  }
  double* At(int field, int index) {
    return reinterpret_cast<double*>(lines_.data()) + shift_ + field * stride_ + index;
  }

 private:
  struct alignas(64) Line {
    std::array<double, kPadding> values;
  };

  std::ptrdiff_t stride_;
  std::ptrdiff_t shift_;
  std::vector<Line> lines_;
};

}  // namespace tumble
