#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "server/jobs/scheduler.h"
#include "server/rpc/bake_messages.h"

namespace tumble::server {

struct AdmittedBake {
  std::shared_ptr<Job> job;
  v1::MatrixEncoding encoding;
};

// The server's end of one call. It keeps one write in flight, so a reader holds one message in memory and no thread.
// The job is cancelled with the call. Thread-safe.
class BakeStream final : public grpc::ServerWriteReactor<grpc::ByteBuffer> {
 public:
  // The stream lives at least until gRPC is finished with the call. `on_done` runs then.
  static std::shared_ptr<BakeStream> Open(Scheduler& scheduler, std::function<void()> on_done);

  // Starts to stream the job, or ends the call with the failure. Call once; the call may have ended meanwhile.
  void Answer(const absl::StatusOr<AdmittedBake>& bake);

  void OnWriteDone(bool written) override;
  void OnCancel() override { Fail(absl::CancelledError()); }
  void OnDone() override;

 private:
  BakeStream(Scheduler& scheduler, std::function<void()> on_done)
      : scheduler_(scheduler), on_done_(std::move(on_done)) {}

  void Fail(absl::Status failure);
  void Pump();
  BakeMessages::Step NextStep();

  Scheduler& scheduler_;
  const std::function<void()> on_done_;
  std::mutex mutex_;
  std::shared_ptr<BakeStream> self_;  // A worker may be in Pump() as the call ends, so the two share ownership.
  std::shared_ptr<Job> job_;
  std::optional<BakeMessages> messages_;
  absl::Status failure_;
  v1::BakeResponse response_;
  grpc::ByteBuffer bytes_;
  bool busy_ = false;  // A write is in flight, or the call is finished.
};

}  // namespace tumble::server
