#pragma once

#include <span>
#include <vector>

#include "solver/math/lists.h"
#include "solver/math/mat3.h"

namespace tumble {

// Per unit mass.
struct SpringDamper {
  double spring;
  double damper;
};

struct SprungPoint {
  int point;
  int parent;         // A point that comes before it, or kNone.
  bool fixed;         // Whether it stays at its place.
  bool by_length;     // Whether its link keeps only its distance from the parent, and not the whole offset.
  SpringDamper own;   // To its place.
  SpringDamper link;  // To the parent.
};

// Unit masses, each on a spring-damper to a moving *place*, and linked in a tree. A step is the second-order backward
// difference formula, solved exactly by elimination along the tree: accurate for soft springs, and stable for any.
class SpringTree {
 public:
  // The points start at `places`, with the velocity that brought them from `earlier_places` in one step.
  SpringTree(std::vector<SprungPoint> points, Vec3 gravity, double step, std::span<const Vec3> earlier_places,
             std::span<const Vec3> places);

  void Step(std::span<const Vec3> places);

  // From a point's place to the point, at a share of the way through the last step.
  Vec3 OffsetAt(int point, double share) const {
    return before_[point].offset * (1 - share) + now_[point].offset * share;
  }

  Vec3 PlaceOf(int point) const { return now_[point].place; }
  Vec3 VelocityOf(int point) const { return now_[point].velocity; }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(before_, now_);
  }

 private:
  struct State {
    Vec3 place;
    Vec3 offset;
    Vec3 velocity;
  };

  // matrix * change = push + link * (the parent's change - change), where change is the offset less its guess.
  struct Equation {
    Vec3 guess;
    Vec3 place_velocity;
    Mat3 matrix;
    Vec3 push;
    Mat3 link;
    Vec3 change;
  };

  void Eliminate(const SprungPoint& point, std::span<const Vec3> places);

  std::vector<SprungPoint> points_;
  Vec3 gravity_;
  double lead_;  // Two thirds of a step.
  std::vector<State> before_;
  std::vector<State> now_;
  std::vector<Equation> equations_;
};

}  // namespace tumble
