// Runs the tasks of a batch side by side, and skips those that are already done.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <stop_token>
#include <string>

#include "client/cli/batch/results.h"
#include "client/cli/commands.h"

namespace tumble::client {

// Makes the scene of each task. A wedge reads its file only once. Ask for the tasks in order.
class TaskScenes {
 public:
  TaskScenes(const Plan& plan, Flags flags, bool warns) : plan_(plan), flags_(std::move(flags)), warns_(warns) {}

  absl::StatusOr<LoadedScene> SceneOf(const Task& task);

  // The flags for a bake of the task that was last asked for.
  const Flags& flags() const { return flags_; }

 private:
  const Plan& plan_;
  Flags flags_;
  bool warns_;
  absl::StatusOr<LoadedScene> file_;
};

// Returns the start of a message about the task.
std::string SubjectOf(const Task& task);

// Passes each task's result to `on_result`, one at a time but in any order. With --pending or --gather, it bakes
// nothing, and keeps the order. After a stop, some tasks get no result.
using OnResult = std::function<void(const Task&, const TaskResult&)>;
void RunTasks(const Plan& plan, const Flags& flags, const OnResult& on_result, const std::stop_token& stop);

}  // namespace tumble::client
