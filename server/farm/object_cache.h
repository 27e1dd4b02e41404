#pragma once

#include <list>
#include <set>

#include "server/farm/object_store.h"
#include "server/store/file.h"

namespace tumble::server {

// Keeps the objects that streams have read most recently on this server's disk. Objects never change, so a copy is
// never out of date. Thread-safe.
class ObjectCache {
 public:
  ObjectCache(ObjectStore& store, Path folder, std::int64_t max_bytes)
      : store_(store), folder_(std::move(folder)), max_bytes_(max_bytes) {}

  // Opens a file of a bake, whose objects are downloaded as they are read. The cache must outlive it.
  std::unique_ptr<Readable> OpenFile(std::int64_t bake, const std::string& name);

  // Downloads the object unless it is here. Of the threads that want the same one, only one downloads it.
  absl::StatusOr<std::unique_ptr<Readable>> OpenObject(std::int64_t bake, const StoredObject& object)
      ABSL_LOCKS_EXCLUDED(mutex_);

  // Removes the copies of one bake's objects, or of all. Returns the bytes that they took.
  std::int64_t Drop(std::optional<std::int64_t> bake = {}) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  struct Copy {
    std::string key;
    std::int64_t bake;
    std::int64_t bytes;
  };
  using Copies = std::list<Copy>;

  Path PathOf(const std::string& key) const { return folder_ / Path(key).filename(); }
  absl::StatusOr<std::unique_ptr<Readable>> Download(const StoredObject& object) ABSL_LOCKS_EXCLUDED(mutex_);
  Copies::iterator Erase(Copies::iterator copy) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  ObjectStore& store_;
  const Path folder_;
  const std::int64_t max_bytes_;
  Mutex mutex_;
  std::condition_variable_any downloaded_;
  Copies copies_ ABSL_GUARDED_BY(mutex_);  // The least recently used first.
  std::map<std::string, Copies::iterator> by_key_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> downloading_ ABSL_GUARDED_BY(mutex_);
  std::int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tumble::server
