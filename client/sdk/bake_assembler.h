#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "client/sdk/bake_receiver.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::client {

struct BakeOutcome {
  v1::Header header;  // Its ids are those of `info`, which has them all.
  BakeInfo info;
  v1::Summary summary;
  std::vector<std::string> unsettled;  // All of them.
  std::vector<v1::Break> breaks;
};

// Puts a stream's messages together into whole frames. Fails with kDataLoss if they do not add up to the bake that the
// header and the checksum describe. Expects MATRIX_ENCODING_BYTES.
class BakeAssembler {
 public:
  explicit BakeAssembler(BakeReceiver& receiver);
  BakeAssembler(const BakeAssembler&) = delete;
  BakeAssembler& operator=(const BakeAssembler&) = delete;
  ~BakeAssembler();

  absl::Status Take(const v1::BakeResponse& response);

  // Call when the stream has ended OK.
  absl::StatusOr<BakeOutcome> Finish();

 private:
  struct Checksum;

  absl::Status TakeIds(const google::protobuf::RepeatedPtrField<std::string>& ids);
  absl::Status TakeChunk(const v1::FrameChunk& chunk);

  BakeReceiver& receiver_;
  BakeOutcome outcome_;
  bool begun_ = false;
  bool summarised_ = false;
  int frames_ = 0;
  std::vector<Matrix> matrices_;  // Of the frame that is arriving.
  std::unique_ptr<Checksum> checksum_;
};

}  // namespace tumble::client
