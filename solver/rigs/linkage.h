#pragma once

#include <span>
#include <vector>

#include "solver/math/quat.h"
#include "solver/rigs/bone_contact.h"

namespace tumble {

// A bone as a rigid body on a ball joint. Vectors are in world space.
struct Link {
  int parent;    // An earlier link. It is kNone for the first link, whose start is fixed.
  bool is_fork;  // If not, all forces act on the line along `arm`, so nothing depends on its twist about that line.

  // The problem to solve.
  bool turns;
  Vec3 attachment;     // From its parent's start to its own, in the rigid pose.
  Vec3 arm;            // From its start to its end, in the rigid pose.
  Vec3 direction;      // The unit vector along `arm`, or 0.
  double bend_weight;  // In m². Pulls its bend towards `bend_goal`. See Linkage::BendOf().
  Vec3 bend_goal;

  // The first guess, and then the solution.
  Quat rotation = kNoRotation;  // Relative to the rigid pose.
  double tension = 0;           // The sum of Dot(force, arm) over the forces on it, which resists its turning.
  Vec3 offset;                  // Of its start from the rigid pose.

  // The change that `rotation` makes to a vector. It is exactly 0 if there is no rotation.
  Vec3 ChangeOf(Vec3 vector) const {
    const Vec3 across = Cross(rotation.v, vector) * 2;
    return across * rotation.w + Cross(rotation.v, across);
  }
  Vec3 Turned(Vec3 vector) const { return vector + ChangeOf(vector); }
  Vec3 OffsetAt(Vec3 from_start) const { return offset + ChangeOf(from_start); }
};

// Pulls a point of a link towards an offset from the rigid pose.
struct Pull {
  int link;
  Vec3 arm;  // From the link's start to the point, in the rigid pose.
  double weight;
  Vec3 goal;
};

// Finds the pose of a tree of links that minimises the weighted squares of its pulls, bends and contacts. The unknowns
// are the links' rotations, so no length can change, however far the iteration gets.
//
// It is Newton's method. Each iteration is solved exactly in linear time, by eliminating the links from the leaves to
// the root, as in Featherstone's articulated-body algorithm. The tension of the previous iteration supplies the
// geometric stiffness, without which a taut chain would zigzag.
class Linkage {
 public:
  std::vector<Link> links;
  std::vector<Pull> pulls;

  // `contact_weight` is the weight of each active contact.
  void Solve(std::span<BoneContact> contacts, double contact_weight);

  // Derives each link's `offset` from the rotations.
  void UpdateOffsets();

  // How much more a link's direction has changed than its parent's.
  Vec3 BendOf(const Link& link) const;

 private:
  // The linearised equations of a link and its subtree, for a shift p of its start, its turn t and its parent's turn u:
  //   linear p + mixed t = force + (the joint's force),    mixedᵀ p + angular t = torque + coupling u.
  struct Block {
    Mat3 linear;
    Mat3 mixed;
    Mat3 angular;
    Mat3 coupling;
    Vec3 force;
    Vec3 torque;
    Mat3 inverse_root;  // G, where GᵀG is the inverse of `angular`.
    Vec3 shift;
    Vec3 turn;

    void AddPoint(Vec3 arm, const Mat3& stiffness, Vec3 point_force);
    Vec3 ShiftAt(Vec3 arm) const { return shift + Cross(turn, arm); }
  };

  void Assemble(std::span<const BoneContact> contacts, double contact_weight);
  void Eliminate(int index);
  double Substitute();
  bool UpdateForces(std::span<BoneContact> contacts, double contact_weight, int iteration);
  void RemoveTwist();

  std::vector<Block> blocks_;  // Scratch space.
};

// Applies a small rotation vector. For a large one, the angle falls short.
inline Quat Nudged(const Quat& rotation, Vec3 turn) { return Normalized(Quat{turn * 0.5, 1} * rotation); }

}  // namespace tumble
