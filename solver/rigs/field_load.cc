#include "solver/rigs/field_load.h"

#include <algorithm>

#include "solver/geometry/radial_field.h"

namespace tumble {

FieldLoad::FieldLoad(std::span<const Field> fields, double first_time, double begin, double end) {
  TUMBLE_ASSERT(begin < end);
  for (const Field& field : fields) {
    const double start = field.start.value_or(first_time) - first_time;
    const double stop = field.duration ? std::min(start + *field.duration, end) : end;
    const double fraction = (stop - std::max(start, begin)) / (end - begin);
    if (fraction <= 0) continue;
    if (field.wind) {
      drag_ += field.wind->drag * fraction;
      wind_ += ToVec3(field.wind->velocity) * (field.wind->drag * fraction);
    } else if (field.radial) {
      radials_.emplace_back(*field.radial).strength = field.radial->strength.value_or(0) * fraction;
    }
  }
}

Vec3 FieldLoad::AccelerationAt(Vec3 position) const {
  Vec3 acceleration = wind_;
  for (const Radial& radial : radials_) acceleration += tumble::AccelerationAt(radial, position);
  return acceleration;
}

}  // namespace tumble
