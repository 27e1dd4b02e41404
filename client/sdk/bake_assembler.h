#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "client/sdk/bake_receiver.h"
#include "proto/common/checksum.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::client {

struct BakeOutcome {
  v1::Header header;  // Its ids are those of `info`, which has them all.
  BakeInfo info;
  v1::Summary summary;                 // With the whole report.
  std::vector<std::string> unsettled;  // All of them.
  std::vector<v1::Break> breaks;
  std::string range_checksum;  // Of the frames that were received.
};

// Puts the messages of a stream, and of those that carry on after it, together into whole frames. Fails with kDataLoss
// if they do not add up to what the header and the checksums describe. Expects MATRIX_ENCODING_BYTES.
class BakeAssembler {
 public:
  // `asked` has the range.
  BakeAssembler(BakeReceiver& receiver, v1::StreamOptions asked);

  absl::Status Take(const v1::BakeResponse& response);

  // Forgets what a dropped stream left unfinished, and sets where the next must begin.
  void Resume(v1::StreamOptions& options);

  // Call when a stream has ended OK.
  absl::StatusOr<BakeOutcome> Finish();

  // Handed to the receiver.
  int frames() const { return frames_; }

 private:
  struct Stream {
    std::optional<v1::Header> header;
    std::vector<std::string> ids;
    bool begun = false;
    int next_frame = 0;  // Counted from the range's first.
    std::vector<Matrix> matrices;
    std::vector<BodyVelocity> velocities;
    std::vector<ImpactEvent> impacts;
    std::vector<v1::Break> breaks;
    v1::Report more_report;
    Checksum checksum;
    std::optional<v1::Summary> summary;
  };

  absl::Status TakeIds(const google::protobuf::RepeatedPtrField<std::string>& ids);
  absl::Status Begin();
  absl::Status TakeChunk(const v1::FrameChunk& chunk);
  absl::Status TakeExtras(const v1::FrameChunk& chunk);

  BakeReceiver& receiver_;
  const v1::StreamOptions asked_;
  Stream stream_;
  BakeOutcome outcome_;
  bool begun_ = false;
  int frames_ = 0;
  Checksum checksum_;
};

}  // namespace tumble::client
