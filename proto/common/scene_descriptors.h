#pragma once

#include <string_view>

namespace tumble {

// Returns a serialised FileDescriptorSet, with comments. It has scene.proto's imports, and then scene.proto itself.
std::string_view SceneDescriptors();

}  // namespace tumble
