#pragma once

#include "server/admission/bake_key.h"
#include "server/catalog/queries.h"

namespace tumble::server {

// A stored bake that is the same as a new one up to a checkpoint that it has kept.
struct ReusableBake {
  BakeRecord bake;
  KeptCheckpoint checkpoint;
};

// Returns the few latest checkpoints up to `last_sample` that fit the bake's history, the latest first. They are those
// of other bakes of its account.
absl::StatusOr<std::vector<ReusableBake>> FindReusable(const Queries& queries, const BakeRecord& bake,
                                                       const History& history, int last_sample);

}  // namespace tumble::server
