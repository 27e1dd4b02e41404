#pragma once

#include "server/catalog/catalog_file.h"
#include "server/catalog/rows.h"
#include "server/store/data_folder.h"

namespace tumble::server {

struct RecoveredFolder {
  std::optional<CatalogFile> file;  // A temporary folder has none.
  FolderRecord folder;
  Delta rows;  // Adds all that the folder holds to an empty catalog. The jobs are in order.
};

// Opens the folder's catalog, and cleans up after the previous server, however that ended. A bake that is on disk but
// not in the catalog, as after restoring a backup, is adopted under a new job, or set aside if it is unreadable.
absl::StatusOr<RecoveredFolder> RecoverFolder(const DataFolder& folder);

}  // namespace tumble::server
