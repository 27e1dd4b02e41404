// What the commands share: signals, reading the scene, and printing results and errors.
#pragma once

#include <absl/status/statusor.h>

#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "client/cli/commands.h"
#include "client/sdk/client.h"

namespace tumble::client {

// While this object exists, Ctrl-C and SIGTERM request a stop instead of killing the process, so that it can clean up.
// Create it before any other thread.
class InterruptHandler {
 public:
  InterruptHandler();
  InterruptHandler(const InterruptHandler&) = delete;
  InterruptHandler& operator=(const InterruptHandler&) = delete;
  ~InterruptHandler();

  std::stop_token token() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
  std::thread waiter_;
};

struct JobList {
  std::vector<v1::Job> jobs;
  bool has_older = false;
};

// Lists up to `limit` jobs, or all of them if it is 0.
absl::StatusOr<JobList> NewestJobs(const Client& client, v1::JobState state, int limit);

// Reads the scene file that the flags name, applies their overrides, and prints any warnings.
absl::StatusOr<LoadedScene> ReadScene(const Flags& flags);

// Converts a scene for its bodies and shapes, and leaves the message as it was. It ignores unknown fields and a pinned
// revision, because the server that bakes the scene may be a different release.
absl::StatusOr<Scene> ConvertWithoutReplays(v1::Scene& message);

// Drops the bytes of a file name that are not valid UTF-8, since a label must be UTF-8.
std::string LabelFor(const std::string& file_name);

v1::RunOptions RunOptionsOf(const Flags& flags);

// Prefixes an error from the server with its source: the scene's file and line, a flag, or the server's address.
absl::Status AddErrorSource(const absl::Status& status, const Flags& flags);

template <class T>
absl::StatusOr<T> AddErrorSource(absl::StatusOr<T> answer, const Flags& flags) {
  if (answer.ok()) return answer;
  return AddErrorSource(answer.status(), flags);
}

ExitStatus ExitStatusOf(const absl::Status& status);

// As above, but an error is never worth retrying when there is no remote server.
ExitStatus ExitStatusOf(const absl::Status& status, const Flags& flags);

// Prints the text on standard output, or the error on standard error, and returns the exit status.
ExitStatus PrintResult(const absl::StatusOr<std::string>& text, const Flags& flags);

// Prints a line on standard error. Like PrintResult(), it escapes control characters, which ids and labels can contain.
void PrintMessage(const std::string& message);
void Warn(const std::string& warning);

}  // namespace tumble::client
