#include "client/sdk/client.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <optional>
#include <thread>

#include "proto/common/field_error.h"
#include "proto/common/route.h"
#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "tumble/v1/bake_service.grpc.pb.h"

namespace tumble::client {
namespace {

using Stub = v1::BakeService::Stub;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds kFirstPause(0.05);
constexpr Seconds kMaxPause(1);
constexpr Seconds kPollInterval(0.2);
constexpr Seconds kStartupWait(5);  // How long to wait for a starting server to open its port.

// gRPC rejects an oversized request with the same status as a full server, so the client would retry it in vain.
absl::Status CheckSize(const google::protobuf::Message& request) {
  if (request.ByteSizeLong() <= kLargestRequest) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "is larger than the 1 GiB limit of a message; bake it in parts, or with fewer keys");
}

absl::Status Interrupted() { return absl::CancelledError("interrupted"); }

bool Mentions(const absl::Status& status, const char* words) { return absl::StrContains(status.message(), words); }

template <class Request>
std::string RouteOf(const Connection& connection, const Request& request) {
  if constexpr (requires { request.job_id(); }) return RouteOfJob(request.job_id());
  if (!connection.route) return kAnyRoute;
  if (!connection.route->empty()) return *connection.route;
  if constexpr (requires { request.scene(); }) return RouteOfScene(request.scene());
  return kAnyRoute;
}

template <class Request>
void AddMetadata(const Connection& connection, const Request& request, grpc::ClientContext& context) {
  context.AddMetadata(kRouteKey, RouteOf(connection, request));
  if (!connection.token.empty()) context.AddMetadata("authorization", "Bearer " + connection.token);
}

bool EndedByServer(const grpc::ClientContext& context) {
  return context.GetServerTrailingMetadata().contains(kEndedKey);
}

// Converts gRPC's status, and clarifies two cases. gRPC reports a TLS mismatch as an unreachable server, and a server
// that shuts down as a cancelled call.
absl::Status ToClearStatus(const grpc::Status& result, const grpc::ClientContext& context,
                           const Connection& connection) {
  if (result.error_code() == grpc::StatusCode::CANCELLED && !EndedByServer(context)) {
    return absl::UnavailableError("the server dropped the call; it may be shutting down");
  }
  absl::Status status = FromGrpcStatus(result);
  if (!absl::IsUnavailable(status) || !Mentions(status, "failed to connect")) return status;
  if (Mentions(status, "Ssl handshake failed") || Mentions(status, "is not in peer certificate")) {
    return absl::UnauthenticatedError(
        absl::StrCat("TLS failed; check that the server uses TLS, that --tls-ca signed its certificate, and that the "
                     "certificate names the host (",
                     status.message(), ")"));
  }
  if (Mentions(status, "refused") || Mentions(status, "timed out") || Mentions(status, "route")) return status;
  return absl::UnavailableError(
      absl::StrCat(status.message(), connection.tls ? "; check that the server accepts this --tls-cert"
                                                    : "; if the server uses TLS, add --tls-ca or --tls"));
}

std::chrono::system_clock::time_point DeadlineAfter(Seconds time) {
  return std::chrono::system_clock::now() + std::chrono::duration_cast<std::chrono::microseconds>(time);
}

// If the call failed because the port was closed, waits briefly for the server to start, and returns whether it did.
// Such a call was never sent, so it is safe to repeat.
bool ServerCameUp(const Connection& connection, const absl::Status& status, Seconds max_wait = kStartupWait) {
  return absl::IsUnavailable(status) && Mentions(status, "failed to connect") && Mentions(status, "refused") &&
         connection.retry_seconds > 0 &&
         connection.channel->WaitForConnected(
             DeadlineAfter(std::min({max_wait, kStartupWait, Seconds(connection.retry_seconds)})));
}

// Makes a call, and repeats it once if the server was still starting.
template <class Call>
auto CallWhenUp(const Connection& connection, const Call& call, Seconds max_wait = kStartupWait) {
  auto answer = call();
  if (ServerCameUp(connection, answer.status(), max_wait)) answer = call();
  return answer;
}

template <class Request, class Response>
absl::StatusOr<Response> CallOnce(const Connection& connection,
                                  grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                                  const Request& request, const std::stop_token& stop = {}) {
  TUMBLE_TRY(CheckSize(request));
  grpc::ClientContext context;
  AddMetadata(connection, request, context);
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
  Response response;
  const grpc::Status result = (Stub(connection.channel).*method)(&context, request, &response);
  if (stop.stop_requested()) return Interrupted();
  TUMBLE_TRY(ToClearStatus(result, context, connection));
  return response;
}

template <class Request, class Response>
absl::StatusOr<Response> CallUnary(const Connection& connection,
                                   grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                                   const Request& request, const std::stop_token& stop = {}) {
  return CallWhenUp(connection, [&] { return CallOnce(connection, method, request, stop); });
}

template <class Request>
Request RequestFor(const std::string& job_id) {
  Request request;
  request.set_job_id(job_id);
  return request;
}

struct Attempt {
  absl::Status status;
  bool accepted = false;
  bool dropped = false;  // Lost to the network or to a busy server, so a retry may succeed.
};

template <class Request, class Method>
Attempt ReadStream(const Connection& connection, Method method, Request& request, BakeAssembler& assembler,
                   const std::stop_token& stop) {
  grpc::ClientContext context;
  AddMetadata(connection, request, context);
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
  Stub stub(connection.channel);
  const auto stream = (stub.*method)(&context, request);
  if (connection.retry_seconds == 0) request.Clear();  // Frees the scene, which may be large.
  stream->WaitForInitialMetadata();
  const bool accepted = context.GetServerInitialMetadata().contains(kAcceptedKey);

  absl::Status taken;
  for (v1::BakeResponse response; stream->Read(&response);) {
    if (taken.ok()) taken = assembler.Take(response);
    if (!taken.ok()) context.TryCancel();
  }
  absl::Status status = ToClearStatus(stream->Finish(), context, connection);
  if (stop.stop_requested()) return {Interrupted()};
  if (!taken.ok() || status.ok()) return {taken};
  if (accepted && !EndedByServer(context)) {
    status = absl::UnavailableError(absl::StrCat("the connection was lost: ", status.message()));
  }
  return {status, accepted, absl::IsUnavailable(status) || (!accepted && absl::IsResourceExhausted(status))};
}

// Sleeps while prompting the channel to reconnect. An idle channel only checks its connection every few seconds.
void Pause(const Connection& connection, Seconds time) {
  const auto end = DeadlineAfter(time);
  connection.channel->WaitForConnected(end);
  std::this_thread::sleep_until(end);
}

// Reads a stream to its end. After a drop, it reconnects with exponential backoff for up to `retry_seconds`.
template <class Request, class Method>
absl::StatusOr<BakeOutcome> StreamWithRetries(const Connection& connection, Method method, Request& request,
                                              BakeReceiver& receiver, const std::stop_token& stop) {
  request.mutable_stream()->set_matrix_encoding(v1::MATRIX_ENCODING_BYTES);
  TUMBLE_TRY(CheckSize(request));
  BakeAssembler assembler(receiver, request.stream());
  const Seconds retry_time(connection.retry_seconds);
  std::optional<Clock::time_point> dropped_at;
  Seconds pause = kFirstPause;
  for (bool first = true;; first = false) {
    const Clock::time_point start = Clock::now();
    const int samples = assembler.samples();
    const Attempt attempt = ReadStream(connection, method, request, assembler, stop);
    if (attempt.status.ok()) return assembler.Finish();
    if (first && ServerCameUp(connection, attempt.status)) continue;
    // A stream that delivered frames, or stayed open for long, was healthy. So this drop gets the full retry time.
    if (attempt.accepted && (!dropped_at || assembler.samples() > samples || Clock::now() - start > retry_time)) {
      dropped_at = Clock::now();
      pause = kFirstPause;
    }
    if (!attempt.dropped || !dropped_at || Clock::now() - *dropped_at >= retry_time) return attempt.status;
    if (pause == kFirstPause) receiver.OnStreamDropped(attempt.status);
    Pause(connection, pause);
    pause = std::min(2 * pause, kMaxPause);
    assembler.Resume(*request.mutable_stream());
  }
}

absl::StatusOr<std::string> ReadSceneBytes(const Connection& connection, const std::string& id,
                                           const std::stop_token& stop) {
  const auto request = RequestFor<v1::GetSceneRequest>(id);
  grpc::ClientContext context;
  AddMetadata(connection, request, context);
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
  Stub stub(connection.channel);
  const auto stream = stub.GetScene(&context, request);
  std::string bytes;
  for (v1::GetSceneResponse part; stream->Read(&part);) bytes += part.data();
  const absl::Status status = ToClearStatus(stream->Finish(), context, connection);
  if (stop.stop_requested()) return Interrupted();
  TUMBLE_TRY(status);
  return bytes;
}

absl::StatusOr<bool> IsServing(const Connection& connection, double timeout_seconds) {
  // These two have the same wire format as grpc.health.v1's request and response, for which Debian has no headers.
  const google::protobuf::StringValue whole_server;
  google::protobuf::Int32Value state;
  constexpr int kServing = 1;

  grpc::ClientContext context;
  AddMetadata(connection, whole_server, context);
  context.set_deadline(DeadlineAfter(Seconds(timeout_seconds)));
  const auto result = std::make_shared<std::promise<grpc::Status>>();
  grpc::TemplatedGenericStub<google::protobuf::StringValue, google::protobuf::Int32Value>(connection.channel)
      .UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &whole_server, &state,
                 [result](const grpc::Status& status) { result->set_value(status); });
  const absl::Status status = ToClearStatus(result->get_future().get(), context, connection);
  if (absl::IsDeadlineExceeded(status))
    return absl::UnavailableError(absl::StrCat("no answer in ", timeout_seconds, " s"));
  TUMBLE_TRY(status);
  return state.value() == kServing;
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
  return CallUnary(connection_, &Stub::SubmitJob, request, stop);
}

