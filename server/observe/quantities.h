// Sizes and times as people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tumble::server {

// "4096", "1.5G", "200 GiB" or "20GB". K, M, G and T count in 1,024s, with or without "iB"; with "B" alone, in 1,000s.
std::optional<std::int64_t> ParseBytes(const std::string& text);

// "90", "0.5s", "15m", "12h" or "30d".
std::optional<double> ParseSeconds(const std::string& text);

// To three digits, in the largest unit that fits: "1.5 GiB" and "12 h".
std::string FormatBytes(double bytes);
std::string FormatSeconds(double seconds);

}  // namespace tumble::server
