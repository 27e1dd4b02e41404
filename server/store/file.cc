#include "server/store/file.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <system_error>
#include <thread>

#include "proto/common/try.h"

namespace tumble::server {
namespace {

constexpr const char* kDiskFullPayload = "tumble/disk-full";

// Converts the result of the system call that has just returned, and its errno, to a status.
absl::Status Check(std::int64_t result, const char* action, const Path& path) {
  if (result >= 0) return absl::OkStatus();
  const int error = errno;
  const std::string message =
      "cannot " + std::string(action) + " " + path.string() + ": " + std::generic_category().message(error);
  if (error == EFBIG) return DiskFull(message, absl::StatusCode::kOutOfRange);
  if (error == ENOSPC || error == EDQUOT) return DiskFull(message);
  if (error == EMFILE || error == ENFILE || error == ENOMEM) return absl::ResourceExhaustedError(message);
  return error == ENOENT ? absl::DataLossError(message) : absl::UnavailableError(message);
}

// An I/O error may be temporary, as on a network disk, and retrying the read costs less than repairing the bake.
ssize_t ReadWithRetries(int file, std::span<std::byte> bytes, std::int64_t offset) {
  for (auto pause = std::chrono::milliseconds(10);; pause *= 5) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(file, bytes.data(), bytes.size(), offset));
    if (count >= 0 || errno != EIO || pause > std::chrono::seconds(1)) return count;
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

absl::Status Damaged(const Path& path) { return absl::DataLossError(path.string() + " is damaged or truncated"); }

absl::Status DiskFull(const std::string& message, absl::StatusCode code) {
  absl::Status status(code, message);
  status.SetPayload(kDiskFullPayload, {});
  return status;
}

bool IsDiskFull(const absl::Status& status) { return status.GetPayload(kDiskFullPayload).has_value(); }

absl::StatusOr<File> File::Open(const Path& path, int flags) {
  constexpr mode_t kReadAndWrite = 0666;  // The umask applies.
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, kReadAndWrite);
  TUMBLE_TRY(Check(descriptor, "open", path));
  return File(path, descriptor);
}

absl::StatusOr<std::unique_ptr<Readable>> OpenLocal(const Path& path) {
  TUMBLE_TRY_ASSIGN(File file, File::Open(path, O_RDONLY));
  return std::make_unique<File>(std::move(file));
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status File::Read(std::int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ReadWithRetries(descriptor_, bytes, offset);
    // A bad sector counts as damage. So does an invalid offset, which can only come from a damaged index.
    if (count == 0 || (count < 0 && (errno == EIO || errno == EINVAL))) return Damaged(path_);
    TUMBLE_TRY(Check(count, "read", path_));
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status File::Write(std::int64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), offset));
    TUMBLE_TRY(Check(count, "write", path_));
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status File::Truncate(std::int64_t size) const { return Check(ftruncate(descriptor_, size), "truncate", path_); }

absl::Status File::Sync(Durability durability) const {
  return durability == Durability::kDurable ? Check(fsync(descriptor_), "sync", path_) : absl::OkStatus();
}

absl::StatusOr<std::int64_t> File::Size() const {
  struct stat info = {};
  TUMBLE_TRY(Check(fstat(descriptor_, &info), "get the size of", path_));
  return info.st_size;
}

bool File::TryLock() const { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

absl::Status FileInMemory::Read(std::int64_t offset, std::span<std::byte> bytes) const {
  if (offset < 0 || offset > std::ssize(content_) - std::ssize(bytes)) return Damaged(path_);
  std::copy_n(content_.begin() + offset, bytes.size(), bytes.begin());
  return absl::OkStatus();
}

absl::Status SyncFolder(const Path& folder, Durability durability) {
  TUMBLE_TRY_ASSIGN(const File opened, File::Open(folder, O_RDONLY | O_DIRECTORY));
  return opened.Sync(durability);
}

absl::Status MakeFolder(const Path& folder, Durability durability, std::filesystem::perms access_rights) {
  if (Exists(folder) || !folder.has_relative_path()) return absl::OkStatus();
  TUMBLE_TRY(MakeFolder(folder.parent_path(), durability));
  if (mkdir(folder.c_str(), static_cast<mode_t>(access_rights)) != 0 && errno != EEXIST) {
    return Check(-1, "create", folder);
  }
  return SyncFolder(folder.parent_path(), durability);
}

bool Exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }

std::vector<Path> Entries(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

std::int64_t SizeOrZero(const Path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  return error ? 0 : static_cast<std::int64_t>(size);
}

absl::Status Rename(const Path& from, const Path& to) {
  return Check(std::rename(from.c_str(), to.c_str()), "rename", from);
}

void RemoveTree(const Path& folder) {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

absl::Status CopyStart(const Readable& from, std::int64_t size, const File& to) {
  constexpr std::int64_t kChunkBytes = std::int64_t{1} << 20U;
  std::vector<std::byte> chunk;
  for (std::int64_t offset = 0; offset < size; offset += kChunkBytes) {
    chunk.resize(std::min(kChunkBytes, size - offset));
    TUMBLE_TRY(from.Read(offset, chunk));
    TUMBLE_TRY(to.Write(offset, chunk));
  }
  return absl::OkStatus();
}

absl::Status ReplaceFile(const Path& path, std::span<const std::byte> bytes, Durability durability) {
  const Path temporary = path.string() + ".new";
  TUMBLE_TRY_ASSIGN(const File file, File::Open(temporary, O_WRONLY | O_CREAT | O_TRUNC));
  absl::Cleanup discard = [&temporary] { unlink(temporary.c_str()); };
  TUMBLE_TRY(file.Write(0, bytes));
  TUMBLE_TRY(file.Sync(durability));
  TUMBLE_TRY(Rename(temporary, path));
  std::move(discard).Cancel();
  return SyncFolder(path.parent_path(), durability);
}

}  // namespace tumble::server
