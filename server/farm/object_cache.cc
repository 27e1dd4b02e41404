#include "server/farm/object_cache.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "proto/common/try.h"

namespace tumble::server {
namespace {

// Looks a file's objects up as they are needed, so it follows a log that grows. Size() lists them all, and what is read
// after that is one version of the file.
class StoredFile final : public Readable {
 public:
  StoredFile(ObjectCache& cache, ObjectStore& store, std::int64_t bake, const std::string& name)
      : cache_(cache),
        catalog_(store.catalog()),
        bake_(bake),
        name_(name),
        path_(absl::StrCat(store.url(), "/bakes/", bake, "/", name)) {}

  const Path& path() const override { return path_; }

  absl::StatusOr<std::int64_t> Size() const override {
    TUMBLE_TRY(List(0, INT64_MAX));
    if (objects_.empty()) return Damaged(path_);
    return objects_.back().end();
  }

  absl::Status Read(std::int64_t offset, std::span<std::byte> bytes) const override {
    while (!bytes.empty()) {
      if (open_ == nullptr || offset < current_.start || offset >= current_.end()) TUMBLE_TRY(Seek(offset));
      const std::span<std::byte> part = bytes.first(std::min(std::ssize(bytes), current_.end() - offset));
      TUMBLE_TRY(open_->Read(offset - current_.start, part));
      offset += std::ssize(part);
      bytes = bytes.subspan(part.size());
    }
    return absl::OkStatus();
  }

 private:
  absl::Status List(std::int64_t offset, std::int64_t limit) const {
    const auto list = [&](const Queries& queries) {
      return ListObjectsFrom(queries.sql(), bake_, name_, offset, limit);
    };
    TUMBLE_TRY_ASSIGN(objects_, catalog_.Read(list));
    return absl::OkStatus();
  }

  const StoredObject* Find(std::int64_t offset) const {
    const auto found = std::ranges::upper_bound(objects_, offset, {}, &StoredObject::end);
    return found == objects_.end() || found->start > offset ? nullptr : &*found;
  }

  absl::Status Seek(std::int64_t offset) const {
    constexpr int kListedAtOnce = 256;
    if (Find(offset) == nullptr) TUMBLE_TRY(List(offset, kListedAtOnce));
    const StoredObject* object = Find(offset);
    if (object == nullptr) return Damaged(path_);
    TUMBLE_TRY_ASSIGN(open_, cache_.OpenObject(bake_, *object));
    current_ = *object;
    return absl::OkStatus();
  }

  ObjectCache& cache_;
  Catalog& catalog_;
  const std::int64_t bake_;
  const std::string name_;
  const Path path_;
  mutable StoredObjects objects_;
  mutable StoredObject current_;
  mutable std::unique_ptr<Readable> open_;  // The copy of `current_`.
};

}  // namespace

std::unique_ptr<Readable> ObjectCache::OpenFile(std::int64_t bake, const std::string& name) {
  return std::make_unique<StoredFile>(*this, store_, bake, name);
}

absl::StatusOr<std::unique_ptr<Readable>> ObjectCache::OpenObject(std::int64_t bake, const StoredObject& object) {
  const MutexLock lock(mutex_);
  while (downloading_.contains(object.key)) downloaded_.wait(mutex_);
  if (const auto found = by_key_.find(object.key); found != by_key_.end()) {
    copies_.splice(copies_.end(), copies_, found->second);
    if (absl::StatusOr<std::unique_ptr<Readable>> file = OpenLocal(PathOf(object.key)); file.ok()) return file;
    Erase(found->second);
  }
  downloading_.insert(object.key);
  const absl::Cleanup done = [&] {
    mutex_.AssertHeld();
    downloading_.erase(object.key);
    downloaded_.notify_all();
  };
  absl::StatusOr<std::unique_ptr<Readable>> file;
  {
    const MutexUnlock unlocked(mutex_);
    file = Download(object);
  }
  TUMBLE_TRY(file.status());
  by_key_[object.key] = copies_.insert(copies_.end(), {object.key, bake, object.size});
  bytes_ += object.size;
  while (bytes_ > max_bytes_) Erase(copies_.begin());  // A file that is open stays readable.
  return file;
}

// A disk that is full or failing costs only the copy.
absl::StatusOr<std::unique_ptr<Readable>> ObjectCache::Download(const StoredObject& object) {
  TUMBLE_TRY_ASSIGN(std::string content, store_.Download(object));
  const Path path = PathOf(object.key);
  absl::Status written = MakeFolder(folder_, Durability::kTemporary, std::filesystem::perms::owner_all);
  if (written.ok()) written = ReplaceFile(path, std::as_bytes(std::span(content)), Durability::kTemporary);
  absl::StatusOr<std::unique_ptr<Readable>> file = written.ok() ? OpenLocal(path) : written;
  if (file.ok()) return file;
  return std::make_unique<FileInMemory>(object.key, std::as_bytes(std::span(content)));
}

ObjectCache::Copies::iterator ObjectCache::Erase(Copies::iterator copy) {
  unlink(PathOf(copy->key).c_str());
  bytes_ -= copy->bytes;
  by_key_.erase(copy->key);
  return copies_.erase(copy);
}

std::int64_t ObjectCache::Drop(std::optional<std::int64_t> bake) {
  const MutexLock lock(mutex_);
  std::int64_t freed = 0;
  for (auto copy = copies_.begin(); copy != copies_.end();) {
    const bool drops = !bake || copy->bake == *bake;
    if (drops) freed += SizeOrZero(PathOf(copy->key));
    copy = drops ? Erase(copy) : std::next(copy);
  }
  return freed;
}

}  // namespace tumble::server
