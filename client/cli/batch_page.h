#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <stop_token>
#include <string>

#include "client/cli/batch/results.h"
#include "client/cli/commands.h"

namespace tumble::client {

// Writes results.html, the contact sheet of a batch. It draws each take from the task's own files, so it also shows the
// tasks that an earlier command or another machine baked.
class BatchPage {
 public:
  BatchPage(const Plan& plan, const Flags& flags) : plan_(plan), flags_(flags) {}

  void Add(const Task& task, const TaskResult& result);

  // Returns the page's path.
  absl::StatusOr<std::string> Write(const std::stop_token& stop) const;

 private:
  const Plan& plan_;
  const Flags& flags_;
  std::map<int, TaskResult> results_;  // By task, without the summaries, which can be large.
};

}  // namespace tumble::client
