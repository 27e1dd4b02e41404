// A *weld* is a joint that locks all six coordinates. A *cluster* is a set of bodies, its *members*, that welds hold
// together, and whose welds have been *merged* so that they need no solve:
// - A *free* cluster is one compound body, in a spare slot after the scene's bodies. That body is its members'
//   *carrier*, and takes over their contacts and their other joints. The members themselves have Role::kWelded.
// - An *anchored* cluster is also welded to something fixed. Its members stay as they are, but passive.
//
// A cluster's index and its carrier's slot follow from its first member, so that their order depends on no other body.
#pragma once

#include <array>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/joint/joints.h"

namespace tumble {

inline constexpr std::size_t kLargeCluster = 1200;  // Members.

// A large cluster keeps these when pieces break off it, or it would be solved again for each.
struct CheckHistory {
  double overloaded_for = 0;    // How long its steady loads have been too high, in seconds.
  std::int64_t is_pushed = 0;   // Whether forces were a part of that. They do not spike, so any piece keeps the time.
  std::int64_t next_check = 0;  // The substep before which they are not solved again.
  std::int64_t next_deep_blow = 0;  // The same for solving a blow on all of it.
  // The least energy with which an impact could split it, in joules. Negative until it is needed.
  double capacity = -1;
};

// The part of a cluster that a checkpoint holds. The rest follows from its members.
struct ClusterState : CheckHistory {
  int body = kNone;            // The carrier of a free cluster.
  std::int16_t dormant = 0;    // Whether it is anchored, started frozen, and has not been disturbed.
  std::int16_t supported = 0;  // Whether it is anchored, and holds only because it also rests on something passive.
  // The WeldBreaker's memory of its last solve for the steady loads.
  double allowance = -1;  // By how many newtons in all those may change before a weld could be overloaded.
};

struct Cluster : ClusterState {
  std::vector<int> members;  // In ascending order. Empty if the cluster is not in use.
  std::vector<int> welds;    // In ascending order. Those that have broken since it was formed are still listed.
  bool is_breakable = false;
  Pose reference;    // The carrier's pose when the members had their reference poses.
  Mat3 own_inertia;  // The sum of the members' inertias about their own centres, in the carrier's frame.
  std::unique_ptr<CompoundShape> shape;
  std::int64_t serial = 0;  // Differs each time that a cluster is built, or its welds change.

  bool IsAnchored() const { return body == kNone; }
};

// Owns the clusters. Writes the roles, masses and shapes of the bodies, and the ends of the joints, to match them. It
// leaves the contacts and the awake set to the Welder.
class Clusters {
 public:
  // `surfaces` has, for each body that may be welded, the index of its own material and layers. Each has a spare slot.
  Clusters(Bodies& bodies, BroadPhase& pairs, Joints& joints, std::vector<int> surfaces);

  // The indices of the clusters that are in use, in ascending order.
  const std::set<int>& InUse() const { return in_use_; }
  int capacity() const { return static_cast<int>(all_.size()); }
  Cluster& operator[](int index) { return all_[index]; }
  const Cluster& operator[](int index) const { return all_[index]; }

  // The cluster of a member or a carrier, or kNone.
  int IndexOf(int body) const { return index_of_.empty() ? kNone : index_of_[body]; }
  bool IsCarrier(int body) const { return body >= bodies_.scene_count && body != bodies_.ground(); }
  int CarrierOf(int body) const {
    return bodies_.traits[body].role == Role::kWelded ? all_[index_of_[body]].body : body;
  }

  // A carrier's members, or else the body itself, which must outlive the result.
  std::span<const int> MembersOf(const int& body) const {
    return IsCarrier(body) ? std::span<const int>(all_[index_of_[body]].members) : std::span(&body, 1);
  }

  // The member of a carrier that is nearest to a point in world space, or else the body itself.
  int MemberAt(int body, Vec3 point) const;

  // The same for both bodies of a contact, at its deepest point.
  std::array<int, 2> MembersAt(const ContactStore& contacts, int index) const;

  // Whether a blow has only just broken one of the body's welds.
  bool IsFresh(int body, std::int64_t step) const {
    return !crumbles_until.empty() && crumbles_until[body] > static_cast<double>(step);
  }

