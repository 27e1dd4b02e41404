// The forces, fields and impulses of a scene, with their times in substeps since the first frame.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "solver/dynamics/force/load.h"
#include "solver/dynamics/weld/clusters.h"

namespace tumble {

// What a load changes with, other than the drag's own answer to the velocity.
enum class Variation : std::uint8_t { kSteady, kWithMotion, kWithTime };

// A field, with the bodies that carry and feel it.
class FieldSource {
 public:
  // `carrier` may be kNone. `felt_by` has an entry for each of the scene's bodies, or none if all of them feel it.
  FieldSource(Field field, int carrier, std::vector<bool> felt_by)
      : field_(std::move(field)), carrier_(carrier), felt_by_(std::move(felt_by)) {}

  // Places the field as it was `seconds_ago`, counted from the middle of the current substep. Returns whether that has
  // changed it. Call before LoadOn(), and again after this object has moved.
  bool Place(const StepContext& context, const Bodies& bodies, const Clusters& clusters, double seconds_ago = 0);

  Load LoadOn(const Bodies& bodies, const Clusters& clusters, int body, double seconds) const;

  Variation variation() const;

 private:
  Field field_;
  int carrier_;
  std::vector<bool> felt_by_;
  std::optional<PlacedField> placed_;
};

// A force or a field. 0 <= begin < end.
struct Influence {
  int body;  // kNone for every active body.
  double begin;
  double end;
  std::variant<Force, FieldSource> source;

  Variation variation() const;
};

struct TimedImpulse {
  int body;
  double at;  // Not before the body's release.
  Impulse impulse;
};

}  // namespace tumble
