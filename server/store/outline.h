#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <vector>

#include "server/store/bake_folder.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

// All of a bake but its matrices.
struct Outline {
  std::shared_ptr<const v1::Header> header;  // With every id.
  std::vector<v1::Break> breaks;
  std::shared_ptr<const v1::Summary> summary;  // Null unless it has succeeded.
};

absl::Status WriteOutline(const BakeFolder& folder, const Outline& outline);
absl::StatusOr<Outline> ReadOutline(const BakeFolder& folder);

}  // namespace tumble::server
