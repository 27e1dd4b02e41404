#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/store/bake_folder.h"
#include "server/store/file.h"

namespace tumble::server {

// The folder that a server keeps everything in, and holds alone while this lives.
class DataFolder {
 public:
  static constexpr int kFormatVersion = 1;

  // Makes it if it is missing, for this user alone. Fails with kFailedPrecondition, and changes nothing, if it has a
  // newer format, has bakes but no catalog, or is another server's.
  static absl::StatusOr<std::unique_ptr<DataFolder>> Open(const Path& path);

  // A new one under TMPDIR, which goes with this object. Also removes those of killed processes.
  static absl::StatusOr<std::unique_ptr<DataFolder>> OpenTemporary();

  DataFolder(const DataFolder&) = delete;
  DataFolder& operator=(const DataFolder&) = delete;
  ~DataFolder();

  // For Catalog::Open().
  std::string CatalogPath() const;

  BakeFolder Bake(std::int64_t number) const;

  // The bakes that have a folder.
  std::vector<std::int64_t> BakeNumbers() const;

  // Gets the removal of bakes onto the disk.
  absl::Status SyncBakes() const;

  // Moves a bake's folder to where no server touches it, and returns that place.
  absl::StatusOr<Path> SetAside(std::int64_t number) const;

  // What its disk has left for this user. Absent if the file system does not tell. It knows nothing of disk quotas.
  std::optional<std::int64_t> FreeBytes() const;

  // Whether a file of that size can be written now.
  absl::Status Probe(std::int64_t bytes) const;

  bool durable() const { return durability_ == Durability::kDurable; }
  const Path& path() const { return lock_.path(); }

 private:
  DataFolder(File lock, Durability durability) : lock_(std::move(lock)), durability_(durability) {}

  File lock_;
  Durability durability_;
};

}  // namespace tumble::server
