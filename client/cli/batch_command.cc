// `tumble batch`: bakes many scenes, or one scene with many values, and reports on them all.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "client/cli/batch_page.h"
#include "client/cli/common.h"
#include "client/cli/task_runner.h"
#include "client/io/common/files.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// A batch exits with the first of these statuses that any task has. kRetry leads, since a retry may fix other tasks
// too.
constexpr std::array kExitPrecedence = {ExitStatus::kRetry, ExitStatus::kFailed, ExitStatus::kBadInput,
                                        ExitStatus::kGateNotMet};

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

ExitStatus TaskExitStatus(const TaskResult& result, bool meets_gates) {
  if (result.state == TaskResult::State::kMissing) return ExitStatus::kFailed;
  if (result.state == TaskResult::State::kFailed) return ExitStatusOf(result.failure);
  return meets_gates ? ExitStatus::kDone : ExitStatus::kGateNotMet;
}

ExitStatus ListPending(const Plan& plan, const Flags& flags) {
  std::string lines;
  const auto list = [&lines](const Task& task, const TaskResult& result) {
    if (result.state != TaskResult::State::kBaked) absl::StrAppend(&lines, lines.empty() ? "" : "\n", task.number);
  };
  RunTasks(plan, flags, list, {});
  return lines.empty() ? ExitStatus::kDone : PrintResult(lines, flags);
}

ExitStatus BakeAll(const Plan& plan, const Flags& flags) {
  const InterruptHandler interrupt;
  const absl::Status interrupted =
      absl::CancelledError("interrupted; run the same command again to bake the remaining tasks");
  Table table(plan);
  BatchPage page(plan, flags);
  std::multimap<int, std::string> unmet_gates;  // By task.
  std::set<ExitStatus> exits;
  int baked = 0;
  const auto add = [&](const Task& task, const TaskResult& result) {
    table.Add(task, result);
    page.Add(task, result);
    for (const std::string& gate : result.UnmetGates(flags.gates))
      unmet_gates.emplace(task.number, SubjectOf(task) + gate);
    exits.insert(TaskExitStatus(result, !unmet_gates.contains(task.number)));
    baked += result.state == TaskResult::State::kBaked ? 1 : 0;
  };
  RunTasks(plan, flags, add, interrupt.token());
  if (interrupt.token().stop_requested()) return PrintResult(interrupted, flags);
  for (const auto& [task, gate] : unmet_gates) PrintMessage(gate);

  std::string text = table.Text();
  if (!flags.batch.task) {
    const std::string path = plan.folder / "results.csv";
    if (const absl::Status written = WriteWholeFile(path, table.Csv()); !written.ok())
      return PrintResult(written, flags);
    absl::StrAppend(&text, "\nBaked: ", baked, " of ", plan.tasks.size(), ". The table is in ", path, ".");
    const absl::StatusOr<std::string> page_path = page.Write(interrupt.token());
    if (interrupt.token().stop_requested()) return PrintResult(interrupted, flags);
    if (page_path.ok()) {
      absl::StrAppend(&text, "\nTo compare the takes, open ", *page_path, " in a browser.");
    } else {
      Warn(absl::StrCat("there is no page of the takes: ", page_path.status().message()));
    }
  }
  exits.insert(PrintResult(flags.json ? table.Json() : text, flags));
  const auto* first = std::ranges::find_first_of(kExitPrecedence, exits);
  return first == kExitPrecedence.end() ? ExitStatus::kDone : *first;
}

}  // namespace

ExitStatus RunBatch(const Flags& flags) {
  const absl::StatusOr<Plan> plan = PlanOf(flags.batch);
  if (!plan.ok()) return PrintResult(plan.status(), flags);
  return flags.batch.pending ? ListPending(*plan, flags) : BakeAll(*plan, flags);
}

}  // namespace tumble::client
