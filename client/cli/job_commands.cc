// The commands that ask a server something, and print its answer.
#include <absl/strings/ascii.h>

#include <functional>
#include <utility>

#include "client/cli/commands.h"
#include "client/cli/interrupt.h"
#include "client/cli/job_report.h"
#include "client/cli/session.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

using Text = absl::StatusOr<std::string>;

ExitStatus Ask(const Flags& flags, const std::function<Text(const Session&)>& ask) {
  const absl::StatusOr<Session> session = Session::Open(flags);
  return Conclude(session.ok() ? Attribute(ask(*session), flags) : session.status(), flags);
}

// One that fails does not keep the rest from their turn. The first failure gives the exit status.
ExitStatus AskOfEach(const Flags& flags, const std::function<Text(const Session&, const std::string&)>& ask) {
  const absl::StatusOr<Session> session = Session::Open(flags);
  if (!session.ok()) return Conclude(session.status(), flags);
  ExitStatus first = ExitStatus::kDone;
  for (const std::string& id : flags.jobs) {
    const ExitStatus exit = Conclude(Attribute(ask(*session, id), flags), flags);
    if (first == ExitStatus::kDone) first = exit;
  }
  return first;
}

}  // namespace

ExitStatus RunSubmit(const Flags& flags) {
  absl::StatusOr<LoadedScene> loaded = ReadScene(flags);
  if (!loaded.ok()) return Conclude(loaded.status(), flags);
  v1::SubmitJobRequest request;
  *request.mutable_scene() = std::move(loaded->scene);
  *request.mutable_run() = RunOptionsOf(flags);
  request.set_request_id(flags.request_id);
  return Ask(flags, [&](const Session& session) -> Text {
    TUMBLE_TRY_ASSIGN(const v1::Job job, session->SubmitJob(request));
    if (job.state() == v1::JOB_STATE_CANCELLED) {
      Warn("the job with that --request-id is cancelled; delete it, or use another id");
    } else if (job.state() == v1::JOB_STATE_FAILED) {
      Warn("the job has failed: " + job.error().message());
    }
    return flags.json ? SubmissionJson(job, request.scene().settings().until_settled()) : job.id();
  });
}

ExitStatus RunValidate(const Flags& flags) {
  absl::StatusOr<LoadedScene> loaded = ReadScene(flags);
  if (!loaded.ok()) return Conclude(loaded.status(), flags);
  v1::ValidateSceneRequest request;
  *request.mutable_scene() = std::move(loaded->scene);
  const Interrupt interrupt;
  return Ask(flags, [&](const Session& session) -> Text {
    TUMBLE_TRY_ASSIGN(v1::ValidateSceneResponse answer, session->ValidateScene(request, interrupt.token()));
    for (const std::string& warning : answer.warnings()) Warn(warning);
    answer.mutable_warnings()->Add(loaded->warnings.begin(), loaded->warnings.end());
    return flags.json ? ValidationJson(answer) : ValidationLine(answer);
  });
}

ExitStatus RunStatus(const Flags& flags) {
  v1::Job job;
  const ExitStatus exit = Ask(flags, [&](const Session& session) -> Text {
    TUMBLE_TRY_ASSIGN(job, flags.wait ? session->WaitForJob(flags.job) : session->GetJob(flags.job));
    return flags.json ? JobJson(job) : JobText(job);
  });
  if (exit != ExitStatus::kDone || !flags.wait || job.state() == v1::JOB_STATE_SUCCEEDED) return exit;
  return job.has_error() ? ExitStatusOf({static_cast<absl::StatusCode>(job.error().code()), ""}) : ExitStatus::kFailed;
}

ExitStatus RunJobs(const Flags& flags) {
  v1::JobState state = v1::JOB_STATE_UNSPECIFIED;
  v1::JobState_Parse("JOB_STATE_" + absl::AsciiStrToUpper(flags.state), &state);
  return Ask(flags, [&](const Session& session) -> Text {
    v1::ListJobsRequest request;
    request.set_state(state);
    std::vector<v1::Job> jobs;
    do {
      request.set_page_size(flags.limit == 0 ? UINT32_MAX : flags.limit - jobs.size());
      TUMBLE_TRY_ASSIGN(const v1::ListJobsResponse page, session->ListJobs(request));
      jobs.insert(jobs.end(), page.jobs().begin(), page.jobs().end());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty() && (flags.limit == 0 || std::ssize(jobs) < flags.limit));
    if (!request.page_token().empty()) Warn("there are older jobs; --limit 0 lists them all");
    return flags.json ? JobsJson(jobs) : JobsTable(jobs);
  });
}

ExitStatus RunCancel(const Flags& flags) {
  return AskOfEach(flags, [](const Session& session, const std::string& id) -> Text {
    TUMBLE_TRY_ASSIGN(const v1::Job job, session->CancelJob(id));
    if (job.state() == v1::JOB_STATE_CANCELLED) return "Cancelled " + id + ".";
    return id + " has already " + StateWord(job.state()) + ".";
  });
}

ExitStatus RunDelete(const Flags& flags) {
  return AskOfEach(flags, [](const Session& session, const std::string& id) -> Text {
    TUMBLE_TRY(session->DeleteJob(id));
    return "Deleted " + id + ".";
  });
}

ExitStatus RunInfo(const Flags& flags) {
  return Ask(flags, [&](const Session& session) -> Text {
    TUMBLE_TRY_ASSIGN(const v1::ServerInfo info, session->GetServerInfo());
    return flags.json ? InfoJson(info) : InfoText(info);
  });
}

ExitStatus RunHealth(const Flags& flags) {
  return Ask(flags, [&](const Session& session) -> Text {
    TUMBLE_TRY(session->CheckHealth(flags.timeout_seconds));
    return "Serving.";
  });
}

}  // namespace tumble::client
