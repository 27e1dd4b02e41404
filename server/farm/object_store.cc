#include "server/farm/object_store.h"

#include <absl/strings/str_cat.h>

#include "proto/common/try.h"

namespace tumble::server {
namespace {

constexpr const char* kMarkerKey = "FORMAT";
constexpr const char* kProbeKey = "probe";
constexpr auto kCheckInterval = std::chrono::seconds(3);

absl::Status RecordAsOutage(const absl::Status& status, Availability& availability) {
  absl::Status converted = absl::IsFailedPrecondition(status) ? Outage(std::string(status.message())) : status;
  availability.Record(converted);
  return converted;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ObjectStore>> ObjectStore::Open(std::unique_ptr<Bucket> bucket, Catalog& catalog) {
  std::unique_ptr<ObjectStore> store(new ObjectStore(std::move(bucket), catalog));
  TUMBLE_TRY(store->ClaimBucket());
  return store;
}

// A server with another bucket would take every stored bake for damaged, so the database and the bucket share an id.
absl::Status ObjectStore::ClaimBucket() {
  bool has_store = false;
  TUMBLE_TRY(catalog_.Read([&](const Queries& queries) {
    return queries.sql().Run("SELECT id, has_store FROM farm", {}, [&](Sql::Row& row) {
      marker_ = absl::StrCat("tumble farm 1\n", row.Text(), "\n");
      has_store = row.Long() != 0;
    });
  }));
  if (!has_store) {
    const absl::Status found = bucket_->Get(kMarkerKey).status();
    TUMBLE_TRY(absl::IsNotFound(found) ? bucket_->Put(kMarkerKey, marker_) : found);
  }
  TUMBLE_TRY(CheckMarker());
  // A store that is full must not keep a server from starting, or nobody could delete a job.
  RecordAsOutage(CheckWriting(), writing_).IgnoreError();
  return has_store ? absl::OkStatus() : catalog_.Run("UPDATE farm SET has_store = 1").status();
}

absl::Status ObjectStore::CheckMarker() {
  const absl::StatusOr<std::string> found = bucket_->Get(kMarkerKey);
  if (!found.ok() && !absl::IsNotFound(found.status())) return found.status();
  if (found.ok() && *found == marker_) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the object store ", url(), " does not belong with this database: ",
                   found.ok() ? "another farm uses it; give this one another prefix"
                              : "it has no object FORMAT; give every server of the farm the same --object-store"));
}

absl::Status ObjectStore::CheckWriting() { return bucket_->Put(kProbeKey, "probe\n"); }

absl::Status ObjectStore::outage() const {
  absl::Status status = reading_.problem();
  status.Update(writing_.problem());
  return status;
}

absl::StatusOr<std::string> ObjectStore::Download(const StoredObject& object) {
  TUMBLE_TRY(reading_.problem());  // A store that hangs would hold up each stream in turn. Maintain() sees it return.
  absl::StatusOr<std::string> content = bucket_->Get(object.key);
  if (absl::IsNotFound(content.status())) {
    const auto is_live = [&object](const Queries& queries) { return IsPartOfFile(queries.sql(), object.key); };
    TUMBLE_TRY_ASSIGN(const bool live, catalog_.Read(is_live));
    if (!live) return absl::AbortedError(object.name + " has just been replaced or removed");
    TUMBLE_TRY(RecordAsOutage(CheckMarker(), reading_));  // A store that is starting may deny all its objects.
    content = bucket_->Get(object.key);
  }
  if (absl::IsNotFound(content.status())) return absl::DataLossError(content.status().message());
  if (!content.ok()) {  // If the store answers for others, then only those who need this object are held up.
    TUMBLE_TRY(RecordAsOutage(CheckMarker(), reading_));
    Log(LogLevel::kWarn, absl::StrCat("cannot read ", object.key, ": ", content.status().message()));
    return content.status();
  }
  if (std::ssize(*content) < object.size)
    return absl::DataLossError(absl::StrCat(url(), "/", object.key, " is truncated"));
  content->resize(object.size);
  return content;
}

absl::Status ObjectStore::Upload(const StoredObject& object, std::string_view content) {
  return RecordAsOutage(bucket_->Put(object.key, content), writing_);
}

absl::Status ObjectStore::Maintain() {
  if (!outage().ok() || Clock::now() >= next_check_) {
    next_check_ = Clock::now() + kCheckInterval;
    TUMBLE_TRY(RecordAsOutage(CheckMarker(), reading_));
    if (!writing_.problem().ok()) RecordAsOutage(CheckWriting(), writing_).IgnoreError();
  }
  for (const Clock::time_point end = Clock::now() + std::chrono::seconds(1); Clock::now() < end;) {
    TUMBLE_TRY_ASSIGN(const std::vector<std::string> keys, catalog_.Read([this](const Queries& queries) {
      return TakeGarbage(queries.sql(), catalog_.Now());
    }));
    if (keys.empty()) break;
    for (const std::string& key : keys) {
      const absl::Status deleted = bucket_->Delete(key);
      if (absl::IsFailedPrecondition(deleted)) return absl::InternalError(deleted.message());  // This is logged.
      TUMBLE_TRY(deleted);
      TUMBLE_TRY(catalog_.Read([&key](const Queries& queries) { return ForgetObject(queries.sql(), key); }));
    }
  }
  return absl::OkStatus();
}

}  // namespace tumble::server
