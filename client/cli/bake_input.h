#pragma once

#include <absl/status/statusor.h>

#include <stop_token>

#include "client/cli/commands.h"
#include "client/io/outputs.h"
#include "client/sdk/client.h"

namespace tumble::client {

// Gathers what the formats with shapes need: the scene, and the glTF or USD file that it came from. For a job, it
// fetches the scene into `loaded`. Any warnings about --source are printed, and added to `loaded`.
absl::StatusOr<BakeInput> GatherBakeInput(const Client& client, const Flags& flags, const Outputs& outputs,
                                          LoadedScene& loaded, const std::stop_token& stop);

}  // namespace tumble::client
