// What happens between frames and leaves no trace in the state. The steps write it, and never read it.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

namespace tumble {

struct Journal {
  explicit Journal(int bodies) : driven_at(bodies, std::numeric_limits<std::int64_t>::min()), work(bodies) {}

  // For each body: the last substep in which keys moved it, it was released or an impulse struck it.
  std::vector<std::int64_t> driven_at;

  // The reader clears these two.
  std::vector<double> work;                 // For each body: the joules that forces and fields gave it.
  std::vector<std::array<int, 2>> touched;  // The bodies of each contact that has ended.
};

}  // namespace tumble
