#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <limits>

namespace tumble {

// A conservative set of layer numbers. The first 64 have a bit each. For the rest it keeps only an enclosing range.
struct LayerSet {
  static constexpr int kBits = 64;

  static LayerSet All() { return {~std::uint64_t{0}, kBits, std::numeric_limits<int>::max()}; }
  static LayerSet Of(int layer) {
    return layer < kBits ? LayerSet{std::uint64_t{1} << static_cast<unsigned>(layer)} : LayerSet{0, layer, layer};
  }

  void Add(const LayerSet& other) {
    bits |= other.bits;
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
  bool Intersects(const LayerSet& other) const {
    return (bits & other.bits) != 0 || std::max(low, other.low) <= std::min(high, other.high);
  }
  auto operator<=>(const LayerSet&) const = default;

  std::uint64_t bits = 0;
  int low = std::numeric_limits<int>::max();
  int high = 0;
};

// Summarises the collision layers of one or more bodies. MayCollide() has false positives, but no false negatives.
struct LayerMask {
  void Add(const LayerMask& other) {
    layers.Add(other.layers);
    collides_with.Add(other.collides_with);
  }
  bool MayCollide(const LayerMask& other) const {
    return layers.Intersects(other.collides_with) && collides_with.Intersects(other.layers);
  }
  auto operator<=>(const LayerMask&) const = default;

  LayerSet layers;
  LayerSet collides_with;
};

}  // namespace tumble
