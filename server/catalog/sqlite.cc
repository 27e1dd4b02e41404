#include "server/catalog/sqlite.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>
#include <sqlite3.h>

#include <cerrno>
#include <system_error>

#include "proto/common/try.h"
#include "server/store/file.h"

namespace tumble::server {
namespace {

int Bind(sqlite3_stmt* statement, int index, const Sql::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text(statement, index, text->data(), static_cast<int>(text->size()), SQLITE_STATIC);
  }
  if (const auto* real = std::get_if<double>(&value)) return sqlite3_bind_double(statement, index, *real);
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return sqlite3_bind_int64(statement, index, *integer);
  const auto& nullable = std::get<std::optional<int>>(value);
  return nullable ? sqlite3_bind_int(statement, index, *nullable) : sqlite3_bind_null(statement, index);
}

class SqliteRow final : public Sql::Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  std::int64_t Long() override { return sqlite3_column_int64(statement_, column_++); }
  double Real() override { return sqlite3_column_double(statement_, column_++); }

  std::string Text() override {
    const unsigned char* text = sqlite3_column_text(statement_, column_);
    return {text, text + sqlite3_column_bytes(statement_, column_++)};
  }

 private:
  bool NextIsNull() const override { return sqlite3_column_type(statement_, column_) == SQLITE_NULL; }

  sqlite3_stmt* statement_;
  int column_ = 0;
};

void NowInMilliseconds(sqlite3_context* context, int /*count*/, sqlite3_value** /*arguments*/) {
  sqlite3_result_int64(context, *static_cast<const std::int64_t*>(sqlite3_user_data(context)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Sqlite>> Sqlite::Open(const std::string& path) {
  sqlite3* connection = nullptr;
  const int result = sqlite3_open(path.c_str(), &connection);
  std::unique_ptr<Sqlite> database(new Sqlite);
  database->path_ = path;
  database->connection_.reset(connection, sqlite3_close);
  TUMBLE_TRY(database->Check(result));
  TUMBLE_TRY(database->Check(sqlite3_create_function(connection, "now_ms", 0, SQLITE_UTF8, &database->statement_time_,
                                                     NowInMilliseconds, nullptr, nullptr)));
  return database;
}

absl::Status Sqlite::Execute(const std::string& text, const Values& values, const OnRow& on_row, bool keep) {
  const auto kept = statements_.find(text);
  std::shared_ptr<sqlite3_stmt> statement = kept == statements_.end() ? nullptr : kept->second;
  if (statement == nullptr) {
    // SQLite has no row locks, and needs none, since it runs one transaction at a time.
    const std::string own = absl::StrReplaceAll(text, {{"$", "?"}, {" FOR UPDATE", ""}, {" SKIP LOCKED", ""}});
    sqlite3_stmt* prepared = nullptr;
    TUMBLE_TRY(Check(sqlite3_prepare_v2(connection_.get(), own.c_str(), -1, &prepared, nullptr)));
    statement.reset(prepared, sqlite3_finalize);
    if (keep) statements_.emplace(text, statement);
  }
  const absl::Cleanup reset = [&statement] { sqlite3_reset(statement.get()); };
  int index = 0;
  for (const Value& value : values) TUMBLE_TRY(Check(Bind(statement.get(), ++index, value)));
  statement_time_ = absl::ToUnixMillis(absl::Now());
  errno = 0;
  int result = sqlite3_step(statement.get());
  for (; result == SQLITE_ROW; result = sqlite3_step(statement.get())) {
    SqliteRow row(statement.get());
    if (on_row) on_row(row);
  }
  return Check(result);
}

absl::Status Sqlite::RunTogether(std::span<const Statement> statements) {
  return Transaction([&]() -> absl::Status {
    for (const Statement& statement : statements) TUMBLE_TRY(Run(statement.text, statement.values));
    return absl::OkStatus();
  });
}

absl::Status Sqlite::Transaction(const std::function<absl::Status()>& work) {
  const auto roll_back = [this] {
    return sqlite3_get_autocommit(connection_.get()) == 0 ? Run("ROLLBACK") : absl::OkStatus();
  };
  TUMBLE_TRY(roll_back());  // A failure or an exception may have left the previous transaction open.
  TUMBLE_TRY(Run("BEGIN IMMEDIATE"));
  absl::Status status = work();
  if (status.ok()) status = Run("COMMIT");
  status.Update(roll_back());
  return status;
}

absl::Status Sqlite::Check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return absl::OkStatus();
  // SQLITE_FULL covers only ENOSPC in a write. errno is read because a failed commit sets no sqlite3_system_errno().
  const int error = errno;
  const bool no_space = (result == SQLITE_IOERR || result == SQLITE_CANTOPEN) && (error == EDQUOT || error == ENOSPC);
  const std::string message = "cannot use " + path_ + ": " +
                              (no_space ? std::generic_category().message(error) : sqlite3_errmsg(connection_.get()));
  if (result == SQLITE_FULL || no_space) return DiskFull(message);
  if (result == SQLITE_NOMEM) return absl::ResourceExhaustedError(message);
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) return absl::DataLossError(message);
  return absl::UnavailableError(message);
}

}  // namespace tumble::server
