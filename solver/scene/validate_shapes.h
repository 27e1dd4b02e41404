#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "solver/scene/checker.h"
#include "tumble/scene.h"

namespace tumble {

// Checks a scene's shapes. A named one is read once, however often it is used.
class ShapeChecker {
 public:
  ShapeChecker(const Scene& scene, Checker& check) : scene_(scene), check_(check) {}

  // Call first.
  void CheckNamed();

  void CheckBodyShape(const Shape& shape);

 private:
  // Of a shape with its parts and refs followed to the end.
  struct Bulk {
    double children = 1;
    int depth = 0;
    double min_scale = 1;
    double max_scale = 1;
  };

  void CheckFields(const Shape& shape, int depth);
  void CheckPart(const Part& part, int depth);
  Bulk Measure(const Shape& shape, int depth);
  Bulk MeasureNamed(const std::string& name, int depth);

  const Scene& scene_;
  Checker& check_;
  std::map<std::string_view, std::optional<Bulk>> named_;  // Absent while it is being measured.
  double children_ = 0;
};

}  // namespace tumble
