#pragma once

#include "server/jobs/membership.h"
#include "server/jobs/transitions.h"

namespace tumble::server {

// Takes over the work of servers that are gone: they crashed, fell silent or were upgraded. Not thread-safe.
class Recovery {
 public:
  Recovery(Backend& backend, Membership& membership, Metrics& metrics)
      : backend_(backend), membership_(membership), metrics_(metrics) {}

  // For a data folder, whose previous server ended with this one's start. Call it once, after the first Run().
  absl::Status CountEarlierCrashes();

  absl::Status Run();  // Call it every few seconds.

 private:
  absl::Status CountCrash(Transaction& change, Bake& bake);
  absl::Status RequeueOrphanedBakes();
  absl::Status RemoveOrphanedJobs() const;
  absl::Status AdoptRevision(std::int64_t revision);

  Backend& backend_;
  Membership& membership_;
  Metrics& metrics_;
  Clock::time_point next_search_;
};

}  // namespace tumble::server
