#pragma once

#include "server/compile/field_reader.h"
#include "tumble/scene.h"

namespace tumble::server {

// Adds the message's forces, impulses and fields to `scene`.
void CompileTimeline(const v1::Scene& message, FieldReader& read, Scene& scene);

}  // namespace tumble::server
