#include <cmath>
#include <string>

#include "solver/geometry/placement.h"
#include "solver/scene/validate.h"

namespace tumble {

void CheckMatrix(const Matrix& matrix, Checker& check) {
  const auto ends_affine = [&](int x, int y, int z) {
    return std::abs(matrix[x]) + std::abs(matrix[y]) + std::abs(matrix[z]) + std::abs(matrix[15] - 1) <= 1e-6;
  };
  if (!ends_affine(3, 7, 11)) {
    const std::string cause = ends_affine(12, 13, 14)
                                  ? "looks transposed (row-major): its translation is in elements 3, 7 and 11"
                                  : "is projective: elements 3, 7, 11 and 15 must be 0, 0, 0 and 1";
    check.Fail("matrix", cause + ". Matrices are column-major, with the translation in 12, 13 and 14");
  }
  const Mat3 linear = Linear(matrix);
  const Vec3 lengths = ColumnLengths(linear);
  for (int column = 0; column < 3; ++column) {
    if (lengths[column] >= kShortestLength) continue;
    check.Fail("matrix", "column " + std::to_string(column) + " has zero length; give that axis a scale other than 0");
  }
  if (std::abs(Determinant(linear)) < 1e-9 * lengths.x * lengths.y * lengths.z) {
    check.Fail("matrix", "is flat: its first three columns lie in one plane; give it three independent axes");
  }
}

void CheckKeys(const std::vector<Key>& keys, Checker& check) {
  const Key* previous = nullptr;
  check.InEach("keys", keys, [&](const Key& key) {
    CheckMatrix(key.matrix, check);
    if (previous != nullptr && key.time <= previous->time) {
      check.Require(false, "time", "after the key before it (" + FormatNumber(previous->time) + ")", key.time);
    }
    if (previous != nullptr &&
        SignOf(Determinant(Linear(key.matrix))) != SignOf(Determinant(Linear(previous->matrix)))) {
      check.Fail("matrix", "is the mirror image of the key before it; mirror all of the keys or none");
    }
    previous = &key;
  });
}

}  // namespace tumble
