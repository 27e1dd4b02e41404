#include "server/rpc/bake_service.h"

#include <cstdint>
#include <functional>
#include <utility>

#include "server/jobs/job_manager.h"
#include "server/rpc/handlers.h"
#include "server/rpc/open_calls.h"
#include "tumble/v1/bake_service.grpc.pb.h"

namespace tumble::server {
namespace {

using Context = grpc::CallbackServerContext;
using Bytes = grpc::ByteBuffer;
using Generated = v1::BakeService;
using RawService = Generated::WithRawCallbackMethod_Bake<
    Generated::WithRawCallbackMethod_SubmitJob<Generated::WithRawCallbackMethod_StreamJob<
        Generated::WithRawCallbackMethod_GetJob<Generated::WithRawCallbackMethod_ListJobs<
            Generated::WithRawCallbackMethod_CancelJob<Generated::WithRawCallbackMethod_DeleteJob<
                Generated::WithRawCallbackMethod_GetScene<Generated::WithRawCallbackMethod_ValidateScene<
                    Generated::WithRawCallbackMethod_GetServerInfo<Generated::Service>>>>>>>>>>;

constexpr int kSceneThreads = 4;
constexpr int kValidationThreads = 2;  // Apart, for each holds a whole simulation, and must not hold up submissions.
constexpr int kQuickThreads = 4;

}  // namespace

// It hides the generated service's blocking methods, which are never called.
#pragma GCC diagnostic ignored "-Woverloaded-virtual"

class BakeService::Methods final : public RawService {
 public:
  Methods(JobManager& jobs, int senders, Metrics& metrics)
      : jobs_(jobs), metrics_(metrics), open_(jobs.limits(), metrics), senders_(senders) {}

  grpc::ServerWriteReactor<Bytes>* Bake(Context* context, const Bytes* request) override {
    return Stream("Bake", handlers::Bake, scenes_, *context, *request);
  }
  grpc::ServerWriteReactor<Bytes>* StreamJob(Context* context, const Bytes* request) override {
    return Stream("StreamJob", handlers::StreamJob, quick_, *context, *request);
  }
  grpc::ServerWriteReactor<Bytes>* GetScene(Context* context, const Bytes* request) override {
    return Stream("GetScene", handlers::GetScene, quick_, *context, *request);
  }
  grpc::ServerUnaryReactor* SubmitJob(Context* context, const Bytes* request, Bytes* response) override {
    return Unary("SubmitJob", handlers::SubmitJob, scenes_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* ValidateScene(Context* context, const Bytes* request, Bytes* response) override {
    return Unary("ValidateScene", handlers::ValidateScene, validations_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* GetJob(Context* context, const Bytes* request, Bytes* response) override {
    return Unary("GetJob", handlers::GetJob, quick_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* ListJobs(Context* context, const Bytes* request, Bytes* response) override {
    return Unary("ListJobs", handlers::ListJobs, quick_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* CancelJob(Context* context, const Bytes* request, Bytes* response) override {
    return Unary("CancelJob", handlers::CancelJob, changes_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* DeleteJob(Context* context, const Bytes* request, Bytes* response) override {
    return Unary("DeleteJob", handlers::DeleteJob, changes_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* GetServerInfo(Context* context, const Bytes* request, Bytes* response) override {
    return Unary("GetServerInfo", handlers::GetServerInfo, quick_, *context, *request, *response);
  }

  int open_calls() const { return open_.count(); }

 private:
  CallPlan Plan(const char* method, WorkerPool& pool, const Context& context, const Bytes& request, bool counts) {
    const auto bytes = static_cast<std::int64_t>(request.Length());
    // gRPC would keep the bytes until the call ends, which may take hours, but never looks at them again.
    CallPlan plan = {Call(method, const_cast<Bytes&>(request), context, jobs_.limits(), metrics_), pool};
    if (counts) open_.Admit(bytes, plan);
    return plan;
  }  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): std::stop_source counts its owners.

  // Quick calls do not count, so that a full server can still be asked about its jobs, and told to cancel them.
  grpc::ServerUnaryReactor* Unary(const char* method, decltype(handlers::GetJob)* handler, WorkerPool& pool,
                                  const Context& context, const Bytes& request, Bytes& response) {
    return StartUnary(Plan(method, pool, context, request, &pool != &quick_ && &pool != &changes_), response,
                      std::bind_front(handler, std::ref(jobs_)));
  }

  grpc::ServerWriteReactor<Bytes>* Stream(const char* method, decltype(handlers::Bake)* handler, WorkerPool& pool,
                                          Context& context, const Bytes& request) {
    return StartStream(Plan(method, pool, context, request, true), context, senders_,
                       std::bind_front(handler, std::ref(jobs_)));
  }

  JobManager& jobs_;
  Metrics& metrics_;
  OpenCalls open_;
  WorkerPool senders_;
  WorkerPool scenes_{kSceneThreads};
  WorkerPool validations_{kValidationThreads};
  WorkerPool quick_{kQuickThreads};
  WorkerPool changes_{1};  // Apart, for these wait for the disk.
};

BakeService::BakeService(JobManager& jobs, int senders, Metrics& metrics)
    : methods_(std::make_unique<Methods>(jobs, senders, metrics)) {}

BakeService::~BakeService() = default;

const char* BakeService::Name() { return Generated::service_full_name(); }
grpc::Service& BakeService::service() { return *methods_; }
int BakeService::open_calls() const { return methods_->open_calls(); }

}  // namespace tumble::server
