#pragma once

#include <map>
#include <tuple>

#include "server/admission/bake_key.h"
#include "server/store/bake_folder.h"

namespace tumble::server {

// A stored bake that is the same as a new one up to a checkpoint that it has kept.
struct ReusableBake {
  BakeRecord bake;
  BakeFolder folder;
  KeptCheckpoint checkpoint;
};

// Finds the kept checkpoints of all bakes by their digests. Not thread-safe.
class ReuseIndex {
 public:
  struct Match {
    std::int64_t bake;
    KeptCheckpoint checkpoint;
  };

  // Replaces the checkpoints of the bake with that number.
  void Set(std::int64_t bake, KeptCheckpoints checkpoints);
  bool Has(std::int64_t bake) const { return by_bake_.contains(bake); }

  // Returns the few latest checkpoints up to `last_sample` that fit the history, the latest first.
  std::vector<Match> Find(const History& history, int last_sample, std::int64_t except_bake) const;

 private:
  using Key = std::tuple<std::string, int, std::int64_t>;  // A digest, a sample and a bake's number.

  std::map<std::int64_t, KeptCheckpoints> by_bake_;
  std::map<Key, KeptCheckpoint> by_digest_;
};

}  // namespace tumble::server
