// Finds in a scene's file the field that an error names. It runs only after a failure.
#pragma once

#include <string>

#include "tumble/v1/error.pb.h"

namespace tumble::client {

// As DecodeText() gives it, and known to parse.
struct SceneText {
  std::string text;
  bool is_json;  // Or else it is .txtpb.
};

// Puts "line N: " before the message, and adds a hint if a decimal comma may have made a list too long. For a field
// that the file leaves out, it is the line of the nearest object around it. An error of the whole scene gets no line.
std::string WithLine(const SceneText& scene, const v1::FieldError& error, const std::string& message);

}  // namespace tumble::client
