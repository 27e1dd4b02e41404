#pragma once

#include <string>

#include "tumble/rig.h"

namespace tumble {

inline std::string OutputId(const Rig& rig, const Bone& bone) { return rig.id + "/" + bone.id; }

}  // namespace tumble
