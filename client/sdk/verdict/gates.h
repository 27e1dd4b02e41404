#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tumble::v1 {
class Report;
}

namespace tumble::client {

// What a bake must be to pass. Each is a flag of the same name.
struct Gates {
  bool require_settled = false;
  std::optional<double> max_overlap;  // Metres.
  std::optional<int> max_fallen;
  std::optional<double> max_energy_gain;  // Joules, of all bodies.
  std::optional<int> max_breaks;

  bool NeedReport() const { return max_overlap || max_fallen || max_energy_gain || max_breaks; }
  bool Any() const { return require_settled || NeedReport(); }
};

// Joules.
double TotalEnergyGain(const v1::Report& report);

// A sentence for each gate that is not met. `report` is null for a bake that has none, which meets no limit.
std::vector<std::string> UnmetGates(const Gates& gates, bool settled, const v1::Report* report);

}  // namespace tumble::client
