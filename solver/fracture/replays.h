#pragma once

#include "tumble/scene.h"

namespace tumble {

// Turns the replays of a valid scene without fractures into keys and releases. Whatever pushes a body that is never let
// go is dropped.
void ApplyReplays(Scene& scene);

}  // namespace tumble
