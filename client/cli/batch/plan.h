#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>
#include <vector>

#include "client/cli/batch/sweep.h"

namespace tumble::client {

// One scene with one value of each sweep.
struct Task {
  int number;
  std::string name;  // Of its files.
  std::string scene;
  std::vector<int> choices;  // An index into each sweep's values.
};

// What a batch bakes, and where to. The same arguments and files give the same numbers on every machine.
struct Plan {
  // `inputs` are scenes, and folders of them. Reads no scene, and writes nothing.
  static absl::StatusOr<Plan> Make(const std::vector<std::string>& inputs, const std::vector<std::string>& sweeps,
                                   const std::string& folder, const std::vector<std::string>& formats);

  std::vector<std::string> Outputs(const Task& task) const;

  std::filesystem::path folder;
  std::vector<std::string> formats;
  std::vector<Sweep> sweeps;
  std::vector<Task> tasks;  // By scene; the last sweep changes fastest.
};

}  // namespace tumble::client
