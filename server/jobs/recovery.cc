#include "server/jobs/recovery.h"

#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "tumble/simulation.h"

namespace tumble::server {
namespace {

// The server that removes another's row looks for orphans at once. This covers the case that it then dies too.
constexpr auto kOrphanSearchInterval = std::chrono::seconds(10);

// Calls `visit` for each bake that meets the condition, which it must then no longer meet. Other changes have to wait
// for a transaction, so each takes only a few bakes.
absl::Status ChangeEach(Catalog& catalog, const std::string& condition, const Sql::Values& values,
                        absl::FunctionRef<absl::Status(Transaction&, Bake&)> visit) {
  for (bool more = true; more;) {
    TUMBLE_TRY(catalog.Change([&](Transaction& change) -> absl::Status {
      TUMBLE_TRY_ASSIGN(const std::vector<Bake*> bakes, change.LockFree(condition + " LIMIT 100", values));
      for (Bake* bake : bakes) TUMBLE_TRY(visit(change, *bake));
      more = !bakes.empty();
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

// A bake must never mix frames from two solver revisions.
absl::Status RestartUnderThisRevision(Transaction& change, Bake& bake, BakeStore& store) {
  if (bake.HasResult()) {
    bake.repairing = false;
    bake.repair_failure =
        absl::DataLossError(absl::StrCat("only solver revision ", bake.revision, " could repair the bake"));
    ++bake.generation;
    return absl::OkStatus();
  }
  change.LogEvent(bake, LogLevel::kInfo,
                  absl::StrCat("restarting, because no server has solver revision ", bake.revision));
  if (bake.frames > 0 || bake.shipped_frames > 0 || bake.crashes > 0) bake.earlier_revision = bake.revision;
  bake.revision = SolverRevision();
  bake.Rewind();
  bake.crashes = 0;
  bake.suspect = false;
  bake.solve_seconds = 0;
  bake.checksum.clear();
  bake.settled_frame.reset();
  TUMBLE_TRY_ASSIGN(std::vector<Job> pinned,
                    change.Jobs("bake = $1 AND ending_code = 0 AND pinned_revision <> 0", {bake.number}));
  for (Job& job : pinned) job.ending = CheckPin(job, bake.revision);
  TUMBLE_TRY(change.EndJobs(bake, pinned));
  return store.Discard(change, bake, BakeFiles::kOutput);
}

}  // namespace

absl::Status Recovery::Run() {
  TUMBLE_TRY_ASSIGN(const bool expired, membership_.RemoveExpired());
  if (expired || Clock::now() >= next_search_) {
    next_search_ = {};
    TUMBLE_TRY(RemoveOrphanedJobs());
    TUMBLE_TRY(RequeueOrphanedBakes());
    next_search_ = Clock::now() + kOrphanSearchInterval;
  }
  for (const char* extreme : {"min", "max"}) {
    TUMBLE_TRY_ASSIGN(const std::int64_t revision,
                      backend_.catalog->Run(absl::StrCat("SELECT ", extreme, "(revision) FROM bakes WHERE phase = 1")));
    if (revision != 0 && revision != SolverRevision()) TUMBLE_TRY(AdoptRevision(revision));
  }
  return absl::OkStatus();
}

absl::Status Recovery::AdoptRevision(std::int64_t revision) {
  return ChangeEach(
      *backend_.catalog,
      "phase = 1 AND revision = $1 AND NOT EXISTS (SELECT 1 FROM servers WHERE servers.revision = $1)", {revision},
      [this](Transaction& change, Bake& bake) { return RestartUnderThisRevision(change, bake, *backend_.store); });
}

absl::Status Recovery::CountEarlierCrashes() {
  return backend_.catalog->Change([this](Transaction& change) -> absl::Status {
    change.MayDefer();
    TUMBLE_TRY_ASSIGN(const std::vector<Bake*> bakes, change.LockAll("phase = 1 AND crashes > 0", {}));
    for (Bake* bake : bakes) TUMBLE_TRY(CountCrash(change, *bake));
    return absl::OkStatus();
  });
}

absl::Status Recovery::CountCrash(Transaction& change, Bake& bake) {
  change.LogEvent(bake, LogLevel::kWarn,
                  absl::StrCat("the server crashed or was killed while this bake was running (crash ", bake.crashes,
                               "; the bake fails at ", kMaxCrashes, ")"));
  if (bake.crashes < kMaxCrashes || bake.HasResult()) return absl::OkStatus();
  return FinishBake(change, bake, TooManyCrashesError(), *backend_.store, metrics_);
}

absl::Status Recovery::RequeueOrphanedBakes() {
  const auto requeue = [this](Transaction& change, Bake& bake) -> absl::Status {
    bake.Release();
    bake.suspect = bake.crashes > 1;  // In a farm, the first loss of a server is seldom the fault of its bakes.
    change.OnCommit([this] { metrics_.leases_expired.Increment(); });
    TUMBLE_TRY(backend_.store->Measure(change, bake));
    return bake.crashes > 0 && bake.IsPending() ? CountCrash(change, bake) : absl::OkStatus();
  };
  return ChangeEach(*backend_.catalog, "phase >= 2 AND holder NOT IN (SELECT number FROM servers)", {}, requeue);
}

absl::Status Recovery::RemoveOrphanedJobs() const {
  TUMBLE_TRY_ASSIGN(const std::vector<Job> jobs, backend_.catalog->Read([](const Queries& queries) {
    return queries.Jobs("server <> 0 AND server NOT IN (SELECT number FROM servers)");
  }));
  for (const Job& job : jobs) TUMBLE_TRY(RemoveAttachedJob(*backend_.catalog, job.id));
  return absl::OkStatus();
}

}  // namespace tumble::server
