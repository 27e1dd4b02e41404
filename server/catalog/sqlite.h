#pragma once

#include <memory>
#include <unordered_map>

#include "server/catalog/sql.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tumble::server {

// A connection to SQLite. It fails with the status codes that file.h describes. Not thread-safe.
class Sqlite final : public Sql {
 public:
  static constexpr const char* kInMemory = ":memory:";

  static absl::StatusOr<std::unique_ptr<Sqlite>> Open(const std::string& path);

  // Commits the statements that `work` runs if it returns OK, and otherwise rolls them back.
  absl::Status Transaction(const std::function<absl::Status()>& work);

  absl::Status RunTogether(std::span<const Statement> statements) override;
  absl::Status Execute(const std::string& text, const Values& values, const OnRow& on_row, bool keep) override;

 private:
  Sqlite() = default;
  absl::Status Check(int result) const;

  std::string path_;
  std::int64_t statement_time_ = 0;  // What now_ms() returns.
  std::shared_ptr<sqlite3> connection_;
  std::unordered_map<std::string, std::shared_ptr<sqlite3_stmt>> statements_;  // By their text.
};

}  // namespace tumble::server
