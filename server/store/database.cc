#include "server/store/database.h"

#include <sqlite3.h>

#include <cerrno>
#include <system_error>

#include "proto/common/try.h"
#include "server/store/file.h"

namespace tumble::server {
namespace {

int Bind(sqlite3_stmt* statement, int index, const Database::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text(statement, index, text->data(), static_cast<int>(text->size()), SQLITE_STATIC);
  }
  if (const auto* real = std::get_if<double>(&value)) return sqlite3_bind_double(statement, index, *real);
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return sqlite3_bind_int64(statement, index, *integer);
  const auto& nullable = std::get<std::optional<int>>(value);
  return nullable ? sqlite3_bind_int(statement, index, *nullable) : sqlite3_bind_null(statement, index);
}

}  // namespace

std::int64_t Database::Row::Long() { return sqlite3_column_int64(statement_, column_++); }

std::optional<int> Database::Row::OptionalInt() {
  const bool absent = sqlite3_column_type(statement_, column_) == SQLITE_NULL;
  const int value = Int();
  return absent ? std::nullopt : std::optional(value);
}

double Database::Row::Real() { return sqlite3_column_double(statement_, column_++); }

std::string Database::Row::Text() {
  const unsigned char* text = sqlite3_column_text(statement_, column_);
  return {text, text + sqlite3_column_bytes(statement_, column_++)};
}

absl::StatusOr<Database> Database::Open(const std::string& path) {
  sqlite3* connection = nullptr;
  const int result = sqlite3_open(path.c_str(), &connection);
  Database database;
  database.path_ = path;
  database.connection_.reset(connection, sqlite3_close);
  TUMBLE_TRY(database.Check(result));
  return database;
}

absl::Status Database::Run(const char* sql, std::initializer_list<Value> values,
                           const std::function<void(Row)>& on_row) {
  sqlite3_stmt* prepared = nullptr;
  TUMBLE_TRY(Check(sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr)));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  int index = 0;
  for (const Value& value : values) TUMBLE_TRY(Check(Bind(prepared, ++index, value)));
  errno = 0;
  int result = sqlite3_step(prepared);
  for (; result == SQLITE_ROW; result = sqlite3_step(prepared)) {
    if (on_row) on_row(Row(prepared));
  }
  return Check(result);
}

absl::Status Database::Transaction(const std::function<absl::Status()>& work) {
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

absl::Status Database::Check(int result) const {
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
