// The readers of a bake's files. The bytes are a mode, a count of bodies, the size of the index, the index and the
// data.
#include <cstring>
#include <span>
#include <vector>

#include "proto/common/try.h"
#include "server/store/compression.h"
#include "server/store/extras.h"
#include "server/store/frame_reader.h"
#include "tests/fuzz/targets.h"

namespace tumble::fuzz {
namespace {

constexpr int kFramesRead = 4;

absl::Status ReadFrames(const server::FrameLayout& layout) {
  TUMBLE_TRY_ASSIGN(server::FrameReader reader, server::FrameReader::Open(layout));
  absl::Status status;
  for (int frame = 0; frame < kFramesRead; ++frame) {
    for (int block = 0; block < layout.BlockCount(); ++block) {
      const absl::Status read = reader.Read(frame, block).status();
      Insist(read.ok() || absl::IsDataLoss(read), "damage is reported as such, so that it is repaired");
      status.Update(read);
    }
  }
  return status;
}

absl::Status ReadExtras(const server::FrameLayout& layout) {
  TUMBLE_TRY_ASSIGN(server::ExtrasReader reader, server::ExtrasReader::Open(layout));
  absl::Status status = reader.Verify(kFramesRead).status();
  Insist(status.ok() || absl::IsDataLoss(status), "damage is reported as such, so that it is repaired");
  return status;
}

// No search gets past zstd's checksum, so this packs the bytes itself.
absl::Status ReadRecord(std::string_view record, int bodies) {
  std::vector<std::byte> packed;
  server::Compress(std::as_bytes(std::span(record)), packed);
  std::vector<Matrix> matrices(bodies);
  return server::UnpackRecord(packed, matrices) ? absl::OkStatus() : absl::DataLossError("");
}

}  // namespace

absl::Status ReadFrameFiles(std::string_view bytes) {
  struct Head {
    std::uint16_t mode;
    std::uint16_t bodies;
    std::uint16_t index_size;
  } head{};
  if (bytes.size() < sizeof head) return absl::InvalidArgumentError("");
  std::memcpy(&head, bytes.data(), sizeof head);
  bytes.remove_prefix(sizeof head);
  if (head.mode % 3 == 2) return ReadRecord(bytes, head.bodies % (server::kBlockBodies + 1));

  const std::string_view index = bytes.substr(0, head.index_size);
  const server::FrameLayout layout = {WriteScratchFile("data", bytes.substr(index.size())),
                                      WriteScratchFile("index", index), head.bodies};
  return head.mode % 3 == 0 ? ReadFrames(layout) : ReadExtras(layout);
}

}  // namespace tumble::fuzz
