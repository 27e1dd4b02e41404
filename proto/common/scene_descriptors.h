#pragma once

#include <string_view>

namespace tumble {

// A serialised FileDescriptorSet of scene.proto, after the files that it imports, with their comments.
std::string_view SceneDescriptors();

}  // namespace tumble
