#include "client/sdk/verdict/gates.h"

#include <absl/strings/str_cat.h>

#include "client/sdk/verdict/findings.h"
#include "tumble/text.h"

namespace tumble::client {

double TotalEnergyGain(const v1::Report& report) {
  double total = 0;
  for (const v1::EnergyGain& gain : report.energy_gains()) total += gain.energy();
  return total;
}

std::vector<std::string> UnmetGates(const Gates& gates, bool settled, const v1::Report* report) {
  std::vector<std::string> unmet;
  if (gates.require_settled && !settled) {
    unmet.push_back("--require-settled is not met" +
                    (report == nullptr ? "" : "; still moving: " + DescribeMoving(*report)));
  }
  if (report == nullptr) {
    if (gates.NeedReport())
      unmet.emplace_back("the stored bake has no report to check; delete its jobs, and bake it again");
    return unmet;
  }
  const auto check = [&](const char* flag, std::optional<double> limit, double value, const std::string& finding) {
    if (!limit || value <= *limit) return;
    unmet.push_back(absl::StrCat(flag, " ", FormatNumber(*limit), " is not met; ", finding));
  };
  check("--max-overlap", gates.max_overlap, report->deepest_overlap().depth(),
        "deepest overlap: " + DescribeOverlap(*report));
  check("--max-fallen", gates.max_fallen, report->fallen_size(), "fell out of the world: " + DescribeFallen(*report));
  check("--max-energy-gain", gates.max_energy_gain, TotalEnergyGain(*report),
        "energy from nowhere: " + DescribeEnergyGains(*report));
  check("--max-breaks", gates.max_breaks, report->breaks_size(), "broken joints: " + DescribeBreaks(*report));
  return unmet;
}

}  // namespace tumble::client
