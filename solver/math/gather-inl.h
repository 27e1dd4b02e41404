// Moves records of doubles into lanes and back. Loading pairs and interleaving them beats the gather instructions.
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

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {

// One record for each lane.
template <class Record>
using LaneRecords = std::array<Record*, kWidth>;

// The first of `indices`, one a lane. Spare lanes repeat the last.
HWY_INLINE std::array<int, kWidth> FillLanes(std::span<const int> indices) {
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
// Fields `field` and `field + 1` of every second record, side by side.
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

// The last pair of an odd number of fields overlaps the one before.
template <template <class> class RecordOf, class Record>
HWY_INLINE RecordOf<Lanes> Gather(const LaneRecords<Record>& records) {
  constexpr int kFields = sizeof(RecordOf<double>) / sizeof(double);
  RecordOf<Lanes> result;
  auto* fields = reinterpret_cast<Lanes*>(&result);
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < kFields; ++i) fields[i] = Splat(reinterpret_cast<const double*>(records[0])[i]);
#else
#pragma GCC unroll 16
  for (int pair = 0; pair < kFields; pair += 2) {
    const int i = std::min(pair, kFields - 2);
    const Lanes even = LoadPairs(Tag(), records.data(), i);
    const Lanes odd = LoadPairs(Tag(), records.data() + 1, i);
    fields[i] = hn::InterleaveLower(Tag(), even, odd);
    fields[i + 1] = hn::InterleaveUpper(Tag(), even, odd);
  }
#endif
  return result;
}

// From find(lane), a pointer to that lane's record.
template <template <class> class RecordOf, class Find>
HWY_INLINE RecordOf<Lanes> GatherFrom(const Find& find) {
  LaneRecords<const RecordOf<double>> records;
  for (int lane = 0; lane < kWidth; ++lane) records[lane] = find(lane);
  return Gather<RecordOf>(records);
}

template <template <class> class RecordOf>
HWY_INLINE void Scatter(const RecordOf<Lanes>& values, const LaneRecords<RecordOf<double>>& records) {
  constexpr int kFields = sizeof(RecordOf<double>) / sizeof(double);
  const auto* fields = reinterpret_cast<const Lanes*>(&values);
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < kFields; ++i) reinterpret_cast<double*>(records[0])[i] = hn::GetLane(fields[i]);
#else
#pragma GCC unroll 16
  for (int pair = 0; pair < kFields; pair += 2) {
    const int i = std::min(pair, kFields - 2);
    StorePairs(Tag(), hn::InterleaveLower(Tag(), fields[i], fields[i + 1]), records.data(), i);
    StorePairs(Tag(), hn::InterleaveUpper(Tag(), fields[i], fields[i + 1]), records.data() + 1, i);
  }
#endif
}

// One lane of a record that is in memory.
template <template <class> class RecordOf>
HWY_INLINE RecordOf<double> LaneOf(const RecordOf<Lanes>& values, int lane) {
  constexpr int kFields = sizeof(RecordOf<double>) / sizeof(double);
  RecordOf<double> record;
  const double* fields = reinterpret_cast<const double*>(&values) + lane;
#pragma GCC unroll 16
  for (int i = 0; i < kFields; ++i) reinterpret_cast<double*>(&record)[i] = fields[i * kWidth];
  return record;
}

}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
