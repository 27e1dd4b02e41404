#pragma once

#include <array>

#include "solver/dynamics/contact/contact_system.h"

namespace tumble {

// A stored contact while a ContactSystem solves it. Its points are the springs of contact_kernel.cc, for which a
// mechanism counts as many times its whole mass. So a light wheel carries a heavy car without sinking.
class CoupledContact {
 public:
  // Adds the contact's rows to the system. `step` is the divided substep. As constructed, they are rigid and closed.
  CoupledContact(const Bodies& bodies, const Mechanisms& mechanisms, const ContactStore& contacts, int index,
                 std::array<bool, 2> movable, double step, ContactSystem& system);

  int index() const { return index_; }

  // Call one of these before the next contact is added.
  void MakeSprings(ContactSystem& system);
  // Only the points that touch push, and they keep their `speeds` along the normal.
  void MakeRigid(ContactSystem& system, std::span<const double> speeds);

  // Each writes the solved impulses to the stored row.
  void Store(const ContactSystem& system, ContactStore& contacts);
  void StoreGuess(const ContactSystem& system, ContactStore& contacts);  // Leaves static friction as it was.
  // Also shifts each spring, so that it bears its impulse at the gap that it has now.
  void StorePreloaded(const ContactSystem& system, ContactStore& contacts);

  // How far the springs deflect under their load, in body thicknesses. After Store().
  double Strain(const ContactSystem& system) const;

 private:
  double Compliance(const ContactSystem::Row& row) const;
  void AddFriction(ContactSystem& system, bool anchored);
  void EvenOutImpulses(const ContactSystem& system);
  void TakeImpulses(const ContactSystem& system);

  int index_;
  const Contact* contact_;
  ContactRow row_;
  RowFrame frame_;
  RelativeMotion moved_;
  RelativeMotion surface_;  // As ContactRowOf::surface_velocity.
  double step_;
  double mechanism_compliance_ = 0;  // In 1/kg: its mechanisms' part of the springs' inverse mass.
  int free_side_ = kNone;            // Whether a (0) or b (1) is active and in no mechanism.
  bool in_contact_pass_;             // Whether the contact pass solves it in a step.
  int first_row_;
  int friction_ = kNone;
  int rolling_row_ = kNone;
};

}  // namespace tumble
