#include "server/store/kept_checkpoints.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "proto/common/try.h"
#include "server/store/compression.h"

namespace tumble::server {
namespace {

Path PathOfKept(const Path& folder, const KeptCheckpoint& kept) { return folder / kept.FileName(); }

}  // namespace

std::string KeptCheckpoint::FileName() const {
  return absl::StrCat("kept.", sample, ".", base, ".", log_bytes, ".", digest, ".zst");
}

std::optional<KeptCheckpoint> ParseKeptName(const std::string& name) {
  const std::vector<std::string> words = absl::StrSplit(name, '.');
  if (words.size() != 6) return std::nullopt;
  KeptCheckpoint kept = {.digest = words[4]};
  const bool valid = absl::SimpleAtoi(words[1], &kept.sample) && absl::SimpleAtoi(words[2], &kept.base) &&
                     absl::SimpleAtoi(words[3], &kept.log_bytes) && kept.sample >= 0 && kept.FileName() == name;
  return valid ? std::optional(kept) : std::nullopt;
}

KeptCheckpoints ListKept(const Path& folder) {
  KeptCheckpoints list;
  for (const Path& path : Entries(folder)) {
    if (const std::optional<KeptCheckpoint> kept = ParseKeptName(path.filename()))
      list.emplace_back(*kept).bytes = SizeOrZero(path);
  }
  std::ranges::sort(list, {}, &KeptCheckpoint::sample);
  return list;
}

std::int64_t TotalBytes(const KeptCheckpoints& list) {
  std::int64_t bytes = 0;
  for (const KeptCheckpoint& kept : list) bytes += kept.bytes;
  return bytes;
}

absl::StatusOr<std::string> ReadKept(const Path& folder, const KeptCheckpoint& kept) {
  std::string prefix;
  if (kept.is_delta()) {
    const KeptCheckpoints list = ListKept(folder);
    const auto base = std::ranges::find(list, kept.base, &KeptCheckpoint::sample);
    if (base == list.end()) return Damaged(PathOfKept(folder, kept));
    TUMBLE_TRY_ASSIGN(prefix, ReadCompressedFile(PathOfKept(folder, *base)));
  }
  return ReadCompressedFile(PathOfKept(folder, kept), prefix);
}

absl::Status WriteKept(const Path& folder, const KeptCheckpoint& kept, std::span<const std::byte> packed) {
  TUMBLE_TRY_ASSIGN(const File file, File::Open(PathOfKept(folder, kept), O_WRONLY | O_CREAT | O_TRUNC));
  absl::Status status = file.Write(0, packed);
  if (!status.ok()) DiscardKept(folder, kept);
  return status;
}

absl::Status CopyKept(const Path& from_folder, const KeptCheckpoint& kept, const Path& to_folder) {
  TUMBLE_TRY_ASSIGN(const File file, File::Open(PathOfKept(from_folder, kept), O_RDONLY));
  std::vector<std::byte> packed(kept.bytes);
  TUMBLE_TRY(file.Read(0, packed));
  return WriteKept(to_folder, kept, packed);
}

void DiscardKept(const Path& folder, const KeptCheckpoint& kept) { unlink(PathOfKept(folder, kept).c_str()); }

}  // namespace tumble::server
