// Parses and formats sizes and times, for flags and messages.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tumble::server {

// Accepts "4096", "1.5G", "200 GiB" or "20GB". K, Ki and KiB are 1,024 bytes, KB is 1,000, and so on up to T.
std::optional<std::int64_t> ParseBytes(const std::string& text);

// Accepts "90", "0.5s", "15m", "12h" or "30d".
std::optional<double> ParseSeconds(const std::string& text);

// These give three significant digits, in the largest unit that fits: "1.5 GiB" and "12 h".
std::string FormatBytes(double bytes);
std::string FormatSeconds(double seconds);

}  // namespace tumble::server
