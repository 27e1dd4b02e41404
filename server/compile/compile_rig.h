#pragma once

#include "server/compile/field_reader.h"
#include "tumble/rig.h"

namespace tumble::server {

Rig CompileRig(const v1::Rig& message, FieldReader& read);

}  // namespace tumble::server
