#pragma once

#include "server/compile/field_reader.h"
#include "tumble/joint.h"

namespace tumble::server {

Joint CompileJoint(const v1::Joint& message, FieldReader& read);

}  // namespace tumble::server
