#include "server/jobs/membership.h"

#include <unistd.h>

#include "proto/common/try.h"
#include "tumble/simulation.h"

namespace tumble::server {

std::string HostName() {
  std::array<char, 256> host = {};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

absl::Status Membership::Renew() {
  TUMBLE_TRY(catalog_.WindClock());
  const Milliseconds now = catalog_.Now();
  const auto expires_at = now + static_cast<Milliseconds>(1000 * options_.lease_seconds);
  return catalog_.Read([&](const Queries& queries) {
    TUMBLE_TRY(
        queries.sql().Run("INSERT INTO servers VALUES ($1, $2, $3, $4, $5) ON CONFLICT (number) DO UPDATE SET workers "
                          "= $4, expires_at = $5",
                          {number_, HostName(), SolverRevision(), offers_workers_ ? options_.workers : 0, expires_at}));
    return queries.sql().Run("SELECT count(*), sum(workers) FROM servers WHERE workers > 0 AND expires_at >= $1", {now},
                             [this](Sql::Row& row) {
                               servers_ = row.Int();
                               workers_ = row.Int();
                             });
  });
}

// Another server removes the row, and so knows to look for anything that this one could not release.
absl::Status Membership::Leave() {
  return catalog_.Read([this](const Queries& queries) {
    return queries.sql().Run("UPDATE servers SET expires_at = 0 WHERE number = $1", {number_});
  });
}

absl::StatusOr<bool> Membership::RemoveExpired() {
  const auto remove = [this](const Queries& queries) {
    return queries.sql().Number("DELETE FROM servers WHERE expires_at < $1 AND number <> $2 RETURNING 1",
                                {catalog_.Now(), number_});
  };
  TUMBLE_TRY_ASSIGN(const std::int64_t any, catalog_.Read(remove));
  return any != 0;
}

}  // namespace tumble::server
