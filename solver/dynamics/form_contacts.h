#pragma once

#include <vector>

#include "solver/dynamics/contact_builder.h"

namespace tumble {

// As BuildContact(), for a pair with a form, which may have several. Replaces `built` with them, and with one that has
// no points for each that ends.
void BuildFormContacts(const World& world, Pair& pair, const Shove& shove, std::vector<BuiltContact>& built);

}  // namespace tumble
