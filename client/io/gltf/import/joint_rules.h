#pragma once

#include <vector>

#include "client/io/gltf/json.h"
#include "tumble/v1/joint.pb.h"

namespace tumble::client {

struct AlignedJoint {
  int axis;  // Of the glTF frames, which is the joint's X. Y and Z follow in turn.
  v1::Joint joint;
};

// The joints, with no bodies or frames yet, that together have the limits and drives of one of `physicsJoints`.
std::vector<AlignedJoint> JointsOf(const Json& description, bool mirrored);

}  // namespace tumble::client
