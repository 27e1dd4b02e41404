#pragma once

#include <functional>
#include <stop_token>

#include "solver/fracture/pieces.h"
#include "tumble/scene.h"

namespace tumble {

// Is given a fractured body's index, that of its first piece in the expanded scene, and its pieces.
using CutVisitor = std::function<void(int body, int first_piece, const CutBody& cut)>;

// Expand() for a scene that is known to be valid.
Result<Scene> ExpandValid(const Scene& scene, const std::stop_token& stop, const CutVisitor& visit = nullptr);

}  // namespace tumble
