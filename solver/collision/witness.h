#pragma once

#include <array>
#include <cstdint>

namespace tumble {

// The corners of two hulls that spanned their last nearest points. They seldom change from one test to the next.
struct Witness {
  using Corners = std::array<std::uint16_t, 2>;  // Of a and b.

  std::array<Corners, 3> corners{};
  std::int32_t count = 0;
};

}  // namespace tumble
