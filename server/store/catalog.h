#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "server/store/database.h"
#include "server/store/records.h"

namespace tumble::server {

// The tables of jobs and bakes. A change is whole and on the disk when it returns OK. For one thread at a time.
class Catalog {
 public:
  struct Rows {
    std::vector<BakeRecord> bakes;
    std::vector<JobRecord> jobs;
  };

  // Makes the tables if they are not there. Fails with kDataLoss if the file is damaged.
  static absl::StatusOr<Catalog> Open(const std::string& path);

  absl::StatusOr<Rows> Load();

  // Adds the rows, or replaces those with their numbers.
  absl::Status Put(const Rows& rows);

  absl::Status RemoveJob(std::int64_t number);

  // With its jobs.
  absl::Status RemoveBake(std::int64_t number);

 private:
  explicit Catalog(Database database) : database_(std::move(database)) {}

  Database database_;
};

}  // namespace tumble::server
