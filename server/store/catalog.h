#pragma once

#include <utility>
#include <vector>

#include "server/store/database.h"
#include "server/store/records.h"

namespace tumble::server {

// The SQLite database of jobs and bakes. Not thread-safe.
class Catalog {
 public:
  static constexpr const char* kInMemory = ":memory:";
  static constexpr int kMaxTombstones = 100'000;  // Beyond this, the oldest are deleted.

  struct Rows {
    std::vector<BakeRecord> bakes;
    std::vector<JobRecord> jobs;
    std::vector<Tombstone> tombstones;  // Oldest first.
    FolderRecord folder;
  };

  struct Change {
    Rows put;  // Rows to add. Each replaces any row with the same number.
    std::vector<std::int64_t> removed_jobs;
    std::vector<std::int64_t> removed_bakes;  // Their jobs are removed too.
  };

  // Fails with kDataLoss if the file is damaged. Succeeds even if the disk is full.
  static absl::StatusOr<Catalog> Open(const std::string& path);

  absl::StatusOr<Rows> Load();
  absl::Status Commit(const Change& change);  // Atomic. The change is on disk when this returns OK.

 private:
  Catalog(Database database, std::string path) : database_(std::move(database)), path_(std::move(path)) {}

  absl::Status CreateTables();
  absl::Status LoadTable(const std::string& name, const std::function<void(Database::Row)>& on_row);

  Database database_;
  std::string path_;
  bool tables_created_ = false;
};

}  // namespace tumble::server
