#pragma once

#include "solver/dynamics/contact_updater.h"
#include "solver/dynamics/world.h"

namespace tumble {

// Moves bodies that started overlapped one tick's way apart, and asks `updater` for a look at them. The contact pass
// never sees this overlap, so the bodies gain no velocity from it and stop when they are clear.
void PartOverlaps(World& world, ContactUpdater& updater);

}  // namespace tumble
