// The commands of `tumble`. Each prints its own results and errors.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/io/common/formats.h"
#include "client/io/scene/scene_files.h"
#include "client/sdk/bake_assembler.h"
#include "client/sdk/connection.h"
#include "client/sdk/verdict/verdict.h"

namespace tumble::client {

class Backend;
class ProgressBar;

enum class ExitStatus : std::uint8_t {
  kDone = 0,
  kFailed = 1,
  kBadInput = 2,
  kRetry = 3,
  kGateNotMet = 4,  // The bake was written, but it failed a gate.
};

struct BatchFlags {
  std::vector<std::string> inputs;
  std::string folder;
  std::vector<std::string> formats = {"npy"};
  std::vector<std::string> sweeps;
  std::optional<int> task;
  int workers = 0;  // 0 means one for each core, or as many as the server has.
  bool pending = false;
  bool gather = false;
};

// The flags of all commands. Each command reads only those that it declares.
struct Flags {
  ConnectOptions connect;  // Without a server, bake, batch and validate run in this process.
  bool json = false;

  std::string scene;
  mutable std::shared_ptr<const SceneText> scene_text;  // Saved by ReadScene(), as a pipe cannot be read twice.
  LoadOptions load;
  std::string take;
  std::vector<std::string> keeps;
  std::string cache;  // A folder.
  std::optional<int> kept_percent;
  std::int64_t cache_bytes = std::int64_t{10} << 30U;
  int threads = 0;  // 0 means all usable cores.
  int priority = 0;
  std::optional<std::string> label;
  std::string request_id;

  std::vector<std::string> outputs;
  std::string velocities_file;
  std::string impacts_file;
  std::string breaks_file;
  std::string in_betweens_file;
  bool expand = false;
  std::string source;
  UsdOptions usd;
  std::optional<int> first_frame;
  std::optional<int> last_frame;
  Gates gates;
  bool progress = false;
  std::string subject;  // Starts each warning about the bake, to tell the tasks of a batch apart.

  std::string job;
  std::vector<std::string> jobs;
  bool wait = false;
  std::string state;  // Empty means any state.
  int limit = 50;     // 0 means no limit.
  double timeout_seconds = 5;

  BatchFlags batch;
};

// Bakes `loaded`, or fetches the job if the flags name one, and writes the output files. Shows warnings and progress.
// The outcome's header has a job's id only if the cache keeps that job.
absl::StatusOr<BakeOutcome> StreamToFiles(Backend& backend, const Flags& flags, LoadedScene loaded, ProgressBar& bar,
                                          const std::stop_token& stop);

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
