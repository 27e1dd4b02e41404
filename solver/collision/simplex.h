#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "solver/collision/witness.h"
#include "solver/math/vec3.h"

namespace tumble {

// Up to four points of the difference of two convex shapes, cut down to those nearest to the origin.
class Simplex {
 public:
  struct Corner {
    Vec3 difference;
    Vec3 on_b;
    Witness::Corners source{};  // If the shapes are hulls.
  };

  // Where the origin falls on a triangle's plane.
  struct Foot {
    Corner point;
    Vec3 normal;  // Of any length.
  };

  // Nothing if that is outside the triangle. The point comes from the normal, which keeps its direction true however
  // near the origin is.
  static std::optional<Foot> FootOn(const Corner& base, const Corner& first, const Corner& second) {
    const Vec3 u = first.difference - base.difference;
    const Vec3 v = second.difference - base.difference;
    const Vec3 normal = Cross(u, v);
    const double area = LengthSquared(normal);
    const double along_u = Dot(Cross(v, base.difference), normal);
    const double along_v = Dot(Cross(base.difference, u), normal);
    if (std::min({along_u, along_v, area - (along_u + along_v)}) <= 0) return std::nullopt;
    if (area < 1e-22 * LengthSquared(u) * LengthSquared(v)) return std::nullopt;
    const Vec3 on_b =
        base.on_b + (first.on_b - base.on_b) * (along_u / area) + (second.on_b - base.on_b) * (along_v / area);
    return Foot{{normal * (Dot(base.difference, normal) / area), on_b}, normal};
  }

  explicit Simplex(const Corner& first) : nearest_(first) { corners_[0] = first; }

  // Returns false, and changes nothing, unless that brings the nearest point nearer.
  bool Add(const Corner& corner);

  const Corner& nearest() const { return nearest_; }
  bool HoldsOrigin() const { return count_ == 4; }

  Witness ToWitness() const {
    return {{corners_[0].source, corners_[1].source, corners_[2].source}, HoldsOrigin() ? 0 : count_};
  }

 private:
  struct Choice;

  std::array<Corner, 3> corners_;
  int count_ = 1;
  Corner nearest_;
};

}  // namespace tumble
