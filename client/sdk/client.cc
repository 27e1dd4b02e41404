#include "client/sdk/client.h"

#include <absl/strings/str_cat.h>
#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/generic/generic_stub.h>

#include <future>
#include <optional>
#include <random>

#include "client/sdk/attempt.h"
#include "client/sdk/retries.h"
#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "tumble/v1/bake_service.grpc.pb.h"

namespace tumble::client {
namespace {

using Stub = v1::BakeService::Stub;

template <class Request, class Response>
using UnaryMethod = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

// gRPC rejects an oversized request with the same status as a full server, so the client would retry it in vain.
absl::Status CheckSize(const google::protobuf::Message& request) {
  if (request.ByteSizeLong() <= kLargestRequest) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "is larger than the 1 GiB limit of a message; bake it in parts, or with fewer keys");
}

Attempt Interrupted() { return {absl::CancelledError("interrupted")}; }

void AddToken(const Connection& connection, grpc::ClientContext& context) {
  if (!connection.token.empty()) context.AddMetadata("authorization", "Bearer " + connection.token);
}

std::string NewCallId() {
  std::random_device random;
  std::string id;
  for (int i = 0; i < 4; ++i) absl::StrAppend(&id, absl::Hex(random(), absl::kZeroPad8));
  return id;
}

template <class Request>
Request RequestFor(const std::string& job_id) {
  Request request;
  request.set_job_id(job_id);
  return request;
}

// `call` makes one attempt. Returns the status of the last.
template <class Call>
absl::Status Repeat(Retries retries, const Call& call) {
  while (true) {
    const Attempt attempt = call();
    if (!retries.ShouldRepeat(attempt)) return attempt.status;
    retries.Pause();
  }
}

template <class Request, class Response>
Attempt CallOnce(const Connection& connection, UnaryMethod<Request, Response> method, const Request& request,
                 Response& response, const std::stop_token& stop = {}, const std::string& call_id = "") {
  grpc::ClientContext context;
  AddToken(connection, context);
  if (!call_id.empty()) context.AddMetadata(kCallIdKey, call_id);
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
  const grpc::Status result = (Stub(connection.channel).*method)(&context, request, &response);
  return stop.stop_requested() ? Interrupted() : EndOfCall(result, context, connection);
}

template <class Request, class Response>
absl::StatusOr<Response> CallUnary(const Connection& connection, UnaryMethod<Request, Response> method,
                                   const Request& request, const std::stop_token& stop = {},
                                   const std::string& call_id = "") {
  TUMBLE_TRY(CheckSize(request));
  Response response;
  const auto call = [&] { return CallOnce(connection, method, request, response, stop, call_id); };
  TUMBLE_TRY(Repeat(Retries(connection), call));
  return response;
}

// Passes each message to `take`. If that fails, the call is cancelled and ends with its status.
template <class Response, class Request, class Method, class Take>
Attempt ReadStream(const Connection& connection, Method method, Request& request, const Take& take,
                   const std::stop_token& stop = {}) {
  grpc::ClientContext context;
  AddToken(connection, context);
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
  Stub stub(connection.channel);
  const auto stream = (stub.*method)(&context, request);
  if (connection.retry_seconds == 0) request.Clear();  // Frees the scene, which may be large.
  stream->WaitForInitialMetadata();

  absl::Status taken;
  for (Response response; stream->Read(&response);) {
    if (taken.ok()) taken = take(response);
    if (!taken.ok()) context.TryCancel();
  }
  const grpc::Status result = stream->Finish();
  if (stop.stop_requested()) return Interrupted();
  return taken.ok() ? EndOfStream(result, context, connection) : Attempt{taken};
}

// Reads a bake's stream to its end. After a drop, it reconnects and asks only for the frames that are missing.
template <class Request, class Method>
absl::StatusOr<BakeOutcome> StreamWithRetries(const Connection& connection, Method method, Request& request,
                                              BakeReceiver& receiver, const std::stop_token& stop) {
  request.mutable_stream()->set_matrix_encoding(v1::MATRIX_ENCODING_BYTES);
  TUMBLE_TRY(CheckSize(request));
  BakeAssembler assembler(receiver, request.stream());
  absl::Status taken;
  const auto take = [&](const v1::BakeResponse& response) { return taken = assembler.Take(response); };
  Retries retries(connection);
  while (true) {
    const int samples = assembler.samples();
    Attempt attempt = ReadStream<v1::BakeResponse>(connection, method, request, take, stop);
    if (attempt.status.ok()) return assembler.Finish();
    attempt.progressed = assembler.samples() > samples;
    if (!taken.ok() || !retries.ShouldRepeat(attempt)) return attempt.status;
    if (retries.just_dropped()) receiver.OnStreamDropped(attempt.status);
    retries.Pause();
    assembler.Resume(*request.mutable_stream());
  }
}

Attempt CallHealthCheck(const Connection& connection, double timeout_seconds, bool& serving) {
  // These two have the same wire format as grpc.health.v1's request and response, for which Debian has no headers.
  const google::protobuf::StringValue whole_server;
  google::protobuf::Int32Value state;
  constexpr int kServing = 1;

  grpc::ClientContext context;
  AddToken(connection, context);
  context.set_deadline(DeadlineAfter(Seconds(timeout_seconds)));
  const auto result = std::make_shared<std::promise<grpc::Status>>();
  grpc::TemplatedGenericStub<google::protobuf::StringValue, google::protobuf::Int32Value>(connection.channel)
      .UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &whole_server, &state,
                 [result](const grpc::Status& status) { result->set_value(status); });
  Attempt attempt = EndOfCall(result->get_future().get(), context, connection);
  if (absl::IsDeadlineExceeded(attempt.status)) {
    return {absl::UnavailableError(absl::StrCat("no answer in ", timeout_seconds, " s"))};
  }
  serving = state.value() == kServing;
  return attempt;
}

}  // namespace

