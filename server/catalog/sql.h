#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace tumble::server {

// A connection to SQLite or PostgreSQL. Statements are written in the dialect that they share, with parameters $1, $2
// and so on, and may end in FOR UPDATE or FOR UPDATE SKIP LOCKED. now_ms() gives the time in UTC at which the statement
// began, by the database's clock.
class Sql {
 public:
  using Value = std::variant<std::int64_t, std::optional<int>, double, std::string>;  // An empty optional is NULL.
  using Values = std::vector<Value>;

  struct Statement {
    std::string text;
    Values values;
  };

  // Reads a result's columns from left to right. NULL reads as 0.
  class Row {
   public:
    virtual ~Row() = default;

    virtual std::int64_t Long() = 0;
    virtual double Real() = 0;
    virtual std::string Text() = 0;
    int Int() { return static_cast<int>(Long()); }

    std::optional<int> OptionalInt() {
      const bool absent = NextIsNull();
      const int value = Int();
      return absent ? std::nullopt : std::optional(value);
    }

   private:
    virtual bool NextIsNull() const = 0;
  };

  using OnRow = std::function<void(Row&)>;  // It must not use the connection.

  virtual ~Sql() = default;

  // These run one statement. Run() keeps it prepared, so use RunOnce() if its text varies without end.
  absl::Status Run(const std::string& text, const Values& values = {}, const OnRow& on_row = nullptr) {
    return Execute(text, values, on_row, true);
  }
  absl::Status RunOnce(const std::string& text, const Values& values = {}, const OnRow& on_row = nullptr) {
    return Execute(text, values, on_row, false);
  }

  // Returns the first column of the last row, or 0 if there is none.
  absl::StatusOr<std::int64_t> Number(const std::string& text, const Values& values = {}) {
    std::int64_t number = 0;
    const absl::Status status = Run(text, values, [&number](Row& row) { number = row.Long(); });
    return status.ok() ? absl::StatusOr<std::int64_t>(number) : status;
  }

  // Others see the effects of all these statements, or of none.
  virtual absl::Status RunTogether(std::span<const Statement> statements) = 0;

  virtual absl::Status Execute(const std::string& text, const Values& values, const OnRow& on_row, bool keep) = 0;
};

}  // namespace tumble::server
