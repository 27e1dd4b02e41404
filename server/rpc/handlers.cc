#include "server/rpc/handlers.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <string>
#include <utility>

#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"
#include "server/admission/bake_key.h"
#include "server/admission/check_limits.h"
#include "server/jobs/errors.h"
#include "server/jobs/job_manager.h"
#include "server/rpc/bake_messages.h"
#include "tumble/simulation.h"

namespace tumble::server::handlers {
namespace {

constexpr std::size_t kLongestName = 256;
constexpr unsigned kMostThreads = 1024;

template <class Request>
absl::StatusOr<Request> Parse(Call& call) {
  Request request;
  TUMBLE_TRY(call.Parse(request));
  return request;
}

template <class Response>
absl::Status Respond(const absl::StatusOr<Response>& answer, grpc::ByteBuffer& response) {
  return answer.ok() ? Serialize(*answer, response) : answer.status();
}

absl::Status CheckName(const char* field, const std::string& name) {
  if (name.size() <= kLongestName) return absl::OkStatus();
  const std::string message = absl::StrCat(field, ": is longer than ", kLongestName, " bytes; shorten it");
  return WithFieldError(absl::InvalidArgumentError(message), field, FieldReason::kInvalidValue);
}

template <class Request>
absl::StatusOr<Scene> SceneOf(const Request& request, const Limits& limits) {
  if (!request.has_scene()) {
    return WithFieldError(absl::InvalidArgumentError("scene: is missing; put the scene in the request"), "scene",
                          FieldReason::kMissing);
  }
  TUMBLE_TRY_ASSIGN(Scene scene, ConvertScene(request.scene()));
  TUMBLE_TRY(CheckSceneLimits(scene, limits));
  return scene;
}

// Calls work(request), and charges the request and all that is made of it to `memory`.
template <class Request, class Work>
absl::Status WithRequest(Call& call, MemoryAccount& memory, const Work& work) {
  absl::Status status = Guarded([&]() -> absl::Status {
    const std::int64_t upload = call.request_bytes();  // gRPC holds it, outside any account, until it is parsed.
    if (!memory.Take(upload)) return OutOfMemoryError();
    const MemoryScope scope(&memory);
    TUMBLE_TRY_ASSIGN(Request request, Parse<Request>(call));
    memory.Return(upload);
    return work(request);
  });
  memory.Trim();
  const absl::Status refusal = memory.Refusal("the scene");
  return status.ok() || refusal.ok() ? status : refusal;
}

// `read_own` takes the fields that only this kind of request has, before the scene is converted.
template <class Request, class ReadOwn>
absl::StatusOr<Submission> ReadSubmission(JobManager& jobs, Call& call, const ReadOwn& read_own) {
  Submission submission = {.scene = {.memory = jobs.OpenAccount()}, .peer = call.peer(), .route = call.route()};
  const auto read = [&](Request& request) -> absl::Status {
    TUMBLE_TRY(read_own(request));
    const v1::RunOptions& run = request.run();
    TUMBLE_TRY(CheckName("run.label", run.label()));
    TUMBLE_TRY_ASSIGN(submission.scene.scene, SceneOf(request, jobs.limits()));
    submission.job = {.label = run.label(),
                      .priority = run.priority(),
                      .threads = static_cast<int>(std::min(run.threads(), kMostThreads)),
                      .pinned_revision = static_cast<int>(request.scene().solver_revision())};
    request.mutable_scene()->clear_solver_revision();  // A pin belongs to the job, and other jobs share the scene.
    submission.message = request.scene().SerializeAsString();
    return absl::OkStatus();
  };
  TUMBLE_TRY(WithRequest<Request>(call, *submission.scene.memory, read));
  return submission;
}

Opened StreamOf(std::unique_ptr<Reading> reading, const v1::StreamOptions& options, Call& call) {
  call.NoteJob(reading->job_id());
  TUMBLE_TRY_ASSIGN(const FrameRange range,
                    ChooseRange(options, reading->bake().first_frame, reading->bake().frame_count));
  return std::make_unique<BakeMessages>(std::move(reading), options, range);
}

}  // namespace

Opened Bake(JobManager& jobs, Call& call, Wake wake) {
  v1::StreamOptions stream;
  const auto read_own = [&stream](const v1::BakeRequest& request) {
    stream = request.stream();
    return absl::OkStatus();
  };
  TUMBLE_TRY_ASSIGN(Submission submission, ReadSubmission<v1::BakeRequest>(jobs, call, read_own));
  const Settings& settings = submission.scene.scene->settings;
  TUMBLE_TRY(ChooseRange(stream, settings.first_frame, FrameCount(settings)).status());
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Reading> reading, jobs.SubmitAttached(std::move(submission), std::move(wake)));
  return StreamOf(std::move(reading), stream, call);
}

