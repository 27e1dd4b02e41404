#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace tumble::client {

// A file that appears at its path whole or not at all. Where the file system allows, it has no name until Commit(), so
// even SIGKILL leaves nothing behind; elsewhere it has a hidden name, which destroying it removes.
class AtomicFile {
 public:
  // Follows a symbolic link at `path`. Fails with kInvalidArgument if no file can be made there.
  static absl::StatusOr<std::unique_ptr<AtomicFile>> Create(const std::filesystem::path& path);

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  absl::Status Write(std::string_view bytes);

  // Replaces as many bytes at the start.
  absl::Status RewriteStart(std::string_view bytes);

  // Gets everything onto the disk. With several files, do this for all before committing any.
  absl::Status Prepare();

  // Replaces whatever is at the path, for good: a power cut does not bring it back.
  absl::Status Commit();

  // After a Commit() that succeeded, puts back what was at the path. That takes a file system with hard links.
  void Undo();

 private:
  enum class Earlier : std::uint8_t { kUnknown, kNone, kKept };

  explicit AtomicFile(std::filesystem::path path);

  absl::Status Flush(std::string_view more = {});  // Writes the buffer, and then `more` without a copy of it.
  absl::Status SyncFolder() const;
  absl::Status Failure() const;

  std::filesystem::path path_;
  std::filesystem::path hidden_path_;
  std::filesystem::path earlier_path_;
  Earlier earlier_ = Earlier::kUnknown;
  bool has_hidden_name_ = false;
  int file_ = -1;
  std::string buffer_;
};

absl::Status WriteWholeFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace tumble::client
