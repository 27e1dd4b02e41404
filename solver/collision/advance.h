#pragma once

#include "solver/collision/manifold.h"

namespace tumble {

// Conservative advancement (Mirtich): steps `offset` along `approach` to where the separating plane is reached, and
// calls look() again, until the two are within `near` or are seen to miss. `rotation_travel` bounds how far their
// turning moves their surfaces meanwhile. `manifold` is the first look, and becomes the last. Returns the way that was
// gone.
template <class Look>
Vec3 AdvanceToMeeting(Vec3& offset, Vec3& approach, double rotation_travel, double near, const Look& look,
                      Manifold& manifold) {
  constexpr int kMaxAdvances = 12;
  Vec3 advanced{};
  for (int i = 0; i < kMaxAdvances && manifold.count > 0 && manifold.separation > near; ++i) {
    const double closing = -Dot(approach, manifold.normal);
    if (closing <= manifold.separation) break;
    const Vec3 step = approach * (manifold.separation / closing);
    offset += step;
    approach -= step;
    const Manifold ahead = look();
    const bool passes = ahead.count == 0 || ahead.separation < Dot(advanced + step, ahead.normal);
    if (passes && ahead.separation < rotation_travel && rotation_travel > near) {
      offset -= step;  // Turning may still bring them together, so the last plane stays.
      break;
    }
    advanced += step;
    manifold = ahead;
    if (passes) manifold.count = 0;
  }
  return advanced;
}

// How near is near enough. A ball's normal turns fast as it closes in.
inline double MeetingGap(bool round, double size) { return (round ? 1e-5 : 5e-3) * size; }

}  // namespace tumble
