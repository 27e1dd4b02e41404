#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace tumble::server {

// A connection to SQLite. It fails with the status codes that file.h describes. Not thread-safe.
class Database {
 public:
  using Value = std::variant<std::int64_t, std::optional<int>, double, std::string>;  // An empty optional is NULL.

  // Reads a result's columns from left to right.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

    std::int64_t Long();
    int Int() { return static_cast<int>(Long()); }
    std::optional<int> OptionalInt();
    double Real();
    std::string Text();

   private:
    sqlite3_stmt* statement_;
    int column_ = 0;
  };

  static absl::StatusOr<Database> Open(const std::string& path);

  // Runs one statement, with `values` bound to its parameters, and calls `on_row` for each row of the result.
  absl::Status Run(const char* sql, std::initializer_list<Value> values = {},
                   const std::function<void(Row)>& on_row = nullptr);

  // Commits the statements that `work` runs if it returns OK, and otherwise rolls them back.
  absl::Status Transaction(const std::function<absl::Status()>& work);

 private:
  absl::Status Check(int result) const;

  std::string path_;
  std::shared_ptr<sqlite3> connection_;
};

}  // namespace tumble::server
