#include "server/jobs/reuse.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <ranges>

#include "proto/common/try.h"
#include "server/catalog/schema.h"

namespace tumble::server {

absl::StatusOr<std::vector<ReusableBake>> FindReusable(const Queries& queries, const BakeRecord& bake,
                                                       const History& history, int last_sample) {
  constexpr std::size_t kMaxMatches = 8;  // All but the first are needed only if files are damaged or deleted.
  constexpr std::size_t kDigestsPerQuery = 500;
  std::vector<std::string> spans;  // Each digest, which is hexadecimal, with the samples at which it holds.
  for (const auto& [first_sample, digest] : std::views::reverse(history)) {
    if (first_sample > last_sample) continue;
    spans.push_back(absl::StrCat("('", digest, "',", first_sample, ",", last_sample, ")"));
    last_sample = first_sample - 1;
  }
  std::vector<ReusableBake> found;
  for (std::size_t first = 0; first < spans.size() && found.size() < kMaxMatches; first += kDigestsPerQuery) {
    const auto batch = std::span(spans).subspan(first, std::min(kDigestsPerQuery, spans.size() - first));
    const std::string text = absl::StrCat(
        "WITH spans (digest, low, high) AS (VALUES ", absl::StrJoin(batch, ","), ") SELECT ", BakeColumns(),
        R"(, sample, base, log_bytes, kept.digest, bytes FROM spans CROSS JOIN kept CROSS JOIN bakes
           WHERE kept.digest = spans.digest AND sample BETWEEN low AND high AND number = kept.bake
             AND number <> $1 AND account = $2 AND body_count = $3 ORDER BY sample DESC, number DESC LIMIT )",
        kMaxMatches - found.size());
    TUMBLE_TRY(queries.sql().RunOnce(text, {bake.number, bake.account, bake.body_count}, [&found](Sql::Row& row) {
      found.push_back({ReadBake(row), ReadKeptCheckpoint(row)});
    }));
  }
  return found;
}

}  // namespace tumble::server
