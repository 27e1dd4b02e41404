#pragma once

#include <span>
#include <string>

#include "solver/fracture/pieces.h"

namespace tumble {

inline std::string PieceId(const std::string& body, std::size_t piece) { return body + "/" + std::to_string(piece); }

// Appends a plain body for each piece of `whole`. Its local space is the cutting frame, moved to its centre of mass.
void AddPieceBodies(const Settings& settings, const Body& whole, const CutBody& cut, std::span<const Surface> surfaces,
                    std::vector<Body>& bodies);

}  // namespace tumble
