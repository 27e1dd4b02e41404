#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/weld/clusters.h"
#include "solver/dynamics/weld/spring_system.h"
#include "solver/dynamics/weld/touches.h"

namespace tumble {

// Finds the force and the torque in each weld of a cluster, or of a region of one, from the loads on its members.
//
// Statics alone does not say how welds in a loop share a load. So the cluster is taken as slightly elastic: rigid
// members on springs, whose stiffness is a weld's area over its length, as in NVIDIA Blast's stress solver. Everything
// here is in the frame of the cluster's reference poses, but for a weld's load, which is in the weld's own frame.
class WeldNetwork {
 public:
  // The cluster's other members are held still. `supports` push but do not pull.
  WeldNetwork(const Bodies& bodies, const Joints& joints, const Clusters& clusters, std::vector<int> members,
              std::span<const Touch> supports = {});

  std::span<const int> members() const { return members_; }
  std::span<const int> welds() const { return welds_; }  // Those that were intact when it was made.
  std::span<const SpringSystem::Node> nodes() const { return system_.nodes(); }
  bool IsDirect() const { return system_.IsDirect(); }
  double modulus() const { return modulus_; }  // In pascals.
  double Radius() const;                       // From the first member to the farthest member or weld.

  // The natural period of the first `count` members, each by itself, over 2π. The shortest, in seconds.
  double ResponseTime(int count) const;

  // `loads` are the forces on the members, and the torques about their centres. If nothing holds the members, they
  // accelerate, which relieves them.
  void SolveStatic(std::vector<Vec6> loads);

  // The acceleration that the loads would give a rigid cluster, times the loads. 0 if anything holds it.
  double RigidMobility(std::span<const Vec6> loads) const;

  // The response to loads that last only for about `time`, in seconds.
  void SolveDynamic(std::span<const Vec6> loads, double time);

  // These describe the last solve. A load is on the weld's body a, and is 0 once the weld has given way.
  Vec6 LoadOf(int index) const;
  double StrainEnergy() const;
  double DeflectedMass() const;  // The sum of each member's mass times its displacement squared.
  double ForceOnRest() const;    // The sum of the forces' sizes in the welds to the other members.

  std::vector<Vec6> displacements;  // The next iterative solve starts from these.

 private:
  SpringSystem::Spring SpringOf(const Bodies& bodies, const Clusters& clusters, int weld, std::array<int, 2> nodes);
  void DropFailedWelds();
  void Relieve(std::span<Vec6> loads) const;

  const Joints& joints_;
  std::vector<int> members_;
  std::vector<int> welds_;
  std::vector<int> to_rest_;      // Indices into `welds_`.
  std::vector<bool> is_flipped_;  // For each weld, whether its spring's first end is its body b.
  Vec3 origin_;
  double modulus_ = 0;
  double max_stiffness_ = 0;
  bool is_held_ = false;  // Whether any weld leads out of the members.
  SpringSystem system_;   // Its springs are the welds, then the supports, and last one that holds a free cluster.
};

}  // namespace tumble
