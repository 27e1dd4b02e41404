#include "client/load/strict_json.h"

#include <algorithm>

namespace tumble::client {
namespace {

// These three give 0 if `text` begins with no such thing.
std::size_t StringLength(std::string_view text) {
  if (text[0] != '"') return 0;
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

std::size_t CommentLength(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  const std::size_t end = text.starts_with("/*") ? text.find("*/", 2) : std::string_view::npos;
  return end == std::string_view::npos ? 0 : end + 2;
}

std::size_t NonFiniteLength(std::string_view text) {
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (text.starts_with(word)) return word.size();
  }
  return 0;
}

// A comma trails only after a value, so "[,]" and "[1,,]" stay wrong.
void BlankTrailingComma(std::string& text) {
  constexpr std::string_view kSpace = " \t\n\r";
  const std::size_t comma = text.find_last_not_of(kSpace);
  if (comma == std::string::npos || comma == 0 || text[comma] != ',') return;
  const std::size_t before = text.find_last_not_of(kSpace, comma - 1);
  if (before != std::string::npos && std::string_view("[{,:").find(text[before]) == std::string_view::npos) {
    text[comma] = ' ';
  }
}

bool IsPlain(char c) { return c != '"' && c != '/' && c != ']' && c != '}' && c != 'N' && c != 'I' && c != '-'; }

}  // namespace

std::string ToStrictJson(std::string_view text) {
  std::string strict;
  strict.reserve(text.size());
  while (!text.empty()) {
    std::size_t length = StringLength(text);
    if (length > 0) {
      strict.append(text.substr(0, length));
    } else if (length = CommentLength(text); length > 0) {
      for (const char c : text.substr(0, length)) strict += c == '\n' ? c : ' ';
    } else if (text.starts_with("/*")) {
      return strict.append(text);  // It never ends, and the parser says where it begins.
    } else if (length = NonFiniteLength(text); length > 0) {
      strict.append("\"").append(text.substr(0, length)).append("\"");
    } else {
      if (text[0] == ']' || text[0] == '}') BlankTrailingComma(strict);
      length = std::ranges::find_if_not(text.substr(1), IsPlain) - text.begin();
      strict.append(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return strict;
}

}  // namespace tumble::client
