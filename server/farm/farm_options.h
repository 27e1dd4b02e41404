#pragma once

#include <cstdint>
#include <string>

namespace tumble::server {

struct FarmOptions {
  std::string database;      // A URL for libpq. It may hold a password, so it must never be logged.
  std::string object_store;  // s3://BUCKET/PREFIX.
  std::int64_t cache_bytes = std::int64_t{10} << 30U;
};

}  // namespace tumble::server
