// Fuzzes the readers of a bake's logs. The input has a header with a mode, a number of bodies and the size of the index
// file, followed by the index file and the data file.
#include <cstring>
#include <span>
#include <vector>

#include "proto/common/try.h"
#include "server/store/compression.h"
#include "server/store/frame_log.h"
#include "server/store/matrix_record.h"
#include "server/store/recording_log.h"
#include "tests/fuzz/targets.h"

namespace tumble::fuzz {
namespace {

constexpr int kFramesRead = 4;

absl::Status ReadFrames(const server::LogLayout& layout) {
  TUMBLE_TRY_ASSIGN(server::LogFiles files, server::LogFiles::Open(layout));
  server::FrameReader reader(std::move(files));
  absl::Status status;
  for (int frame = 0; frame < kFramesRead; ++frame) {
    for (int block = 0; block < layout.BlockCount(); ++block) {
      const absl::Status read = reader.Read(frame, block).status();
      Insist(read.ok() || absl::IsDataLoss(read), "damage must be reported as kDataLoss, so that it is repaired");
      status.Update(read);
    }
  }
  return status;
}

absl::Status ReadRecording(const server::LogLayout& layout) {
  TUMBLE_TRY_ASSIGN(server::LogFiles files, server::LogFiles::Open(layout));
  absl::Status status = server::RecordingReader(std::move(files)).Verify(kFramesRead).status();
  Insist(status.ok() || absl::IsDataLoss(status), "damage must be reported as kDataLoss, so that it is repaired");
  return status;
}

// Random input never passes zstd's checksum, so this compresses the input itself.
absl::Status ReadRecord(std::string_view record, int bodies) {
  std::vector<std::byte> packed;
  server::Compress(std::as_bytes(std::span(record)), packed);
  std::vector<Matrix> matrices(bodies);
  v1::Spins spins;
  return server::UnpackRecord(packed, matrices, spins) ? absl::OkStatus() : absl::DataLossError("");
}

}  // namespace

absl::Status ReadFrameFiles(std::string_view bytes) {
  struct Header {
    std::uint16_t mode;
    std::uint16_t bodies;
    std::uint16_t index_size;
  } header{};
  if (bytes.size() < sizeof header) return absl::InvalidArgumentError("");
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes.remove_prefix(sizeof header);
  if (header.mode % 3 == 2) return ReadRecord(bytes, header.bodies % (server::kBlockBodies + 1));

  const std::string_view index = bytes.substr(0, header.index_size);
  const server::LogLayout layout = {WriteScratchFile("data", bytes.substr(index.size())),
                                    WriteScratchFile("index", index), header.bodies};
  return header.mode % 3 == 0 ? ReadFrames(layout) : ReadRecording(layout);
}

}  // namespace tumble::fuzz
