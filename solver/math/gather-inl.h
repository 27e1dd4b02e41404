// Transposes records (structs of doubles) into SIMD lanes and back. Loading pairs of fields and interleaving them is
// faster than the gather instructions. RecordOf<double> is one record, and RecordOf<Lanes> has one in each lane.
#if defined(TUMBLE_MATH_GATHER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TUMBLE_MATH_GATHER_INL_H_
#undef TUMBLE_MATH_GATHER_INL_H_
#else
#define TUMBLE_MATH_GATHER_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <span>

#include "solver/math/lanes-inl.h"
#include "solver/math/table.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {

template <class Record>
using LaneRecords = std::array<Record*, kWidth>;

template <template <class> class RecordOf>
inline constexpr int kDoublesIn = sizeof(RecordOf<double>) / sizeof(double);

// Puts one of `indices` in each lane. If there are too few, the remaining lanes repeat the last.
HWY_INLINE std::array<int, kWidth> FillLanes(std::span<const int> indices) {
  TUMBLE_ASSERT(!indices.empty());
  std::array<int, kWidth> lanes;
  for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] = indices[std::min(i, indices.size() - 1)];
  return lanes;
}

template <class Record, class Find>
HWY_INLINE LaneRecords<Record> RecordsOf(const std::array<int, kWidth>& indices, const Find& find) {
  LaneRecords<Record> records;
  for (int i = 0; i < kWidth; ++i) records[i] = find(indices[i]);
  return records;
}

#if HWY_TARGET != HWY_SCALAR
// Loads fields `field` and `field + 1` of every second record into one vector.
template <class D, class Record>
HWY_INLINE hn::Vec<D> LoadPairs(D tag, Record* const* records, int field) {
  constexpr int kLanes = hn::MaxLanes(D());
  if constexpr (kLanes == 2) {
    return hn::LoadU(tag, reinterpret_cast<const double*>(*records) + field);
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, LoadPairs(half, records + kLanes / 2, field), LoadPairs(half, records, field));
  }
}

template <class D, class Record>
HWY_INLINE void StorePairs(D tag, hn::Vec<D> pairs, Record* const* records, int field) {
  constexpr int kLanes = hn::MaxLanes(D());
  if constexpr (kLanes == 2) {
    hn::StoreU(pairs, tag, reinterpret_cast<double*>(*records) + field);
  } else {
    const hn::Half<D> half;
    StorePairs(half, hn::LowerHalf(half, pairs), records, field);
    StorePairs(half, hn::UpperHalf(half, pairs), records + kLanes / 2, field);
  }
}
#endif

// Loads one record into each lane. With an odd number of fields, the last pair overlaps the pair before it.
template <template <class> class RecordOf, class Record>
HWY_INLINE RecordOf<Lanes> Gather(const LaneRecords<Record>& records) {
  RecordOf<Lanes> result;
  auto* fields = reinterpret_cast<Lanes*>(&result);
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < kDoublesIn<RecordOf>; ++i) fields[i] = Splat(reinterpret_cast<const double*>(records[0])[i]);
#else
#pragma GCC unroll 16
  for (int pair = 0; pair < kDoublesIn<RecordOf>; pair += 2) {
    const int i = std::min(pair, kDoublesIn<RecordOf> - 2);
    const Lanes even = LoadPairs(Tag(), records.data(), i);
    const Lanes odd = LoadPairs(Tag(), records.data() + 1, i);
    fields[i] = hn::InterleaveLower(Tag(), even, odd);
    fields[i + 1] = hn::InterleaveUpper(Tag(), even, odd);
  }
#endif
  return result;
}

// Like Gather(), where find(lane) returns a pointer to that lane's record.
template <template <class> class RecordOf, class Find>
HWY_INLINE RecordOf<Lanes> GatherFrom(const Find& find) {
  LaneRecords<const RecordOf<double>> records;
  for (int lane = 0; lane < kWidth; ++lane) records[lane] = find(lane);
  return Gather<RecordOf>(records);
}

template <template <class> class RecordOf>
HWY_INLINE void Scatter(const RecordOf<Lanes>& values, const LaneRecords<RecordOf<double>>& records) {
  const auto* fields = reinterpret_cast<const Lanes*>(&values);
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < kDoublesIn<RecordOf>; ++i) reinterpret_cast<double*>(records[0])[i] = hn::GetLane(fields[i]);
#else
#pragma GCC unroll 16
  for (int pair = 0; pair < kDoublesIn<RecordOf>; pair += 2) {
    const int i = std::min(pair, kDoublesIn<RecordOf> - 2);
    StorePairs(Tag(), hn::InterleaveLower(Tag(), fields[i], fields[i + 1]), records.data(), i);
    StorePairs(Tag(), hn::InterleaveUpper(Tag(), fields[i], fields[i + 1]), records.data() + 1, i);
  }
#endif
}

// Loads the records from `first` on, one in each lane.
template <template <class> class RecordOf, Layout kLayout>
HWY_INLINE RecordOf<Lanes> Load(const Table<RecordOf, kLayout>& table, int first) {
  TUMBLE_ASSERT(kLayout == Layout::kColumns || (first - 1) % kWidth == 0);
  const auto [fields, stride] = table.At(first);
  RecordOf<Lanes> result;
#pragma GCC unroll 64
  for (int i = 0; i < kDoublesIn<RecordOf>; ++i)
    reinterpret_cast<Lanes*>(&result)[i] = hn::LoadU(Tag(), fields + i * stride);
  return result;
}

template <template <class> class RecordOf, Layout kLayout>
HWY_INLINE void Store(const RecordOf<Lanes>& values, Table<RecordOf, kLayout>& table, int first) {
  TUMBLE_ASSERT(kLayout == Layout::kColumns || (first - 1) % kWidth == 0);
  const auto [fields, stride] = table.At(first);
#pragma GCC unroll 64
  for (int i = 0; i < kDoublesIn<RecordOf>; ++i)
    hn::StoreU(reinterpret_cast<const Lanes*>(&values)[i], Tag(), fields + i * stride);
}

// Extracts the record in one lane. It reads through memory, so it is slow on values that are still in registers.
template <template <class> class RecordOf>
HWY_INLINE RecordOf<double> LaneOf(const RecordOf<Lanes>& values, int lane) {
  TUMBLE_ASSERT(lane >= 0 && lane < kWidth);
  RecordOf<double> record;
  const double* fields = reinterpret_cast<const double*>(&values) + lane;
#pragma GCC unroll 16
  for (int i = 0; i < kDoublesIn<RecordOf>; ++i) reinterpret_cast<double*>(&record)[i] = fields[i * kWidth];
  return record;
}

}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
