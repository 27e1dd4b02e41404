#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "solver/simulation/first_fault.h"
#include "tumble/types.h"

namespace tumble {

inline constexpr double kLatestTime = 1e12;
inline constexpr double kStrongest = 1e30;  // A push, a field, a charge or a factor.
inline constexpr double kFastestDecay = 1e12;

// Checks a scene's values and keeps the first fault. Text is built only for that one, since a scene may have a million
// bodies.
class Checker : public FirstFault {
 public:
  void Require(bool holds, std::string_view field, std::string_view rule, double value);
  void Finite(std::string_view field, double value);
  void NotNegative(std::string_view field, double value, double most = std::numeric_limits<double>::max());
  void Within(std::string_view field, double value, double least, double most);
  void Positive(std::string_view field, double value, double least, double most);
  void Ordered(std::string_view field, const std::optional<Range>& range, double least, double most);
  void Time(std::string_view field, const std::optional<double>& time);

  // Calls check(path, value) with the path of each element that is not within [least, most].
  template <std::size_t kSize, class Check>
  static void ForEachOutside(std::string_view field, const std::array<double, kSize>& values, double least, double most,
                             const Check& check) {
    for (std::size_t i = 0; i < kSize; ++i) {
      if (values[i] >= least && values[i] <= most) continue;
      check(std::string(field) + "[" + std::to_string(i) + "]", values[i]);
    }
  }

  template <std::size_t kSize>
  void AllWithin(std::string_view field, const std::array<double, kSize>& values,
                 double most = std::numeric_limits<double>::max()) {
    ForEachOutside(field, values, -most, most,
                   [&](const std::string& path, double value) { Within(path, value, -most, most); });
  }

  template <std::size_t kSize>
  void AllWithin(std::string_view field, const std::optional<std::array<double, kSize>>& values,
                 double most = std::numeric_limits<double>::max()) {
    if (values) AllWithin(field, *values, most);
  }
};

}  // namespace tumble
