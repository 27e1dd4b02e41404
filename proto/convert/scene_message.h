#pragma once

#include "tumble/scene.h"
#include "tumble/v1/scene.pb.h"

namespace tumble {

// The message that ConvertScene() turns into this scene. Fields at their defaults are left out.
v1::Scene SceneMessage(const Scene& scene);

}  // namespace tumble
