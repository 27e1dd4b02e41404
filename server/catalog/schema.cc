#include "server/catalog/schema.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <array>

#include "proto/common/try.h"
#include "server/store/file.h"

namespace tumble::server {
namespace {

// Each account's totals are spread over this many rows, so that its transactions seldom wait for each other.
constexpr int kTotalsShards = 16;

constexpr int kDiskFullCode = 256;  // Added to a status code, to keep what IsDiskFull() says.

// The first column is the primary key. A status takes two columns.
template <class Visit>
void VisitColumns(Bake& bake, const Visit& visit) {
  visit("number", bake.number);
  visit("account", bake.account);
  visit("scene_digest", bake.scene_digest);
  visit("revision", bake.revision);
  visit("earlier_revision", bake.earlier_revision);
  visit("body_count", bake.body_count);
  visit("frame_count", bake.frame_count);
  visit("first_frame", bake.first_frame);
  visit("state", bake.state);
  visit("frames", bake.frames);
  visit("solve_seconds", bake.solve_seconds);
  visit("crashes", bake.crashes);
  visit("failure", bake.failure);
  visit("checksum", bake.checksum);
  visit("settled_frame", bake.settled_frame);
  visit("used_at", bake.used_at);
  visit("version", bake.version);
  visit("job_count", bake.demand.jobs);
  visit("attached_jobs", bake.demand.attached_jobs);
  visit("live_jobs", bake.demand.live_jobs);
  visit("priority", bake.demand.priority);
  visit("threads", bake.demand.threads);
  visit("first_job", bake.demand.first_job);
  visit("first_job_at", bake.demand.first_job_at);
  visit("scene_bytes", bake.usage.scene);
  visit("output_bytes", bake.usage.output);
  visit("repair_bytes", bake.usage.repair);
  visit("has_kept", bake.has_kept);
  visit("phase", bake.phase);
  visit("holder", bake.holder);
  visit("token", bake.token);
  visit("ready_at", bake.ready_at);
  visit("memory_needed", bake.memory_needed);
  visit("suspect", bake.suspect);
  visit("retries", bake.retries);
  visit("retry_cause", bake.retry_cause);
  visit("interruptions", bake.interruptions);
  visit("limit_error", bake.limit_error);
  visit("running_frames", bake.running_frames);
  visit("running_seconds", bake.running_seconds);
  visit("reused_frames", bake.reused_frames);
  visit("generation", bake.generation);
  visit("shipped_frames", bake.shipped_frames);
  visit("shipped_breaks", bake.shipped_breaks);
  visit("read_until", bake.read_until);
  visit("scene_damaged", bake.scene_damaged);
  visit("run_damaged", bake.run_damaged);
  visit("repairing", bake.repairing);
  visit("repair_failure", bake.repair_failure);
  visit("retrying", bake.retrying);
  visit("idle_since", bake.idle_since);
  visit("evictable", bake.evictable);
}

template <class Visit>
void VisitColumns(Job& job, const Visit& visit) {
  visit("number", job.number);
  visit("id", job.id);
  visit("bake", job.bake);
  visit("account", job.account);
  visit("owner", job.owner);
  visit("request_id", job.request_id);
  visit("label", job.label);
  visit("priority", job.priority);
  visit("threads", job.threads);
  visit("pinned_revision", job.pinned_revision);
  visit("cached", job.cached);
  visit("ending", job.ending);
  visit("created_at", job.created_at);
  visit("server", job.server);
}

constexpr std::array kOtherTablesAndIndices = {
    "CREATE INDEX bakes_by_scene ON bakes (scene_digest)",
    "CREATE INDEX queue ON bakes (revision, account, suspect, priority DESC, retrying, first_job) WHERE phase = 1",
    "CREATE INDEX queue_by_age ON bakes (first_job_at) WHERE phase = 1 AND first_job_at > 0",
    "CREATE INDEX held_bakes ON bakes (holder) WHERE phase >= 2",
    "CREATE INDEX idle_bakes ON bakes (idle_since) WHERE idle_since >= 0",
    "CREATE INDEX evictable_bakes ON bakes (idle_since) WHERE evictable = 1",
    "CREATE UNIQUE INDEX jobs_by_id ON jobs (id)",
    "CREATE UNIQUE INDEX jobs_by_request_id ON jobs (request_id, account) WHERE request_id <> ''",
    "CREATE INDEX jobs_by_bake ON jobs (bake, number)",
    "CREATE INDEX jobs_by_account ON jobs (account, number)",
    "CREATE INDEX attached_jobs ON jobs (server) WHERE server <> 0",
    "CREATE TABLE tombstones (id TEXT PRIMARY KEY, cause TEXT, account TEXT, number BIGINT)",
    "CREATE INDEX tombstones_by_age ON tombstones (number)",
    "CREATE TABLE kept (bake BIGINT, sample BIGINT, base BIGINT, log_bytes BIGINT, digest TEXT, bytes BIGINT)",
    "CREATE INDEX kept_by_bake ON kept (bake)",
    "CREATE INDEX kept_by_digest ON kept (digest, sample)",
    R"(CREATE TABLE totals (account TEXT, shard BIGINT, jobs BIGINT, bakes BIGINT, pending BIGINT, queued BIGINT,
       running BIGINT, share BIGINT, bytes BIGINT, running_bytes BIGINT, claimed_at BIGINT,
       PRIMARY KEY (account, shard)))",
    "CREATE TABLE servers (number BIGINT PRIMARY KEY, host TEXT, revision BIGINT, workers BIGINT, expires_at BIGINT)",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value BIGINT)",
    "CREATE TABLE clock (reading BIGINT, read_at BIGINT)",
};

