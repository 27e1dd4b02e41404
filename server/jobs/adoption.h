#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "server/store/catalog.h"
#include "server/store/data_folder.h"

namespace tumble::server {

// Squares a catalog with the bakes' folders, which are newer if it was restored from a copy. A bake that it does not
// list gets a row and a new job, or is set aside if it cannot be read. Returns the rows that are new or changed, and
// has put them into `rows` too.
absl::StatusOr<Catalog::Rows> AdoptBakes(const DataFolder& folder, const std::string& server_name, Catalog::Rows& rows);

}  // namespace tumble::server
