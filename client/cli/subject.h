// What the formats with shapes need besides the frames.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/io/common/shot.h"

namespace tumble::client {

// Reads the file that `--source` names, and prints the warnings that it adds to `loaded`.
absl::StatusOr<Subject> SubjectOf(LoadedScene& loaded, std::string title, const Flags& flags);

}  // namespace tumble::client
