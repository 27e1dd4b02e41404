#pragma once

#include <array>

#include "solver/math/vec3.h"

namespace tumble {

// Up to four points of the difference of two convex shapes, cut down to those nearest to the origin.
class Simplex {
 public:
  struct Corner {
    Vec3 difference;
    Vec3 on_b;
  };

  explicit Simplex(const Corner& first) : corners_{first}, nearest_(first) {}

  // Returns false, and changes nothing, unless that brings the nearest point nearer.
  bool Add(const Corner& corner);

  const Corner& nearest() const { return nearest_; }
  bool HoldsOrigin() const { return count_ == 4; }

 private:
  struct Choice;

  std::array<Corner, 4> corners_;
  int count_ = 1;
  Corner nearest_;
};

}  // namespace tumble
