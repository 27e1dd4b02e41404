// The report as JSON: the fields of report.proto under their own names, with null for what is absent.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>

#include "tumble/v1/report.pb.h"

namespace tumble::client {

nlohmann::ordered_json ReportJson(const v1::Report& report);
nlohmann::ordered_json BreaksJson(std::span<const v1::Break> breaks);

// Absent if it is no report.
std::optional<v1::Report> ReportFromJson(const nlohmann::ordered_json& json);

}  // namespace tumble::client
