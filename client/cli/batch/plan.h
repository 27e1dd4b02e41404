#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>
#include <vector>

#include "client/cli/batch/sweep.h"

namespace tumble::client {

// One bake of a batch: a scene, with one value from each sweep.
struct Task {
  int number;
  std::string name;  // The name of its output files, without an extension.
  std::string scene;
  std::vector<int> choices;  // An index into each sweep's values.
};

// The tasks of a batch, and where their files go. The same arguments and files give the same task numbers on every
// machine.
struct Plan {
  // `inputs` are scene files and folders of them. It only lists the files, and does not read or write any.
  static absl::StatusOr<Plan> Make(const std::vector<std::string>& inputs, const std::vector<std::string>& sweeps,
                                   const std::string& folder, const std::vector<std::string>& formats);

  std::vector<std::string> Outputs(const Task& task) const;

  std::filesystem::path folder;
  std::vector<std::string> formats;
  std::vector<Sweep> sweeps;
  std::vector<Task> tasks;  // Ordered by scene, then by value. The last sweep changes fastest.
};

}  // namespace tumble::client
