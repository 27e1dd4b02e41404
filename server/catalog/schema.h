// The catalog's tables, which are the same in SQLite and in PostgreSQL, and the conversion of their rows.
#pragma once

#include <absl/functional/function_ref.h>

#include "server/catalog/rows.h"
#include "server/catalog/sql.h"

namespace tumble::server {

// Creates the tables in an empty database. The catalog's clock starts at `clock`.
absl::Status CreateSchema(Sql& sql, Milliseconds clock);

// The columns that ReadBake() and ReadJob() take, as "bakes.number, bakes.scene_digest, ...".
const std::string& BakeColumns();
const std::string& JobColumns();
Bake ReadBake(Sql::Row& row);
Job ReadJob(Sql::Row& row);
KeptCheckpoint ReadKeptCheckpoint(Sql::Row& row);  // Takes sample, base, log_bytes, digest and bytes.

// Passes on each statement that makes the change, until `take` fails. `now` is by the catalog's clock.
using TakeStatement = absl::FunctionRef<absl::Status(Sql::Statement)>;
absl::Status ForEachStatement(const Delta& delta, Milliseconds now, TakeStatement take);

}  // namespace tumble::server
