#include "server/jobs/reuse_index.h"

#include <ranges>

namespace tumble::server {

void ReuseIndex::Set(std::int64_t bake, KeptCheckpoints checkpoints) {
  if (const auto old = by_bake_.extract(bake)) {
    for (const KeptCheckpoint& kept : old.mapped()) by_digest_.erase({kept.digest, kept.sample, bake});
  }
  for (const KeptCheckpoint& kept : checkpoints) by_digest_[{kept.digest, kept.sample, bake}] = kept;
  if (!checkpoints.empty()) by_bake_.emplace(bake, std::move(checkpoints));
}

std::vector<ReuseIndex::Match> ReuseIndex::Find(const History& history, int last_sample,
                                                std::int64_t except_bake) const {
  constexpr std::size_t kMaxMatches = 8;  // All but the first are needed only if files are damaged or deleted.
  std::vector<Match> matches;
  for (const auto& [first_sample, digest] : std::views::reverse(history)) {
    if (first_sample > last_sample) continue;
    const auto begin = by_digest_.lower_bound({digest, first_sample, 0});
    for (auto entry = by_digest_.upper_bound({digest, last_sample, INT64_MAX}); entry != begin;) {
      const std::int64_t bake = std::get<2>((--entry)->first);
      if (bake != except_bake) matches.push_back({bake, entry->second});
      if (matches.size() == kMaxMatches) return matches;
    }
    last_sample = first_sample - 1;
  }
  return matches;
}

}  // namespace tumble::server
