#pragma once

#include <functional>
#include <span>

#include "server/catalog/rows.h"
#include "server/catalog/sql.h"
#include "server/observe/log.h"

namespace tumble::server {

// Reads the catalog through one connection. Each `condition` is the SQL that follows WHERE.
class Queries {
 public:
  explicit Queries(Sql& sql) : sql_(sql) {}

  absl::StatusOr<std::vector<Bake>> Bakes(const std::string& condition, const Sql::Values& values = {}) const;
  absl::StatusOr<std::vector<Job>> Jobs(const std::string& condition, const Sql::Values& values = {}) const;
  absl::StatusOr<std::vector<JobAndBake>> JobsAndBakes(const std::string& condition, const Sql::Values& values) const;

  // These leave out any row that does not exist.
  absl::StatusOr<std::vector<Bake>> BakesNumbered(std::span<const std::int64_t> numbers) const;
  absl::StatusOr<std::vector<Job>> JobsNumbered(std::span<const std::int64_t> numbers) const;

  absl::StatusOr<std::optional<Tombstone>> FindTombstone(const std::string& id) const;
  absl::StatusOr<Load> ReadLoad() const;

  // Returns a function that logs the message once for each of the bake's jobs, so that searching the log for a job's id
  // finds every event.
  std::function<void()> PrepareEvent(std::int64_t bake, LogLevel level, std::string message) const;

  Sql& sql() const { return sql_; }

 private:
  Sql& sql_;
};

absl::Status JobRemovedError(const std::string& id, const std::string& cause);
absl::Status CallEndedError();  // What other streams of an attached job end with.

}  // namespace tumble::server
