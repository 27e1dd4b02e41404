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
using RawService = Generated::WithRawCallbackMethod_Bake<
    Generated::WithRawCallbackMethod_SubmitJob<Generated::WithRawCallbackMethod_StreamJob<
        Generated::WithRawCallbackMethod_GetJob<Generated::WithRawCallbackMethod_ListJobs<
            Generated::WithRawCallbackMethod_CancelJob<Generated::WithRawCallbackMethod_DeleteJob<
                Generated::WithRawCallbackMethod_GetScene<Generated::WithRawCallbackMethod_ValidateScene<
                    Generated::WithRawCallbackMethod_ExpandScene<Generated::WithRawCallbackMethod_GetServerInfo<
                        Generated::WithRawCallbackMethod_WatchJob<Generated::Service>>>>>>>>>>>>;

// Assigns each RPC to its handler and its pool. The pools are separate so that slow calls cannot delay quick ones.
class BakeService final : public RawService {
 public:
  BakeService(JobManager& jobs, const Authenticator& authenticator, OpenCalls& open_calls, Metrics& metrics,
              int sender_threads)
      : jobs_(jobs),
        authenticator_(authenticator),
        open_calls_(open_calls),
        metrics_(metrics),
        senders_(sender_threads) {}

  grpc::ServerWriteReactor<Bytes>* Bake(Context* context, const Bytes* request) override {
    return Stream({"Bake", kSubmitter, &open_calls_}, handlers::Bake, submissions_, closings_, *context, *request);
  }
  grpc::ServerWriteReactor<Bytes>* StreamJob(Context* context, const Bytes* request) override {
    return Stream({"StreamJob", kReader, &open_calls_}, handlers::StreamJob, queries_, senders_, *context, *request);
  }
  grpc::ServerWriteReactor<Bytes>* WatchJob(Context* context, const Bytes* request) override {
    return Stream({"WatchJob", kReader, &watches_}, handlers::WatchJob, queries_, senders_, *context, *request);
  }
  grpc::ServerWriteReactor<Bytes>* GetScene(Context* context, const Bytes* request) override {
    return Stream({"GetScene", kReader, &open_calls_}, handlers::GetScene, queries_, senders_, *context, *request);
  }
  grpc::ServerWriteReactor<Bytes>* ExpandScene(Context* context, const Bytes* request) override {
    return Stream({"ExpandScene", kSubmitter, &open_calls_}, handlers::ExpandScene, validations_, senders_, *context,
                  *request);
  }
  grpc::ServerUnaryReactor* SubmitJob(Context* context, const Bytes* request, Bytes* response) override {
    return WithScene("SubmitJob", handlers::SubmitJob, submissions_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* ValidateScene(Context* context, const Bytes* request, Bytes* response) override {
    return WithScene("ValidateScene", handlers::ValidateScene, validations_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* GetJob(Context* context, const Bytes* request, Bytes* response) override {
    return Forward("GetJob", kReader, &JobManager::GetJob, queries_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* ListJobs(Context* context, const Bytes* request, Bytes* response) override {
    return Forward("ListJobs", kReader, &JobManager::ListJobs, queries_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* CancelJob(Context* context, const Bytes* request, Bytes* response) override {
    return Forward("CancelJob", kSubmitter, &JobManager::CancelJob, changes_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* DeleteJob(Context* context, const Bytes* request, Bytes* response) override {
    return Forward("DeleteJob", kSubmitter, &JobManager::DeleteJob, changes_, *context, *request, *response);
  }
  grpc::ServerUnaryReactor* GetServerInfo(Context* context, const Bytes* request, Bytes* response) override {
    return Forward("GetServerInfo", kReader, &JobManager::GetServerInfo, reports_, *context, *request, *response);
  }

 private:
  using enum Role;

  // The call takes the request's bytes. gRPC never reads them again, but would keep them until the call ends.
  std::unique_ptr<Call> NewCall(Method method, Context& context, const Bytes& request) {
    return std::make_unique<Call>(method, const_cast<Bytes&>(request), context, authenticator_, jobs_.limits(),
                                  metrics_);
  }

  grpc::ServerWriteReactor<Bytes>* Stream(Method method, decltype(handlers::Bake)* handler, WorkerPool& pool,
                                          WorkerPool& closers, Context& context, const Bytes& request) {
    return StartStream(NewCall(method, context, request), pool, std::bind_front(handler, std::ref(jobs_)), senders_,
                       closers);
  }

  grpc::ServerUnaryReactor* WithScene(const char* name, decltype(handlers::SubmitJob)* handler, WorkerPool& pool,
                                      Context& context, const Bytes& request, Bytes& response) {
    return StartUnary(NewCall({name, kSubmitter, &open_calls_}, context, request), pool,
                      std::bind_front(handler, std::ref(jobs_)), response);
  }

  // Passes the parsed request to a method of JobManager. These calls do not count as open calls, so that a full server
  // can still list, cancel and delete jobs.
  template <class Request, class Response>
  grpc::ServerUnaryReactor* Forward(const char* name, Role least_role,
                                    absl::StatusOr<Response> (JobManager::*method)(const Origin&, const Request&),
                                    WorkerPool& pool, Context& context, const Bytes& request, Bytes& response) {
    const auto handler = [&jobs = jobs_, method](Call& call, Bytes& bytes) -> absl::Status {
      Request parsed;
      TUMBLE_TRY(call.Parse(parsed));
      TUMBLE_TRY_ASSIGN(const Response answer, std::invoke(method, jobs, call.origin(), parsed));
      return Serialize(answer, bytes);
    };
    return StartUnary(NewCall({name, least_role, nullptr}, context, request), pool, handler, response);
  }

  JobManager& jobs_;
  const Authenticator& authenticator_;
  OpenCalls& open_calls_;
  Metrics& metrics_;
  OpenCalls watches_{jobs_.limits(), metrics_.watches};  // They cost little, and no drain waits for them.
  WorkerPool senders_;
  WorkerPool submissions_{4};
  WorkerPool validations_{2};  // Each of these calls holds a whole simulation in memory.
  WorkerPool queries_{4};      // These calls never wait for the disk.
  WorkerPool changes_{1};      // These calls wait for the disk.
  WorkerPool closings_{1};  // So does the removal of an attached job, but it must not wait out an outage behind them.
  WorkerPool reports_{1};   // These calls wait out no outage.
};

}  // namespace

std::unique_ptr<grpc::Service> MakeBakeService(JobManager& jobs, const Authenticator& authenticator,
                                               OpenCalls& open_calls, Metrics& metrics, int sender_threads) {
  return std::make_unique<BakeService>(jobs, authenticator, open_calls, metrics, sender_threads);
}

}  // namespace tumble::server
