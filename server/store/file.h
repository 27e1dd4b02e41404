// The store's use of the file system. A failure is kResourceExhausted if space or descriptors ran out, kDataLoss if
// what should be there is not, and otherwise kUnavailable.
#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>

namespace tumble::server {

using Path = std::filesystem::path;

// A temporary folder has nothing to keep through a crash, so it is never synced.
enum class Durability : std::uint8_t { kTemporary, kDurable };

absl::Status Damaged(const Path& path);

// A lack of space. It is kResourceExhausted if removing files would help, and kOutOfRange if the work is given up.
absl::Status DiskFull(const std::string& message, absl::StatusCode code = absl::StatusCode::kResourceExhausted);
bool IsDiskFull(const absl::Status& status);

class File {
 public:
  // `flags` are open()'s.
  static absl::StatusOr<File> Open(const Path& path, int flags);

  File(File&& other) noexcept : path_(std::move(other.path_)), number_(std::exchange(other.number_, -1)) {}
  File& operator=(File&&) = delete;
  ~File();

  // Fills all of `bytes`.
  absl::Status Read(std::int64_t offset, std::span<std::byte> bytes) const;
  absl::Status Write(std::int64_t offset, std::span<const std::byte> bytes) const;
  absl::Status Truncate(std::int64_t size) const;
  absl::Status Sync(Durability durability) const;
  absl::StatusOr<std::int64_t> Size() const;

  // Whether this process now holds the file, or folder, alone. The lock goes with the File or the process.
  bool TryLock() const;

  const Path& path() const { return path_; }

 private:
  File(Path path, int number) : path_(std::move(path)), number_(number) {}

  Path path_;
  int number_;
};

// Gets the folder's names onto the disk.
absl::Status SyncFolder(const Path& folder, Durability durability);

// Makes the folder and those above it, unless they are there. The path must be absolute. The rights are the
// last one's, less the umask.
absl::Status MakeFolder(const Path& folder, Durability durability,
                        std::filesystem::perms access_rights = std::filesystem::perms::all);

bool Exists(const Path& path);
std::int64_t SizeOrZero(const Path& path);
absl::Status Rename(const Path& from, const Path& to);

// Removes what it can of the folder and all in it.
void RemoveTree(const Path& folder);

// After a crash at any moment, `path` has its earlier content or all of `bytes`.
absl::Status ReplaceFile(const Path& path, std::span<const std::byte> bytes, Durability durability);

}  // namespace tumble::server
