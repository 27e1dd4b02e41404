#include "client/io/scene/json_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "tumble/text.h"

namespace tumble::client {
namespace {

// Returns the number around the comma at this position if the comma could be a decimal comma, or else an empty string.
std::string AroundComma(std::string_view text, std::size_t comma) {
  constexpr std::size_t kMaxLength = 40;
  if (comma == 0 || comma >= text.size() || text[comma] != ',') return "";
  const std::size_t begin = text.find_last_not_of("-.0123456789", comma - 1) + 1;
  const std::size_t end = std::min(text.find_first_not_of(".0123456789", comma + 1), text.size());
  const std::string_view number = text.substr(begin, end - begin);
  const bool fits = begin < comma && end > comma + 1 && number.size() <= kMaxLength;
  return fits && number.find('.') == std::string_view::npos ? std::string(number) : "";
}

std::string WithPoint(std::string number) {
  std::ranges::replace(number, ',', '.');
  return number;
}

const char* ExpectedBy(rapidjson::ParseErrorCode code) {
  switch (code) {
    case rapidjson::kParseErrorDocumentRootNotSingular:
      return "the end of the file";
    case rapidjson::kParseErrorObjectMissName:
      return "a key in double quotes or }";
    case rapidjson::kParseErrorObjectMissColon:
      return "a colon";
    case rapidjson::kParseErrorObjectMissCommaOrCurlyBracket:
      return "a comma or }";
    case rapidjson::kParseErrorArrayMissCommaOrSquareBracket:
      return "a comma or ]";
    default:
      return "a value";
  }
}

}  // namespace

// RapidJSON refuses `.5` and `2.`, which scene files may have. So this stream reads each number itself, and shows
// RapidJSON a 0 in its place.
struct NumberStream : rapidjson::MemoryStream {
  explicit NumberStream(std::string_view text) : MemoryStream(text.data(), text.size()) {}

  char Peek() const { return at_number ? '0' : MemoryStream::Peek(); }
  char Take() {
    if (!at_number) return MemoryStream::Take();
    at_number = false;
    src_ += word.size();
    return '0';
  }

  std::size_t token = 0;  // Where the last token began.
  bool at_number = false;
  std::string_view word;  // The last number.
  double value = 0;
  bool in_range = true;
};

// RapidJSON calls this overload before each token.
inline void SkipWhitespace(NumberStream& stream) {
  stream.src_ = rapidjson::SkipWhitespace(stream.src_, stream.end_);
  stream.token = stream.Tell();
  const char first = stream.MemoryStream::Peek();
  if (first == ',' || first == '"') return;  // A fast path for half of all tokens.
  const auto [end, error] = std::from_chars(stream.src_, stream.end_, stream.value);
  stream.word = {stream.src_, end};
  stream.at_number = !stream.word.empty();
  stream.in_range = error == std::errc();
}

// Forwards RapidJSON's events to the reader, and turns its errors into messages. An event returns false to stop
// parsing.
class JsonReader::Parser : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Parser> {
 public:
  explicit Parser(JsonReader& reader) : reader_(reader), text_(reader.text_), stream_(text_) {}

  std::optional<SyntaxError> Parse() {
    constexpr unsigned kFlags = rapidjson::kParseCommentsFlag | rapidjson::kParseTrailingCommasFlag;
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream_, *this);
    if (result.IsError() && !error_) Explain(result.Code(), result.Offset());
    if (!error_ && stream_.Tell() < text_.size()) Expected("the end of the file");  // RapidJSON stops at a NUL.
    return error_;
  }

