#pragma once

#include "server/farm/farm_options.h"
#include "server/farm/object_store.h"
#include "server/jobs/bake_store.h"

namespace tumble::server {

// A connection to a farm.
struct Farm {
  // Fails with kInvalidArgument if the options are invalid, with an outage if the database or the store is away, and
  // otherwise with kFailedPrecondition.
  static absl::StatusOr<Farm> Open(const FarmOptions& options);

  std::unique_ptr<Catalog> catalog;
  std::unique_ptr<ObjectStore> objects;
};

// Returns the backend of one of the farm's servers. Its cache and its workspaces are in a temporary folder, which is
// in `data_dir` unless that is empty.
absl::StatusOr<Backend> OpenFarmBackend(Farm farm, const FarmOptions& options, const std::string& data_dir);

}  // namespace tumble::server
