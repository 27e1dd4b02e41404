// `tumble batch`: bakes many scenes, or one scene with many values, and skips the tasks that are already done.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <span>
#include <utility>

#include "client/cli/batch/results.h"
#include "client/cli/common.h"
#include "client/cli/report.h"
#include "proto/common/checksum.h"
#include "proto/common/route.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

using State = TaskResult::State;

// A batch exits with the first of these statuses that any task has. kRetry leads, since a retry may fix other tasks
// too.
constexpr std::array kExitPrecedence = {ExitStatus::kRetry, ExitStatus::kFailed, ExitStatus::kBadInput,
                                        ExitStatus::kGateNotMet};

// Returns a hash of a task's input. A glTF file's bytes are included, because glTF output also copies the parts of the
// file that are not in the scene.
std::string Fingerprint(const LoadedScene& loaded, const std::string& path) {
  std::string scene = absl::StrCat(HashScene(loaded.scene), "-", loaded.scene.solver_revision());
  if (loaded.graph == nullptr) return scene;
  Checksum hash;
  std::ifstream file(path, std::ios::binary);  // In blocks, because the file's buffers are already in memory once.
  for (std::array<char, 1U << 16U> block{}; file.read(block.data(), block.size()).gcount() > 0;) {
    hash.Add(std::as_bytes(std::span(block).first(file.gcount())));
  }
  return absl::StrCat(scene, "-", hash.Hex());
}

void PrintTaskMessage(const Task& task, absl::string_view message) {
  PrintMessage(absl::StrCat("task ", task.number, ", ", task.name, ": ", message));
}

// Warns about a task that was baked earlier, whose own warnings may be in the log of another machine.
void RepeatReportWarnings(const Task& task, const TaskResult& result) {
  for (const std::string& warning : ReportWarnings(result.Report().value_or(v1::Report()))) {
    Warn(absl::StrCat("task ", task.number, ", ", task.name, ": ", warning));
  }
}

class TaskRunner {
 public:
  TaskRunner(const Plan& plan, const Flags& flags, std::stop_token stop)
      : plan_(plan), batch_(flags.batch), flags_(flags), stop_(std::move(stop)) {}

  // Returns the task's result. Bakes it first, unless it is already done or the command is --pending or --gather.
  TaskResult Run(const Task& task) {
    absl::StatusOr<LoadedScene> loaded = SceneOf(task);
    const bool bakes = !batch_.pending && !batch_.gather;
    if (!loaded.ok()) {
      if (bakes) PrintTaskMessage(task, loaded.status().message());
      return {State::kFailed, loaded.status()};
    }
    const std::string fingerprint = Fingerprint(*loaded, task.scene);
    TaskResult result = ReadTaskResult(plan_, task, fingerprint);
    if (!batch_.pending) RepeatReportWarnings(task, result);
    if (!bakes || result.state == State::kBaked) return result;

    PrintTaskMessage(task, "baking");
    result = Bake(task, *std::move(loaded));
    if (result.state == State::kFailed && stop_.stop_requested()) return {};
    const absl::Status written = WriteTaskResult(plan_, task, fingerprint, result);
    if (!written.ok() && result.state == State::kBaked) result = {State::kFailed, written};
    if (result.state == State::kFailed) PrintTaskMessage(task, result.failure.message());
    return result;
  }

 private:
  absl::StatusOr<LoadedScene> SceneOf(const Task& task) {
    if (std::exchange(flags_.scene, task.scene) != task.scene) file_ = ReadScene(flags_);
    TUMBLE_TRY_ASSIGN(LoadedScene loaded, plan_.sweeps.empty() ? std::move(file_) : file_);
    for (std::size_t i = 0; i < plan_.sweeps.size(); ++i) {
      const Sweep& sweep = plan_.sweeps[i];
      TUMBLE_TRY(AddErrorSource(sweep.Apply(sweep.values[task.choices[i]], loaded.scene), flags_));
    }
    return loaded;
  }

