#include "server/rpc/bake_stream.h"

#include <mutex>
#include <string>
#include <utility>

#include "server/rpc/bake_messages.h"

namespace tumble::server {
namespace {

// The two libraries number their codes alike.
grpc::Status ToGrpcStatus(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

class Refusal final : public BakeReactor {
 public:
  explicit Refusal(const absl::Status& failure) { Finish(ToGrpcStatus(failure)); }
  void OnDone() override { delete this; }
};

class JobStream final : public BakeReactor {
 public:
  JobStream(Scheduler& scheduler, const std::shared_ptr<Job>& job, v1::MatrixEncoding encoding,
            std::function<void()> on_done)
      : scheduler_(scheduler), job_(job), messages_(job, encoding), on_done_(std::move(on_done)) {}

  // The worker may be calling Pump() as the call ends, so the two share ownership.
  void Start(const std::shared_ptr<JobStream>& self) {
    self_ = self;
    job_->SetListener([weak = std::weak_ptr(self)] {
      if (const std::shared_ptr<JobStream> stream = weak.lock()) stream->Pump();
    });
    Pump();
  }

  void OnWriteDone(bool written) override {
    {
      const std::lock_guard lock(mutex_);
      busy_ = false;
      cancelled_ = cancelled_ || !written;
    }
    Pump();
  }

  void OnCancel() override {
    scheduler_.Cancel(*job_);
    {
      const std::lock_guard lock(mutex_);
      cancelled_ = true;
    }
    Pump();
  }

  void OnDone() override {
    const std::shared_ptr<JobStream> self = std::move(self_);
    scheduler_.Cancel(*job_);
    on_done_();
  }

 private:
  void Pump() {
    BakeMessages::Step step;
    {
      const std::lock_guard lock(mutex_);
      if (busy_) return;
      step = cancelled_ ? BakeMessages::Step{false, absl::CancelledError()} : messages_.Next(response_);
      busy_ = step.has_message || step.end;
    }
    if (step.has_message) StartWrite(&response_);
    if (step.end) Finish(ToGrpcStatus(*step.end));
  }

  Scheduler& scheduler_;
  const std::shared_ptr<Job> job_;
  std::mutex mutex_;
  BakeMessages messages_;
  v1::BakeResponse response_;
  bool busy_ = false;  // A write is in flight, or the call is finished.
  bool cancelled_ = false;
  const std::function<void()> on_done_;
  std::shared_ptr<JobStream> self_;
};

}  // namespace

BakeReactor* StreamJob(Scheduler& scheduler, const std::shared_ptr<Job>& job, v1::MatrixEncoding encoding,
                       std::function<void()> on_done) {
  const auto stream = std::make_shared<JobStream>(scheduler, job, encoding, std::move(on_done));
  stream->Start(stream);
  return stream.get();
}

BakeReactor* Refuse(const absl::Status& failure) { return new Refusal(failure); }

}  // namespace tumble::server
