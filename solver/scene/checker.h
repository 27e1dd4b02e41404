#pragma once

#include <string_view>

#include "solver/scene/first_fault.h"

namespace tumble {

// Checks the numbers of a scene, and keeps the first fault.
class Checker : public FirstFault {
 public:
  // `rule` ends the sentence "must be ...".
  void Require(bool holds, std::string_view field, std::string_view rule, double value);

  // Requires a finite number from `min` to `max`.
  void Within(std::string_view field, double value, double min, double max);
};

// Checks every number of the scene against the range that its field declares; see fields.h.
void CheckRanges(const Scene& scene, Checker& check);

}  // namespace tumble
