#include "server/store/frame_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace tumble::server {
namespace {

constexpr std::int64_t kMatrixBytes = sizeof(Matrix);

absl::Status Failure(const std::string& action, int error) {
  const bool exhausted = error == ENOSPC || error == EDQUOT || error == EFBIG || error == EMFILE || error == ENFILE;
  return {exhausted ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
          "cannot " + action + ": " + std::generic_category().message(error) + "; TMPDIR sets where frames wait"};
}

}  // namespace

absl::StatusOr<std::unique_ptr<FrameLog>> FrameLog::Create(const std::filesystem::path& folder) {
  std::string name = folder / "tumble-frames-XXXXXX";
  const int file = mkostemp(name.data(), O_CLOEXEC);
  if (const int error = errno; file < 0) return Failure("create a temporary file in " + folder.string(), error);
  unlink(name.c_str());
  return std::unique_ptr<FrameLog>(new FrameLog(file));
}

FrameLog::~FrameLog() { close(file_); }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file.
absl::Status FrameLog::Append(std::span<const Matrix> matrices) {
  for (std::span<const std::byte> left = std::as_bytes(matrices); !left.empty();) {
    const ssize_t written = write(file_, left.data(), left.size());
    if (written < 0 && errno == EINTR) continue;
    if (const int error = errno; written < 0) return Failure("write frames to a temporary file", error);
    left = left.subspan(written);
  }
  return absl::OkStatus();
}

absl::Status FrameLog::Read(std::int64_t first, std::span<std::byte> bytes) const {
  for (std::int64_t offset = first * kMatrixBytes; !bytes.empty();) {
    const ssize_t count = pread(file_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (const int error = count == 0 ? ENODATA : errno; count <= 0) {
      return Failure("read frames from a temporary file", error);
    }
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

void FrameLog::DiscardBefore(std::int64_t end) {
  constexpr std::int64_t kStep = std::int64_t{16} << 20U;
  const std::int64_t bytes = end * kMatrixBytes / kStep * kStep;
  if (bytes <= discarded_bytes_) return;
  fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, discarded_bytes_, bytes - discarded_bytes_);
  discarded_bytes_ = bytes;
}

}  // namespace tumble::server
