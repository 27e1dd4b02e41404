// The changes of a bake's state that more than one part of the server makes.
#pragma once

#include "server/jobs/bake_store.h"
#include "server/observe/metrics.h"
#include "tumble/scene.h"

namespace tumble::server {

inline constexpr int kMaxCrashes = 3;  // Otherwise a bake that crashes a server would go on to crash every one.

// Returns the record of a new bake of the scene, without a number.
BakeRecord NewBakeRecord(std::string scene_digest, const Scene& expanded);

absl::Status TooManyCrashesError();

// Fails with kFailedPrecondition if the job is pinned to another revision than its bake now has.
absl::Status CheckPin(const JobRecord& job, int revision);

// Ends the bake's work and its lease. `failure` is OK if it has succeeded, and then its record must say so already.
absl::Status FinishBake(Transaction& change, Bake& bake, const absl::Status& failure, BakeStore& store,
                        Metrics& metrics);

// A bake with a result is solved again beside its old files. Any other bake restarts in place.
void StartRepair(Transaction& change, Bake& bake, absl::string_view reason, Metrics& metrics);

// Removes the bakes that `choose` locks and returns, with their jobs and files. `cause` completes the sentence
// "job ID ...". On a full disk it may delete their frames even if it then fails.
using ChooseBakes = absl::FunctionRef<absl::StatusOr<std::vector<Bake*>>(Transaction&)>;
absl::Status RemoveBakes(Backend& backend, const std::string& cause, ChooseBakes choose);

// Removes a job whose Bake call has ended, if it still exists.
absl::Status RemoveAttachedJob(Catalog& catalog, const std::string& id);

}  // namespace tumble::server
