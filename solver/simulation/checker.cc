#include "solver/simulation/checker.h"

#include <cmath>

namespace tumble {

void Checker::Require(bool holds, std::string_view field, std::string_view rule, double value) {
  if (!holds) Fail(field, "must be " + std::string(rule) + ", but is " + FormatNumber(value));
}

void Checker::Finite(std::string_view field, double value) {
  Require(std::isfinite(value), field, "a finite number", value);
}

void Checker::NotNegative(std::string_view field, double value, double most) {
  Finite(field, value);
  Require(value >= 0, field, "0 or more", value);
  Within(field, value, 0, most);
}

void Checker::Within(std::string_view field, double value, double least, double most) {
  Finite(field, value);
  if (value >= least && value <= most) return;
  Require(false, field, "from " + FormatNumber(least) + " to " + FormatNumber(most), value);
}

void Checker::Positive(std::string_view field, double value, double least, double most) {
  Finite(field, value);
  Require(value > 0, field, "above 0", value);
  Within(field, value, least, most);
}

void Checker::Ordered(std::string_view field, const std::optional<Range>& range, double least, double most) {
  if (!range) return;
  ForEachOutside(field, *range, least, most,
                 [&](const std::string& path, double value) { Within(path, value, least, most); });
  const auto [low, high] = *range;
  if (low > high) Fail(field, "must be [low, high], but " + FormatNumber(low) + " is above " + FormatNumber(high));
}

void Checker::Time(std::string_view field, const std::optional<double>& time) {
  Within(field, time.value_or(0), -kLatestTime, kLatestTime);
}

}  // namespace tumble
