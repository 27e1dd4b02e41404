#include "client/load/json_reader.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <utility>

#include "client/load/strict_json.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";

// The number that the comma at `comma` would be the point of, or nothing.
std::string_view AroundComma(std::string_view text, std::size_t comma) {
  constexpr std::size_t kLongest = 40;
  if (comma == 0 || comma >= text.size() || text[comma] != ',') return {};
  const std::size_t begin = text.find_last_not_of("-.0123456789", comma - 1) + 1;
  const std::size_t end = std::min(text.find_first_not_of(".0123456789", comma + 1), text.size());
  const std::string_view number = text.substr(begin, end - begin);
  const bool fits =
      begin < comma && end > comma + 1 && number.size() <= kLongest && number.find('.') == std::string_view::npos;
  return fits ? number : std::string_view();
}

std::string WithPoint(std::string_view number) {
  std::string text(number);
  std::ranges::replace(text, ',', '.');
  return text;
}

}  // namespace

// What nlohmann::json::sax_parse() calls. Each returns whether to read on.
class JsonReader::Events {
 public:
  explicit Events(JsonReader& reader) : reader_(reader) {}

  bool null() {
    reader_.OnNull();
    return true;
  }
  bool boolean(bool value) { return Scalar(value); }
  bool number_integer(std::int64_t value) { return Whole(value); }
  bool number_unsigned(std::uint64_t value) { return Whole(value); }
  bool number_float(double value, const std::string& text) {
    const bool is_long = std::abs(value) > kLargestExactWhole && text.find_first_of(".eE") == std::string::npos;
    return Scalar(is_long ? JsonScalar(text) : JsonScalar(value));
  }
  bool string(std::string& value) { return Scalar(std::move(value)); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool key(const std::string& name) {
    reader_.OnKey(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) { return Open(/*is_list=*/false); }
  bool end_object() { return Close(/*is_list=*/false); }
  bool start_array(std::size_t /*size*/) { return Open(/*is_list=*/true); }
  bool end_array() { return Close(/*is_list=*/true); }

  bool parse_error(std::size_t position, const std::string& token, const nlohmann::json::exception& error) {
    constexpr int kNumberOverflow = 406;
    constexpr std::size_t kLongest = 200;
    const std::string_view text = reader_.text();
    const std::size_t last = std::clamp<std::size_t>(position, 1, text.size() + 1) - 1;  // The last byte read.
    const std::string what = error.what();
    const std::string_view number = what.find("unexpected number") == std::string::npos
                                        ? std::string_view()
                                        : AroundComma(text, text.find_last_not_of(kDecimalDigits, last));
    if (error.id == kNumberOverflow) {
      fault = {"must be a finite number, but is " + Quote(token), true};
    } else if (!number.empty()) {
      fault = {std::string(number) + " has a decimal comma; write " + WithPoint(number), true};
    } else {
      const std::size_t line_start = last == 0 ? 0 : text.rfind('\n', last - 1) + 1;
      fault = {absl::StrCat("line ", reader_.LineAt(last + 1), ", column ", last - line_start + 1,
                            ": is not JSON: ", what.substr(what.find(": ") + 2, kLongest)),
               false};
    }
    return false;
  }

  std::optional<SyntaxFault> fault;

 private:
  bool Scalar(const JsonScalar& value) {
    reader_.OnScalar(value);
    return true;
  }
  bool Open(bool is_list) {
    reader_.OnOpen(is_list);
    return true;
  }
  bool Close(bool is_list) {
    reader_.OnClose(is_list);
    return true;
  }

  template <class Integer>
  bool Whole(Integer value) {
    const auto number = static_cast<double>(value);
    return Scalar(std::abs(number) > kLargestExactWhole ? JsonScalar(absl::StrCat(value)) : JsonScalar(number));
  }

  JsonReader& reader_;
};

JsonReader::JsonReader(std::string_view text) : stream_(ToStrictJson(text)) {}

std::optional<JsonReader::SyntaxFault> JsonReader::Read() {
  Events events(*this);
  nlohmann::json::sax_parse(stream_, &events);
  return events.fault;
}

std::size_t JsonReader::Offset() const { return stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in); }

// A number ends only with the byte after it, which may be a line break.
int JsonReader::LineAt(std::size_t offset) const {
  return 1 + static_cast<int>(std::ranges::count(text().substr(0, offset == 0 ? 0 : offset - 1), '\n'));
}

std::string DecimalCommaHint(std::string_view numbers) {
  for (std::size_t comma = numbers.size(); comma-- > 0;) {
    const std::string_view number = AroundComma(numbers, comma);
    if (!number.empty()) return "; if " + std::string(number) + " has a decimal comma, write " + WithPoint(number);
  }
  return "";
}

}  // namespace tumble::client
