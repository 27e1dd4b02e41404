// Bakes many scenes, or one over many values, and skips those that are done.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <span>
#include <utility>

#include "client/cli/batch/table.h"
#include "client/cli/interrupt.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "client/cli/stream_to_files.h"
#include "client/io/common/atomic_file.h"
#include "proto/common/checksum.h"
#include "proto/common/route.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

using State = Receipt::State;

// Of its tasks' statuses, a batch ends with the first of these: a retry may mend the rest.
constexpr std::array kGravest = {ExitStatus::kRetry, ExitStatus::kFailed, ExitStatus::kBadInput,
                                 ExitStatus::kGateNotMet};

// glTF output copies what the scene leaves out of its file, so that counts too.
std::string Fingerprint(const LoadedScene& loaded, const std::string& path) {
  std::string scene = absl::StrCat(HashScene(loaded.scene), "-", loaded.scene.solver_revision());
  if (loaded.stage == nullptr) return scene;
  Checksum hash;
  std::ifstream file(path, std::ios::binary);
  for (std::array<char, 1U << 16U> block{}; file.read(block.data(), block.size()).gcount() > 0;) {
    hash.Add(std::as_bytes(std::span(block).first(file.gcount())));
  }
  return absl::StrCat(scene, "-", hash.Hex());
}

void Tell(const Task& task, absl::string_view news) {
  Say(absl::StrCat("task ", task.number, ", ", task.name, ": ", news));
}

class TaskRunner {
 public:
  TaskRunner(const Plan& plan, const Flags& flags, std::stop_token stop)
      : plan_(plan), batch_(flags.batch), flags_(flags), stop_(std::move(stop)) {}

  // Bakes it, unless it is done or the flags only ask about it.
  Receipt Visit(const Task& task) {
    absl::StatusOr<LoadedScene> loaded = SceneOf(task);
    const bool bakes = !batch_.pending && !batch_.gather;
    if (!loaded.ok()) {
      if (bakes) Tell(task, loaded.status().message());
      return {State::kFailed, loaded.status()};
    }
    const std::string fingerprint = Fingerprint(*loaded, task.scene);
    Receipt receipt = ReadReceipt(plan_, task, fingerprint);
    if (!bakes || receipt.state == State::kBaked) return receipt;

    Tell(task, "baking");
    receipt = Bake(task, *std::move(loaded));
    if (receipt.state == State::kFailed && stop_.stop_requested()) return {};
    const absl::Status written = WriteReceipt(plan_, task, fingerprint, receipt);
    if (!written.ok() && receipt.state == State::kBaked) receipt = {State::kFailed, written};
    if (receipt.state == State::kFailed) Tell(task, receipt.failure.message());
    return receipt;
  }

 private:
  absl::StatusOr<LoadedScene> SceneOf(const Task& task) {
    if (std::exchange(flags_.scene, task.scene) != task.scene) file_ = ReadScene(flags_);
    TUMBLE_TRY_ASSIGN(LoadedScene loaded, plan_.sweeps.empty() ? std::move(file_) : file_);
    for (std::size_t i = 0; i < plan_.sweeps.size(); ++i) {
      const Sweep& sweep = plan_.sweeps[i];
      TUMBLE_TRY(Attribute(sweep.Apply(sweep.values[task.choices[i]], loaded.scene), flags_));
    }
    return loaded;
  }

  Receipt Bake(const Task& task, LoadedScene loaded) {
    if (absl::Status removed = RemoveReceipt(plan_, task); !removed.ok()) return {State::kFailed, removed};
    flags_.outputs = plan_.Outputs(task);
    flags_.label = LabelFor(task.name);
    const absl::StatusOr<BakeOutcome> outcome = StreamToFiles(flags_, std::move(loaded), stop_);
    if (ExitStatusOf(outcome.status(), flags_) == ExitStatus::kFailed) {  // Whatever flags it is gathered with.
      return {State::kFailed, absl::UnknownError(outcome.status().message())};
    }
    if (!outcome.ok()) return {State::kFailed, outcome.status()};
    return {.state = State::kBaked, .summary = nlohmann::ordered_json::parse(SummaryJson(*outcome, false))};
  }

  const Plan& plan_;
  const BatchFlags& batch_;
  Flags flags_;  // As for a bake of the task at hand.
  std::stop_token stop_;
  absl::StatusOr<LoadedScene> file_;  // A wedge reads it once.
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

// Says which gates it fails.
ExitStatus JudgeTask(const Task& task, const Receipt& receipt, const Gates& gates) {
  if (receipt.state == State::kMissing) return ExitStatus::kFailed;
  if (receipt.state == State::kFailed) return ExitStatusOf(receipt.failure);
  if (!gates.Any()) return ExitStatus::kDone;
  const std::optional<v1::Report> report = receipt.Report();
  const std::vector<std::string> unmet = UnmetGates(gates, receipt.summary["settled"], report ? &*report : nullptr);
  for (const std::string& gate : unmet) Tell(task, gate);
  return unmet.empty() ? ExitStatus::kDone : ExitStatus::kGateNotMet;
}

ExitStatus ListPending(const Plan& plan, const Flags& flags) {
  TaskRunner runner(plan, flags, {});
  std::string lines;
  for (const Task& task : plan.tasks) {
    if (runner.Visit(task).state != State::kBaked) absl::StrAppend(&lines, lines.empty() ? "" : "\n", task.number);
  }
  return lines.empty() ? ExitStatus::kDone : Conclude(lines, flags);
}

ExitStatus Tabulate(const Plan& plan, const Flags& flags) {
  const Interrupt interrupt;
  TaskRunner runner(plan, flags, interrupt.token());
  Table table(plan);
  std::set<ExitStatus> exits;
  int baked = 0;
  for (const Task& task : plan.tasks) {
    const Receipt receipt = runner.Visit(task);
    if (interrupt.token().stop_requested()) {
      return Conclude(absl::CancelledError("interrupted; the same command carries on with what is left"), flags);
    }
    table.Add(task, receipt);
    exits.insert(JudgeTask(task, receipt, flags.gates));
    baked += receipt.state == State::kBaked ? 1 : 0;
  }
  std::string text = table.Text();
  if (!flags.batch.task) {
    const std::string path = plan.folder / "results.csv";
    if (const absl::Status written = WriteWholeFile(path, table.Csv()); !written.ok()) return Conclude(written, flags);
    absl::StrAppend(&text, "\nBaked: ", baked, " of ", plan.tasks.size(), ". The table is in ", path, ".");
  }
  exits.insert(Conclude(flags.json ? table.Json() : text, flags));
  const auto* gravest = std::ranges::find_first_of(kGravest, exits);
  return gravest == kGravest.end() ? ExitStatus::kDone : *gravest;
}

}  // namespace

ExitStatus RunBatch(const Flags& flags) {
  const absl::StatusOr<Plan> plan = PlanOf(flags.batch);
  if (!plan.ok()) return Conclude(plan.status(), flags);
  return flags.batch.pending ? ListPending(*plan, flags) : Tabulate(*plan, flags);
}

}  // namespace tumble::client
