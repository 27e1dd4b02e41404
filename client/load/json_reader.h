// JSON as people write it: with comments, trailing commas, and Python's bare NaN and Infinity.
#pragma once

#include <cstddef>
#include <optional>
#include <sstream>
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

  explicit JsonReader(std::string_view text);
  virtual ~JsonReader() = default;

  std::optional<SyntaxFault> Read();

 protected:
  virtual void OnNull() = 0;
  virtual void OnScalar(const JsonScalar& value) = 0;
  virtual void OnKey(const std::string& name) = 0;
  virtual void OnOpen(bool is_list) = 0;
  virtual void OnClose(bool is_list) = 0;

  // Without its comments, but with every line where it was.
  std::string_view text() const { return stream_.view(); }

  // Where the present event ends in text().
  std::size_t Offset() const;
  int LineAt(std::size_t offset) const;

 private:
  class Events;
  std::istringstream stream_;
};

// What to add to the fault of `numbers`, a list or a text. Empty unless two of them may be one, as in "1,5".
std::string DecimalCommaHint(std::string_view numbers);

}  // namespace tumble::client
