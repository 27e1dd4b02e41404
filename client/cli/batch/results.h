// The results of a batch's tasks. Each is stored in NAME.result.json, next to the task's outputs. Tasks share no other
// state, so any machine can run any task.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/batch/plan.h"
#include "tumble/v1/report.pb.h"

namespace tumble::client {

struct TaskResult {
  enum class State : std::uint8_t { kMissing, kBaked, kFailed };

  State state = State::kMissing;
  absl::Status failure;
  nlohmann::ordered_json summary = nlohmann::ordered_json::object();  // What `bake --json` prints.

  // Returns the report in the summary, if there is one.
  std::optional<v1::Report> Report() const;
};

// `fingerprint` is a hash of the task's input. The state is kMissing unless the file is valid and has the same
// fingerprint. A baked task is also kMissing if an output is absent or has the wrong size.
TaskResult ReadTaskResult(const Plan& plan, const Task& task, const std::string& fingerprint);

absl::Status WriteTaskResult(const Plan& plan, const Task& task, const std::string& fingerprint,
                             const TaskResult& result);

// Call this before the outputs change. Otherwise a crash could leave new outputs next to an old result.
absl::Status RemoveTaskResult(const Plan& plan, const Task& task);

// The table of a batch's results, with one row for each task.
class Table {
 public:
  explicit Table(const Plan& plan) : plan_(plan) {}

  void Add(const Task& task, const TaskResult& result);

  std::string Text() const;
  std::string Json() const;
  std::string Csv() const;

 private:
  const Plan& plan_;
  std::vector<nlohmann::ordered_json> rows_;
};

}  // namespace tumble::client
