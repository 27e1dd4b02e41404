#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "solver/dynamics/island/awake_set.h"
#include "solver/math/union_find.h"

namespace tumble {

// An *island* is a set of active bodies connected by contacts and joints. It freezes as a whole, and has one substep
// multiplier n. The springs' stiffness grows with n², so n is chosen to make the largest deflection meet a tolerance: n
// = sqrt(strain at n = 1 / tolerance), smoothed over time. So a tower does not sag, and loose debris stays cheap.
//
// Owns the union-find of the islands. Reads the joints, and the loads of the contacts. Writes the bodies' Activity,
// mostly through the AwakeSet. While it visits each contact, it also applies pivot friction and decays penetration
// offsets.
class Islands {
 public:
  Islands(const StepContext& context, Bodies& bodies, ContactStore& contacts, const Joints& joints,
          AwakeSet& awake_set);

  // Call on each tick. Islands at rest freeze only at the start of a frame.
  void Update(bool frame_start);

  // Sets the IslandLoad of the islands that Update() has just found. Call once the unconstrained motion is known.
  void SumLoads();

  // Call on every other substep. It ends the fine steps of the bodies that touch nothing.
  void BeginSubstep();

  // For each body, the lowest body of its island, as of the last Update() that found it awake.
  std::span<const int> roots() const { return roots_; }

 private:
  // The totals of an island, or a part of them. The sums are in fixed point, so that their order does not matter.
  struct Island {
    int bodies = 0;
    int constraints = 0;  // Contacts and joints.
    int multiplier = 1;
    int needed_multiplier = 0;
    bool stays_awake = false;
    bool has_joints = false;
    bool is_debris = false;    // Whether all its bodies are.
    bool is_in_place = false;  // Of a body: whether it has moved by less than its thickness.
    bool touches_keyed = false;
    bool loads_welds = false;  // Whether it touches an anchored cluster.
    bool is_jammed = false;    // Whether a keyed body pushes it as hard as it may, which no multiplier can resolve.
    double strain = 0;         // The largest deflection if the multiplier were 1, in body thicknesses.
    std::int64_t strains = 0;  // The sum of all such deflections, of the bodies that are in place.
    std::int64_t strains_squared = 0;
    double thinness = 1;              // The largest ratio of a body's size to its real thickness.
    double speed_squared = 0;         // The square of the fastest body's speed.
    std::int64_t speeds_squared = 0;  // The sum over all bodies.
    double wanted_multiplier = 0;

    void Add(const Island& part);
    void TakeContacts(const Island& earlier);  // Copies what VisitContact() has found.
    double DecidingStrain() const;             // The one that the multiplier must keep within the tolerance.
    bool IsLarge() const { return constraints > tuning::kLargeIsland; }
    bool IsPile() const { return IsLarge() && bodies >= tuning::kMinPileBodies; }
  };

  Island& CountConstraint(int a, int b);
  void VisitBodiesAndContacts(bool regroup);
  void VisitColour(int partition, int colour);
  void VisitBody(int body);
  void VisitContact(int index, const RowView& row);
  void DecayPenetrationOffsets(int index, const RowView& row, double seconds);
  void VisitJoints(int body);
  void SumParts(int partition);
  void Apply(int body, bool frame_start);

  static void ChooseMultiplier(Island& island);

  const StepContext& context_;
  Bodies& bodies_;
  ContactStore& contacts_;
  const Joints& joints_;
  AwakeSet& awake_set_;
  // The square of tuning::kMinDebrisSpeed, for a body that is 1 m thick.
  const double min_debris_speed_ = Square(tuning::kMinDebrisSpeed) * Length(context_.settings.gravity);
  // The contacts of debris are visited only every tuning::kDebrisTicks, and always at the start of a frame.
  bool skips_debris_ = false;
  double debris_seconds_ = 0;  // Until their next visit.
  std::vector<int> awake_;
  UnionFind groups_;
  std::array<std::int64_t, 3> grouped_at_ = {-1, -1, -1};  // The change counters when `groups_` was built.
  std::vector<int> roots_;                                 // The root of each body's island.
  std::vector<Island> parts_;                              // Each body's part of its island's totals.
  std::vector<Island> islands_;                            // The totals, at the index of each island's root.
  Mailboxes<std::pair<int, Island>> sums_;  // Of the bodies whose root is in another partition, with that root.
};

}  // namespace tumble
