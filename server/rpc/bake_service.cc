#include "server/rpc/bake_service.h"

#include <functional>

#include "proto/common/try.h"
#include "server/rpc/handlers.h"
#include "tumble/v1/bake_service.grpc.pb.h"

// The callback methods hide the generated service's blocking methods, which are never called.
#pragma GCC diagnostic ignored "-Woverloaded-virtual"

namespace tumble::server {
namespace {

using Context = grpc::CallbackServerContext;
using Bytes = grpc::ByteBuffer;
using Generated = v1::BakeService;
using RawService = Generated::WithRawCallbackMethod_Bake<Generated::WithRawCallbackMethod_SubmitJob<
    Generated::WithRawCallbackMethod_StreamJob<Generated::WithRawCallbackMethod_GetJob<
        Generated::WithRawCallbackMethod_ListJobs<Generated::WithRawCallbackMethod_CancelJob<
            Generated::WithRawCallbackMethod_DeleteJob<Generated::WithRawCallbackMethod_GetScene<
                Generated::WithRawCallbackMethod_ValidateScene<Generated::WithRawCallbackMethod_ExpandScene<
                    Generated::WithRawCallbackMethod_GetServerInfo<Generated::Service>>>>>>>>>>>;

// Assigns each RPC to its handler and its pool. The pools are separate so that slow calls cannot delay quick ones.
class BakeService final : public RawService {
 public:
  BakeService(JobManager& jobs, OpenCalls& open_calls, Metrics& metrics, int sender_threads)
      : jobs_(jobs), open_calls_(open_calls), metrics_(metrics), senders_(sender_threads) {}

  grpc::ServerWriteReactor<Bytes>* Bake(Context* context, const Bytes* request) override {
    return Stream("Bake", handlers::Bake, submissions_, *context, *request);
  }
  grpc::ServerWriteReactor<Bytes>* StreamJob(Context* context, const Bytes* request) override {
    return Stream("StreamJob", handlers::StreamJob, queries_, *context, *request);
  }
  grpc::ServerWriteReactor<Bytes>* GetScene(Context* context, const Bytes* request) override {
    return Stream("GetScene", handlers::GetScene, queries_, *context, *request);
  }
  grpc::ServerWriteReactor<Bytes>* ExpandScene(Context* context, const Bytes* request) override {
    return Stream("ExpandScene", handlers::ExpandScene, validations_, *context, *request);
  }
  grpc::ServerUnaryReactor* SubmitJob(Context* context, const Bytes* request, Bytes* response) override {
    return WithScene("SubmitJob", handlers::SubmitJob, submissions_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* ValidateScene(Context* context, const Bytes* request, Bytes* response) override {
    return WithScene("ValidateScene", handlers::ValidateScene, validations_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* GetJob(Context* context, const Bytes* request, Bytes* response) override {
    return Forward("GetJob", &JobManager::GetJob, queries_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* ListJobs(Context* context, const Bytes* request, Bytes* response) override {
    return Forward("ListJobs", &JobManager::ListJobs, queries_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* CancelJob(Context* context, const Bytes* request, Bytes* response) override {
    return Forward("CancelJob", &JobManager::CancelJob, changes_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* DeleteJob(Context* context, const Bytes* request, Bytes* response) override {
    return Forward("DeleteJob", &JobManager::DeleteJob, changes_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* GetServerInfo(Context* context, const Bytes* request, Bytes* response) override {
    return Forward("GetServerInfo", &JobManager::GetServerInfo, queries_, *context, *request, *response);
  }

 private:
  // The call takes the request's bytes. gRPC never reads them again, but would keep them until the call ends.
  std::unique_ptr<Call> NewCall(const char* name, const Context& context, const Bytes& request, OpenCalls* open_calls) {
    return std::make_unique<Call>(name, const_cast<Bytes&>(request), context, jobs_.limits(), metrics_, open_calls);
  }

  grpc::ServerWriteReactor<Bytes>* Stream(const char* name, decltype(handlers::Bake)* handler, WorkerPool& pool,
                                          Context& context, const Bytes& request) {
    return StartStream(NewCall(name, context, request, &open_calls_), pool, std::bind_front(handler, std::ref(jobs_)),
                       context, senders_);
  }

  grpc::ServerUnaryReactor* WithScene(const char* name, decltype(handlers::SubmitJob)* handler, WorkerPool& pool,
                                      const Context& context, const Bytes& request, Bytes& response) {
    return StartUnary(NewCall(name, context, request, &open_calls_), pool, std::bind_front(handler, std::ref(jobs_)),
                      response);
  }

  // Passes the parsed request to a method of JobManager. These calls do not count as open calls, so that a full server
  // can still list, cancel and delete jobs.
  template <class Request, class Response>
  grpc::ServerUnaryReactor* Forward(const char* name, absl::StatusOr<Response> (JobManager::*method)(const Request&),
                                    WorkerPool& pool, const Context& context, const Bytes& request, Bytes& response) {
    const auto handler = [&jobs = jobs_, method](Call& call, Bytes& bytes) -> absl::Status {
      Request parsed;
      TUMBLE_TRY(call.Parse(parsed));
      TUMBLE_TRY_ASSIGN(const Response answer, std::invoke(method, jobs, parsed));
      return Serialize(answer, bytes);
    };
    return StartUnary(NewCall(name, context, request, nullptr), pool, handler, response);
  }

  JobManager& jobs_;
  OpenCalls& open_calls_;
  Metrics& metrics_;
  WorkerPool senders_;
  WorkerPool submissions_{4};
  WorkerPool validations_{2};  // Each of these calls holds a whole simulation in memory.
  WorkerPool queries_{4};      // These calls never wait for the disk.
  WorkerPool changes_{1};      // These calls wait for the disk.
};

}  // namespace

std::unique_ptr<grpc::Service> MakeBakeService(JobManager& jobs, OpenCalls& open_calls, Metrics& metrics,
                                               int sender_threads) {
  return std::make_unique<BakeService>(jobs, open_calls, metrics, sender_threads);
}

}  // namespace tumble::server
