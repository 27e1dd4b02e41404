#pragma once

#include <utility>
#include <vector>

#include "server/catalog/sqlite.h"
#include "server/store/records.h"

namespace tumble::server {

inline constexpr int kMaxTombstones = 100'000;  // Beyond this, the oldest are deleted.

// jobs.sqlite, in which a data folder keeps its jobs and bakes. Not thread-safe.
class CatalogFile {
 public:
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
  static absl::StatusOr<CatalogFile> Open(const std::string& path);

  absl::StatusOr<Rows> Load();
  absl::Status Commit(const Change& change);  // Atomic. The change is on disk when this returns OK.

 private:
  CatalogFile(std::unique_ptr<Sqlite> database, std::string path)
      : database_(std::move(database)), path_(std::move(path)) {}

  absl::Status CreateTables();
  absl::StatusOr<bool> HasTable(const std::string& name);
  absl::Status LoadTable(const std::string& name, const Sql::OnRow& on_row);
  absl::Status LoadOwners(Rows& rows);
  absl::Status WriteOwners(const Change& change);

  std::unique_ptr<Sqlite> database_;
  std::string path_;
  bool tables_created_ = false;
};

}  // namespace tumble::server
