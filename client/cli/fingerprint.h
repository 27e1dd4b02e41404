#pragma once

#include <string>

#include "client/cli/commands.h"
#include "client/io/scene/scene_files.h"

namespace tumble::client {

// Returns a hash of a task's input. The bytes of glTF and USD files are included, because output in those formats also
// has parts of them that are not in the scene.
std::string Fingerprint(const LoadedScene& loaded, const UsdOptions& usd);

}  // namespace tumble::client
