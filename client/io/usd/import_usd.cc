#include "client/io/usd/import_usd.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "client/io/usd/helper.h"
#include "proto/common/try.h"

namespace tumble::client {

absl::StatusOr<ImportedStage> ImportUsd(const std::string& path, const ImportOptions& options,
                                        std::optional<double> fps, std::optional<double> to_time) {
  // The server refuses a value that is out of range, and its message then names the flag.
  const nlohmann::json request = {{"active", options.active},
                                  {"passive", options.passive},
                                  {"shapes", options.shapes},
                                  {"fractures", options.fractures},
                                  {"materials", options.materials},
                                  {"anchors", options.anchors},
                                  {"fps", fps > 0 ? nlohmann::json(*fps) : nlohmann::json()},
                                  {"to", to_time ? nlohmann::json(*to_time) : nlohmann::json()}};
  TUMBLE_TRY_ASSIGN(std::string answer, UsdHelper::Ask("read", path, request));
  const std::size_t line_end = answer.find('\n');
  const nlohmann::json notes = nlohmann::json::parse(answer.substr(0, line_end));
  return ImportedStage{std::move(answer.erase(0, line_end + 1)), notes.at("files"), notes.at("warnings")};
}

}  // namespace tumble::client
