#include "server/farm/postgres.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <cstdlib>

#include "proto/common/try.h"
#include "server/base/outage.h"
#include "server/observe/log.h"

namespace tumble::server {
namespace {

// A database that has frozen enforces no timeout of its own, so this one is a little longer than statement_timeout.
constexpr auto kAnswerTimeout = std::chrono::seconds(12);

// From the catalog pg_type.
constexpr Oid kBigint = 20;
constexpr Oid kText = 25;
constexpr Oid kDouble = 701;

// The URL comes last, so that it may override the others.
constexpr std::array<const char*, 7> kKeywords = {"connect_timeout",
                                                  "tcp_user_timeout",
                                                  "target_session_attrs",
                                                  "fallback_application_name",
                                                  "client_encoding",
                                                  "dbname",
                                                  nullptr};

std::array<const char*, 7> SettingsFor(const std::string& url) {
  return {"5", "10000", "read-write", "tumble-server", "UTF8", url.c_str(), nullptr};
}

// A server that freezes in a transaction must not keep its locks for long. Every statement is written for an index. A
// queue fills and empties faster than it is analysed, so by its statistics the planner would often read whole tables.
constexpr const char* kSessionSettings = R"(
  SET search_path = tumble; SET default_transaction_isolation = 'read committed'; SET extra_float_digits = 3;
  SET idle_in_transaction_session_timeout = '5s'; SET statement_timeout = '10s'; SET tcp_user_timeout = '10s';
  SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET enable_hashjoin = off;
  SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan; SET jit = off;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off')";

std::string FirstLine(const char* message) {
  const std::string text = message == nullptr ? "" : message;
  return text.substr(0, text.find('\n'));
}

// Text is stored with C escapes, because PostgreSQL's text holds no NUL, nor anything outside the database's encoding.
class PostgresRow final : public Sql::Row {
 public:
  PostgresRow(const PGresult* result, int row) : result_(result), row_(row) {}

  std::int64_t Long() override { return std::strtoll(Next(), nullptr, 10); }
  double Real() override { return std::strtod(Next(), nullptr); }

  std::string Text() override {
    const char* stored = Next();
    std::string text;
    return absl::CUnescape(stored, &text) ? text : stored;
  }

 private:
  bool NextIsNull() const override { return PQgetisnull(result_, row_, column_) != 0; }
  const char* Next() { return PQgetvalue(result_, row_, column_++); }

  const PGresult* result_;
  int row_;
  int column_ = 0;
};

struct Parameters {
  explicit Parameters(const Sql::Values& values) {
    texts.reserve(values.size());
    for (const Sql::Value& value : values) {
      if (const auto* text = std::get_if<std::string>(&value)) {
        Add(kText, absl::CEscape(*text));
      } else if (const auto* real = std::get_if<double>(&value)) {
        Add(kDouble, absl::StrFormat("%.17g", *real));
      } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
        Add(kBigint, absl::StrCat(*integer));
      } else {
        const auto& nullable = std::get<std::optional<int>>(value);
        Add(kBigint, absl::StrCat(nullable.value_or(0)));
        if (!nullable) pointers.back() = nullptr;
      }
    }
  }

  void Add(Oid type, std::string text) {
    types.push_back(type);
    pointers.push_back(texts.emplace_back(std::move(text)).c_str());
  }

  std::vector<Oid> types;
  std::vector<std::string> texts;
  std::vector<const char*> pointers;
};

// By the appendix "PostgreSQL Error Codes": connections, resources, the operator, the system, a standby after a
// failover, a session that idled in a transaction, and a lock that took too long.
bool IsOutageState(const std::string& state) {
  return state.empty() || std::ranges::any_of(std::array{"08", "53", "57", "58", "25006", "25P03", "55P03"},
                                              [&state](const char* prefix) { return state.starts_with(prefix); });
}

}  // namespace

Postgres::Postgres(pg_conn* connection) : connection_(connection, PQfinish) {}

absl::Status Postgres::CheckUrl(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parsed(PQconninfoParse(url.c_str(), nullptr),
                                                                              PQconninfoFree);
  // libpq would take the rest of a password with a plain @ or / for the host, the port or the database, and quote it.
  const std::size_t at = url.rfind('@', url.find('?', url.find('@')));
  const bool misread = at != std::string::npos && url.find_first_of("@/", url.find("//") + 2) < at;
  if (parsed != nullptr && !misread && (url.starts_with("postgres://") || url.starts_with("postgresql://"))) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "--database: is not a URL such as postgres://USER:PASSWORD@HOST:5432/NAME; in the password, write @ as %40, / as "
      "%2F and % as %25");
}

