#pragma once

#include "solver/math/mat3.h"

namespace tumble {

// The eigendecomposition of a symmetric tensor, which equals `axes * diag(moments) * transpose(axes)`.
struct PrincipalAxes {
  Mat3 axes;     // A rotation.
  Vec3 moments;  // In ascending order.
};

PrincipalAxes Diagonalize(Mat3 symmetric);

}  // namespace tumble
