// The verdict on a bake: its report as text and as JSON, and the gates that it must pass. See docs/guides/verdict.md.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tumble/v1/report.pb.h"

namespace tumble::client {

// The limits that a bake must meet. Each comes from the flag with the same name.
struct Gates {
  bool require_settled = false;
  std::optional<double> max_overlap;  // Metres. Bodies that passed through each other exceed any limit.
  std::optional<int> max_fallen;
  std::optional<double> max_energy_gain;  // Joules, summed over all bodies.
  std::optional<int> max_breaks;
  std::optional<int> max_joint_conflicts;
  std::optional<int> max_pass_throughs;

  bool NeedReport() const {
    return max_overlap || max_fallen || max_energy_gain || max_breaks || max_joint_conflicts || max_pass_throughs;
  }
  bool Any() const { return require_settled || NeedReport(); }
};

// Returns the sum of the report's energy gains, in joules.
double TotalEnergyGain(const v1::Report& report);

// Returns a message for each gate that is not met. `report` is null for a bake without one, which fails every limit.
std::vector<std::string> UnmetGates(const Gates& gates, bool settled, const v1::Report* report);

// Returns the lines of the verdict, each with a line break before it.
std::string DescribeFindings(const v1::Report& report);

// Returns a warning for each of these that happened: joints forced open, bodies passing through, and missed marks.
std::vector<std::string> ReportWarnings(const v1::Report& report);

// The keys are the field names in report.proto. An absent field is null.
nlohmann::ordered_json ReportJson(const v1::Report& report);
nlohmann::ordered_json BreaksJson(std::span<const v1::Break> breaks);

// Returns nothing if the JSON is not a report.
std::optional<v1::Report> ReportFromJson(const nlohmann::ordered_json& json);

}  // namespace tumble::client
