// Reads JSON as people write it: with comments, trailing commas, and numbers such as .5, NaN and Infinity.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace tumble::client {

// A whole number above kMaxExactInteger is passed as a string, so that a long numeric id keeps all its digits.
using JsonScalar = std::variant<bool, double, std::string>;
inline constexpr double kMaxExactInteger = 9'007'199'254'740'991;

// A streaming (SAX) reader. It calls the On...() methods in the order of the text, and builds no tree.
class JsonReader {
 public:
  struct SyntaxError {
    std::string message;
    bool in_number;  // If true, the message describes the current value. If false, it starts with a line and column.
  };

  explicit JsonReader(std::string_view text) : text_(text) {}
  virtual ~JsonReader() = default;

  std::optional<SyntaxError> Read();

 protected:
  // The byte offset at which the current token ends.
  std::size_t offset() const { return offset_; }
  int LineAt(std::size_t offset) const;
  std::string_view TextBetween(std::size_t begin, std::size_t end) const { return text_.substr(begin, end - begin); }

 private:
  virtual void OnNull() = 0;
  virtual void OnScalar(const JsonScalar& value) = 0;
  virtual void OnKey(const std::string& name) = 0;
  virtual void OnOpen(bool is_list) = 0;
  virtual void OnClose(bool is_list) = 0;

  class Parser;

  std::string_view text_;
  std::size_t offset_ = 0;
};

// Returns a hint to append to an error about `numbers`, if that text may have a decimal comma, as in "1,5". Otherwise
// returns an empty string.
std::string DecimalCommaHint(std::string_view numbers);

}  // namespace tumble::client
