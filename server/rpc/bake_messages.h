#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "server/jobs/job.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

// Follows a job, and cuts what it has solved into the messages of a stream, each far under 4 MiB.
class BakeMessages {
 public:
  BakeMessages(std::shared_ptr<Job> job, v1::MatrixEncoding encoding);

  // Exactly one of: a message was made; the stream has ended; or neither, and there is nothing yet.
  struct Step {
    bool has_message = false;
    std::optional<absl::Status> end;
  };

  Step Next(v1::BakeResponse& response);

 private:
  void AddIds(google::protobuf::RepeatedPtrField<std::string>& ids);
  void MakeHeader(v1::Header& header);
  absl::Status MakeFrames(int solved_frames, v1::Frames& frames);
  bool IsBreakDue(int breaks) const;
  void MakeBreaks(int breaks, v1::Breaks& message);
  void MakeSummary(v1::Summary& summary) const;

  const std::shared_ptr<Job> job_;
  const v1::MatrixEncoding encoding_;
  const int body_count_;
  bool header_made_ = false;
  int next_id_ = 0;
  int next_frame_ = 0;
  int next_body_ = 0;
  int next_break_ = 0;
  bool summary_made_ = false;
};

}  // namespace tumble::server