constexpr const char* kAddToTotals = R"(INSERT INTO totals VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
  ON CONFLICT (account, shard) DO UPDATE SET jobs = totals.jobs + $3, bakes = totals.bakes + $4,
    pending = totals.pending + $5, queued = totals.queued + $6, running = totals.running + $7,
    share = totals.share + $8, bytes = totals.bytes + $9, running_bytes = totals.running_bytes + $10,
    claimed_at = CASE WHEN $11 > 0 THEN $11 ELSE totals.claimed_at END)";

// The statements for one kind of row. Both `insert` and `update` take ValuesOf() it.
struct Table {
  std::string create;
  std::string columns;
  std::string insert;
  std::string update;
};

template <class Row>
Table DescribeTable(const std::string& table) {
  std::vector<std::string> definitions;
  std::vector<std::string> columns;
  std::vector<std::string> parameters;
  std::vector<std::string> assignments;
  const auto add = [&](const std::string& name, const char* type) {
    definitions.push_back(absl::StrCat(name, " ", type, columns.empty() ? " PRIMARY KEY" : ""));
    parameters.push_back(absl::StrCat("$", columns.size() + 1));
    if (!columns.empty()) assignments.push_back(name + " = " + parameters.back());
    columns.push_back(table + "." + name);
  };
  Row row;
  VisitColumns(row, [&]<class Field>(const std::string& name, const Field&) {
    if (std::is_same_v<Field, absl::Status>) add(name + "_code", "BIGINT");
    const bool text = std::is_same_v<Field, absl::Status> || std::is_same_v<Field, std::string>;
    add(name, text ? "TEXT" : std::is_same_v<Field, double> ? "DOUBLE PRECISION" : "BIGINT");
  });
  return {absl::StrCat("CREATE TABLE ", table, " (", absl::StrJoin(definitions, ", "), ")"),
          absl::StrJoin(columns, ", "),
          absl::StrCat("INSERT INTO ", table, " VALUES (", absl::StrJoin(parameters, ", "), ")"),
          absl::StrCat("UPDATE ", table, " SET ", absl::StrJoin(assignments, ", "), " WHERE number = $1")};
}

const Table& BakesTable() {
  static const Table table = DescribeTable<Bake>("bakes");
  return table;
}

const Table& JobsTable() {
  static const Table table = DescribeTable<Job>("jobs");
  return table;
}

template <class Row>
Sql::Values ValuesOf(Row row) {
  Sql::Values values;
  VisitColumns(row, [&values]<class Field>(const char*, Field& field) {
    if constexpr (std::is_same_v<Field, absl::Status>) {
      values.emplace_back(field.raw_code() + (IsDiskFull(field) ? kDiskFullCode : 0));
      values.emplace_back(std::string(field.message()));
    } else if constexpr (std::is_integral_v<Field> || std::is_enum_v<Field>) {
      values.emplace_back(static_cast<std::int64_t>(field));
    } else {
      values.emplace_back(std::move(field));
    }
  });
  return values;
}

