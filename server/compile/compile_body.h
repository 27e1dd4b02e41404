#pragma once

#include "server/compile/field_reader.h"
#include "tumble/scene.h"

namespace tumble::server {

Body CompileBody(const v1::Body& message, FieldReader& read);

}  // namespace tumble::server