absl::StatusOr<BakeOutcome> Client::Bake(v1::BakeRequest request, BakeReceiver& receiver,
                                         const std::stop_token& stop) const {
  return StreamWithRetries(connection_, &Stub::Bake, request, receiver, stop);
}

absl::StatusOr<BakeOutcome> Client::StreamJob(v1::StreamJobRequest request, BakeReceiver& receiver,
                                              const std::stop_token& stop) const {
  return StreamWithRetries(connection_, &Stub::StreamJob, request, receiver, stop);
}

absl::StatusOr<v1::Job> Client::SubmitJob(const v1::SubmitJobRequest& request, const std::stop_token& stop) const {
  const bool may_repeat = connection_.retry_seconds > 0;
  return CallUnary(connection_, &Stub::SubmitJob, request, stop, may_repeat ? NewCallId() : "");
}

absl::StatusOr<v1::Job> Client::GetJob(const std::string& id, const std::stop_token& stop) const {
  return CallUnary(connection_, &Stub::GetJob, RequestFor<v1::GetJobRequest>(id), stop);
}

absl::StatusOr<v1::Scene> Client::GetScene(const std::string& id, const std::stop_token& stop) const {
  auto request = RequestFor<v1::GetSceneRequest>(id);
  std::string bytes;
  const auto take = [&bytes](const v1::GetSceneResponse& part) {
    bytes += part.data();
    return absl::OkStatus();
  };
  const auto read = [&] {
    bytes.clear();
    return ReadStream<v1::GetSceneResponse>(connection_, &Stub::GetScene, request, take, stop);
  };
  TUMBLE_TRY(Repeat(Retries(connection_), read));
  v1::Scene scene;
  if (!scene.ParseFromString(bytes)) return absl::DataLossError("the server sent a scene that cannot be read");
  return scene;
}

absl::StatusOr<v1::Job> Client::WaitForJob(const std::string& id) const {
  auto request = RequestFor<v1::WatchJobRequest>(id);
  Retries retries(connection_);
  while (true) {
    std::optional<v1::Job> job;
    const auto take = [&job](const v1::Job& newest) {
      job = newest;
      return absl::OkStatus();
    };
    Attempt attempt = ReadStream<v1::Job>(connection_, &Stub::WatchJob, request, take);
    if (job && job->state() != v1::JOB_STATE_QUEUED && job->state() != v1::JOB_STATE_RUNNING) return *std::move(job);
    if (attempt.status.ok()) return absl::DataLossError("the server's stream is broken: it ended before the job");
    attempt.progressed = job.has_value();
    if (attempt.busy) retries.Persist();  // The job carries on, so a full server is no reason to stop waiting.
    if (!retries.ShouldRepeat(attempt)) return attempt.status;
    retries.Pause();
  }
}

absl::StatusOr<v1::ListJobsResponse> Client::ListJobs(const v1::ListJobsRequest& request) const {
  return CallUnary(connection_, &Stub::ListJobs, request);
}

absl::StatusOr<v1::Job> Client::CancelJob(const std::string& id) const {
  return CallUnary(connection_, &Stub::CancelJob, RequestFor<v1::CancelJobRequest>(id));
}

absl::Status Client::DeleteJob(const std::string& id) const {
  const auto request = RequestFor<v1::DeleteJobRequest>(id);
  v1::DeleteJobResponse response;
  bool may_be_deleted = false;  // By an earlier attempt, whose answer was lost.
  return Repeat(Retries(connection_), [&] {
    Attempt attempt = CallOnce(connection_, &Stub::DeleteJob, request, response);
    if (may_be_deleted && absl::IsNotFound(attempt.status)) return Attempt();
    may_be_deleted = may_be_deleted || attempt.loss == Loss::kDropped;
    return attempt;
  });
}

absl::StatusOr<v1::ValidateSceneResponse> Client::ValidateScene(const v1::ValidateSceneRequest& request,
                                                                const std::stop_token& stop) const {
  return CallUnary(connection_, &Stub::ValidateScene, request, stop);
}

absl::StatusOr<v1::ServerInfo> Client::GetServerInfo(const std::stop_token& stop) const {
  return CallUnary(connection_, &Stub::GetServerInfo, v1::GetServerInfoRequest(), stop);
}

absl::Status Client::CheckHealth(double timeout_seconds) const {
  bool serving = false;
  const auto check = [&] { return CallHealthCheck(connection_, timeout_seconds, serving); };
  TUMBLE_TRY(Repeat(Retries(connection_, Seconds(timeout_seconds)), check));
  if (serving) return absl::OkStatus();
  // A health check gives no reason. GetServerInfo does, but it fails without credentials.
  grpc::ClientContext context;
  v1::ServerInfo info;
  AddToken(connection_, context);
  context.set_deadline(DeadlineAfter(Seconds(timeout_seconds)));
  const bool has_reason = Stub(connection_.channel).GetServerInfo(&context, {}, &info).ok() && !info.trouble().empty();
  return absl::UnavailableError("it is not accepting work: " +
                                (has_reason ? info.trouble() : "it is shutting down or full, or its disk is failing"));
}

}  // namespace tumble::client
