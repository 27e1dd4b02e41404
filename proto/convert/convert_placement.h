// The fields that have no member of their own: `position`, `rotation` and `scale` become a matrix. Each of these takes
// the message of its struct, whose other fields have been read.
#pragma once

#include <google/protobuf/message.h>

#include "solver/scene/first_fault.h"
#include "tumble/scene.h"

namespace tumble {

void ConvertPlacement(const google::protobuf::Message& message, Body& body, FirstFault& faults);
void ConvertPlacement(const google::protobuf::Message& message, Bone& bone, FirstFault& faults);
void ConvertPlacement(const google::protobuf::Message& message, Part& part, FirstFault& faults);

// Converts what depends on another body's placement: the keys of replays, and the rotations of targets. Such a rotation
// applies after its body's `scale`, whose signs the matrix does not keep, so it becomes one as WithRotation() takes it.
void ConvertPlacement(const google::protobuf::Message& message, Scene& scene, FirstFault& faults);
void ConvertPlacement(const google::protobuf::Message& message, JointFrame& frame, FirstFault& faults);

}  // namespace tumble