  bool Default() { return Expected("a value"); }  // Such as 1.5.3, in which RapidJSON sees 0.3.
  bool Null() {
    return Pass([this] { reader_.OnNull(); });
  }
  bool Bool(bool value) {
    return Pass([&] { reader_.OnScalar(value); });
  }
  bool StartObject() { return Open(false); }
  bool StartArray() { return Open(true); }
  bool EndObject(rapidjson::SizeType /*count*/) { return Close(false); }
  bool EndArray(rapidjson::SizeType /*count*/) { return Close(true); }

  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return IsUnicode({text, size}) && Pass([&] { reader_.OnKey({text, size}); });
  }

  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return IsUnicode({text, size}) && Pass([&] { reader_.OnScalar(std::string(text, size)); });
  }

  // Every number arrives here.
  bool Uint(unsigned /*zero*/) {
    const std::string_view word = stream_.word;
    double value = stream_.value;
    if (word.size() > 1 && word[0] == '0' && absl::ascii_isdigit(word[1])) {
      return !FoundDecimalComma() && Fail("this number begins with 0; if it is an id, put it in quotes");
    }
    // A number that is out of range is either 0 or infinite.
    if (!stream_.in_range && (!absl::SimpleAtod(std::string(word), &value) || std::isinf(value))) {
      reader_.offset_ = stream_.token;
      error_ = {"must be a finite number, but is " + Quote(word), true};
      return false;
    }
    const bool is_long =
        std::abs(value) > kMaxExactInteger && word.find_first_not_of("-0123456789") == std::string::npos;
    return Pass([&] { reader_.OnScalar(is_long ? JsonScalar(std::string(word)) : JsonScalar(value)); });
  }

 private:
  static constexpr int kMaxDepth = 500;  // RapidJSON is recursive. No real scene is nearly this deep.

  static constexpr const char* kBadText =
      R"(this text has a bad escape, a control character or bytes that are not UTF-8; write \ as \\, and )"
      "save the file as UTF-8";

  // This checks the decoded text, since kParseValidateEncodingFlag would let the escape of a lone surrogate pass.
  bool IsUnicode(std::string_view text) {
    rapidjson::MemoryStream bytes(text.data(), text.size());
    for (unsigned code = 0; bytes.Tell() < text.size();) {
      if (!rapidjson::UTF8<>::Decode(bytes, &code)) return Fail(kBadText);
    }
    return true;
  }

  bool Pass(const auto& event) {
    reader_.offset_ = stream_.Tell();
    event();
    return true;
  }

  bool Open(bool is_list) {
    return ++depth_ > kMaxDepth ? Fail("it is nested too deep") : Pass([&] { reader_.OnOpen(is_list); });
  }

  bool Close(bool is_list) {
    --depth_;
    return Pass([&] { reader_.OnClose(is_list); });
  }

  void Explain(rapidjson::ParseErrorCode code, std::size_t offset) {
    const bool in_text = code >= rapidjson::kParseErrorStringUnicodeEscapeInvalidHex &&
                         code <= rapidjson::kParseErrorStringInvalidEncoding;
    if (in_text && (offset + 1 >= text_.size() || text_[offset] == '\n')) {
      Fail("this text has no closing quote");
    } else if (in_text) {
      Fail(kBadText);
    } else if (code != rapidjson::kParseErrorObjectMissName || !FoundDecimalComma()) {
      Expected(ExpectedBy(code));
    }
  }

  bool Expected(std::string_view what) {
    constexpr std::size_t kMaxLength = 20;
    const std::string_view rest = text_.substr(stream_.token, kMaxLength);
    if (rest.starts_with("/*")) return Fail("this comment has no */");
    std::string found(rest.substr(0, rest.find_first_of(" \t\n,:]}", 1)));
    std::erase(found, '"');
    std::ranges::replace_if(found, [](char c) { return !absl::ascii_isascii(c); }, '?');  // It may not be UTF-8.
    return Fail("expected " + std::string(what) +
                (rest.empty() ? ", but the file ends" : ", but found " + Quote(found)));
  }

  bool Fail(const std::string& problem) {
    const std::size_t column = stream_.token - text_.substr(0, stream_.token).rfind('\n');
    error_ = {absl::StrCat("line ", reader_.LineAt(stream_.token), ", column ", column, ": is not JSON: ", problem),
              false};
    return false;
  }

  // Call this at digits that cannot be a value on their own. Reports an error if they look like the decimals of the
  // previous number.
  bool FoundDecimalComma() {
    const std::string number = AroundComma(text_, stream_.token - 1);
    if (!number.empty()) error_ = {number + " has a decimal comma; write " + WithPoint(number), true};
    return !number.empty();
  }

  JsonReader& reader_;
  std::string_view text_;
  NumberStream stream_;
  int depth_ = 0;
  std::optional<SyntaxError> error_;
};

std::optional<JsonReader::SyntaxError> JsonReader::Read() { return Parser(*this).Parse(); }

int JsonReader::LineAt(std::size_t offset) const {
  return 1 + static_cast<int>(std::ranges::count(text_.substr(0, offset), '\n'));
}

std::string DecimalCommaHint(std::string_view numbers) {
  for (std::size_t comma = numbers.size(); comma-- > 0;) {
    const std::string number = AroundComma(numbers, comma);
    if (!number.empty()) return absl::StrCat("; if ", number, " has a decimal comma, write ", WithPoint(number));
  }
  return "";
}

}  // namespace tumble::client
