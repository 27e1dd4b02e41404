#include "server/rpc/reactors.h"

#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "server/jobs/errors.h"

namespace tumble::server {
namespace {

// Runs `work` unless the call has been cancelled, and converts any exception to a status.
template <class Work>
absl::Status UnlessCancelled(const Call& call, const Work& work) {
  if (call.stop().stop_requested()) return absl::CancelledError("the call was cancelled, or its deadline passed");
  return CatchExceptions(work);
}

class UnaryReactor final : public grpc::ServerUnaryReactor {
 public:
  explicit UnaryReactor(std::unique_ptr<Call> call) : call_(std::move(call)) {}

  void Start(WorkerPool& pool, UnaryHandler handler, grpc::ByteBuffer& response) {
    if (!call_->refusal().ok()) return Finish(call_->End(call_->refusal()));
    pool.Post([this, &response, handler = std::move(handler)] {
      Finish(call_->End(UnlessCancelled(*call_, [&] { return handler(*call_, response); })));
    });
  }

  void OnCancel() override { call_->Cancel(); }
  void OnDone() override { delete this; }

 private:
  const std::unique_ptr<Call> call_;
};

// At any time the stream is in one of three states: it has a task in a pool, it has a write in flight, or it is idle
// until WakeUp() posts a task. So only one thread at a time uses the source, and only the two flags need the mutex.
class StreamReactor final : public grpc::ServerWriteReactor<grpc::ByteBuffer> {
 public:
  StreamReactor(std::unique_ptr<Call> call, WorkerPool& senders, WorkerPool& closers)
      : call_(std::move(call)), senders_(senders), closers_(closers) {}

  void Start(WorkerPool& pool, StreamHandler handler) {
    if (!call_->refusal().ok()) return End(call_->refusal());
    pool.Post([this, handler = std::move(handler)] {
      const absl::Status status = UnlessCancelled(*call_, [&]() -> absl::Status {
        TUMBLE_TRY_ASSIGN(source_, handler(*call_, [this] { WakeUp(); }));
        return absl::OkStatus();
      });
      if (!status.ok()) return End(status);
      call_->ReleaseRequest();
      call_->context().AddInitialMetadata(kAcceptedKey, "1");
      StartSendInitialMetadata();
    });
  }

  void OnSendInitialMetadataDone(bool sent) override { OnWriteDone(sent); }

  void OnWriteDone(bool written) override {
    if (!written) call_->Cancel();
    senders_.Post([this] { SendNext(); });
  }

  void OnCancel() override {
    call_->Cancel();
    WakeUp();
  }

  void OnDone() override { delete this; }

 private:
  void WakeUp() ABSL_LOCKS_EXCLUDED(mutex_) {
    const MutexLock lock(mutex_);
    woken_ = true;
    if (std::exchange(idle_, false)) senders_.Post([this] { SendNext(); });
  }

  void SendNext() ABSL_LOCKS_EXCLUDED(mutex_) {
    using enum MessageSource::Step;
    MessageSource::Step step = kWait;
    do {
      ClearWakeUp();
      const absl::Status status = UnlessCancelled(*call_, [&]() -> absl::Status {
        TUMBLE_TRY(call_->CheckCredentials());
        TUMBLE_TRY_ASSIGN(step, source_->Next(message_));
        return absl::OkStatus();
      });
      if (!status.ok() || step == kEnd) return closers_.Post([this, status] { End(status); });
    } while (step == kWait && !TryToIdle());
    if (step == kWait) return;
    call_->metrics().sent_bytes.Increment(message_.Length());
    StartWrite(&message_);
  }

  void ClearWakeUp() ABSL_LOCKS_EXCLUDED(mutex_) {
    const MutexLock lock(mutex_);
    TUMBLE_ASSERT(!idle_ && source_ != nullptr);
    woken_ = false;
  }

  // Fails if a wake-up came while the source was being asked, because the source may have missed its cause.
  bool TryToIdle() ABSL_LOCKS_EXCLUDED(mutex_) {
    const MutexLock lock(mutex_);
    idle_ = !woken_;
    return idle_;
  }

  void End(const absl::Status& status) ABSL_LOCKS_EXCLUDED(mutex_) {
    source_ = nullptr;  // This also ends its wake-ups.
    Finish(call_->End(status));
  }

  const std::unique_ptr<Call> call_;
  WorkerPool& senders_;
  WorkerPool& closers_;
  std::unique_ptr<MessageSource> source_;
  grpc::ByteBuffer message_;
  Mutex mutex_;
  bool idle_ ABSL_GUARDED_BY(mutex_) = false;
  bool woken_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

grpc::ServerUnaryReactor* StartUnary(std::unique_ptr<Call> call, WorkerPool& pool, UnaryHandler handler,
                                     grpc::ByteBuffer& response) {
  auto* reactor = new UnaryReactor(std::move(call));
  reactor->Start(pool, std::move(handler), response);
  return reactor;
}

grpc::ServerWriteReactor<grpc::ByteBuffer>* StartStream(std::unique_ptr<Call> call, WorkerPool& pool,
                                                        StreamHandler handler, WorkerPool& senders,
                                                        WorkerPool& closers) {
  auto* reactor = new StreamReactor(std::move(call), senders, closers);
  reactor->Start(pool, std::move(handler));
  return reactor;
}

}  // namespace tumble::server
