#include "server/farm/objects.h"

#include "proto/common/try.h"

namespace tumble::server {
namespace {

constexpr Milliseconds kUploadTime = 24 * 3600 * 1000;
constexpr Milliseconds kDeletionTime = 60 * 1000;

absl::StatusOr<StoredObjects> SelectObjects(Sql& sql, const std::string& rest, const Sql::Values& values) {
  StoredObjects objects;
  TUMBLE_TRY(
      sql.Run("SELECT key, name, start, size FROM objects WHERE delete_at IS NULL AND bake = $1 " + rest, values,
              [&objects](Sql::Row& row) { objects.push_back({row.Text(), row.Text(), row.Long(), row.Long()}); }));
  return objects;
}

}  // namespace

absl::StatusOr<StoredObjects> ListObjects(Sql& sql, std::int64_t bake) {
  return SelectObjects(sql, "ORDER BY name, start", {bake});
}

absl::StatusOr<StoredObjects> ListObjectsFrom(Sql& sql, std::int64_t bake, const std::string& name, std::int64_t offset,
                                              std::int64_t limit) {
  return SelectObjects(sql,
                       R"(AND name = $2 AND start >= (SELECT max(start) FROM objects
                            WHERE delete_at IS NULL AND bake = $1 AND name = $2 AND start <= $3) ORDER BY start LIMIT $4)",
                       {bake, name, offset, limit});
}

absl::StatusOr<std::int64_t> FindStartOfMerge(Sql& sql, std::int64_t bake, const std::string& name, std::int64_t stored,
                                              std::int64_t size) {
  constexpr std::int64_t kSmallBytes = std::int64_t{1} << 20U;  // Below this, a request takes longer than its bytes.
  TUMBLE_TRY_ASSIGN(
      const StoredObjects latest,
      SelectObjects(sql, "AND name = $2 AND start < $3 ORDER BY start DESC LIMIT 1000", {bake, name, stored}));
  std::int64_t start = stored;
  for (const StoredObject& object : latest) {
    if (object.size >= kSmallBytes) break;
    if (object.size <= size - object.end()) start = object.start;
  }
  return start;
}

absl::StatusOr<bool> IsPartOfFile(Sql& sql, const std::string& key) {
  TUMBLE_TRY_ASSIGN(const std::int64_t live,
                    sql.Number("SELECT (delete_at IS NULL)::INT FROM objects WHERE key = $1", {key}));
  return live != 0;
}

absl::Status AnnounceObjects(Transaction& change, std::int64_t bake, const StoredObjects& objects) {
  for (const StoredObject& object : objects) {
    TUMBLE_TRY(
        change.sql().Run("INSERT INTO objects VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
                         {object.key, bake, object.name, object.start, object.size, change.now() + kUploadTime}));
  }
  return absl::OkStatus();
}

// An object that is due within kDeletionTime may be one that TakeGarbage() has returned.
absl::Status AdoptObjects(Transaction& change, const StoredObjects& objects) {
  for (const StoredObject& object : objects) {
    TUMBLE_TRY_ASSIGN(
        const std::int64_t adopted,
        change.sql().Number(
            "UPDATE objects SET delete_at = NULL WHERE key = $1 AND coalesce(delete_at, 0) > $2 RETURNING 1",
            {object.key, change.now() + 2 * kDeletionTime}));
    if (adopted == 0) return absl::CancelledError("an upload took so long that it was discarded");
  }
  return absl::OkStatus();
}

absl::Status WithdrawObjects(Sql& sql, const StoredObjects& objects) {
  for (const StoredObject& object : objects) {
    TUMBLE_TRY(sql.Run("UPDATE objects SET delete_at = 0 WHERE key = $1 AND coalesce(delete_at, 0) > 0", {object.key}));
  }
  return absl::OkStatus();
}

absl::Status TruncateFile(Transaction& change, std::int64_t bake, const std::string& name, std::int64_t size) {
  return change.sql().Run(
      R"(UPDATE objects SET size = $3 - least(start, $3), delete_at = CASE WHEN start >= $3 THEN 0 END
      WHERE delete_at IS NULL AND bake = $1 AND name = $2 AND start + size > $3 AND start >= (SELECT coalesce(max(start), 0)
        FROM objects WHERE delete_at IS NULL AND bake = $1 AND name = $2 AND start <= $3))",
      {bake, name, size});
}

absl::Status RemoveFilesExcept(Transaction& change, std::int64_t bake, const std::string& name) {
  return change.sql().Run("UPDATE objects SET delete_at = 0 WHERE delete_at IS NULL AND bake = $1 AND name <> $2",
                          {bake, name});
}

absl::StatusOr<std::vector<std::string>> TakeGarbage(Sql& sql, Milliseconds now) {
  std::vector<std::string> keys;
  TUMBLE_TRY(sql.Run(R"(UPDATE objects SET delete_at = $2 WHERE key = ANY (ARRAY(
                          SELECT key FROM objects WHERE delete_at <= $1 LIMIT 20 FOR UPDATE SKIP LOCKED)) RETURNING key)",
                     {now, now + kDeletionTime}, [&keys](Sql::Row& row) { keys.push_back(row.Text()); }));
  return keys;
}

absl::Status ForgetObject(Sql& sql, const std::string& key) {
  return sql.Run("DELETE FROM objects WHERE key = $1", {key});
}

}  // namespace tumble::server
