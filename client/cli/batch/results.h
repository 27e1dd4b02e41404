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
#include "client/sdk/verdict/verdict.h"

namespace tumble::client {

struct TaskResult {
  enum class State : std::uint8_t { kMissing, kBaked, kFailed };

  State state = State::kMissing;
  absl::Status failure;
  nlohmann::ordered_json summary = nlohmann::ordered_json::object();  // What `bake --json` prints.
  std::string fingerprint;                                            // A hash of the task's input.

  // Returns the report in the summary, if there is one.
  std::optional<v1::Report> Report() const;

  // Returns a message for each gate that a baked task fails.
  std::vector<std::string> UnmetGates(const Gates& gates) const;
};

// The result has this fingerprint. Its state is kMissing unless the file is valid and has the same one.
// A baked task is also kMissing if an output is absent or has the wrong size.
TaskResult ReadTaskResult(const Plan& plan, const Task& task, const std::string& fingerprint);

absl::Status WriteTaskResult(const Plan& plan, const Task& task, const TaskResult& result);

// Call this before the outputs change. Otherwise a crash could leave new outputs next to an old result.
absl::Status RemoveTaskResult(const Plan& plan, const Task& task);

// The table of a batch's results, with one row for each task. The rows are in order, however they were added.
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
