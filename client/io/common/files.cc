#include "client/io/common/files.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

#include "proto/common/try.h"
#include "solver/math/assert.h"

namespace tumble::client {
namespace {

constexpr std::size_t kBufferBytes = std::size_t{1} << 20U;
constexpr mode_t kReadAndWrite = 0666;  // The umask is applied to this.

std::string ErrnoText() { return std::generic_category().message(errno); }

}  // namespace

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
  std::random_device random;
  hidden_path_ = path_.parent_path() / absl::StrCat(".tumble-", absl::Hex(random()), absl::Hex(random()), ".partial");
  earlier_path_ = std::filesystem::path(hidden_path_).replace_extension(".earlier");
}

absl::StatusOr<std::unique_ptr<AtomicFile>> AtomicFile::Create(const std::filesystem::path& path) {
  const auto refuse = [&](const std::string& cause) {
    return absl::InvalidArgumentError("cannot write " + path.string() + ": " + cause);
  };
  std::error_code error;
  std::filesystem::path target = std::filesystem::absolute(path, error);
  if (!error) target = std::filesystem::weakly_canonical(target, error);
  if (error) return refuse(error.message());
  struct stat earlier = {};
  const bool replaces = stat(target.c_str(), &earlier) == 0;
  if (replaces && !S_ISREG(earlier.st_mode)) return refuse("it exists, and is not a regular file");

  std::unique_ptr<AtomicFile> file(new AtomicFile(target));
  // Commit() needs /proc to give a name to an O_TMPFILE file.
  if (access("/proc/self/fd", F_OK) == 0) {
    file->file_ = open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kReadAndWrite);
  }
  if (file->file_ < 0) {
    file->file_ = open(file->hidden_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kReadAndWrite);
    if (file->file_ < 0) return refuse(errno == ENOENT ? "its folder does not exist" : ErrnoText());
    file->has_hidden_name_ = true;
  }
  if (replaces) fchmod(file->file_, earlier.st_mode & kReadAndWrite);
  return file;
}

AtomicFile::~AtomicFile() {
  if (file_ >= 0) close(file_);
  if (has_hidden_name_) unlink(hidden_path_.c_str());
  if (earlier_ == Earlier::kKept) unlink(earlier_path_.c_str());
}

absl::Status AtomicFile::Write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() >= kBufferBytes) return Flush(bytes);
  buffer_.append(bytes);
  return absl::OkStatus();
}

absl::Status AtomicFile::RewriteStart(std::string_view bytes) {
  TUMBLE_TRY(Flush());
  if (lseek(file_, 0, SEEK_SET) != 0) return Failure();
  TUMBLE_TRY(Flush(bytes));
  return lseek(file_, 0, SEEK_END) < 0 ? Failure() : absl::OkStatus();
}

absl::Status AtomicFile::Flush(std::string_view more) {
  for (std::string_view left : {std::string_view(buffer_), more}) {
    while (!left.empty()) {
      const ssize_t written = write(file_, left.data(), left.size());
      if (written < 0 && errno != EINTR) return Failure();
      if (written > 0) left.remove_prefix(written);
    }
  }
  buffer_.clear();
  sync_file_range(file_, 0, 0, SYNC_FILE_RANGE_WRITE);  // Starts writing to disk, so that Prepare() waits less.
  return absl::OkStatus();
}

absl::Status AtomicFile::Prepare() {
  TUMBLE_TRY(Flush());
  return fdatasync(file_) == 0 ? absl::OkStatus() : Failure();
}

absl::Status AtomicFile::Commit() {
  TUMBLE_ASSERT(buffer_.empty());  // Prepare() has flushed it.
  if (!has_hidden_name_) {
    const std::string self = absl::StrCat("/proc/self/fd/", file_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, hidden_path_.c_str(), AT_SYMLINK_FOLLOW) != 0) return Failure();
    has_hidden_name_ = true;
  }
  if (link(path_.c_str(), earlier_path_.c_str()) == 0) {
    earlier_ = Earlier::kKept;
  } else if (errno == ENOENT) {
    earlier_ = Earlier::kNone;
  }
  if (std::rename(hidden_path_.c_str(), path_.c_str()) != 0) return Failure();
  has_hidden_name_ = false;
  absl::Status status = SyncFolder();
  if (!status.ok()) Undo();
  return status;
}

// A rename only survives a power cut once its folder is synced. A write-only folder cannot be opened, and some network
// file systems cannot sync a folder. In those cases, this syncs the whole file system.
absl::Status AtomicFile::SyncFolder() const {
  const int folder = open(path_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const bool synced = folder >= 0 && fsync(folder) == 0;
  const bool unable = !synced && (errno == EACCES || errno == EINVAL);
  absl::Status status = synced || (unable && syncfs(file_) == 0) ? absl::OkStatus() : Failure();
  if (folder >= 0) close(folder);
  return status;
}

void AtomicFile::Undo() {
  if (earlier_ == Earlier::kKept) std::rename(earlier_path_.c_str(), path_.c_str());
  if (earlier_ == Earlier::kNone) unlink(path_.c_str());
  earlier_ = Earlier::kUnknown;
}

absl::Status AtomicFile::Failure() const {
  const std::string cause = ErrnoText();
  return absl::UnknownError("cannot write " + path_.string() + ": " + cause);
}

absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path) {
  const auto failure = [] { return absl::InvalidArgumentError("cannot be read: " + ErrnoText()); };
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return failure();
  const absl::Cleanup closer = [file] { close(file); };
  std::string bytes;
  if (struct stat info = {}; fstat(file, &info) == 0 && S_ISREG(info.st_mode)) bytes.reserve(info.st_size);
  std::string block(std::size_t{1} << 16U, '\0');
  while (const ssize_t count = read(file, block.data(), block.size())) {
    if (count < 0 && errno != EINTR) return failure();
    if (count > 0) bytes.append(block, 0, count);
  }
  return bytes;
}

absl::Status WriteWholeFile(const std::filesystem::path& path, std::string_view bytes) {
  TUMBLE_TRY_ASSIGN(const std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  TUMBLE_TRY(file->Write(bytes));
  TUMBLE_TRY(file->Prepare());
  return file->Commit();
}

}  // namespace tumble::client
