#include "client/sdk/verdict/findings.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "tumble/text.h"

namespace tumble::client {
namespace {

// To three digits, but a large amount in full.
std::string Amount(double value, const char* unit) {
  return value < 999.5 ? absl::StrFormat("%.3g %s", value, unit) : absl::StrFormat("%.0f %s", value, unit);
}

template <class List, class Describe>
std::string FirstFew(const List& list, const Describe& describe) {
  constexpr int kNamed = 3;
  if (list.empty()) return "none";
  std::string text;
  for (int i = 0; i < std::min(list.size(), kNamed); ++i) absl::StrAppend(&text, i == 0 ? "" : ", ", describe(list[i]));
  if (list.size() > kNamed) absl::StrAppend(&text, " and ", list.size() - kNamed, " more");
  return text;
}

}  // namespace

std::string DescribeMoving(const v1::Report& report) {
  return FirstFew(report.moving(), [](const v1::Mover& mover) {
    return absl::StrFormat("%s (%.2f m/s, %.2f rad/s)", Quote(mover.body()), mover.speed(), mover.spin());
  });
}

std::string DescribeOverlap(const v1::Report& report) {
  if (!report.has_deepest_overlap()) return "none";
  const v1::Overlap& overlap = report.deepest_overlap();
  const double millimetres = 1000 * overlap.depth();
  return absl::StrCat(millimetres < 0.001 ? "under 0.001 mm" : Amount(millimetres, "mm"), ", ", Quote(overlap.a()),
                      " in ", overlap.has_b() ? Quote(overlap.b()) : "the ground", " at frame ", overlap.frame());
}

std::string DescribeFallen(const v1::Report& report) {
  return FirstFew(report.fallen(),
                  [](const v1::Fall& fall) { return absl::StrCat(Quote(fall.body()), " at frame ", fall.frame()); });
}

std::string DescribeEnergyGains(const v1::Report& report) {
  return FirstFew(report.energy_gains(), [](const v1::EnergyGain& gain) {
    return absl::StrCat(Amount(gain.energy(), "J"), " to ", Quote(gain.body()), " from frame ", gain.frame());
  });
}

std::string DescribeBreaks(const v1::Report& report) {
  return FirstFew(report.breaks(), [](const v1::Break& event) {
    return absl::StrCat(Quote(event.joint()), " at frame ", event.frame());
  });
}

std::string DescribeFindings(const v1::Report& report) {
  const auto line = [](const char* item, const std::string& words) {
    return absl::StrFormat("\n  %-23s%s", item, words);
  };
  return line("still moving", DescribeMoving(report)) + line("deepest overlap", DescribeOverlap(report)) +
         line("fell out of the world", DescribeFallen(report)) +
         line("energy from nowhere", DescribeEnergyGains(report)) + line("broken joints", DescribeBreaks(report));
}

}  // namespace tumble::client
