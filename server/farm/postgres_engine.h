#pragma once

#include <memory>

#include "server/catalog/engine.h"

namespace tumble::server {

// Connects to a farm's database, and creates the tables if it has none. Fails with an outage if the database is away,
// and with kFailedPrecondition if it refuses the credentials or has a newer format.
absl::StatusOr<std::unique_ptr<Engine>> OpenPostgresEngine(const std::string& url);

}  // namespace tumble::server
