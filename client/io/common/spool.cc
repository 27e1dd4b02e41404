#include "client/io/common/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "solver/math/assert.h"

namespace tumble::client {
namespace {

constexpr std::size_t kMaxTailBytes = std::size_t{4} << 20U;

}  // namespace

Spool::~Spool() {
  if (file_ >= 0) close(file_);
}

void Spool::Append(std::string_view bytes) {
  tail_.append(bytes);
  if (tail_.size() < kMaxTailBytes) return;
  if (file_ < 0) {
    std::string name = folder_ / ".tumble-XXXXXX";
    file_ = mkostemp(name.data(), O_CLOEXEC);
    if (file_ < 0 || unlink(name.c_str()) != 0) Fail();
  }
  for (std::string_view left = tail_; !left.empty();) {
    const ssize_t written = write(file_, left.data(), left.size());
    if (written < 0) Fail();
    left.remove_prefix(written);
  }
  on_disk_ += tail_.size();
  tail_.clear();
}

void Spool::Read(std::uint64_t offset, std::span<char> bytes) const {
  TUMBLE_ASSERT(offset + bytes.size() <= size());
  while (offset < on_disk_ && !bytes.empty()) {
    const ssize_t count = pread(file_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count <= 0) Fail();
    offset += count;
    bytes = bytes.subspan(count);
  }
  if (!bytes.empty()) tail_.copy(bytes.data(), bytes.size(), offset - on_disk_);
}

void Spool::Fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot keep temporary data in " + folder_.string());
}

}  // namespace tumble::client
