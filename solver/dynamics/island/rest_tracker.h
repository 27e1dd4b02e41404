// Judges which bodies are at rest, where the scene gives no thresholds for freezing or for being settled.
//
// A body is at rest if it is slow and in balance. *Slow* is measured against the speed of a fall through its own width,
// so scenes of every size behave alike, and in space nothing that drifts is slow. A body about a stable pose is fastest
// as it passes through its *balance*, where its acceleration vanishes or turns round. So one that has become faster
// than it was there is toppling, rolling away or at the far end of a swing, however slow it still is. A wall
// sways in several modes at once, so its peaks differ. It counts as in balance for as long as it keeps turning round.
#pragma once

#include <span>

#include "solver/dynamics/body/bodies.h"

namespace tumble {

// Call at the end of each frame. Updates the RestState of `awake`, and restarts the `still_since` and `settled_since`
// of those that are not at rest.
void TrackRest(const StepContext& context, Bodies& bodies, std::span<const int> awake);

// Call when a body starts to be simulated, with the pose that it has then.
inline void StartTrackingRest(Bodies& bodies, int body) {
  bodies.rest[body] = {.displacement = bodies.motion[body].displacement, .travel = bodies.state[body].travel};
}

}  // namespace tumble