bool Postgres::Answers(const std::string& url) {
  return PQpingParams(kKeywords.data(), SettingsFor(url).data(), 1) == PQPING_OK;
}

absl::StatusOr<std::unique_ptr<Postgres>> Postgres::Connect(const std::string& url) {
  std::unique_ptr<Postgres> database(new Postgres(PQconnectdbParams(kKeywords.data(), SettingsFor(url).data(), 1)));
  PGconn* connection = database->connection_.get();
  if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0) {
    return database->Fail(FirstLine(PQerrorMessage(connection)));
  }
  const auto log = [](void*, const char* notice) { Log(LogLevel::kDebug, "PostgreSQL: " + FirstLine(notice)); };
  PQsetNoticeProcessor(connection, log, nullptr);
  TUMBLE_TRY(database->Await(PQsendQuery(connection, kSessionSettings)).status());
  return database;
}

bool Postgres::in_transaction() const { return PQtransactionStatus(connection_.get()) != PQTRANS_IDLE; }

bool Postgres::has_failed() const { return PQtransactionStatus(connection_.get()) == PQTRANS_INERROR; }

absl::Status Postgres::Fail(const std::string& cause) {
  return outage_ = Outage("the database is not available: " + cause);
}

// Returns the last result of the query that has just been sent.
absl::StatusOr<Postgres::Result> Postgres::Await(int sent) {
  PGconn* connection = connection_.get();
  const Clock::time_point deadline = Clock::now() + kAnswerTimeout;
  Result last(nullptr, PQclear);
  while (true) {
    const int unsent = sent == 0 ? -1 : PQflush(connection);
    if (unsent < 0) return Fail(FirstLine(PQerrorMessage(connection)));
    if (unsent == 0 && PQisBusy(connection) == 0) {
      PGresult* next = PQgetResult(connection);
      if (next == nullptr) break;
      last.reset(next);
      continue;
    }
    pollfd socket = {PQsocket(connection), static_cast<std::int16_t>(unsent == 0 ? POLLIN : POLLIN | POLLOUT), 0};
    const auto left = std::max<std::int64_t>(0, (deadline - Clock::now()) / std::chrono::milliseconds(1));
    if (poll(&socket, 1, static_cast<int>(left)) == 0)
      return Fail(absl::StrCat("no answer in ", kAnswerTimeout.count(), " s"));
    sent = PQconsumeInput(connection);
  }
  if (PQresultStatus(last.get()) == PGRES_COMMAND_OK || PQresultStatus(last.get()) == PGRES_TUPLES_OK) return last;
  const std::string state = FirstLine(PQresultErrorField(last.get(), PG_DIAG_SQLSTATE));
  const std::string message = FirstLine(PQresultErrorMessage(last.get()));
  if (IsOutageState(state) || PQstatus(connection) != CONNECTION_OK) return Fail(message);
  // The section "Serialization Failure Handling" names these: a serialisation failure, a deadlock and a unique key.
  const bool repeat = state == "40001" || state == "40P01" || state == "23505";
  return absl::Status(repeat ? absl::StatusCode::kAborted : absl::StatusCode::kInternal,
                      "the database refused a statement: " + message);
}

absl::Status Postgres::Execute(const std::string& text, const Values& values, const OnRow& on_row, bool keep) {
  TUMBLE_TRY(outage_);
  PGconn* connection = connection_.get();
  const Parameters parameters(values);
  const auto count = static_cast<int>(values.size());
  if (keep && !prepared_.contains(text)) {
    const std::string name = absl::StrCat("s", prepared_.size());
    TUMBLE_TRY(Await(PQsendPrepare(connection, name.c_str(), text.c_str(), count, parameters.types.data())).status());
    prepared_[text] = name;
  }
  const char* const* pointers = parameters.pointers.data();
  const int sent =
      keep ? PQsendQueryPrepared(connection, prepared_[text].c_str(), count, pointers, nullptr, nullptr, 0)
           : PQsendQueryParams(connection, text.c_str(), count, parameters.types.data(), pointers, nullptr, nullptr, 0);
  TUMBLE_TRY_ASSIGN(const Result result, Await(sent));
  for (int index = 0; on_row && index < PQntuples(result.get()); ++index) {
    PostgresRow row(result.get(), index);
    on_row(row);
  }
  return absl::OkStatus();
}

absl::Status Postgres::RunTogether(std::span<const Statement> statements) {
  TUMBLE_ASSERT(in_transaction());
  for (const Statement& statement : statements) TUMBLE_TRY(Run(statement.text, statement.values));
  return absl::OkStatus();
}

}  // namespace tumble::server