absl::StatusOr<v1::Job> Client::GetJob(const std::string& id, const std::stop_token& stop) const {
  return CallUnary(connection_, &Stub::GetJob, RequestFor<v1::GetJobRequest>(id), stop);
}

absl::StatusOr<v1::Scene> Client::GetScene(const std::string& id, const std::stop_token& stop) const {
  const auto read = [&] { return ReadSceneBytes(connection_, id, stop); };
  TUMBLE_TRY_ASSIGN(const std::string bytes, CallWhenUp(connection_, read));
  v1::Scene scene;
  if (!scene.ParseFromString(bytes)) return absl::DataLossError("the server sent a scene that cannot be read");
  return scene;
}

absl::StatusOr<v1::Job> Client::WaitForJob(const std::string& id) const {
  std::optional<Clock::time_point> answered_at;
  while (true) {
    absl::StatusOr<v1::Job> job =
        answered_at ? CallOnce(connection_, &Stub::GetJob, RequestFor<v1::GetJobRequest>(id)) : GetJob(id);
    if (job.ok()) {
      if (job->state() != v1::JOB_STATE_QUEUED && job->state() != v1::JOB_STATE_RUNNING) return job;
      answered_at = Clock::now();
    } else if (!absl::IsUnavailable(job.status()) || !answered_at ||
               Clock::now() - *answered_at >= Seconds(connection_.retry_seconds)) {
      return job;
    }
    Pause(connection_, kPollInterval);
  }
}

