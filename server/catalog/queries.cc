#include "server/catalog/queries.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "proto/common/try.h"
#include "server/catalog/schema.h"
#include "tumble/text.h"

namespace tumble::server {
namespace {

template <class Read>
auto Collect(Sql& sql, const std::string& text, const Sql::Values& values, const Read& read, bool keep = true)
    -> absl::StatusOr<std::vector<std::invoke_result_t<Read, Sql::Row&>>> {
  std::vector<std::invoke_result_t<Read, Sql::Row&>> rows;
  TUMBLE_TRY(sql.Execute(text, values, [&](Sql::Row& row) { rows.push_back(read(row)); }, keep));
  return rows;
}

// A single row is by far the most common case, and gets a statement that stays prepared.
template <class Row>
absl::StatusOr<std::vector<Row>> CollectNumbered(Sql& sql, const std::string& select,
                                                 std::span<const std::int64_t> numbers, Row (*read)(Sql::Row&)) {
  if (numbers.empty()) return std::vector<Row>();
  if (numbers.size() == 1) return Collect(sql, select + " WHERE number = $1", {numbers[0]}, read);
  return Collect(sql, absl::StrCat(select, " WHERE number IN (", absl::StrJoin(numbers, ","), ")"), {}, read, false);
}

}  // namespace

absl::StatusOr<std::vector<Bake>> Queries::Bakes(const std::string& condition, const Sql::Values& values) const {
  return Collect(sql_, absl::StrCat("SELECT ", BakeColumns(), " FROM bakes WHERE ", condition), values, &ReadBake);
}

absl::StatusOr<std::vector<Job>> Queries::Jobs(const std::string& condition, const Sql::Values& values) const {
  return Collect(sql_, absl::StrCat("SELECT ", JobColumns(), " FROM jobs WHERE ", condition), values, &ReadJob);
}

absl::StatusOr<std::vector<JobAndBake>> Queries::JobsAndBakes(const std::string& condition,
                                                              const Sql::Values& values) const {
  const std::string text = absl::StrCat("SELECT ", JobColumns(), ", ", BakeColumns(),
                                        " FROM jobs JOIN bakes ON bakes.number = jobs.bake WHERE ", condition);
  return Collect(sql_, text, values, [](Sql::Row& row) { return JobAndBake{ReadJob(row), ReadBake(row)}; });
}

absl::StatusOr<std::vector<Bake>> Queries::BakesNumbered(std::span<const std::int64_t> numbers) const {
  return CollectNumbered(sql_, absl::StrCat("SELECT ", BakeColumns(), " FROM bakes"), numbers, ReadBake);
}

absl::StatusOr<std::vector<Job>> Queries::JobsNumbered(std::span<const std::int64_t> numbers) const {
  return CollectNumbered(sql_, absl::StrCat("SELECT ", JobColumns(), " FROM jobs"), numbers, ReadJob);
}

absl::StatusOr<std::optional<Tombstone>> Queries::FindTombstone(const std::string& id) const {
  std::optional<Tombstone> found;
  TUMBLE_TRY(sql_.Run("SELECT cause, account FROM tombstones WHERE id = $1", {id},
                      [&](Sql::Row& row) { found = {id, row.Text(), row.Text()}; }));
  return found;
}

absl::StatusOr<Load> Queries::ReadLoad() const {
  Load load;
  TUMBLE_TRY(sql_.Run(R"(SELECT account, sum(jobs), sum(bakes), sum(pending), sum(queued), sum(running), sum(share),
                           sum(bytes), sum(running_bytes), max(claimed_at) FROM totals GROUP BY account)",
                      {}, [&load](Sql::Row& row) {
                        Totals& totals = load.accounts[row.Text()];
                        totals = {row.Long(), row.Long(), row.Long(), row.Long(), row.Long(),
                                  row.Long(), row.Long(), row.Long(), row.Long()};
                        load.all.Add(totals);
                      }));
  return load;
}

std::function<void()> Queries::PrepareEvent(std::int64_t bake, LogLevel level, std::string message) const {
  std::vector<std::string> ids;
  if (IsLogged(level)) {
    sql_.Run("SELECT id FROM jobs WHERE bake = $1 AND ending_code = 0 ORDER BY number DESC LIMIT 100", {bake},
             [&ids](Sql::Row& row) { ids.push_back(row.Text()); })
        .IgnoreError();
  }
  if (ids.empty()) ids.emplace_back();
  return [bake, level, message = std::move(message), ids = std::move(ids)] {
    for (const std::string& id : ids) Log(level, message, {{"job", id}, {"bake", std::to_string(bake)}});
  };
}

absl::Status JobRemovedError(const std::string& id, const std::string& cause) {
  return absl::NotFoundError(absl::StrCat("job ", Quote(id), " ", cause));
}

absl::Status CallEndedError() { return absl::CancelledError("the job's Bake call has ended"); }

}  // namespace tumble::server
