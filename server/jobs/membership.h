#pragma once

#include "server/base/random.h"
#include "server/catalog/catalog.h"
#include "server/jobs/job_options.h"

namespace tumble::server {

std::string HostName();

// This server's row among the catalog's servers. The leases on its bakes, and its attached jobs, last as long as that
// row. Thread-safe.
class Membership {
 public:
  Membership(Catalog& catalog, const JobOptions& options) : catalog_(catalog), options_(options) {}

  // Winds the catalog's clock, renews the row and counts the servers. Call it at least once a second.
  absl::Status Renew();
  absl::Status Count(Sql& sql);

  void OfferWorkers(bool offers) { offers_workers_ = offers; }  // False while it drains or cannot finish a bake.
  absl::Status Leave();

  // Removes the rows of other servers that have expired, and returns whether there were any.
  absl::StatusOr<bool> RemoveExpired();

  std::int64_t number() const { return number_; }
  int servers() const { return servers_; }
  int workers() const { return workers_; }           // Those that all servers offer.
  bool has_helpers() const { return has_helpers_; }  // Whether another server offers any.

 private:
  Catalog& catalog_;
  const JobOptions& options_;
  const std::int64_t number_ = RandomNumber();
  std::atomic<bool> offers_workers_ = true;
  std::atomic<int> servers_ = 0;
  std::atomic<int> workers_ = 0;
  std::atomic<bool> has_helpers_ = false;
};

}  // namespace tumble::server
