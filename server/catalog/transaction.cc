#include "server/catalog/transaction.h"

#include <set>

#include "proto/common/try.h"
#include "server/catalog/schema.h"

namespace tumble::server {
namespace {

std::vector<Bake*> Track(std::vector<Bake> bakes, Delta& delta) {
  std::vector<Bake*> tracked;
  tracked.reserve(bakes.size());
  for (Bake& bake : bakes) {
    const std::int64_t number = bake.number;
    tracked.push_back(&delta.bakes.try_emplace(number, Delta::BakeChange{bake, std::move(bake)}).first->second.after);
  }
  return tracked;
}

}  // namespace

absl::Status Transaction::LockAccount(const std::string& account) {
  return engine_.LockName(sql(), "account " + account);
}

absl::StatusOr<Bake*> Transaction::Lock(std::int64_t number) {
  TUMBLE_TRY_ASSIGN(const std::vector<Bake*> found, LockAll("number = $1", {number}));
  return found.empty() ? nullptr : found[0];
}

absl::StatusOr<std::vector<Bake*>> Transaction::LockAll(const std::string& condition, const Sql::Values& values) {
  TUMBLE_TRY_ASSIGN(std::vector<Bake> bakes, Bakes(condition + " FOR UPDATE", values));
  return Track(std::move(bakes), delta_);
}

absl::StatusOr<std::vector<Bake*>> Transaction::LockFree(const std::string& condition, const Sql::Values& values) {
  TUMBLE_TRY_ASSIGN(std::vector<Bake> bakes, Bakes(condition + " FOR UPDATE SKIP LOCKED", values));
  return Track(std::move(bakes), delta_);
}

Bake& Transaction::Add(Bake bake) {
  Bake& added = delta_.bakes[bake.number].after;
  return added = std::move(bake);
}

void Transaction::SetKept(Bake& bake, KeptCheckpoints kept) {
  if (!bake.has_kept && kept.empty()) return;
  bake.has_kept = !kept.empty();
  delta_.bakes.at(bake.number).kept = std::move(kept);
}

absl::StatusOr<Job> Transaction::AddJob(Bake& bake, Job job) {
  if (job.number == 0) {
    TUMBLE_TRY_ASSIGN(job.number, engine_.NextNumber(sql(), Sequence::kJobs));
  }
  job.bake = bake.number;
  job.account = bake.account;
  bake.demand.Add(job);
  return delta_.added_jobs.emplace_back(std::move(job));
}

absl::Status Transaction::EndJobs(Bake& bake, std::span<const Job> jobs) {
  delta_.ended_jobs.insert(delta_.ended_jobs.end(), jobs.begin(), jobs.end());
  return Recount(bake, jobs, false);
}

absl::Status Transaction::RemoveJob(Bake& bake, Job job, const std::string& cause) {
  TUMBLE_TRY(Recount(bake, {&job, 1}, true));
  Erase(std::move(job), cause);
  return absl::OkStatus();
}

absl::Status Transaction::Remove(Bake& bake, const std::string& cause) {
  TUMBLE_TRY_ASSIGN(std::vector<Job> jobs, Jobs("bake = $1", {bake.number}));
  for (Job& job : jobs) Erase(std::move(job), cause);
  delta_.bakes.at(bake.number).removed = true;
  return absl::OkStatus();
}

void Transaction::Erase(Job job, const std::string& cause) {
  if (!cause.empty()) AddTombstone({job.id, cause, job.account});
  job.ending = cause.empty() ? CallEndedError() : JobRemovedError(job.id, cause);
  delta_.removed_jobs.push_back(std::move(job));
}

absl::Status Transaction::Recount(Bake& bake, std::span<const Job> changed, bool removed) {
  TUMBLE_TRY_ASSIGN(const std::vector<Job> stored, Jobs("bake = $1", {bake.number}));
  std::set<std::int64_t> numbers;
  bake.demand = {};
  for (const Job& job : changed) {
    numbers.insert(job.number);
    if (!removed) bake.demand.Add(job);
  }
  for (const Job& job : stored) {
    if (!numbers.contains(job.number)) bake.demand.Add(job);
  }
  return absl::OkStatus();
}

absl::Status Transaction::Write() {
  for (auto& [number, change] : delta_.bakes) change.after.Derive(now_);
  for (auto entry = delta_.bakes.begin(); entry != delta_.bakes.end();) {
    Delta::BakeChange& change = entry->second;
    if (change.removed || change.kept || change.before != change.after) {
      ++change.after.version;
      ++entry;
    } else {
      unchanged_.insert(delta_.bakes.extract(entry++));
    }
  }
  std::vector<Sql::Statement> statements;
  TUMBLE_TRY(ForEachStatement(delta_, now_, [&statements](Sql::Statement statement) {
    statements.push_back(std::move(statement));
    return absl::OkStatus();
  }));
  if (statements.empty()) return absl::OkStatus();
  TUMBLE_TRY(engine_.Persist(delta_, now_));
  return sql().RunTogether(statements);
}

}  // namespace tumble::server
