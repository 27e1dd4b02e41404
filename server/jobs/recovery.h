#pragma once

#include "server/store/catalog.h"
#include "server/store/data_folder.h"

namespace tumble::server {

struct RecoveredStore {
  std::unique_ptr<DataFolder> folder;
  Catalog catalog;
  Catalog::Rows rows;
};

// Opens the folder's catalog, and cleans up after the previous server, however that ended. A bake that is on disk but
// not in the catalog, as after restoring a backup, is adopted under a new job, or set aside if it is unreadable.
absl::StatusOr<RecoveredStore> RecoverStore(std::unique_ptr<DataFolder> folder, const std::string& server_name);

}  // namespace tumble::server
