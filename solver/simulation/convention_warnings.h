// Signs that a scene was made for other units, another up axis or another floor.
#pragma once

#include <string>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "tumble/scene.h"

namespace tumble {

// Whether it is an active body that is mostly under the ground, or a passive one that is wholly so. Keys may bring a
// body up from there on purpose, so a keyed one never counts.
bool StartsBelowGround(const Scene& scene, const Bodies& bodies, int body);

void WarnOfConventions(const Scene& scene, const Bodies& bodies, std::vector<std::string>& warnings);

}  // namespace tumble
