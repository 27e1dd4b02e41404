// JSON as people write it: with comments, trailing commas, and numbers such as .5, NaN and Infinity.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace tumble::client {

// A whole number beyond kLargestExactWhole comes as its digits, so that a long id keeps them all.
using JsonScalar = std::variant<bool, double, std::string>;
inline constexpr double kLargestExactWhole = 9'007'199'254'740'991;

// Calls its events in the order of the text, with no tree in between.
class JsonReader {
 public:
  struct SyntaxFault {
    std::string message;
    bool in_number;  // If so, the message is about the value at hand. If not, it begins with its line and column.
  };

  explicit JsonReader(std::string_view text) : text_(text) {}
  virtual ~JsonReader() = default;

  std::optional<SyntaxFault> Read();

 protected:
  // Where the token of the current event ends.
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

// What to add to the fault of `numbers`, a list or a text. Empty unless two of them may be one, as in "1,5".
std::string DecimalCommaHint(std::string_view numbers);

}  // namespace tumble::client
