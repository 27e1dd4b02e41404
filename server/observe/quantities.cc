#include "server/observe/quantities.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <span>

namespace tumble::server {
namespace {

struct Unit {
  const char* name;
  double size;
};

constexpr double kKibi = 1024;
constexpr double kMebi = kKibi * kKibi;
constexpr double kGibi = kMebi * kKibi;
constexpr double kTebi = kGibi * kKibi;
constexpr std::array<Unit, 5> kBytes = {{{"B", 1}, {"KiB", kKibi}, {"MiB", kMebi}, {"GiB", kGibi}, {"TiB", kTebi}}};
constexpr std::array<Unit, 12> kOtherBytes = {{{"K", kKibi},
                                               {"M", kMebi},
                                               {"G", kGibi},
                                               {"T", kTebi},
                                               {"Ki", kKibi},
                                               {"Mi", kMebi},
                                               {"Gi", kGibi},
                                               {"Ti", kTebi},
                                               {"KB", 1e3},
                                               {"MB", 1e6},
                                               {"GB", 1e9},
                                               {"TB", 1e12}}};
constexpr std::array<Unit, 4> kSeconds = {{{"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86400}}};
constexpr std::array<Unit, 1> kOtherSeconds = {{{"m", 60}}};

std::optional<double> Parse(const std::string& text, std::span<const Unit> units, double most) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string name = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text.substr(digits)));
  const auto unit = std::ranges::find(units, name, [](const Unit& known) { return absl::AsciiStrToLower(known.name); });
  double number = 0;
  if (!absl::SimpleAtod(text.substr(0, digits), &number) || (!name.empty() && unit == units.end())) return std::nullopt;
  if (!name.empty()) number *= unit->size;
  return number <= most ? std::optional(number) : std::nullopt;
}

std::string Format(double number, std::span<const Unit> units) {
  Unit best = units.front();
  for (const Unit& unit : units) best = number >= unit.size ? unit : best;
  const double count = number / best.size;
  return count < 100 ? absl::StrFormat("%.3g %s", count, best.name) : absl::StrFormat("%.0f %s", count, best.name);
}

}  // namespace

std::optional<std::int64_t> ParseBytes(const std::string& text) {
  constexpr double kMost = 1e18;
  std::optional<double> bytes = Parse(text, kBytes, kMost);
  if (!bytes) bytes = Parse(text, kOtherBytes, kMost);
  return bytes ? std::optional(static_cast<std::int64_t>(*bytes)) : std::nullopt;
}

std::optional<double> ParseSeconds(const std::string& text) {
  if (std::ranges::any_of(text, absl::ascii_isupper)) return std::nullopt;  // "1M" may be meant as a month.
  constexpr double kMost = 1e9;  // Clocks that count nanoseconds can add this much.
  const std::optional<double> seconds = Parse(text, kSeconds, kMost);
  return seconds ? seconds : Parse(text, kOtherSeconds, kMost);
}

std::string FormatBytes(double bytes) { return Format(bytes, kBytes); }
std::string FormatSeconds(double seconds) { return Format(seconds, kSeconds); }

}  // namespace tumble::server
