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
  return catalog_.WindClock([this](Sql& sql) {
    const Milliseconds now = catalog_.Now();
    const int offered = offers_workers_ ? options_.workers : 0;
    TUMBLE_TRY(
        sql.Run("INSERT INTO servers VALUES ($1, $2, $3, $4, $5) "
                "ON CONFLICT (number) DO UPDATE SET workers = $4, expires_at = $5",
                {number_, HostName(), SolverRevision(), offered,
                 now + static_cast<Milliseconds>(1000 * options_.lease_seconds)}));
    return Count(sql);
  });
}

absl::Status Membership::Count(Sql& sql) {
  return sql.Run(
      "SELECT count(*), sum(workers), max(CASE WHEN number <> $2 THEN workers END) FROM servers WHERE expires_at >= $1",
      {catalog_.Now(), number_}, [this](Sql::Row& row) {
        servers_ = row.Int();
        workers_ = row.Int();
        has_helpers_ = row.Int() > 0;
      });
}

// Another server removes the row, and so knows to look for anything that this one could not release.
absl::Status Membership::Leave() {
  return catalog_.Run("UPDATE servers SET expires_at = 0 WHERE number = $1", {number_}).status();
}

absl::StatusOr<bool> Membership::RemoveExpired() {
  TUMBLE_TRY_ASSIGN(const std::int64_t any,
                    catalog_.Run("DELETE FROM servers WHERE expires_at < $1 AND number <> $2 RETURNING 1",
                                 {catalog_.Now(), number_}));
  return any != 0;
}

}  // namespace tumble::server
