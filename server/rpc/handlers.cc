#include "server/rpc/handlers.h"

#include <absl/strings/str_cat.h>

#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"
#include "proto/convert/scene_message.h"
#include "server/admission/bake_key.h"
#include "server/admission/check_limits.h"
#include "server/jobs/errors.h"
#include "server/rpc/message_sources.h"

namespace tumble::server::handlers {
namespace {

constexpr std::size_t kMaxNameBytes = 256;
constexpr unsigned kMaxThreads = 1024;

absl::Status CheckName(const char* field, const std::string& name) {
  if (name.size() <= kMaxNameBytes) return absl::OkStatus();
  const std::string message = absl::StrCat(field, ": is longer than ", kMaxNameBytes, " bytes; shorten it");
  return WithFieldError(absl::InvalidArgumentError(message), field, FieldReason::kInvalidValue);
}

// A scene that is valid, within the limits and expanded, with the digest of the scene as it was sent.
struct AdmittedScene {
  Scene scene;
  std::string digest;
};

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

// The digest and the pieces take memory, so free the request's scene first.
absl::StatusOr<AdmittedScene> Admit(Scene scene, const Limits& limits, MemoryAccount& memory, const Call& call) {
  std::string digest = SceneDigest(scene);
  TUMBLE_TRY_ASSIGN(scene, ExpandWithinLimits(std::move(scene), limits, memory, call.stop()));
  if (call.stop().stop_requested()) return absl::CancelledError();
  return AdmittedScene{std::move(scene), std::move(digest)};
}

// Parses the request and calls work(request), charging everything that either allocates to `memory`.
template <class Request, class Work>
absl::Status WithRequest(Call& call, MemoryAccount& memory, const Work& work) {
  absl::Status status = CatchExceptions([&]() -> absl::Status {
    // gRPC allocated the raw request outside any account, and holds it until it is parsed.
    if (!memory.Charge(call.request_bytes())) return OutOfMemoryError();
    const MemoryScope scope(&memory);
    Request request;
    TUMBLE_TRY(call.Parse(request));
    memory.Release(call.request_bytes());
    return work(request);
  });
  memory.Trim();
  const absl::Status refusal = memory.CheckRefusal("the scene");
  return status.ok() || refusal.ok() ? status : refusal;
}

// Reads the fields that BakeRequest and SubmitJobRequest share. `read_other_fields` is called last, with the request.
template <class Request, class ReadFields>
absl::StatusOr<Submission> ReadSubmission(JobManager& jobs, Call& call, const ReadFields& read_other_fields) {
  Submission submission = {.call_id = call.call_id()};
  submission.loaded.memory = std::make_unique<MemoryAccount>(jobs.memory());
  const auto read = [&](Request& request) -> absl::Status {
    const v1::RunOptions& run = request.run();
    TUMBLE_TRY(CheckName("run.label", run.label()));
    TUMBLE_TRY_ASSIGN(Scene scene, SceneOf(request, jobs.limits()));
    submission.job = {.label = run.label(),
                      .priority = run.priority(),
                      .threads = static_cast<int>(std::min(run.threads(), kMaxThreads)),
                      .pinned_revision = static_cast<int>(request.scene().solver_revision())};
    request.mutable_scene()->clear_solver_revision();  // The pin belongs to the job. Other jobs may share the scene.
    submission.serialized_scene = request.scene().SerializeAsString();
    request.clear_scene();
    TUMBLE_TRY_ASSIGN(AdmittedScene admitted, Admit(std::move(scene), jobs.limits(), *submission.loaded.memory, call));
    submission.loaded.scene = std::move(admitted.scene);
    submission.scene_digest = std::move(admitted.digest);
    return read_other_fields(request);
  };
  TUMBLE_TRY(WithRequest<Request>(call, *submission.loaded.memory, read));
  return submission;
}

SourceOrError StreamFrames(std::unique_ptr<StreamCursor> cursor, const v1::StreamOptions& options, Call& call) {
  call.set_job_id(cursor->job_id());
  const BakeRecord& bake = cursor->bake();
  TUMBLE_TRY_ASSIGN(const FrameRange range, ChooseRange(options, bake.first_frame, bake.frame_count));
  return std::make_unique<BakeSource>(std::move(cursor), options, range);
}

// For a request that has only a job's id.
template <class Request, class Source>
SourceOrError Follow(JobManager& jobs, Call& call, StreamCursor::Use use, Wake wake) {
  Request request;
  TUMBLE_TRY(call.Parse(request));
  TUMBLE_TRY_ASSIGN(std::unique_ptr<StreamCursor> cursor,
                    jobs.OpenCursor(call.origin(), request.job_id(), use, std::move(wake)));
  call.set_job_id(cursor->job_id());
  return std::make_unique<Source>(std::move(cursor));
}

}  // namespace

SourceOrError Bake(JobManager& jobs, Call& call, Wake wake) {
  v1::StreamOptions options;
  const auto read_options = [&options](const v1::BakeRequest& request) {
    options = request.stream();
    return absl::OkStatus();
  };
  TUMBLE_TRY_ASSIGN(Submission submission, ReadSubmission<v1::BakeRequest>(jobs, call, read_options));
  const Settings& settings = submission.loaded.scene->settings;
  TUMBLE_TRY(ChooseRange(options, settings.first_frame, FrameCount(settings)).status());  // Before a job is created.
  TUMBLE_TRY_ASSIGN(std::unique_ptr<StreamCursor> cursor,
                    jobs.SubmitAttached(call.origin(), std::move(submission), std::move(wake)));
  return StreamFrames(std::move(cursor), options, call);
}

SourceOrError StreamJob(JobManager& jobs, Call& call, Wake wake) {
  v1::StreamJobRequest request;
  TUMBLE_TRY(call.Parse(request));
  TUMBLE_TRY_ASSIGN(std::unique_ptr<StreamCursor> cursor,
                    jobs.OpenCursor(call.origin(), request.job_id(), StreamCursor::Use::kRead, std::move(wake)));
  return StreamFrames(std::move(cursor), request.stream(), call);
}

SourceOrError WatchJob(JobManager& jobs, Call& call, Wake wake) {
  return Follow<v1::WatchJobRequest, JobSource>(jobs, call, StreamCursor::Use::kWatch, std::move(wake));
}

SourceOrError GetScene(JobManager& jobs, Call& call, Wake wake) {
  return Follow<v1::GetSceneRequest, SceneSource>(jobs, call, StreamCursor::Use::kRead, std::move(wake));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): all streaming handlers have one signature.
SourceOrError ExpandScene(JobManager& jobs, Call& call, Wake /*wake*/) {
  auto memory = std::make_unique<MemoryAccount>(jobs.memory());
  std::string bytes;
  const auto expand = [&](const v1::ExpandSceneRequest& request) -> absl::Status {
    TUMBLE_TRY_ASSIGN(Scene given, SceneOf(request, jobs.limits()));
    TUMBLE_TRY_ASSIGN(const AdmittedScene admitted, Admit(std::move(given), jobs.limits(), *memory, call));
    v1::Scene plain = SceneMessage(admitted.scene);
    if (request.scene().has_solver_revision()) plain.set_solver_revision(request.scene().solver_revision());
    if (plain.SerializeToString(&bytes)) return absl::OkStatus();
    return absl::OutOfRangeError("the pieces take more than 2 GiB, which is too much for a scene; use fewer");
  };
  TUMBLE_TRY(WithRequest<v1::ExpandSceneRequest>(call, *memory, expand));
  return std::make_unique<ExpandedSceneSource>(std::move(bytes), std::move(memory));
}

absl::Status SubmitJob(JobManager& jobs, Call& call, grpc::ByteBuffer& response) {
  std::string request_id;
  const auto read_request_id = [&request_id](const v1::SubmitJobRequest& request) {
    request_id = request.request_id();
    return CheckName("request_id", request_id);
  };
  TUMBLE_TRY_ASSIGN(Submission submission, ReadSubmission<v1::SubmitJobRequest>(jobs, call, read_request_id));
  submission.job.request_id = std::move(request_id);
  TUMBLE_TRY_ASSIGN(const v1::Job job, jobs.Submit(call.origin(), std::move(submission)));
  return Serialize(job, response);
}

absl::Status ValidateScene(JobManager& jobs, Call& call, grpc::ByteBuffer& response) {
  v1::ValidateSceneResponse answer;
  std::string digest;
  MemoryAccount memory(jobs.memory());
  const auto validate = [&](v1::ValidateSceneRequest& request) -> absl::Status {
    TUMBLE_TRY_ASSIGN(Scene given, SceneOf(request, jobs.limits()));
    request.clear_scene();
    TUMBLE_TRY_ASSIGN(AdmittedScene admitted, Admit(std::move(given), jobs.limits(), memory, call));
    Scene& scene = admitted.scene;
    Settings& settings = scene.settings;
    answer.set_frame_count(FrameCount(settings));
    if (SampleTime(settings, 0) > settings.from_time) {  // Simulation::Create() would solve up to that time.
      settings.to_time = EndTime(settings);
      settings.retime.clear();
    }
    Result<Simulation> simulation = Simulation::Create(scene, call.stop());
    TUMBLE_TRY(ToAbslStatus(simulation.status()));
    digest = admitted.digest;
    answer.set_body_count(OutputCount(scene));
    answer.mutable_warnings()->Add(simulation->Warnings().begin(), simulation->Warnings().end());
    return absl::OkStatus();
  };
  TUMBLE_TRY(WithRequest<v1::ValidateSceneRequest>(call, memory, validate));
  answer.set_bake_key(BakeKey(digest, SolverRevision()));
  TUMBLE_TRY_ASSIGN(const bool cached, jobs.HasSucceededBake(call.origin(), digest));
  answer.set_cached(cached);
  return Serialize(answer, response);
}

}  // namespace tumble::server::handlers
