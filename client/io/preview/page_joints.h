#pragma once

#include <nlohmann/json.hpp>

#include "client/io/common/formats.h"

namespace tumble::client {

// The scene's joints, as page/joints.js reads them. `origin` is subtracted from what is fixed in the world.
nlohmann::json PageJoints(const FinishedBake& bake, Vec3 origin);

}  // namespace tumble::client
