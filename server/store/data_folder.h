#pragma once

#include "server/base/stall_timer.h"
#include "server/store/bake_folder.h"

namespace tumble::server {

// The folder that holds a server's catalog and bakes. It is locked against other servers while this object exists.
class DataFolder {
 public:
  static constexpr int kFormatVersion = 1;

  // Creates the folder if it is missing, with access for this user only. Fails with kFailedPrecondition, and changes
  // nothing, if the folder has a newer format, has bakes but no catalog, or is in use by another server.
  static absl::StatusOr<std::unique_ptr<DataFolder>> Open(const Path& path);

  // Creates a folder in `parent`, or else in TMPDIR, which the destructor removes. Also removes any that killed
  // processes left there.
  static absl::StatusOr<std::unique_ptr<DataFolder>> OpenTemporary(Path parent = {});

  static bool IsDataFolder(const Path& path);

  DataFolder(const DataFolder&) = delete;
  DataFolder& operator=(const DataFolder&) = delete;
  ~DataFolder();

  Path CatalogPath() const;  // A temporary folder has no such file.
  BakeFolder Bake(std::int64_t number) const;
  std::vector<std::int64_t> BakeNumbers() const;  // Lists the bakes that have a folder.
  absl::Status SyncBakes() const;                 // Makes the removal of bake folders durable.

  // Moves a bake's folder into set-aside/, which servers never touch, and returns its new path.
  absl::StatusOr<Path> SetAside(std::int64_t number) const;

  // The disk space available to this user, if the file system reports it. File system quotas are not included.
  std::optional<std::int64_t> FreeBytes() const;

  // Tests the disk by writing, syncing and removing a file of this size.
  absl::Status Probe(std::int64_t bytes) const;

  StallTimer& stall_timer() const { return stall_timer_; }  // Changes to the folder are made under it.
  bool durable() const { return durability_ == Durability::kDurable; }
  const Path& path() const { return lock_.path(); }

 private:
  DataFolder(File lock, Durability durability) : lock_(std::move(lock)), durability_(durability) {}

  File lock_;
  Durability durability_;
  mutable StallTimer stall_timer_;
};

}  // namespace tumble::server
