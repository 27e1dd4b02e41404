#pragma once

#include "solver/math/mat3.h"

namespace tumble {

// A symmetric tensor is `axes * diag(moments) * transpose(axes)`.
struct PrincipalAxes {
  Mat3 axes;     // A rotation.
  Vec3 moments;  // Rising.
};

PrincipalAxes Diagonalize(Mat3 symmetric);

}  // namespace tumble
