#pragma once

#include <optional>
#include <span>
#include <string>

namespace tumble::bench {

struct Options {
  std::string scene;
  std::string output;
  int threads = 1;
  std::optional<double> rate;  // Steps per second.
  std::optional<double> slop;  // The penetration that is not corrected, in metres.

  // Rounds up, since steps must land on frames.
  int StepsPerFrame(double default_rate) const;
};

// Reads the arguments after the program's name, which follow `tumble bake`. Throws an InputError for bad ones.
Options ReadOptions(std::span<char* const> arguments);

}  // namespace tumble::bench
