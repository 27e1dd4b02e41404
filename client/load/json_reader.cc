#include "client/load/json_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "tumble/text.h"

namespace tumble::client {
namespace {

// The number that a comma at `comma` would be the point of, or nothing.
std::string AroundComma(std::string_view text, std::size_t comma) {
  constexpr std::size_t kLongest = 40;
  if (comma == 0 || comma >= text.size() || text[comma] != ',') return "";
  const std::size_t begin = text.find_last_not_of("-.0123456789", comma - 1) + 1;
  const std::size_t end = std::min(text.find_first_not_of(".0123456789", comma + 1), text.size());
  const std::string_view number = text.substr(begin, end - begin);
  const bool fits = begin < comma && end > comma + 1 && number.size() <= kLongest;
  return fits && number.find('.') == std::string_view::npos ? std::string(number) : "";
}

std::string WithPoint(std::string number) {
  std::ranges::replace(number, ',', '.');
  return number;
}

// 0 if `text` begins with none, or with one that never ends.
std::size_t CommentLength(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  const std::size_t end = text.starts_with("/*") ? text.find("*/", 2) : std::string_view::npos;
  return end == std::string_view::npos ? 0 : end + 2;
}

}  // namespace

// It keeps its own stack, so that no depth of brackets can overflow the real one.
std::optional<JsonReader::SyntaxFault> JsonReader::Read() {
  while (true) {
    const std::size_t depth = closers_.size();
    if (!ReadItem()) return fault_;
    if (closers_.size() > depth) continue;
    const char next = Peek();
    if (closers_.empty()) break;
    if (next == closers_.back() || Take(",")) continue;
    Expected(std::string("a comma or ") + closers_.back());
    return fault_;
  }
  if (offset_ < text_.size()) Expected("the end of the file");
  return fault_;
}

int JsonReader::LineAt(std::size_t offset) const {
  return 1 + static_cast<int>(std::ranges::count(text_.substr(0, offset), '\n'));
}

char JsonReader::Peek() {
  const auto is_space = [](char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; };
  while (true) {
    offset_ = std::ranges::find_if_not(text_.begin() + offset_, text_.end(), is_space) - text_.begin();
    if (offset_ == text_.size()) return 0;
    const std::size_t comment = text_[offset_] == '/' ? CommentLength(text_.substr(offset_)) : 0;
    if (comment == 0) return text_[offset_];
    offset_ += comment;
  }
}

// A closing bracket may stand where an item would, which allows both an empty list and a trailing comma.
bool JsonReader::ReadItem() {
  if (const char next = Peek(); !closers_.empty() && next == closers_.back()) {
    ++offset_;
    closers_.pop_back();
    OnClose(next == ']');
    return true;
  }
  if (closers_.ends_with('}') && !ReadKey()) return false;
  const char next = Peek();
  if (next != '[' && next != '{') return ReadScalar();
  ++offset_;
  closers_ += next == '[' ? ']' : '}';
  OnOpen(next == '[');
  return true;
}

bool JsonReader::ReadKey() {
  if (Peek() != '"') return RefuseDecimalComma() && Expected("a key in double quotes or }");
  if (!ReadString(key_)) return false;
  OnKey(key_);
  Peek();
  return Take(":") || Expected("a colon");
}

bool JsonReader::ReadScalar() {
  if (const char next = Peek(); next == '"') {
    std::string value;
    if (!ReadString(value)) return false;
    OnScalar(std::move(value));
  } else if (Take("true") || Take("false")) {
    OnScalar(next == 't');
  } else if (Take("null")) {
    OnNull();
  } else {
    return ReadNumber();
  }
  return true;
}

bool JsonReader::ReadNumber() {
  const std::string_view rest = text_.substr(offset_);
  double value = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
  const std::string_view word(rest.begin(), end);
  if (word.empty()) return Expected("a value");
  if (word.size() > 1 && word[0] == '0' && absl::ascii_isdigit(word[1])) {
    return RefuseDecimalComma() && Break("this number begins with 0; if it is an id, put it in quotes");
  }
  // What is out of range is either 0 or infinite.
  if (error != std::errc() && (!absl::SimpleAtod(std::string(word), &value) || std::isinf(value))) {
    fault_ = {"must be a finite number, but is " + Quote(word), true};
    return false;
  }
  offset_ += word.size();
  const bool is_long =
      std::abs(value) > kLargestExactWhole && word.find_first_not_of("-0123456789") == std::string::npos;
  OnScalar(is_long ? JsonScalar(std::string(word)) : JsonScalar(value));
  return true;
}

bool JsonReader::ReadString(std::string& value) {
  bool is_plain = true;
  std::size_t end = offset_ + 1;
  for (; end < text_.size() && text_[end] != '"' && text_[end] != '\n'; end += text_[end] == '\\' ? 2 : 1) {
    is_plain = is_plain && text_[end] >= ' ' && text_[end] <= '~' && text_[end] != '\\';
  }
  if (end >= text_.size() || text_[end] != '"') return Break("this text has no closing quote");
  if (is_plain) {
    value = TextBetween(offset_ + 1, end);
  } else if (const auto json = nlohmann::json::parse(TextBetween(offset_, end + 1), nullptr, false); json.is_string()) {
    json.get_to(value);
  } else {
    return Break(R"(this text has a bad escape, a control character or bytes that are not UTF-8; write \ as \\, and )"
                 "save the file as UTF-8");
  }
  offset_ = end + 1;
  return true;
}

bool JsonReader::Expected(std::string_view what) {
  constexpr std::size_t kLongest = 20;
  const std::string_view rest = text_.substr(offset_, kLongest);
  if (rest.starts_with("/*")) return Break("this comment has no */");
  std::string found(rest.substr(0, rest.find_first_of(" \t\n,:]}", 1)));
  std::erase(found, '"');
  std::ranges::replace_if(found, [](char c) { return !absl::ascii_isascii(c); }, '?');  // It may be no UTF-8.
  return Break("expected " + std::string(what) +
               (rest.empty() ? ", but the file ends" : ", but found " + Quote(found)));
}

bool JsonReader::Break(std::string_view problem) {
  const std::size_t line_begin = text_.substr(0, offset_).rfind('\n') + 1;
  fault_ = {absl::StrCat("line ", LineAt(offset_), ", column ", offset_ - line_begin + 1,
                         ": is not JSON: ", std::string(problem)),
            false};
  return false;
}

// For digits that cannot be a value of their own.
bool JsonReader::RefuseDecimalComma() {
  const std::string number = AroundComma(text_, offset_ - 1);
  if (!number.empty()) fault_ = {number + " has a decimal comma; write " + WithPoint(number), true};
  return number.empty();
}

std::string DecimalCommaHint(std::string_view numbers) {
  for (std::size_t comma = numbers.size(); comma-- > 0;) {
    const std::string number = AroundComma(numbers, comma);
    if (!number.empty()) return absl::StrCat("; if ", number, " has a decimal comma, write ", WithPoint(number));
  }
  return "";
}

}  // namespace tumble::client