absl::StatusOr<v1::ListJobsResponse> Client::ListJobs(const v1::ListJobsRequest& request) const {
  return CallUnary(connection_, &Stub::ListJobs, request);
}

absl::StatusOr<v1::Job> Client::CancelJob(const std::string& id) const {
  return CallUnary(connection_, &Stub::CancelJob, RequestFor<v1::CancelJobRequest>(id));
}

absl::Status Client::DeleteJob(const std::string& id) const {
  return CallUnary(connection_, &Stub::DeleteJob, RequestFor<v1::DeleteJobRequest>(id)).status();
}

absl::StatusOr<v1::ValidateSceneResponse> Client::ValidateScene(const v1::ValidateSceneRequest& request,
                                                                const std::stop_token& stop) const {
  return CallUnary(connection_, &Stub::ValidateScene, request, stop);
}

absl::StatusOr<v1::ServerInfo> Client::GetServerInfo(const std::stop_token& stop) const {
  return CallUnary(connection_, &Stub::GetServerInfo, v1::GetServerInfoRequest(), stop);
}

absl::Status Client::CheckHealth(double timeout_seconds) const {
  const auto check = [&] { return IsServing(connection_, timeout_seconds); };
  TUMBLE_TRY_ASSIGN(const bool serving, CallWhenUp(connection_, check, Seconds(timeout_seconds)));
  if (serving) return absl::OkStatus();
  // A health check gives no reason. GetServerInfo does, but it fails without credentials.
  grpc::ClientContext context;
  v1::ServerInfo info;
  AddMetadata(connection_, info, context);
  context.set_deadline(DeadlineAfter(Seconds(timeout_seconds)));
  const bool has_reason = Stub(connection_.channel).GetServerInfo(&context, {}, &info).ok() && !info.trouble().empty();
  return absl::UnavailableError("it is not accepting work: " +
                                (has_reason ? info.trouble() : "it is shutting down or full, or its disk is failing"));
}

}  // namespace tumble::client
