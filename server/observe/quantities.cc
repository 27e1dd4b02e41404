#include "server/observe/quantities.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <map>

namespace tumble::server {
namespace {

// Parses a number with an optional unit, in either case. `units` has the size of each, by its lower-case name.
std::optional<double> Parse(const std::string& text, const std::map<std::string, double>& units, double max) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto unit = units.find(absl::AsciiStrToLower(absl::StripAsciiWhitespace(text.substr(digits))));
  double number = 0;
  if (!absl::SimpleAtod(text.substr(0, digits), &number) || unit == units.end()) return std::nullopt;
  number *= unit->second;
  return number <= max ? std::optional(number) : std::nullopt;
}

// `units` has the name of each unit, by its size.
std::string Format(double number, const std::map<double, const char*>& units) {
  const auto [size, name] = number >= 1 ? *std::prev(units.upper_bound(number)) : *units.begin();
  const double count = number / size;
  return count < 100 ? absl::StrFormat("%.3g %s", count, name) : absl::StrFormat("%.0f %s", count, name);
}

}  // namespace

std::optional<std::int64_t> ParseBytes(const std::string& text) {
  std::map<std::string, double> units = {{"", 1}, {"b", 1}, {"kb", 1e3}, {"mb", 1e6}, {"gb", 1e9}, {"tb", 1e12}};
  double size = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    size *= 1024;
    units[prefix] = units[prefix + "i"] = units[prefix + "ib"] = size;
  }
  const std::optional<double> bytes = Parse(text, units, 1e18);
  return bytes ? std::optional(static_cast<std::int64_t>(*bytes)) : std::nullopt;
}

std::optional<double> ParseSeconds(const std::string& text) {
  if (std::ranges::any_of(text, absl::ascii_isupper)) return std::nullopt;  // "1M" may be meant as a month.
  constexpr double kMaxSeconds = 1e9;  // Adding this to a 64-bit nanosecond clock does not overflow.
  return Parse(text, {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}}, kMaxSeconds);
}

std::string FormatBytes(double bytes) {
  return Format(bytes, {{1, "B"}, {0x1p10, "KiB"}, {0x1p20, "MiB"}, {0x1p30, "GiB"}, {0x1p40, "TiB"}});
}

std::string FormatSeconds(double seconds) {
  return Format(seconds, {{1, "s"}, {60, "min"}, {3600, "h"}, {86400, "d"}});
}

}  // namespace tumble::server
