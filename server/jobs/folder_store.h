#pragma once

#include "server/jobs/bake_store.h"

namespace tumble::server {

// Returns the backend of a server on its own, which keeps its catalog and its bakes in the folder.
absl::StatusOr<Backend> OpenFolderBackend(std::unique_ptr<DataFolder> folder);

}  // namespace tumble::server
