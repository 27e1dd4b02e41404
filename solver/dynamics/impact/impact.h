// One contact's bounce, by Newton's law, at its own moment within the substep.
#pragma once

#include <array>
#include <span>

#include "solver/dynamics/contact/contact_store.h"

namespace tumble {

// What impacts have done to a body in this substep.
struct ImpactCorrection {
  Displacement shift{};  // Takes back what its new velocity would move it by before they came.
  double time = 0;       // Of the last, since the start of the substep.
};

struct Impact {
  // One direction in which an impact pushes.
  struct Axis {
    Vec3 direction;
    std::array<Vec3, 2> lever;  // For a and b.
    std::array<Vec3, 2> turn;   // The lever through the inverse inertia.
    double mass;
    double inverse_mass;
    double target;  // The speed to leave with.
    double impulse;
  };

  Impact() {}  // NOLINT(modernize-use-equals-default): a vector would fill it with zeros first.

  // Returns false if the contact is no impact in this substep.
  bool Find(const StepSettings& settings, const Bodies& all, const ContactStore& contacts, int index,
            const ImpactCorrection& correction_a, const ImpactCorrection& correction_b);

  // Makes it one that lets each of the contact's points close its gap in a substep, and no more.
  void SetUpInelastic(const StepSettings& settings, const Bodies& all, const ContactStore& contacts, int index,
                      const ImpactCorrection& correction_a, const ImpactCorrection& correction_b);

  // Multiplies each body's inverse mass and inertia. Neither may be locked.
  void ScaleInverseMass(std::array<double, 2> factors);

  // One round of Gauss-Seidel on the bodies' velocities. Returns whether it changed a speed by more than the tolerance.
  bool Solve(Bodies& all) { return locked ? SolveWith<true>(all) : SolveWith<false>(all); }

  // What the impact has done to the velocity of a (0) or b (1).
  Velocity KickOn(const Bodies& all, int side) const;

  std::array<int, 2> bodies;
  std::array<double, 2> inverse_mass;
  double time;          // Since the start of the substep.
  double speed;         // At which its fastest point closes then.
  bool locked;          // Whether either body is.
  bool must_propagate;  // Too lively or too fast to leave its later waves to the contact pass.
  int solved_at;
  int points;
  double friction;
  double bounce;
  double tolerance;  // m/s.
  std::array<Axis, 2> tangents;
  std::array<Axis, kMaxContactPoints> normals;

 private:
  // A point that pushes.
  struct ImpactPoint {
    Vec3 offset;  // From the manifold's centre.
    double target;
  };

  void SetUp(const Bodies& all, const Contact& contact, const RowView& row, const Mat3& axes,
             std::span<const ImpactPoint> impact_points);
  template <bool kLocked>
  bool SolveWith(Bodies& all);
};

}  // namespace tumble