  // A member's pose when its cluster was formed, and the rotation that the cluster has made since.
  const Pose& ReferenceOf(int member) const { return references_[member]; }
  Quat RotationOf(const Cluster& cluster) const;

  // The present pose and velocity of one of the scene's bodies, also if it is a member.
  std::pair<Pose, Velocity> MotionOf(int body) const;

  // Gives a carrier's members their present poses and velocities. Nothing else keeps those up to date.
  void UpdateMembers(int carrier) const { UpdateMembers(all_[index_of_[carrier]], MembersOf(carrier)); }
  void UpdateMembers(const Cluster& cluster, std::span<const int> members) const;
  void UpdateMember(int member) const { UpdateMembers(all_[index_of_[member]], {&member, 1}); }

  // Replaces `faces` with the normal times the area of each bond to another member, in the member's own frame.
  void ListGluedFaces(int member, std::vector<Vec3>& faces) const;

  // A member's index in its cluster's list. Anything fixed comes after the last.
  int PlaceOf(const Cluster& cluster, int body) const {
    return bodies_.IsSimulated(body) ? places_[body] : static_cast<int>(cluster.members.size());
  }

  // Unites the places of the two bodies of each intact weld for which links(weld) is true.
  template <class Links>
  UnionFind Connect(const Cluster& cluster, const Links& links) const {
    UnionFind sets(static_cast<int>(cluster.members.size()) + 1);
    for (const int weld : cluster.welds) {
      if (!joints_.IsIntactWeld(weld) || !links(weld)) continue;
      const auto [a, b] = joints_.traits[weld].members;
      sets.Unite(PlaceOf(cluster, a), PlaceOf(cluster, b));
    }
    return sets;
  }

  // Call after some of a cluster's welds have given way or changed their strength.
  void MarkCracked(int index) {
    all_[index].serial = ++serial_;
    all_[index].allowance = -1;
    if (all_[index].members.size() < kLargeCluster) all_[index].capacity = -1;
  }

  // Forms a cluster of bodies that are in none, at their present poses. Their welds must be marked as merged. A
  // carrier gets their momentum. Returns the cluster.
  Cluster& Form(std::span<const int> members, bool anchored);

  // Frees a cluster's place and its carrier. Its members keep their roles until Form() or MakeActive().
  void Dissolve(int index);
  void MakeActive(int body);

  // Puts the ends of these bodies' joints on their carriers.
  void AttachJoints(std::span<const int> members);

  // Call after the bodies and the joints have been transferred.
  template <class Archive>
  void Transfer(Archive& archive) {
    std::vector<ClusterState> states;
    states.reserve(in_use_.size());
    for (const int index : in_use_) states.push_back(all_[index]);
    archive(states, index_of_, references_, checked_loads, deflections, crumbles_until, punched_until);
    if constexpr (Archive::kReading) Rebuild(states);
  }

  std::vector<Vec6> checked_loads;     // On each member, in the WeldBreaker's last solve for the steady loads.
  std::vector<Vec6> deflections;       // Of each member in that solve. The next starts from them.
  std::vector<double> crumbles_until;  // For each body, in substeps. See WeldBreaker::CrumbleDepth().
  std::vector<double> punched_until;   // The same, if it was anchored when the blow came.

 private:
  std::pair<Pose, Velocity> MotionOf(int member, const Quat& rotation, const Mat3& axes) const;
  void SetRole(int body, Role role);
  void Build(int index);
  void BuildCarrier(Cluster& cluster);
  void SetCarrierProperties(const Cluster& cluster);
  void Rebuild(std::span<const ClusterState> states);

  Bodies& bodies_;
  BroadPhase& pairs_;
  Joints& joints_;
  std::vector<int> surfaces_;
  std::vector<Cluster> all_;
  std::set<int> in_use_;
  // These five have an entry for each body, or none if nothing can be welded.
  std::vector<int> ranks_;  // How many of the bodies before it may be welded.
  std::vector<int> index_of_;
  std::vector<int> places_;
  std::vector<Pose> references_;
  std::vector<Traits> own_traits_;  // Of an anchored member, as it is when active.
  std::int64_t serial_ = 0;
};

}  // namespace tumble
