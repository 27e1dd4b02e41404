#pragma once

#include <string>
#include <vector>

#include "solver/dynamics/joint/joints.h"
#include "tumble/scene.h"

namespace tumble {

// `bodies` must be at the first frame, with the ground, and with each as it will be once released. Adds a sentence to
// `issues` for each joint that will not do what it seems to.
Joints MakeJoints(const Scene& scene, const Bodies& bodies, std::vector<std::string>& issues);

}  // namespace tumble
