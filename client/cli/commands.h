// The commands of `tumble`. Each prints its own results and errors.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/exit_status.h"
#include "client/io/scene/load_scene.h"
#include "client/sdk/connection.h"
#include "client/sdk/verdict/gates.h"

namespace tumble::client {

struct BatchFlags {
  std::vector<std::string> inputs;
  std::string folder;
  std::vector<std::string> formats = {"npy"};
  std::vector<std::string> sweeps;
  std::optional<int> task;
  bool pending = false;
  bool gather = false;
};

// Those of all commands. Each reads its own.
struct Flags {
  ConnectOptions connect;  // Without a server, a command that can works in this process.
  bool json = false;

  std::string scene;
  mutable std::shared_ptr<const SceneText> scene_text;  // ReadScene() keeps it, for a pipe cannot be read again.
  LoadOptions load;
  int threads = 0;  // 0 is all there are.
  int priority = 0;
  std::optional<std::string> label;
  std::string request_id;

  std::vector<std::string> outputs;
  std::string velocities_file;
  std::string impacts_file;
  std::string source;
  std::optional<int> first_frame;
  std::optional<int> last_frame;
  Gates gates;
  bool progress = false;

  std::string job;
  std::vector<std::string> jobs;
  bool wait = false;
  std::string state;  // Empty is any.
  int limit = 50;     // 0 is all.
  double timeout_seconds = 5;

  BatchFlags batch;
};

ExitStatus RunBake(const Flags& flags);
ExitStatus RunFetch(const Flags& flags);
ExitStatus RunBatch(const Flags& flags);

ExitStatus RunSubmit(const Flags& flags);
ExitStatus RunValidate(const Flags& flags);
ExitStatus RunConvert(const Flags& flags);
ExitStatus RunSchema(const Flags& flags);

ExitStatus RunStatus(const Flags& flags);
ExitStatus RunJobs(const Flags& flags);
ExitStatus RunCancel(const Flags& flags);
ExitStatus RunDelete(const Flags& flags);
ExitStatus RunInfo(const Flags& flags);
ExitStatus RunHealth(const Flags& flags);

}  // namespace tumble::client