  TaskResult Bake(const Task& task, LoadedScene loaded) {
    if (absl::Status removed = RemoveTaskResult(plan_, task); !removed.ok()) return {State::kFailed, removed};
    flags_.outputs = plan_.Outputs(task);
    flags_.label = LabelFor(task.name);
    const absl::StatusOr<BakeOutcome> outcome = StreamToFiles(flags_, std::move(loaded), stop_);
    // Store a code that means kFailed with or without --server, since --gather may be run with different flags.
    if (ExitStatusOf(outcome.status(), flags_) == ExitStatus::kFailed) {
      return {State::kFailed, absl::UnknownError(outcome.status().message())};
    }
    if (!outcome.ok()) return {State::kFailed, outcome.status()};
    return {.state = State::kBaked, .summary = nlohmann::ordered_json::parse(SummaryJson(*outcome, false))};
  }

  const Plan& plan_;
  const BatchFlags& batch_;
  Flags flags_;  // The flags for a bake of the current task.
  std::stop_token stop_;
  absl::StatusOr<LoadedScene> file_;  // The current scene file, so that a wedge reads it only once.
};

absl::StatusOr<Plan> PlanOf(const BatchFlags& batch) {
  TUMBLE_TRY_ASSIGN(Plan plan, Plan::Make(batch.inputs, batch.sweeps, batch.folder, batch.formats));
  if (batch.task) {
    if (*batch.task < 0 || *batch.task >= std::ssize(plan.tasks)) {
      return absl::InvalidArgumentError(
          absl::StrCat("--task ", *batch.task, ": the tasks are 0 to ", plan.tasks.size() - 1));
    }
    plan.tasks = {plan.tasks[*batch.task]};
  }
  std::error_code error;
  if (!batch.pending) std::filesystem::create_directories(plan.folder, error);
  if (error) return absl::InvalidArgumentError("cannot make the folder " + batch.folder + ": " + error.message());
  return plan;
}

// Returns the task's exit status, and prints any gates that it fails.
ExitStatus TaskExitStatus(const Task& task, const TaskResult& result, const Gates& gates) {
  if (result.state == State::kMissing) return ExitStatus::kFailed;
  if (result.state == State::kFailed) return ExitStatusOf(result.failure);
  if (!gates.Any()) return ExitStatus::kDone;
  const std::optional<v1::Report> report = result.Report();
  const std::vector<std::string> unmet = UnmetGates(gates, result.summary["settled"], report ? &*report : nullptr);
  for (const std::string& gate : unmet) PrintTaskMessage(task, gate);
  return unmet.empty() ? ExitStatus::kDone : ExitStatus::kGateNotMet;
}

ExitStatus ListPending(const Plan& plan, const Flags& flags) {
  TaskRunner runner(plan, flags, {});
  std::string lines;
  for (const Task& task : plan.tasks) {
    if (runner.Run(task).state != State::kBaked) absl::StrAppend(&lines, lines.empty() ? "" : "\n", task.number);
  }
  return lines.empty() ? ExitStatus::kDone : PrintResult(lines, flags);
}

ExitStatus RunTasks(const Plan& plan, const Flags& flags) {
  const InterruptHandler interrupt;
  TaskRunner runner(plan, flags, interrupt.token());
  Table table(plan);
  std::set<ExitStatus> exits;
  int baked = 0;
  for (const Task& task : plan.tasks) {
    const TaskResult result = runner.Run(task);
    if (interrupt.token().stop_requested()) {
      return PrintResult(absl::CancelledError("interrupted; run the same command again to bake the remaining tasks"),
                         flags);
    }
    table.Add(task, result);
    exits.insert(TaskExitStatus(task, result, flags.gates));
    baked += result.state == State::kBaked ? 1 : 0;
  }
  std::string text = table.Text();
  if (!flags.batch.task) {
    const std::string path = plan.folder / "results.csv";
    if (const absl::Status written = WriteWholeFile(path, table.Csv()); !written.ok())
      return PrintResult(written, flags);
    absl::StrAppend(&text, "\nBaked: ", baked, " of ", plan.tasks.size(), ". The table is in ", path, ".");
  }
  exits.insert(PrintResult(flags.json ? table.Json() : text, flags));
  const auto* first = std::ranges::find_first_of(kExitPrecedence, exits);
  return first == kExitPrecedence.end() ? ExitStatus::kDone : *first;
}

}  // namespace

ExitStatus RunBatch(const Flags& flags) {
  const absl::StatusOr<Plan> plan = PlanOf(flags.batch);
  if (!plan.ok()) return PrintResult(plan.status(), flags);
  return flags.batch.pending ? ListPending(*plan, flags) : RunTasks(*plan, flags);
}

}  // namespace tumble::client
