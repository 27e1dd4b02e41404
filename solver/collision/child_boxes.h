#pragma once

#include <array>

#include "solver/collision/child_manifold.h"

namespace tumble {

// Collides the children of two compound shapes that are both boxes, as welded bricks are, in the SIMD batches of
// CollideBoxes(). A pair that is flush or deep in needs what its body's other contacts know, and goes to
// CollideChildren().
class ChildBoxes {
 public:
  void Clear() { count_ = 0; }
  // Queues the pair and returns true, if both are boxes.
  bool Add(const CompoundQuery& query, const ChildShape& a, const ChildShape& b, ChildManifolds& manifolds);
  void Flush(const CompoundQuery& query, ChildManifolds& manifolds);

 private:
  static constexpr int kBatch = 8;

  struct LastBox {
    Mat3 linear{};  // Of the cube that it was found for.
    Vec3 half{};
    Mat3 axes{};
    bool is_square = false;
  };

  static bool ToBox(const ChildShape& cube, LastBox& last, Collider& box, Mat3& axes);

  std::array<LastBox, 2> last_;  // Of a and of b.
  int count_ = 0;
  std::array<std::array<ChildShape, 2>, kBatch> children_;
  std::array<CollisionQuery, kBatch> queries_;
  std::array<Manifold, kBatch> manifolds_;
};

}  // namespace tumble
