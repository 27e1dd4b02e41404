// Writes the attributes of the current prim, which is a Mesh.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "client/io/usd/export/usd_output.h"

namespace tumble::client {

// Writes the faces, the points and the primvars. `look` gives displayColor, unless it is null.
void WriteMeshData(const UsdOutput& out, const RenderMesh& mesh, const Look* look, const Primvars& primvars = {});

// Writes the points and the extent at each of `samples`, one at a time, since those of a character take many megabytes.
void WritePointSamples(const UsdOutput& out, std::span<const int> samples,
                       const std::function<std::vector<Vec3>(int sample)>& points_at);

}  // namespace tumble::client
