#include "server/farm/shipment.h"

#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "server/base/random.h"
#include "server/store/compression.h"

namespace tumble::server {

Shipment::~Shipment() {
  // An upload that timed out may still arrive, so its garbage must not be due before that.
  if (!announced_ || committed_ || upload_failed_) return;
  store_.catalog()
      .Read([this](const Queries& queries) { return WithdrawObjects(queries.sql(), objects_); })
      .IgnoreError();
}

absl::Status Shipment::Add(std::unique_ptr<Readable> source, std::int64_t kept) {
  // A render node that wants one frame costs a download of this size. It is far below what needs a multipart upload.
  constexpr std::int64_t kMaxObjectBytes = std::int64_t{8} << 20U;
  TUMBLE_ASSERT(!announced_);
  const std::string name = source->path().filename();
  TUMBLE_TRY_ASSIGN(const std::int64_t size, source->Size());
  if (size < kept) return Damaged(source->path());
  for (std::int64_t start = kept; start < size; start += kMaxObjectBytes) {
    objects_.push_back({absl::StrCat("bakes/", bake_, "/", name, ".", RandomId()), name, start,
                        std::min(kMaxObjectBytes, size - start)});
  }
  files_[name] = {kept, size, std::move(source)};
  return absl::OkStatus();
}

absl::Status Shipment::Add(Blob blob, std::string_view content) {
  std::vector<std::byte> packed;
  Compress(std::as_bytes(std::span(content)), packed);
  return Add(std::make_unique<FileInMemory>(NameOf(blob), packed));
}

absl::Status Shipment::AddResult(const BakeFolder& folder) {
  std::vector<Path> paths = {folder.PathOf(Blob::kMetadata)};
  for (const char* name : kLogNames) paths.push_back(folder.path() / name);
  for (const Path& path : paths) {
    if (Exists(path)) TUMBLE_TRY(Add(path));
  }
  return absl::OkStatus();
}

absl::Status Shipment::Add(const Path& path, std::int64_t kept) {
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Readable> file, OpenLocal(path));
  return Add(std::move(file), kept);
}

absl::Status Shipment::Send(const std::optional<Lease>& lease, const std::stop_token& stop) {
  if (!announced_ && !objects_.empty()) {
    const auto announce = [this](Transaction& change) { return AnnounceObjects(change, bake_, objects_); };
    Catalog& catalog = store_.catalog();
    TUMBLE_TRY(lease ? catalog.ChangeHeld(*lease, [&](Transaction& change, Bake&) { return announce(change); })
                     : catalog.Change(announce));
    announced_ = true;
  }
  std::string content;
  for (; sent_ < objects_.size(); ++sent_) {
    if (stop.stop_requested()) return absl::CancelledError();
    const StoredObject& object = objects_[sent_];
    content.resize(object.size);
    TUMBLE_TRY(files_.at(object.name).source->Read(object.start, std::as_writable_bytes(std::span(content))));
    const absl::Status uploaded = store_.Upload(object, content);
    upload_failed_ = upload_failed_ || !uploaded.ok();
    TUMBLE_TRY(uploaded);
  }
  return absl::OkStatus();
}

absl::Status Shipment::Commit(Transaction& change) {
  TUMBLE_ASSERT(sent_ == objects_.size());
  change.OnCommit([this] { committed_ = true; });
  if (!objects_.empty()) {
    TUMBLE_TRY_ASSIGN(const bool repeated, IsPartOfFile(change.sql(), objects_[0].key));
    if (repeated) return absl::OkStatus();
  }
  for (const auto& [name, file] : files_) TUMBLE_TRY(TruncateFile(change, bake_, name, file.kept));
  return AdoptObjects(change, objects_);
}

std::map<std::string, std::int64_t> Shipment::Sizes() const {
  std::map<std::string, std::int64_t> sizes;
  for (const auto& [name, file] : files_) sizes[name] = file.size;
  return sizes;
}

}  // namespace tumble::server
