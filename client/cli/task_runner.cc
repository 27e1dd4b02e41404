#include "client/cli/task_runner.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <condition_variable>
#include <future>
#include <map>
#include <mutex>
#include <utility>

#include "client/cli/backend.h"
#include "client/cli/common.h"
#include "client/cli/fingerprint.h"
#include "client/cli/progress_bar.h"
#include "client/cli/report.h"
#include "client/cli/take.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// The threads of the tasks that are baking. Only one thread may use it. The destructor waits for them all.
class TaskThreads {
 public:
  // Waits until at most `count` threads are left, and rethrows what any of the others threw.
  void WaitUntilAtMost(int count) {
    while (std::ssize(running_) > count) {
      std::unique_lock lock(mutex_);
      any_ended_.wait(lock, [this] { return !ended_.empty(); });
      const int task = ended_.back();
      ended_.pop_back();
      lock.unlock();
      running_.extract(task).mapped().get();
    }
  }

  void Start(int task, std::function<void()> work) {
    running_[task] = std::async(std::launch::async, [this, task, work = std::move(work)] {
      const absl::Cleanup announce = [this, task] {
        const std::scoped_lock lock(mutex_);
        ended_.push_back(task);
        any_ended_.notify_one();
      };
      work();
    });
  }

 private:
  std::mutex mutex_;
  std::condition_variable any_ended_;
  std::vector<int> ended_;
  std::map<int, std::future<void>> running_;  // Declared last, since its destructor waits for the threads.
};

int LocalWorkers(const Plan& plan, const Flags& flags) {
  const int wanted = flags.batch.workers > 0 ? flags.batch.workers : LocalThreads(flags);
  return std::min(wanted, static_cast<int>(plan.tasks.size()));
}

class TaskRunner {
 public:
  TaskRunner(const Plan& plan, const Flags& flags, const OnResult& on_result, std::stop_token stop)
      : plan_(plan),
        flags_(flags),
        on_result_(on_result),
        stop_(std::move(stop)),
        backend_(flags, LocalWorkers(plan, flags)),
        take_(backend_),
        bar_(flags.progress, static_cast<int>(plan.tasks.size())) {}

  void RunAll() {
    Run(plan_.tasks);
    // Running side by side must not fail a task that would have had room by itself.
    workers_ = 1;
    std::ranges::sort(crowded_out_, {}, &Task::number);
    Run(std::exchange(crowded_out_, {}));
  }

 private:
  using State = TaskResult::State;

  // Prepares the tasks in order on this thread, so at most one scene waits in memory besides those that are baking.
  void Run(const std::vector<Task>& tasks) {
    const bool bakes = !flags_.batch.pending && !flags_.batch.gather;
    TaskScenes scenes(plan_, flags_, true);
    TaskThreads threads;
    for (const Task& task : tasks) {
      absl::StatusOr<LoadedScene> loaded = SceneWithReplays(scenes, task);
      if (stop_.stop_requested()) break;
      const TaskResult result = loaded.ok() ? ReadTaskResult(plan_, task, Fingerprint(*loaded, flags_.usd))
                                            : TaskResult{State::kFailed, loaded.status()};
      if (bakes && !loaded.ok()) PrintMessage(absl::StrCat(SubjectOf(task), loaded.status().message()));
      if (!flags_.batch.pending) RepeatReportWarnings(task, result);
      if (!bakes || !loaded.ok() || result.state == State::kBaked) {
        bar_.SkipBake();
        Report(task, result);
        continue;
      }
      if (workers_ == 0) workers_ = CountWorkers();
      threads.WaitUntilAtMost(workers_ - 1);
      if (stop_.stop_requested()) break;
      PrintMessage(SubjectOf(task) + "baking");
      threads.Start(task.number, [this, &task, flags = scenes.flags(), fingerprint = result.fingerprint,
                                  scene = *std::move(loaded)]() mutable {
        BakeAndReport(task, flags, fingerprint, std::move(scene));
      });
    }
    threads.WaitUntilAtMost(0);
  }

  absl::StatusOr<LoadedScene> SceneWithReplays(TaskScenes& scenes, const Task& task) {
    TUMBLE_TRY_ASSIGN(LoadedScene loaded, scenes.SceneOf(task));
    TUMBLE_TRY(take_.Keep(scenes.flags(), loaded, stop_));
    return loaded;
  }