template <class Row>
Row ReadColumns(Sql::Row& source) {
  Row row;
  VisitColumns(row, [&source]<class Field>(const char*, Field& field) {
    if constexpr (std::is_same_v<Field, absl::Status>) {
      const int stored = source.Int();
      const auto code = static_cast<absl::StatusCode>(stored % kDiskFullCode);
      field = stored >= kDiskFullCode ? DiskFull(source.Text(), code) : absl::Status(code, source.Text());
    } else if constexpr (std::is_same_v<Field, std::string>) {
      field = source.Text();
    } else if constexpr (std::is_same_v<Field, double>) {
      field = source.Real();
    } else if constexpr (std::is_same_v<Field, std::optional<int>>) {
      field = source.OptionalInt();
    } else {
      field = static_cast<Field>(source.Long());
    }
  });
  return row;
}

absl::Status ForBakeStatements(const Delta::BakeChange& change, TakeStatement take) {
  const std::int64_t number = change.after.number;
  if (change.before && (change.removed || change.kept))
    TUMBLE_TRY(take({"DELETE FROM kept WHERE bake = $1", {number}}));
  if (change.removed) return take({"DELETE FROM bakes WHERE number = $1", {number}});
  TUMBLE_TRY(take({change.before ? BakesTable().update : BakesTable().insert, ValuesOf(change.after)}));
  for (const KeptCheckpoint& kept : change.kept.value_or(KeptCheckpoints())) {
    TUMBLE_TRY(take({"INSERT INTO kept VALUES ($1, $2, $3, $4, $5, $6)",
                     {number, kept.sample, kept.base, kept.log_bytes, kept.digest, kept.bytes}}));
  }
  return absl::OkStatus();
}

// Every transaction locks these rows last and in the same order, so they cause no deadlock.
absl::Status ForTotalsStatements(const Delta& delta, Milliseconds now, TakeStatement take) {
  std::map<std::pair<std::string, std::int64_t>, Totals> shards;
  for (const auto& [number, change] : delta.bakes) {
    Totals& sum = shards[{change.after.account, number % kTotalsShards}];
    if (change.before) sum.Add(Totals::Of(*change.before), -1);
    if (!change.removed) sum.Add(Totals::Of(change.after));
    if (change.before && !change.before->IsHeld() && change.after.IsHeld()) sum.claimed_at = now;
  }
  for (const auto& [key, sum] : shards) {
    if (sum == Totals()) continue;
    TUMBLE_TRY(take({kAddToTotals,
                     {key.first, key.second, sum.jobs, sum.bakes, sum.pending, sum.queued, sum.running, sum.share,
                      sum.bytes, sum.running_bytes, sum.claimed_at}}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CreateSchema(Sql& sql, Milliseconds clock) {
  TUMBLE_TRY(sql.RunOnce(BakesTable().create));
  TUMBLE_TRY(sql.RunOnce(JobsTable().create));
  for (const char* statement : kOtherTablesAndIndices) TUMBLE_TRY(sql.RunOnce(statement));
  return sql.RunOnce("INSERT INTO clock VALUES ($1, now_ms())", {clock});
}

const std::string& BakeColumns() { return BakesTable().columns; }
const std::string& JobColumns() { return JobsTable().columns; }
Bake ReadBake(Sql::Row& row) { return ReadColumns<Bake>(row); }
Job ReadJob(Sql::Row& row) { return ReadColumns<Job>(row); }
KeptCheckpoint ReadKeptCheckpoint(Sql::Row& row) { return {row.Int(), row.Int(), row.Long(), row.Text(), row.Long()}; }

absl::Status ForEachStatement(const Delta& delta, Milliseconds now, TakeStatement take) {
  for (const auto& [number, change] : delta.bakes) TUMBLE_TRY(ForBakeStatements(change, take));
  for (const Job& job : delta.added_jobs) TUMBLE_TRY(take({JobsTable().insert, ValuesOf(job)}));
  for (const Job& job : delta.ended_jobs) TUMBLE_TRY(take({JobsTable().update, ValuesOf(job)}));
  for (const Job& job : delta.removed_jobs) TUMBLE_TRY(take({"DELETE FROM jobs WHERE number = $1", {job.number}}));
  for (const auto& [id, cause, account] : delta.tombstones) {
    TUMBLE_TRY(
        take({R"(INSERT INTO tombstones VALUES ($1, $2, $3, (SELECT coalesce(max(number), 0) + 1 FROM tombstones))
                             ON CONFLICT (id) DO UPDATE SET cause = $2)",
              {id, cause, account}}));
  }
  return ForTotalsStatements(delta, now, take);
}

}  // namespace tumble::server
