#pragma once

#include <memory>
#include <unordered_map>

#include "server/catalog/sql.h"

struct pg_conn;
struct pg_result;

namespace tumble::server {

// A connection to PostgreSQL. A statement fails with an outage if the database is away, does not answer in time or
// cannot write, with kAborted if its transaction should be repeated, and otherwise with kInternal. Not thread-safe.
class Postgres final : public Sql {
 public:
  // Fails with kInvalidArgument unless libpq can read `url`. No message repeats any part of it.
  static absl::Status CheckUrl(const std::string& url);

  // Fails with an outage, whatever the cause.
  static absl::StatusOr<std::unique_ptr<Postgres>> Connect(const std::string& url);

  // Whether the server accepts connections, if not necessarily with these credentials.
  static bool Answers(const std::string& url);

  absl::Status RunTogether(std::span<const Statement> statements) override;  // Only in a transaction.
  absl::Status Execute(const std::string& text, const Values& values, const OnRow& on_row, bool keep) override;

  // Once this is not OK, every statement fails with it.
  const absl::Status& outage() const { return outage_; }
  bool in_transaction() const;
  bool has_failed() const;  // Whether a statement of the current transaction has.

 private:
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  explicit Postgres(pg_conn* connection);
  absl::StatusOr<Result> Await(int sent);
  absl::Status Fail(const std::string& cause);

  const std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::unordered_map<std::string, std::string> prepared_;  // The names of the statements, by their text.
  absl::Status outage_;
};

}  // namespace tumble::server
