#pragma once

#include "server/catalog/catalog.h"
#include "server/farm/bucket.h"
#include "server/farm/objects.h"

namespace tumble::server {

// A farm's bucket, together with the catalog that lists it. Whatever the store refuses is an outage, since it is for an
// operator to mend and no job's fault. Thread-safe.
class ObjectStore {
 public:
  // Checks that the bucket can be written, and that it belongs with this catalog. A new farm claims it.
  static absl::StatusOr<std::unique_ptr<ObjectStore>> Open(std::unique_ptr<Bucket> bucket, Catalog& catalog);

  // Returns the object's range of its file. Fails with kAborted if it is no longer part of one, with kDataLoss if
  // the store has lost it, and with kFailedPrecondition if the store refuses only this one, as when it is archived.
  absl::StatusOr<std::string> Download(const StoredObject& object);
  absl::Status Upload(const StoredObject& object, std::string_view content);

  // Checks the store if that is due, and deletes garbage for up to about a second. Only one thread may call this.
  absl::Status Maintain();

  absl::Status outage() const;
  const std::string& url() const { return bucket_->url(); }
  Catalog& catalog() const { return catalog_; }

 private:
  ObjectStore(std::unique_ptr<Bucket> bucket, Catalog& catalog) : bucket_(std::move(bucket)), catalog_(catalog) {}

  absl::Status ClaimBucket();
  absl::Status CheckMarker();
  absl::Status CheckWriting();

  const std::unique_ptr<Bucket> bucket_;
  Catalog& catalog_;
  std::string marker_;  // What the object FORMAT holds.
  Availability reading_;
  Availability writing_;
  Clock::time_point next_check_;
};

}  // namespace tumble::server
