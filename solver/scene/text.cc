#include "tumble/text.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

namespace tumble {

std::string FormatNumber(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "infinity" : "-infinity";
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value + 0.0, std::chars_format::general, 6).ptr};
}

std::string EscapeControls(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string escaped;
  int pending = 0;  // The bytes that the current UTF-8 character still lacks.
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool continues = pending > 0 && (byte & 0xC0U) == 0x80;
    pending = continues ? pending - 1 : std::countl_one(byte) - 1;
    // U+0080 to U+009F (the C1 controls) also affect a terminal, whether in UTF-8 or as lone bytes.
    const bool is_c1 = byte >= 0x80 && byte < 0xA0 && (!continues || escaped.back() == '\xC2');
    if (is_c1 && continues) escaped.pop_back();
    if (is_c1 || byte == 0x7F || (byte < 0x20 && c != '\n')) {
      escaped += {'\\', 'u', '0', '0', kDigits[byte >> 4U], kDigits[byte & 0xFU]};
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string Quote(std::string_view text) {
  constexpr std::size_t kMaxBytes = 100;  // Errors travel in gRPC's trailers, which are small.
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool starts_character = (byte & 0xC0U) != 0x80;
    if (quoted.size() > kMaxBytes + (starts_character ? 0 : 3)) return EscapeControls(quoted) + "...\"";
    if (byte < 0x20 || byte == 0x7F) {
      quoted += {'\\', 'x', kDigits[byte >> 4U], kDigits[byte & 0xFU]};
    } else {
      if (c == '"' || c == '\\') quoted += '\\';
      quoted += c;
    }
  }
  return EscapeControls(quoted) + '"';
}

std::string DescribeFault(std::string_view field_path, std::string_view id, std::string_view problem,
                          std::string_view noun) {
  std::string text(field_path);
  if (!id.empty()) text += " (" + std::string(noun) + " " + Quote(id) + ")";
  if (!text.empty()) text += ": ";
  return text.append(problem);
}

}  // namespace tumble
