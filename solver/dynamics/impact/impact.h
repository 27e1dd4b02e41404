// One contact's bounce, at its own moment within the substep. By Newton's law of restitution, each point leaves with
// `bounce` times the speed that it arrived with. Friction is Coulomb's.
#pragma once

#include <array>
#include <span>

#include "solver/dynamics/contact/contact_store.h"

namespace tumble {

// The Integrator moves a body at its new velocity for the whole substep, though its impacts came part of the way in.
struct ImpactCorrection {
  Displacement shift{};  // Added to the body's displacement to correct for that.
  double time = 0;       // When its last impact came, in seconds since the start of the substep.
};

struct Impact {
  // One direction in which an impact pushes.
  struct Axis {
    Vec3 direction;
    std::array<Vec3, 2> lever;  // arm × direction, for a and b.
    std::array<Vec3, 2> spin;   // The angular velocity that a unit impulse gives a and b.
    double mass;                // The effective mass, in kg.
    double inverse_mass;
    double surface_speed;  // What moving surfaces add to the bodies' relative speed, in m/s.
    double target;         // The bodies' relative speed to reach, in m/s.
    double impulse;        // The accumulated impulse, in N·s.
  };

  Impact() {}  // NOLINT(modernize-use-equals-default): a vector would fill it with zeros first.

  // Sets up the impact of a contact, or returns false if none of its points closes fast and touches in this substep.
  bool Detect(const StepSettings& settings, const Bodies& bodies, const ContactStore& contacts, int index,
              const ImpactCorrection& correction_a, const ImpactCorrection& correction_b);

  // Sets up an impact with no bounce, which lets each of the contact's points just close its gap in one substep.
  void SetUpInelastic(const StepSettings& settings, const Bodies& bodies, const ContactStore& contacts, int index,
                      const ImpactCorrection& correction_a, const ImpactCorrection& correction_b);

  // One Gauss-Seidel iteration on the bodies' velocities. Returns whether any speed changed by more than `tolerance`.
  bool Solve(Bodies& bodies) { return locked ? SolveWith<true>(bodies) : SolveWith<false>(bodies); }

  // From the centre of mass of a (0) or b (1) to the point of the impact whose normal has this lever.
  Vec3 ArmAt(int side, Vec3 lever) const {
    // A lever is arm × direction. So a normal's gives the arm across the normal, and a tangent's gives the rest.
    const Vec3 normal = normals[0].direction;
    return Cross(normal, lever) + normal * Dot(tangents[0].lever[side], tangents[1].direction);
  }

  // The velocity change that the impact has given a (0) or b (1).
  Velocity DeltaVelocityOf(const Bodies& bodies, int side) const;

  std::array<int, 2> body_ids;
  std::array<double, 2> inverse_mass;  // 0 for a passive body.
  double time;                         // Seconds since the start of the substep.
  double speed;                        // The closing speed of its fastest point at that time, in m/s.
  double fall_speed;                   // What falling adds to the points' speed along the normal until then.
  bool locked;                         // Whether either body has a locked axis.
  bool must_propagate;         // Whether it is too elastic or too fast to leave its propagation to the contact pass.
  bool is_fast;                // Whether it closes by a good part of a body's thickness in a substep.
  std::array<Vec3, 2> drives;  // The direction in which it drives each body into others, or 0. See drive.h.
  int solved_at;               // When it was last solved, on the clock of ImpactSolver::SolvePass().
  int contact_index;
  int points;
  double friction;
  double bounce;
  double tolerance;  // m/s.
  std::array<Axis, 2> tangents;
  std::array<Axis, kMaxContactPoints> normals;

 private:
  struct ImpactPoint {
    Vec3 offset;    // From the manifold's centre.
    double target;  // As Axis::target.
  };

  void SetUp(const Bodies& bodies, const Contact& contact, const RowView& row, const Mat3& axes,
             std::span<const ImpactPoint> targets);
  template <bool kLocked>
  bool SolveWith(Bodies& bodies);
};

}  // namespace tumble
