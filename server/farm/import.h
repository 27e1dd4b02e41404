#pragma once

#include "server/farm/farm.h"

namespace tumble::server {

// Copies a data folder's jobs and bakes into the farm, with their ids. Jobs that belong to nobody go to `project`, if
// that is not empty. It skips what the farm already has or has deleted, so it can be repeated after any failure.
absl::Status ImportDataFolder(const Path& path, const std::string& project, Farm& farm);

}  // namespace tumble::server
