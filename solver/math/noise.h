// Random numbers that follow from their arguments alone, so that they have the same bits in any order and on any CPU.
#pragma once

#include <cstdint>

#include "solver/math/vec3.h"

namespace tumble {

// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
inline std::uint64_t Mixed(std::uint64_t bits) {
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111eb;
  return bits ^ bits >> 31U;
}

// Turns random bits into three numbers that are spread evenly from -1 to 1.
inline Vec3 RandomVector(std::uint64_t bits) {
  const auto part = [&](unsigned shift) {
    return (static_cast<double>(bits >> shift & 0x1fffffU) + 0.5) * 0x1p-20 - 1;
  };
  return {part(0), part(21), part(42)};
}

// A smooth random flow without sources or sinks: the curl of value noise (Bridson, Houriham and Nordenstam, 2007). Its
// eddies are about 1 wide and last about 1, and the root mean square of its length is 1.
Vec3 CurlNoise(Vec3 position, double time, std::uint64_t seed);

}  // namespace tumble
