#pragma once

#include "tumble/v1/scene.pb.h"

namespace tumble::client {

// Joins the points that differ only by rounding. The two sides of a UV seam often do, which leaves a solid open.
void CloseSeams(v1::Mesh& mesh);

}  // namespace tumble::client
