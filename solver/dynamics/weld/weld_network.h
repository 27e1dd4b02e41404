#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/weld/clusters.h"
#include "solver/dynamics/weld/touches.h"
#include "solver/math/block_cholesky.h"

namespace tumble {

// Finds the force and the torque in each weld of a cluster, from the loads on its members.
//
// Statics alone does not say how welds in a loop share a load. So the cluster is taken as slightly elastic: rigid
// members on springs, whose stiffness is a weld's area over its length, as in NVIDIA Blast's stress solver. The solve
// is direct. Everything here is in the frame of the cluster's reference poses, and lists are ordered as its members or
// welds.
class WeldNetwork {
 public:
  struct Load {
    Vec3 force;   // On the weld's body a.
    Vec3 torque;  // About its anchor.
  };

  WeldNetwork(const Bodies& bodies, const Joints& joints, const Clusters& clusters, const Cluster& cluster);

  // The network is valid for as long as its cluster has this serial. Welds may break meanwhile.
  std::int64_t serial() const { return serial_; }
  double radius() const { return radius_; }  // From the centre of mass to the farthest member or weld.

  // `loads` are the forces on the members, and the torques about their centres. A free cluster accelerates under them,
  // which relieves it. An anchored one also rests on any `supports`, which push but do not pull.
  void Solve(std::span<const Vec6> loads, std::span<const Touch> supports = {});

  // These describe the last solve.
  std::span<const Load> weld_loads() const { return weld_loads_; }
  double ElasticEnergy() const;  // In joules. It includes that of the surfaces where the loads act.
  double ModalMass() const;      // The mass that the load must move to deflect it so, if that load is 1 N.

  // The elastic energy of one weld at its strength, in joules.
  double Capacity(int weld) const;

  // Whether the unbroken welds still hold every member to the rest, or for an anchored cluster to its anchors.
  bool IsWhole() const;

 private:
  struct Node {
    Vec3 position;  // Relative to the cluster's centre of mass.
    double mass;
    Symmetric3 inertia;
  };

  struct Spring {
    int joint;
    std::array<int, 2> nodes;  // kNone for something fixed.
    std::array<Vec3, 2> arms;  // From each node's centre to the anchor.
    int block;
    double stiffness;          // For a modulus of 1, in metres.
    double angular_stiffness;  // In m³.
  };

  void SetModulus();
  void Factor(std::span<const Touch> supports, const std::vector<bool>& pressed);
  void Relieve(std::span<Vec6> loads) const;
  Vec6 RowOf(const Touch& support) const;
  int NodeOf(int member) const;

  const Joints& joints_;
  std::int64_t serial_;
  bool anchored_;
  std::vector<int> members_;
  std::vector<int> places_;  // The node of each member.
  std::vector<Node> nodes_;
  std::vector<Spring> springs_;
  Vec3 centre_{};
  double mass_ = 0;
  Mat3 inverse_inertia_{};
  double radius_ = 0;
  double modulus_ = 0;  // In pascals: that at which a typical weld has yielded by tuning::kYieldStrain at its strength.
  double max_stiffness_ = 0;
  BlockCholesky matrix_;
  std::ptrdiff_t factored_with_ = kNone;  // How many welds were broken at the last Factor(), if it had no supports.
  std::vector<Vec6> displacements_;
  std::vector<Load> weld_loads_;
  double surface_work_ = 0;
  double work_ = 0;  // The loads times the displacements.
};

// The energy that it takes to break a weld, in joules. Infinite if it cannot break.
inline double FractureEnergy(const JointTraits& weld) {
  return std::min(weld.break_force * weld.size, weld.break_torque) * tuning::kYieldStrain / 2;
}

}  // namespace tumble
