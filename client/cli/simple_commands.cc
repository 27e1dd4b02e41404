// The short commands. Each makes a request to a server, or converts a file, and prints the result.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <functional>
#include <utility>

#include "client/cli/backend.h"
#include "client/cli/commands.h"
#include "client/cli/common.h"
#include "client/cli/report.h"
#include "client/cli/take.h"
#include "client/io/common/files.h"
#include "client/io/scene/scene_files.h"
#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"
#include "proto/convert/scene_message.h"

namespace tumble::client {
namespace {

using Text = absl::StatusOr<std::string>;

ExitStatus RunRequest(const Flags& flags, const std::function<Text(const Client&)>& request) {
  const absl::StatusOr<Client> client = Backend(flags).OpenServer();
  return PrintResult(client.ok() ? AddErrorSource(request(*client), flags) : client.status(), flags);
}

// Runs `request` for each job, even after one fails. The first failure decides the exit status.
ExitStatus RunForEachJob(const Flags& flags, const std::function<Text(const Client&, const std::string&)>& request) {
  const absl::StatusOr<Client> client = Backend(flags).OpenServer();
  if (!client.ok()) return PrintResult(client.status(), flags);
  ExitStatus first = ExitStatus::kDone;
  for (const std::string& id : flags.jobs) {
    const ExitStatus exit = PrintResult(AddErrorSource(request(*client, id), flags), flags);
    if (first == ExitStatus::kDone) first = exit;
  }
  return first;
}

absl::StatusOr<LoadedScene> ReadSceneAndTake(const Flags& flags) {
  TUMBLE_TRY_ASSIGN(LoadedScene loaded, ReadScene(flags));
  if (flags.take.empty()) return loaded;
  const InterruptHandler interrupt;
  Backend backend(flags);
  TUMBLE_TRY(Take(backend).Keep(flags, loaded, interrupt.token()));
  return loaded;
}

absl::StatusOr<v1::Scene> Expanded(const v1::Scene& message) {
  TUMBLE_TRY_ASSIGN(Scene scene, ConvertScene(message));
  TUMBLE_TRY_ASSIGN(scene, WithPieces(std::move(scene)));
  v1::Scene expanded = SceneMessage(scene);
  if (message.has_solver_revision()) expanded.set_solver_revision(message.solver_revision());
  return expanded;
}

absl::StatusOr<std::string> Convert(const Flags& flags) {
  const std::string& path = flags.outputs[0];
  TUMBLE_TRY_ASSIGN(LoadedScene loaded, ReadSceneAndTake(flags));
  if (flags.expand) {
    TUMBLE_TRY_ASSIGN(loaded.scene, AddErrorSource(Expanded(loaded.scene), flags));
  }
  TUMBLE_TRY_ASSIGN(const std::string bytes, SerializeScene(loaded.scene, path));
  TUMBLE_TRY(WriteWholeFile(path, bytes));
  return absl::StrCat("Wrote ", Count(loaded.scene.bodies_size(), "body", "bodies"), ", ",
                      Count(loaded.scene.joints_size(), "joint", "joints"), " and ",
                      Count(loaded.scene.rigs_size(), "rig", "rigs"), " to ", path, ".");
}

}  // namespace

ExitStatus RunSubmit(const Flags& flags) {
  absl::StatusOr<LoadedScene> loaded = ReadSceneAndTake(flags);
  if (!loaded.ok()) return PrintResult(loaded.status(), flags);
  v1::SubmitJobRequest request;
  *request.mutable_scene() = std::move(loaded->scene);
  *request.mutable_run() = RunOptionsOf(flags);
  request.set_request_id(flags.request_id);
  return RunRequest(flags, [&](const Client& client) -> Text {
    TUMBLE_TRY_ASSIGN(const v1::Job job, client.SubmitJob(request));
    if (job.state() == v1::JOB_STATE_CANCELLED) {
      Warn("the job with that --request-id is cancelled; delete it, or use another id");
    } else if (job.state() == v1::JOB_STATE_FAILED) {
      Warn("the job has failed: " + job.error().message());
    }
    return flags.json ? SubmissionJson(job, request.scene().settings().until_settled()) : job.id();
  });
}

ExitStatus RunValidate(const Flags& flags) {
  absl::StatusOr<LoadedScene> loaded = ReadSceneAndTake(flags);
  if (!loaded.ok()) return PrintResult(loaded.status(), flags);
  v1::ValidateSceneRequest request;
  *request.mutable_scene() = std::move(loaded->scene);
  const InterruptHandler interrupt;
  return RunRequest(flags, [&](const Client& client) -> Text {
    TUMBLE_TRY_ASSIGN(v1::ValidateSceneResponse answer, client.ValidateScene(request, interrupt.token()));
    for (const std::string& warning : answer.warnings()) Warn(warning);
    answer.mutable_warnings()->Add(loaded->warnings.begin(), loaded->warnings.end());
    return flags.json ? ValidationJson(answer) : ValidationLine(answer);
  });
}

ExitStatus RunStatus(const Flags& flags) {
  v1::Job job;
  const ExitStatus exit = RunRequest(flags, [&](const Client& client) -> Text {
    TUMBLE_TRY_ASSIGN(job, flags.wait ? client.WaitForJob(flags.job) : client.GetJob(flags.job));
    return flags.json ? JobJson(job) : JobText(job);
  });
  if (exit != ExitStatus::kDone || !flags.wait || job.state() == v1::JOB_STATE_SUCCEEDED) return exit;
  return job.has_error() ? ExitStatusOf({static_cast<absl::StatusCode>(job.error().code()), ""}) : ExitStatus::kFailed;
}

ExitStatus RunJobs(const Flags& flags) {
  v1::JobState state = v1::JOB_STATE_UNSPECIFIED;
  v1::JobState_Parse("JOB_STATE_" + absl::AsciiStrToUpper(flags.state), &state);
  return RunRequest(flags, [&](const Client& client) -> Text {
    TUMBLE_TRY_ASSIGN(const JobList list, NewestJobs(client, state, flags.limit));
    if (list.has_older) Warn("there are older jobs; --limit 0 lists them all");
    return flags.json ? JobsJson(list.jobs) : JobsTable(list.jobs);
  });
}

ExitStatus RunCancel(const Flags& flags) {
  return RunForEachJob(flags, [](const Client& client, const std::string& id) -> Text {
    TUMBLE_TRY_ASSIGN(const v1::Job job, client.CancelJob(id));
    if (job.state() == v1::JOB_STATE_CANCELLED) return "Cancelled " + id + ".";
    return id + " has already " + StateWord(job.state()) + ".";
  });
}

ExitStatus RunDelete(const Flags& flags) {
  return RunForEachJob(flags, [](const Client& client, const std::string& id) -> Text {
    TUMBLE_TRY(client.DeleteJob(id));
    return "Deleted " + id + ".";
  });
}

ExitStatus RunInfo(const Flags& flags) {
  return RunRequest(flags, [&](const Client& client) -> Text {
    TUMBLE_TRY_ASSIGN(const v1::ServerInfo info, client.GetServerInfo());
    return flags.json ? InfoJson(info) : InfoText(info);
  });
}

ExitStatus RunHealth(const Flags& flags) {
  return RunRequest(flags, [&](const Client& client) -> Text {
    TUMBLE_TRY(client.CheckHealth(flags.timeout_seconds));
    return "Serving.";
  });
}

ExitStatus RunConvert(const Flags& flags) { return PrintResult(Convert(flags), flags); }

}  // namespace tumble::client
