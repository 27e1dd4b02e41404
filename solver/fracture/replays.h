#pragma once

#include "tumble/scene.h"

namespace tumble {

// Turns the replays of a valid scene without fractures into keys and releases. A body that is never let go becomes
// passive, and whatever pushes it is dropped.
void ApplyReplays(Scene& scene);

}  // namespace tumble
