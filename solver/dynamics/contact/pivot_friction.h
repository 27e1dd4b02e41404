#pragma once

#include "solver/dynamics/contact/contact_store.h"

namespace tumble {

// A real corner or edge is a small patch, which resists turning. Without that, a box that is held at two points would
// swing for ever, and keep its whole pile awake.
// Slows the relative spin of a contact's bodies by one tick's worth. `force` is its load, in newtons.
void ResistPivoting(const StepSettings& settings, Bodies& bodies, const Contact& contact, const RowView& row,
                    double force);

}  // namespace tumble