  // Warns about a task that was baked earlier, whose own warnings may be in the log of another machine.
  static void RepeatReportWarnings(const Task& task, const TaskResult& result) {
    for (const std::string& warning : ReportWarnings(result.Report().value_or(v1::Report()))) {
      Warn(SubjectOf(task) + warning);
    }
  }

  // If the server does not answer, each task reports that in its turn.
  int CountWorkers() {
    if (flags_.connect.server.empty() || flags_.batch.workers > 0 || plan_.tasks.size() == 1) {
      return LocalWorkers(plan_, flags_);
    }
    const absl::StatusOr<Client> client = backend_.OpenServer();
    if (!client.ok()) return 1;
    const v1::ServerInfo info = client->GetServerInfo(stop_).value_or(v1::ServerInfo());
    // A farm's worker that finds the queue empty waits for its next poll, so one more task for each server stays
    // queued.
    return static_cast<int>(std::max({1U, info.workers(), info.farm() ? info.farm_workers() + info.servers() : 0}));
  }

  void BakeAndReport(const Task& task, const Flags& flags, const std::string& fingerprint, LoadedScene loaded) {
    TaskResult result = Bake(task, flags, std::move(loaded));
    if (result.state == State::kFailed && stop_.stop_requested()) return;
    if (workers_ > 1 && absl::IsResourceExhausted(result.failure)) {
      const std::scoped_lock lock(mutex_);
      crowded_out_.push_back(task);
      return;
    }
    // Store a code that means kFailed with or without --server, since --gather may be run with different flags.
    if (ExitStatusOf(result.failure, flags) == ExitStatus::kFailed) {
      result.failure = absl::UnknownError(result.failure.message());
    }
    result.fingerprint = fingerprint;
    const absl::Status written = WriteTaskResult(plan_, task, result);
    if (!written.ok() && result.state == State::kBaked) result = {State::kFailed, written};
    if (result.state == State::kFailed) PrintMessage(absl::StrCat(SubjectOf(task), result.failure.message()));
    Report(task, result);
  }

  TaskResult Bake(const Task& task, const Flags& flags, LoadedScene loaded) {
    if (absl::Status removed = RemoveTaskResult(plan_, task); !removed.ok()) return {State::kFailed, removed};
    const absl::StatusOr<BakeOutcome> outcome = StreamToFiles(backend_, flags, std::move(loaded), bar_, stop_);
    if (!outcome.ok()) return {State::kFailed, outcome.status()};
    return {.state = State::kBaked, .summary = nlohmann::ordered_json::parse(SummaryJson(*outcome, false))};
  }

  void Report(const Task& task, const TaskResult& result) {
    const std::scoped_lock lock(mutex_);
    on_result_(task, result);
  }

  const Plan& plan_;
  const Flags& flags_;
  const OnResult& on_result_;
  std::stop_token stop_;
  Backend backend_;
  Take take_;
  ProgressBar bar_;
  int workers_ = 0;  // 0 until a task needs baking. It changes only while no task runs.
  std::mutex mutex_;
  std::vector<Task> crowded_out_;  // Refused for lack of memory, disk space or a place in the queue.
};

}  // namespace

absl::StatusOr<LoadedScene> TaskScenes::SceneOf(const Task& task) {
  flags_.outputs = plan_.Outputs(task);
  flags_.label = LabelFor(task.name);
  flags_.subject = SubjectOf(task);
  if (std::exchange(flags_.scene, task.scene) != task.scene) {
    file_ = warns_ ? ReadScene(flags_) : LoadScene(flags_.scene, flags_.load);
  }
  TUMBLE_TRY_ASSIGN(LoadedScene loaded, plan_.sweeps.empty() ? std::move(file_) : file_);
  for (std::size_t i = 0; i < plan_.sweeps.size(); ++i) {
    const Sweep& sweep = plan_.sweeps[i];
    TUMBLE_TRY(AddErrorSource(sweep.Apply(sweep.values[task.choices[i]], loaded.scene), flags_));
  }
  return loaded;
}

std::string SubjectOf(const Task& task) { return absl::StrCat("task ", task.number, ", ", task.name, ": "); }

void RunTasks(const Plan& plan, const Flags& flags, const OnResult& on_result, const std::stop_token& stop) {
  TaskRunner(plan, flags, on_result, stop).RunAll();
}

}  // namespace tumble::client
