// The input and the output of the kernel that builds contact rows.
#pragma once

#include <array>

#include "solver/dynamics/contact/contact_store.h"

namespace tumble {

// The values that the kernel loads into lanes. Flags are 0 or 1.
template <class T>
struct RowParametersOf {
  Vec3Of<T> normal;
  Vec3Of<T> advanced;       // As in ContactFeatures.
  Vec3Of<T> depenetration;  // How far b was just shifted relative to a.
  T count;                  // The number of points. With none, the contact ends.
  T old_count;              // The old row's points, or 0 if there is nothing to inherit.
  T size;                   // PairSize(), in metres.
  T friction;               // The combined coefficient.
  T static_friction;        // Set only if StepSettings::long_rows.
  T rolling_lever;          // As RollingOf::lever.
  T closing_speed;          // As in ContactRowOf.
  T relax_speed;            // As in ContactRowOf.
  T max_impulse;            // As in ContactRowOf.
  T closing_time;           // As in PassInput.
  T multiplier;             // The substep multiplier.
  T depenetrating;          // Whether to turn any new overlap into penetration offsets.
  T slop;                   // As Depenetration::slop.
  T locked;                 // Whether either body has a locked axis.
  std::array<T, 2> round;   // As Contact::round.
};

// The velocity change that a contact's impulses give its bodies in one divided substep.
template <class T>
struct WarmStartOf {
  VelocityOf<T> a;
  VelocityOf<T> b;
};

template <class T>
struct PerPointOf {
  std::array<T, kMaxContactPoints> values;
};

struct RowRequest {
  RowParametersOf<double> params;
  std::array<ManifoldPoint, kMaxContactPoints> points;  // Unused entries repeat the last point.
  Velocity surface_velocity;  // Of b relative to a, at b's centre of mass. Set only if StepSettings::long_rows.
  int a;
  int b;
  RowView old_row;  // This and the next two are read only if `old_count` is not 0.
  std::array<Vec3, 2> old_rotations;
  PerPointOf<double> penetration_offsets;  // Overwritten with the new offsets.
  RowView row;                             // Where to write. It may be the old row.

  // Results.
  WarmStartOf<double> warm_start_change;  // Set only if `old_count` is not 0.
  bool depenetrating;                     // Whether more than `slop` of overlap is left.
  bool is_candidate;                      // Whether it is an impact candidate.
  bool movable;                           // False if locks stop both bodies from moving at every point.
};

}  // namespace tumble
