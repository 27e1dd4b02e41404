// What collision hands to the kernel that builds rows, and what it gets back.
#pragma once

#include <array>

#include "solver/dynamics/contact/contact_store.h"

namespace tumble {

// Flags are 0 or 1.
template <class T>
struct RowTermsOf {
  Vec3Of<T> normal;
  Vec3Of<T> advanced;       // As in ContactFeatures.
  Vec3Of<T> depenetration;  // How far b was just shifted against a.
  T count;                  // Of the points. With none, the contact ends.
  T old_count;              // 0 if there is no old row, or it has nothing to hand on.
  T size;
  T friction;
  T rolling_lever;
  T multiplier;
  T depenetrating;  // Whether any overlap is forgiven...
  T slop;           // ...and from how many sizes it is then to be parted.
  T locked;         // Whether either body is.
  std::array<T, 2> round;
};

// The velocity that a contact's impulses give its bodies in one substep.
template <class T>
struct WarmStartOf {
  VelocityOf<T> a;
  VelocityOf<T> b;
};

template <class T>
struct FourOf {
  std::array<T, kMaxContactPoints> values;
};

struct RowRequest {
  RowTermsOf<double> terms;
  std::array<ManifoldPoint, kMaxContactPoints> points;  // The spare ones repeat the last.
  int a;
  int b;
  RowView old_row;  // This and the next two only if `old_count` is not 0.
  std::array<Vec3, 2> old_turns;
  FourOf<double> penetration_offsets;  // Also a result.
  RowView row;                         // Where to write. It may be the old row.

  // Results.
  WarmStartOf<double> warm_start_change;  // Only with an old row.
  bool depenetrating;
  bool closing;  // It may be an impact within a few substeps.
  bool movable;  // False if locks keep both bodies from yielding at any point.
};

}  // namespace tumble
