#pragma once

#include "server/farm/object_store.h"
#include "server/store/bake_folder.h"

namespace tumble::server {

// One change to a bake's files in the object store. Destroying it discards what it has uploaded, unless that was
// committed. Not thread-safe.
class Shipment {
 public:
  Shipment(ObjectStore& store, std::int64_t bake) : store_(store), bake_(bake) {}
  Shipment(const Shipment&) = delete;
  ~Shipment();

  // Makes the stored file equal to `source` as it is now, of which the store already has the first `kept` bytes.
  absl::Status Add(std::unique_ptr<Readable> source, std::int64_t kept = 0);
  absl::Status Add(const Path& path, std::int64_t kept = 0);
  absl::Status Add(Blob blob, std::string_view content);
  absl::Status AddResult(const BakeFolder& folder);  // The logs and the metadata, as far as they exist.
  void Keep(const std::string& name, std::int64_t size) { files_[name] = {size, size}; }  // 0 removes the file.

  // Uploads the objects. After an outage, call it again to continue. With a lease, it uploads nothing unless that
  // holds.
  absl::Status Send(const std::optional<Lease>& lease = {}, const std::stop_token& stop = {});

  // Call once Send() has succeeded, with the bake locked. It is safe to repeat.
  absl::Status Commit(Transaction& change);

  std::map<std::string, std::int64_t> Sizes() const;  // Of the files that it names, once it is committed.

 private:
  struct Change {
    std::int64_t kept = 0;
    std::int64_t size = 0;
    std::unique_ptr<Readable> source;
  };

  ObjectStore& store_;
  const std::int64_t bake_;
  std::map<std::string, Change> files_;  // By name.
  StoredObjects objects_;
  bool announced_ = false;
  std::size_t sent_ = 0;
  bool upload_failed_ = false;
  bool committed_ = false;
};

}  // namespace tumble::server
