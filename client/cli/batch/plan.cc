#include "client/cli/batch/plan.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>
#include <system_error>
#include <utility>

#include "client/io/scene/scene_files.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxTaskNameBytes = 240;  // With any extension, it fits a file name's 255 bytes.

absl::StatusOr<std::vector<std::string>> ScenesIn(const std::string& input, const fs::path& output) {
  std::error_code error;
  const auto refuse = [&input](const std::string& cause) { return absl::InvalidArgumentError(input + ": " + cause); };
  const fs::file_status kind = fs::status(input, error);
  if (error) return refuse("cannot be read: " + error.message());
  if (!fs::is_directory(kind)) return std::vector{input};
  if (fs::equivalent(input, output, error)) return refuse("the output folder must differ from the scene folder");
  std::vector<std::string> scenes;
  for (const fs::directory_entry& entry : fs::directory_iterator(input, error)) {
    const std::string name = entry.path().filename();
    std::error_code broken_link;  // The task reports this when it reads the scene.
    if (!name.starts_with('.') && IsSceneName(name) && !entry.is_directory(broken_link)) scenes.push_back(entry.path());
  }
  if (error) return refuse("cannot be read: " + error.message());
  if (scenes.empty()) return refuse(absl::StrCat("has no ", kSceneExtensions, " file"));
  std::ranges::sort(scenes);
  return scenes;
}

// Reduces text to characters that are safe in a file name and in a shell.
std::string ToFileName(const std::string& text) {
  std::string name;
  for (const char letter : text) {
    if (letter == ']' || letter == ' ' || (letter == '[' && name.empty())) continue;
    name += absl::ascii_isalnum(letter) || absl::StrContains(".,+-", letter) ? letter : letter == '[' ? '.' : '_';
  }
  return name;
}

absl::Status ExpandTasks(const Sweep& sweep, std::vector<Task>& tasks) {
  if (tasks.size() * sweep.values.size() > kMaxTasks) {
    return absl::InvalidArgumentError(absl::StrCat("--vary ", sweep.name, " makes more than ", kMaxTasks, " tasks"));
  }
  for (const Task& base : std::exchange(tasks, {})) {
    for (int choice = 0; choice < std::ssize(sweep.values); ++choice) {
      Task& task = tasks.emplace_back(base);
      absl::StrAppend(&task.name, "_", ToFileName(sweep.name), "=", ToFileName(sweep.values[choice].text));
      task.choices.push_back(choice);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckNames(const Plan& plan) {
  std::map<std::string, std::string> scene_by_name;
  for (const Task& task : plan.tasks) {
    if (task.name.size() > kMaxTaskNameBytes) {
      return absl::InvalidArgumentError(task.name + " is too long for a file name");
    }
    if (task.name == "results" && std::ranges::count(plan.formats, "csv") > 0) {
      return absl::InvalidArgumentError(task.scene +
                                        " would be baked to results.csv, which is the table of results; rename it");
    }
    if (const auto [other, is_new] = scene_by_name.emplace(task.name, task.scene); !is_new) {
      return absl::InvalidArgumentError(
          other->second == task.scene
              ? absl::StrCat("two tasks would be called ", task.name, "; give each scene and each value once")
              : absl::StrCat(other->second, " and ", task.scene, " would both be called ", task.name, "; rename one"));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckNoSceneIsReplaced(const Plan& plan) {
  for (const Task& task : plan.tasks) {
    for (const std::string& output : plan.Outputs(task)) {
      std::error_code absent;
      if (IsSceneName(output) && fs::equivalent(output, task.scene, absent)) {
        return absl::InvalidArgumentError(output + " is a scene, and a bake would replace it; give -o another folder");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Plan> Plan::Make(const std::vector<std::string>& inputs, const std::vector<std::string>& sweeps,
                                const std::string& folder, const std::vector<std::string>& formats) {
  Plan plan = {folder, formats};
  for (const std::string& input : inputs) {
    TUMBLE_TRY_ASSIGN(const std::vector<std::string> scenes, ScenesIn(input, plan.folder));
    for (const std::string& scene : scenes) plan.tasks.push_back({.name = fs::path(scene).stem(), .scene = scene});
  }
  for (const std::string& text : sweeps) {
    TUMBLE_TRY_ASSIGN(Sweep sweep, Sweep::Parse(text));
    if (std::ranges::count(plan.sweeps, sweep.path, &Sweep::path) > 0) {
      return absl::InvalidArgumentError("--vary " + sweep.name + " is given twice; put its values in one list");
    }
    TUMBLE_TRY(ExpandTasks(sweep, plan.tasks));
    plan.sweeps.push_back(std::move(sweep));
  }
  for (int i = 0; i < std::ssize(plan.tasks); ++i) plan.tasks[i].number = i;
  TUMBLE_TRY(CheckNames(plan));
  if (plan.sweeps.empty()) TUMBLE_TRY(CheckNoSceneIsReplaced(plan));  // A wedge never reuses a scene's name.
  return plan;
}

std::vector<std::string> Plan::Outputs(const Task& task) const {
  std::vector<std::string> paths;
  paths.reserve(formats.size());
  for (const std::string& format : formats) paths.push_back(folder / (task.name + '.' + format));
  return paths;
}

}  // namespace tumble::client
