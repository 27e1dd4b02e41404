// Finds in a scene's file the field that the service's message is about. It runs only after a failure.
#pragma once

#include <string>

namespace tumble::client {

// As DecodeText() gives it, and known to parse.
struct SceneText {
  std::string text;
  bool is_json;  // Or else it is .txtpb.
};

// Puts "line N: " before a message that begins with a field's path. For a field that the file leaves out, it is the
// line of the nearest object around it. Any other message comes back as it is.
std::string WithLine(const SceneText& scene, const std::string& message);

}  // namespace tumble::client
