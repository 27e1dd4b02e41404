// File operations for the store. They fail with kResourceExhausted if disk space or file descriptors ran out, with
// kDataLoss if a file is missing or too short, and otherwise with kUnavailable.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace tumble::server {

using Path = std::filesystem::path;

// A temporary data folder need not survive a crash, so its files are never synced.
enum class Durability : std::uint8_t { kTemporary, kDurable };

absl::Status Damaged(const Path& path);  // Returns a kDataLoss error about the file.

// Returns an error that IsDiskFull() recognises. Use kResourceExhausted if a retry may succeed, and else kOutOfRange.
absl::Status DiskFull(const std::string& message, absl::StatusCode code = absl::StatusCode::kResourceExhausted);
bool IsDiskFull(const absl::Status& status);

// A file that can be read at any offset, wherever it is kept.
class Readable {
 public:
  virtual ~Readable() = default;

  virtual absl::Status Read(std::int64_t offset, std::span<std::byte> bytes) const = 0;  // Fills `bytes`, or fails.
  virtual absl::StatusOr<std::int64_t> Size() const = 0;
  virtual const Path& path() const = 0;
};

using OpenReadable = std::function<absl::StatusOr<std::unique_ptr<Readable>>(const Path&)>;
absl::StatusOr<std::unique_ptr<Readable>> OpenLocal(const Path& path);

class File final : public Readable {
 public:
  static absl::StatusOr<File> Open(const Path& path, int flags);  // `flags` are those of open(2).

  File(File&& other) noexcept : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&&) = delete;
  ~File() override;

  // Read() and Write() transfer all of `bytes`, or fail.
  absl::Status Read(std::int64_t offset, std::span<std::byte> bytes) const override;
  absl::Status Write(std::int64_t offset, std::span<const std::byte> bytes) const;
  absl::Status Truncate(std::int64_t size) const;
  absl::Status Sync(Durability durability) const;
  absl::StatusOr<std::int64_t> Size() const override;

  // Tries to take an exclusive lock, which lasts until this object is destroyed or the process ends.
  bool TryLock() const;

  const Path& path() const override { return path_; }

 private:
  File(Path path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

  Path path_;
  int descriptor_;
};

class FileInMemory final : public Readable {
 public:
  FileInMemory(Path path, std::span<const std::byte> content)
      : path_(std::move(path)), content_(content.begin(), content.end()) {}

  absl::Status Read(std::int64_t offset, std::span<std::byte> bytes) const override;
  absl::StatusOr<std::int64_t> Size() const override { return std::ssize(content_); }
  const Path& path() const override { return path_; }

 private:
  Path path_;
  std::vector<std::byte> content_;
};

// Waits until the folder's list of entries is on disk.
absl::Status SyncFolder(const Path& folder, Durability durability);

// Creates the folder and any missing parents. The path must be absolute. `access_rights` apply only to the last folder.
absl::Status MakeFolder(const Path& folder, Durability durability,
                        std::filesystem::perms access_rights = std::filesystem::perms::all);

bool Exists(const Path& path);
std::vector<Path> Entries(const Path& folder);  // Empty if the folder cannot be read.
std::int64_t SizeOrZero(const Path& path);
absl::Status Rename(const Path& from, const Path& to);
void RemoveTree(const Path& folder);  // Ignores errors.

// Copies the first `size` bytes.
absl::Status CopyStart(const Readable& from, std::int64_t size, const File& to);

// Writes a file atomically: after a crash at any moment, `path` has either its old content or all of `bytes`.
absl::Status ReplaceFile(const Path& path, std::span<const std::byte> bytes, Durability durability);

}  // namespace tumble::server
