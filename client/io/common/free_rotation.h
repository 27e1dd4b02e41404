#pragma once

#include <optional>
#include <vector>

#include "client/io/common/baked_masses.h"

namespace tumble::client {

// How a body turns from one sample to the next, given how fast it spins at both. It turns without torque if that leads
// to the next sample. A body that a joint holds turns about a fixed axis instead, and one that is struck on the way
// takes an even arc. Each meets both samples exactly.
class FreeRotation {
 public:
  // The angular velocities times the interval, in radians and in world space. One that is not known is 0.
  struct Spins {
    Vec3 first;
    Vec3 last;
  };

  // `whole` is the rotation over the interval, in which the solver took `substeps`. `mass` is that at its start.
  FreeRotation(const Quat& whole, const Spins& spins, const MassProperties& mass, double substeps);

  // For a body that is known to fly freely, though its spins may be missing, or only the means between a replay's keys.
  // Finds the spin from which it reaches the next sample without torque. The arguments are those of the constructor.
  void AssumeNoTorque(const Spins& spins, const MassProperties& mass, double substeps);

  // The rotation in world space since the first sample, at a fraction of the interval.
  Quat At(double fraction) const;

  // The angle that the body turns through in all, in radians.
  double angle() const { return angle_; }

  // Whether the axis and the speed stay the same.
  bool is_even() const { return !trajectory_; }

 private:
  // Torque-free rotation, with the splitting method of the solver's RotateFreely(). Time runs from 0 to 1.
  class Trajectory {
   public:
    // `growth` is the angular momentum at the end over that at the start. Damping and motors change it steadily.
    Trajectory(const Quat& axes, Vec3 moments, Vec3 spin, double growth, double substeps);

    Quat At(double time) const;

   private:
    struct State {
      Quat axes;
      Vec3 momentum;  // Along those axes.
    };

    State Advanced(State state, double time) const;

    Vec3 inverse_moments_;
    double growth_;
    double step_;
    std::vector<State> states_;  // At the start of each step.
  };

  // Adopts the trajectory if it ends nearer to its sample than any before, and near enough.
  void Try(Trajectory trajectory, double angle, bool is_backwards);

  Quat whole_;
  std::optional<Trajectory> trajectory_;
  bool is_backwards_ = false;  // Whether the trajectory runs from the last sample to the first.
  Vec3 residual_{};            // The rotation vector that the trajectory falls short by. It is spread evenly.
  double angle_ = 0;
};

}  // namespace tumble::client
