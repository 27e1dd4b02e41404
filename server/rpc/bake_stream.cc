#include "server/rpc/bake_stream.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include <new>
#include <string>
#include <utility>

namespace tumble::server {
namespace {

// The two libraries number their codes alike.
grpc::Status ToGrpcStatus(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

}  // namespace

std::shared_ptr<BakeStream> BakeStream::Open(Scheduler& scheduler, std::function<void()> on_done) {
  std::shared_ptr<BakeStream> stream(new BakeStream(scheduler, std::move(on_done)));
  stream->self_ = stream;
  return stream;
}

void BakeStream::Answer(const absl::StatusOr<AdmittedBake>& bake) {
  if (!bake.ok()) return Fail(bake.status());
  std::unique_lock lock(mutex_);
  if (!failure_.ok()) {
    lock.unlock();
    return scheduler_.Cancel(*bake->job);
  }
  job_ = bake->job;
  messages_.emplace(job_, bake->encoding);
  const std::weak_ptr<BakeStream> weak = self_;
  lock.unlock();
  bake->job->SetListener([weak] {
    if (const std::shared_ptr<BakeStream> stream = weak.lock()) stream->Pump();
  });
  Pump();
}

void BakeStream::OnWriteDone(bool written) {
  if (!written) Fail(absl::CancelledError());
  {
    const std::lock_guard lock(mutex_);
    busy_ = false;
  }
  Pump();
}

void BakeStream::OnDone() {
  Fail(absl::CancelledError());
  on_done_();
  std::shared_ptr<BakeStream> self;
  const std::lock_guard lock(mutex_);
  self.swap(self_);
}

void BakeStream::Fail(absl::Status failure) {
  std::shared_ptr<Job> job;
  {
    const std::lock_guard lock(mutex_);
    failure_.Update(std::move(failure));
    job = job_;
  }
  if (job != nullptr) scheduler_.Cancel(*job);
  Pump();
}

void BakeStream::Pump() {
  BakeMessages::Step step;
  {
    const std::lock_guard lock(mutex_);
    if (busy_) return;
    step = NextStep();
    busy_ = step.has_message || step.end;
  }
  if (step.has_message) StartWrite(&bytes_);
  if (step.end) Finish(ToGrpcStatus(*step.end));
}

BakeMessages::Step BakeStream::NextStep() {
  if (!failure_.ok()) return {false, failure_};
  if (!messages_) return {};
  try {
    BakeMessages::Step step = messages_->Next(response_);
    bool owned = false;
    bytes_.Clear();
    if (step.has_message && !grpc::SerializationTraits<v1::BakeResponse>::Serialize(response_, &bytes_, &owned).ok()) {
      return {false, absl::InternalError("cannot serialise a message")};
    }
    return step;
  } catch (const std::bad_alloc&) {
    return {false, OutOfMemoryError()};
  }
}

}  // namespace tumble::server
