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
  v1::Header header;  // Without its ids, which are in `info`.
  BakeInfo info;
  v1::Summary summary;                 // Includes the whole report.
  std::vector<std::string> unsettled;  // The ids of all bodies that are still moving.
  std::vector<v1::Break> breaks;
  std::string range_checksum;  // The checksum of the frames that were received.
};

// Assembles the messages of a bake's stream into whole samples, and passes each to a receiver once, even if the
// stream drops and is resumed. Fails with kDataLoss if the frames do not match the header and the checksums. Expects
// MATRIX_ENCODING_BYTES.
class BakeAssembler {
 public:
  // `requested` gives the range of frames.
  BakeAssembler(BakeReceiver& receiver, v1::StreamOptions requested);

  absl::Status Take(const v1::BakeResponse& response);

  // Discards a dropped stream's incomplete data, and sets the frame at which the next stream must begin.
  void Resume(v1::StreamOptions& options);

  // Verifies the bake. Call it after a stream has ended with an OK status.
  absl::StatusOr<BakeOutcome> Finish();

  // The number of samples passed to the receiver.
  int samples() const { return samples_; }

 private:
  // The state of the current stream, which Resume() discards.
  struct Stream {
    std::optional<v1::Header> header;
    std::vector<std::string> ids;
    bool begun = false;   // Whether the header and all ids have arrived.
    int next_sample = 0;  // Counted from the first of the range.
    std::vector<Matrix> matrices;
    std::vector<BodyVelocity> velocities;
    std::vector<ImpactEvent> impacts;
    std::vector<Spin> spins;
    std::vector<v1::Break> breaks;
    v1::Report more_report;
    Checksum checksum;
    std::optional<v1::Summary> summary;
  };

  absl::Status TakeIds(const google::protobuf::RepeatedPtrField<std::string>& ids);
  absl::Status Begin();
  absl::Status TakeChunk(const v1::FrameChunk& chunk);
  absl::Status TakeVelocitiesAndImpacts(const v1::FrameChunk& chunk);
  absl::Status TakeSpins(const v1::FrameChunk& chunk);

  BakeReceiver& receiver_;
  const v1::StreamOptions requested_;
  Stream stream_;
  BakeOutcome outcome_;
  bool begun_ = false;  // Whether the receiver's Begin() has been called.
  int samples_ = 0;
  Checksum checksum_;
};

}  // namespace tumble::client
