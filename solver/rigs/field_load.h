#pragma once

#include <utility>
#include <vector>

#include "solver/geometry/placed_field.h"

namespace tumble {

// The mean effect of the scene's fields and keyed gravity on a point without charge or area, over one step.
class FieldLoad {
 public:
  // The field acts for this `fraction` of the step.
  void Add(const PlacedField& field, double fraction) { fields_.emplace_back(field, fraction); }

  // The sum of the fields' effects. Gravity is left out.
  FieldEffect At(Vec3 position, Vec3 velocity) const {
    FieldEffect sum;
    for (const auto& [field, fraction] : fields_) {
      const FieldEffect effect = field.At({position, velocity});
      sum.acceleration += effect.acceleration * fraction;
      sum.drag += effect.drag * fraction;
    }
    return sum;
  }

  Vec3 gravity{};  // The world's, in m/s².

 private:
  std::vector<std::pair<PlacedField, double>> fields_;
};

}  // namespace tumble
