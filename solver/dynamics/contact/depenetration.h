#pragma once

#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/joint/joints.h"

namespace tumble {

class ContactUpdater;

// Whether locks allow the contact's bodies to move apart along `normal`. If not, the contact pass rotates them apart.
bool CanDepenetrate(const Bodies& bodies, const Contact& contact, Vec3 normal);

// Hides the overlap that a contact's bodies will have after `seconds` at their present velocities, as if that much had
// crumbled. Returns false, and changes nothing, if it would be deeper than `max_depth` body thicknesses.
bool AllowOverlap(ContactStore& contacts, int index, double seconds, double max_depth);

// Lets a contact's bodies overlap by `depth` body thicknesses. Returns false if they already could.
bool Crush(ContactStore& contacts, int index, double depth);

// Moves bodies that started overlapped apart by one tick's distance, and requests their contact updates. It changes
// positions only. Penetration offsets hide this overlap from the contact pass, so the bodies gain no velocity from it
// and stop when they are clear. The method is projected Gauss-Seidel on translations.
void Depenetrate(const StepSettings& settings, Bodies& bodies, ContactStore& contacts, const Joints& joints,
                 ContactUpdater& updater);

}  // namespace tumble