Opened StreamJob(JobManager& jobs, Call& call, Wake wake) {
  TUMBLE_TRY_ASSIGN(const auto request, Parse<v1::StreamJobRequest>(call));
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Reading> reading, jobs.Read(request.job_id(), std::move(wake)));
  return StreamOf(std::move(reading), request.stream(), call);
}

Opened GetScene(JobManager& jobs, Call& call, Wake wake) {
  TUMBLE_TRY_ASSIGN(const auto request, Parse<v1::GetSceneRequest>(call));
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Reading> reading, jobs.Read(request.job_id(), std::move(wake)));
  call.NoteJob(reading->job_id());
  return std::make_unique<SceneMessages>(std::move(reading));
}

absl::Status SubmitJob(JobManager& jobs, Call& call, grpc::ByteBuffer& response) {
  std::string request_id;
  const auto read_own = [&request_id](const v1::SubmitJobRequest& request) {
    request_id = request.request_id();
    return CheckName("request_id", request_id);
  };
  TUMBLE_TRY_ASSIGN(Submission submission, ReadSubmission<v1::SubmitJobRequest>(jobs, call, read_own));
  submission.job.request_id = std::move(request_id);
  return Respond(jobs.Submit(std::move(submission)), response);
}

absl::Status GetJob(JobManager& jobs, Call& call, grpc::ByteBuffer& response) {
  TUMBLE_TRY_ASSIGN(const auto request, Parse<v1::GetJobRequest>(call));
  return Respond(jobs.Get(request.job_id()), response);
}

absl::Status ListJobs(JobManager& jobs, Call& call, grpc::ByteBuffer& response) {
  TUMBLE_TRY_ASSIGN(const auto request, Parse<v1::ListJobsRequest>(call));
  return Respond(jobs.List(request), response);
}

absl::Status CancelJob(JobManager& jobs, Call& call, grpc::ByteBuffer& response) {
  TUMBLE_TRY_ASSIGN(const auto request, Parse<v1::CancelJobRequest>(call));
  return Respond(jobs.Cancel(request.job_id()), response);
}

absl::Status DeleteJob(JobManager& jobs, Call& call, grpc::ByteBuffer& response) {
  TUMBLE_TRY_ASSIGN(const auto request, Parse<v1::DeleteJobRequest>(call));
  TUMBLE_TRY(jobs.Delete(request.job_id()));
  return Serialize(v1::DeleteJobResponse(), response);
}

absl::Status ValidateScene(JobManager& jobs, Call& call, grpc::ByteBuffer& response) {
  v1::ValidateSceneResponse answer;
  std::string digest;
  const auto set_up = [&](v1::ValidateSceneRequest& request) -> absl::Status {
    TUMBLE_TRY_ASSIGN(const Scene scene, SceneOf(request, jobs.limits()));
    request.clear_scene();
    Result<Simulation> simulation = Simulation::Create(scene, call.stop());
    TUMBLE_TRY(ToAbslStatus(simulation.status()));
    digest = SceneDigest(scene);
    answer.set_body_count(OutputCount(scene));
    answer.set_frame_count(FrameCount(scene.settings));
    answer.mutable_warnings()->Add(simulation->Warnings().begin(), simulation->Warnings().end());
    return absl::OkStatus();
  };
  TUMBLE_TRY(WithRequest<v1::ValidateSceneRequest>(call, *jobs.OpenAccount(), set_up));
  answer.set_bake_key(BakeKey(digest, SolverRevision()));
  answer.set_cached(jobs.IsStored(digest));
  return Serialize(answer, response);
}

absl::Status GetServerInfo(JobManager& jobs, Call& call, grpc::ByteBuffer& response) {
  TUMBLE_TRY(Parse<v1::GetServerInfoRequest>(call).status());
  return Serialize(jobs.Describe(), response);
}

}  // namespace tumble::server::handlers
