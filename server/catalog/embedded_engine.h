#pragma once

#include <memory>

#include "server/base/stall_timer.h"
#include "server/catalog/catalog_file.h"
#include "server/catalog/engine.h"

namespace tumble::server {

// Keeps the tables in memory, and writes each change to the data folder's `file` first. So a disk that is slow or full
// holds up no reader. Without a file, nothing is durable. `stored` is what the file held when it was opened.
absl::StatusOr<std::unique_ptr<Engine>> OpenEmbeddedEngine(std::optional<CatalogFile> file, const Delta& stored,
                                                           const FolderRecord& folder, StallTimer& disk);

}  // namespace tumble::server
