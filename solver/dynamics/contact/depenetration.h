#pragma once

#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/joint/joints.h"

namespace tumble {

class ContactUpdater;

// Whether locks let the contact's bodies be moved apart along `normal`. If not, the contact pass turns them apart.
bool CanDepenetrate(const Bodies& bodies, const Contact& contact, Vec3 normal);

// Moves bodies that started overlapped one tick's way apart, and asks `updater` for a look at them. The contact pass
// never sees this overlap, so the bodies gain no velocity from it and stop when they are clear.
void Depenetrate(const StepSettings& settings, Bodies& bodies, ContactStore& contacts, const Joints& joints,
                 ContactUpdater& updater);

}  // namespace tumble
