// The catalog's table `objects`, which lists what the object store holds. A file of a bake is a row of objects, each
// with one range of its bytes. An object has a random key and never changes, so writing one harms nobody: only a
// transaction makes it part of a file. It is listed before it is uploaded, as garbage that is due in a day, so the
// objects of a server that dies are found without listing the bucket.
#pragma once

#include "server/catalog/transaction.h"

namespace tumble::server {

struct StoredObject {
  std::string key;
  std::string name;  // Of its file.
  std::int64_t start = 0;
  std::int64_t size = 0;  // The object itself is longer if its file was truncated.

  std::int64_t end() const { return start + size; }
};

using StoredObjects = std::vector<StoredObject>;

// Returns those of all the bake's files, ordered by name and then by start.
absl::StatusOr<StoredObjects> ListObjects(Sql& sql, std::int64_t bake);

// Returns up to `limit` objects of a file, from the one that has the byte at `offset`.
absl::StatusOr<StoredObjects> ListObjectsFrom(Sql& sql, std::int64_t bake, const std::string& name, std::int64_t offset,
                                              std::int64_t limit);

// Returns from where to upload a log again, which has grown from `stored` to `size` bytes, so that the small objects at
// its end become one. Each that is left is larger than all after it, so they are few, and a byte is seldom sent again.
absl::StatusOr<std::int64_t> FindStartOfMerge(Sql& sql, std::int64_t bake, const std::string& name, std::int64_t stored,
                                              std::int64_t size);

absl::StatusOr<bool> IsPartOfFile(Sql& sql, const std::string& key);

absl::Status AnnounceObjects(Transaction& change, std::int64_t bake, const StoredObjects& objects);
absl::Status AdoptObjects(Transaction& change, const StoredObjects& objects);  // Makes them part of their files.
absl::Status WithdrawObjects(Sql& sql, const StoredObjects& objects);          // Unless they were adopted.

// These turn objects into garbage. The bake must be locked.
absl::Status TruncateFile(Transaction& change, std::int64_t bake, const std::string& name, std::int64_t size);
absl::Status RemoveFilesExcept(Transaction& change, std::int64_t bake, const std::string& name);

// Returns the keys of some garbage that is due, which other servers then leave alone for a minute.
absl::StatusOr<std::vector<std::string>> TakeGarbage(Sql& sql, Milliseconds now);
absl::Status ForgetObject(Sql& sql, const std::string& key);

}  // namespace tumble::server
