#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/weld/clusters.h"
#include "solver/dynamics/weld/touches.h"

namespace tumble {

class Forces;

// Where a contact acts, in world space.
struct ContactPatch {
  int body;  // A carrier or an anchored member.
  int other;
  Vec3 centre;
  Vec3 normal;    // The direction in which `other` pushes.
  double radius;  // From the centre to the farthest point.
};

// A force and a torque on a body as one number, in newtons.
inline double SizeOfLoad(const Vec6& load, const Traits& body) {
  return Length(load.linear()) + Length(load.angular()) / body.size;
}

// Collects the loads on each member of a cluster, for a WeldNetwork. It only reads the world, but for bringing the
// members' poses up to date.
class MemberLoads {
 public:
  MemberLoads(const StepContext& context, const Bodies& bodies, const BroadPhase& pairs, const ContactStore& contacts,
              const Joints& joints, const Clusters& clusters)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        contacts_(contacts),
        joints_(joints),
        clusters_(clusters),
        loads_(clusters.checked_loads.size()),
        is_loaded_(loads_.size()) {}

  // Starts with no loads.
  void Begin(const Cluster& cluster);

  // Each adds a force, and a torque about the member's centre of mass or the given point. All are in world space.
  void Add(int member, const Vec6& load);
  void AddAt(int member, Vec3 point, Vec3 force, Vec3 torque);
  void AddOver(const ContactPatch& patch, Vec3 force, Vec3 torque);

  // The forces of the last divided substep. Each returns whether there are any.
  bool AddContacts();
  bool AddJoints();
  bool AddForces(Forces& forces);  // Also adds gravity, and the inertia of a spin.

  double top_speed() const { return top_speed_; }  // Of the bodies that press through those contacts, in m/s.

  void AddWeight();  // Gravity alone, in place of AddForces().

  // Scales the loads so that they add up to 1 N. Returns what they added up to.
  double Normalise();

  // In the frame of the cluster's reference poses.
  const Vec6& LoadOn(int member) const { return loads_[member]; }
  std::vector<Vec6> LoadsOn(std::span<const int> members) const;
  std::span<const int> loaded() const { return loaded_; }  // The members that have been given a load.

  // Where the cluster touches other passive bodies. A free one must not have turned since it was formed.
  std::span<const Touch> FindSupports();

 private:
  void AddLocal(int member, const Vec6& load);
  void FindMembersOn(const ContactPatch& patch);
  double LoadBehind(int body, double enough);
  void AddContact(int body, int index);

  const StepContext& context_;
  const Bodies& bodies_;
  const BroadPhase& pairs_;
  const ContactStore& contacts_;
  const Joints& joints_;
  const Clusters& clusters_;
  const Cluster* cluster_ = nullptr;
  Mat3 axes_{};              // Of the rotation that the cluster has made.
  std::vector<Vec6> loads_;  // This and the next have an entry for each body.
  std::vector<bool> is_loaded_;
  std::vector<int> loaded_;
  double top_speed_ = 0;
  std::vector<int> near_;
  std::vector<Touch> touches_;
};

}  // namespace tumble
