#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "server/store/database.h"
#include "server/store/records.h"

namespace tumble::server {

// The tables of jobs and bakes. A change is whole and on the disk when it returns OK. For one thread at a time.
class Catalog {
 public:
  static constexpr const char* kInMemory = ":memory:";
  static constexpr std::size_t kMostTombstones = 100'000;  // The oldest go first.

  struct Rows {
    std::vector<BakeRecord> bakes;
    std::vector<JobRecord> jobs;
    std::vector<Tombstone> tombstones;  // Oldest first.
    FolderRecord folder;
  };

  struct Change {
    Rows put;  // These are added, or replace the rows with their numbers.
    std::vector<std::int64_t> removed_jobs;
    std::vector<std::int64_t> removed_bakes;  // With their jobs.
  };

  // Fails with kDataLoss if the file is damaged. It opens on a full disk too.
  static absl::StatusOr<Catalog> Open(const std::string& path);

  absl::StatusOr<Rows> Load();
  absl::Status Commit(const Change& change);

 private:
  Catalog(Database database, std::string path) : database_(std::move(database)), path_(std::move(path)) {}

  absl::Status Prepare();
  absl::Status LoadTable(const std::string& name, const std::function<void(Database::Row)>& on_row);

  Database database_;
  std::string path_;
  bool prepared_ = false;
};

}  // namespace tumble::server
