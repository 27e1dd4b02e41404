// Reads whole files, and writes files atomically.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tumble::client {

// A file that appears at its path either complete or not at all. Where the file system supports O_TMPFILE, the file has
// no name until Commit(), so even SIGKILL leaves nothing behind. Elsewhere it has a hidden name, which the destructor
// removes.
class AtomicFile {
 public:
  // Follows a symbolic link at `path`. Fails with kInvalidArgument if no file can be created there.
  static absl::StatusOr<std::unique_ptr<AtomicFile>> Create(const std::filesystem::path& path);

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const std::filesystem::path& path() const { return path_; }  // Absolute, and with links resolved.

  absl::Status Write(std::string_view bytes);

  // Overwrites the first bytes of the file.
  absl::Status RewriteStart(std::string_view bytes);

  // Flushes all data to the disk. When writing several files, prepare all of them before committing any.
  absl::Status Prepare();

  // Moves the file to its path, replacing any file there. Once this succeeds, a power cut cannot undo it.
  absl::Status Commit();

  // Reverses a successful Commit(). An earlier file can only be restored on a file system with hard links.
  void Undo();

 private:
  // What Commit() found at the path: nothing, or a file that it kept as a hard link at `earlier_path_`.
  enum class Earlier : std::uint8_t { kUnknown, kNone, kKept };

  explicit AtomicFile(std::filesystem::path path);

  absl::Status Flush(std::string_view more = {});  // Writes the buffer, and then `more` without copying it.
  absl::Status SyncFolder() const;
  absl::Status Failure() const;  // Describes errno.

  std::filesystem::path path_;
  std::filesystem::path hidden_path_;
  std::filesystem::path earlier_path_;
  Earlier earlier_ = Earlier::kUnknown;
  bool has_hidden_name_ = false;
  int file_ = -1;
  std::string buffer_;
};

template <class T>
std::string_view BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// Reads standard input if `path` is "-". Fails with kInvalidArgument, in a message that does not repeat the path.
absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path);

absl::Status WriteWholeFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace tumble::client
