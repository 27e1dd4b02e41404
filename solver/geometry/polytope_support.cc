// The SIMD part of a polytope's support function.
#include <bit>
#include <cstdint>

#include "solver/geometry/polytope.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/geometry/polytope_support.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

template <int kPoints>
HWY_INLINE int FarthestOf(const PointBlock& block, const Vec3Lanes& direction) {
  std::array<Lanes, kPoints / kWidth> heights;
#pragma GCC unroll 8
  for (int i = 0; i < kPoints / kWidth; ++i) {
    const auto along = [&](int axis)
                           HWY_ATTR { return hn::Load(Tag(), &block.coordinates[axis][i * kWidth]) * direction[axis]; };
    heights[i] = along(0) + along(1) + along(2);
  }
  Lanes highest = heights[0];
#pragma GCC unroll 8
  for (int i = 1; i < kPoints / kWidth; ++i) highest = hn::Max(highest, heights[i]);
  highest = hn::MaxOfLanes(Tag(), highest);
  std::uint32_t farthest = 0;
#pragma GCC unroll 8
  for (int i = 0; i < kPoints / kWidth; ++i) farthest |= BitsOf(heights[i] == highest) << (i * kWidth);
  return farthest == 0 ? 0 : std::countr_zero(farthest);  // No bit is set if the direction is NaN.
}

int FindFarthest(const PointBlock& block, double x, double y, double z) {
  TUMBLE_ASSERT(block.count >= 1 && block.count <= PointBlock::kMaxPoints);
  const Vec3Lanes direction = {Splat(x), Splat(y), Splat(z)};
  return block.count <= PointBlock::kMaxPoints / 2 ? FarthestOf<PointBlock::kMaxPoints / 2>(block, direction)
                                                   : FarthestOf<PointBlock::kMaxPoints>(block, direction);
}

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(FindFarthest);

int PointBlock::Farthest(double x, double y, double z) const {
  return HWY_DYNAMIC_DISPATCH(FindFarthest)(*this, x, y, z);
}

}  // namespace tumble
#endif
