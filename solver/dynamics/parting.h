#pragma once

#include "solver/dynamics/world.h"

namespace tumble {

class ContactUpdater;

// Whether locks let the contact's bodies be moved apart along `normal`. If not, the contact pass turns them apart.
bool CanPart(const Bodies& bodies, const Contact& contact, Vec3 normal);

// Moves bodies that started overlapped one tick's way apart, and asks `updater` for a look at them. The contact pass
// never sees this overlap, so the bodies gain no velocity from it and stop when they are clear.
void PartOverlaps(World& world, ContactUpdater& updater);

}  // namespace tumble
