// Drops every shape on every shape, and looks for surfaces that pass through each other.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using Triangle = std::array<Vec3, 3>;

std::vector<Triangle> InWorld(const Mesh& mesh, const Bake& bake, int frame, int body) {
  std::vector<Triangle> triangles;
  for (const auto& corners : mesh.triangles) {
    Triangle& triangle = triangles.emplace_back();
    for (int i = 0; i < 3; ++i) triangle[i] = bake.PointAt(frame, ToVec3(mesh.points[corners[i]]), body);
  }
  return triangles;
}

// How far a segment sticks through a triangle: the smallest of its two ends' distances from the plane, and the crossing
// point's distances from the edges.
double Piercing(Vec3 from, Vec3 to, const Triangle& triangle) {
  const Vec3 normal = NormalizedOr(Cross(triangle[1] - triangle[0], triangle[2] - triangle[0]), {});
  const double above = Dot(from - triangle[0], normal);
  const double below = Dot(triangle[0] - to, normal);
  if (above * below <= 0) return 0;
  const Vec3 hole = from + (to - from) * (above / (above + below));
  double depth = std::min(std::abs(above), std::abs(below));
  for (int i = 0; i < 3; ++i) {
    const Vec3 inwards = NormalizedOr(Cross(normal, triangle[(i + 1) % 3] - triangle[i]), {});
    depth = std::min(depth, Dot(hole - triangle[i], inwards));
  }
  return depth;
}

double DeepestPiercing(const std::vector<Triangle>& a, const std::vector<Triangle>& b) {
  double deepest = 0;
  for (const Triangle& first : a) {
    for (const Triangle& second : b) {
      for (int i = 0; i < 3; ++i) {
        deepest = std::max(
            {deepest, Piercing(first[i], first[(i + 1) % 3], second), Piercing(second[i], second[(i + 1) % 3], first)});
      }
    }
  }
  return deepest;
}

class EveryShape : public testing::TestWithParam<std::tuple<int, int>> {
 protected:
  const Sample& upper() const { return samples_[std::get<0>(GetParam())]; }
  const Sample& lower() const { return samples_[std::get<1>(GetParam())]; }

  // The upper body must be the first in the scene.
  void ExpectImpactWithoutPiercing(const Scene& scene) const {
    const Bake bake(WithSampleRefs(scene));
    Scene alone = WithSampleRefs(scene);
    alone.bodies.pop_back();
    const Bake unhindered(alone);
    EXPECT_GT(bake.Max([&](int frame) { return Length(bake.Position(frame) - unhindered.Position(frame)); }), 0.05);
    const auto piercing = [&](int frame) {
      if (Length(bake.Position(frame, 0) - bake.Position(frame, 1)) > 1.3) return 0.0;
      return DeepestPiercing(InWorld(upper().surface, bake, frame, 0), InWorld(lower().surface, bake, frame, 1));
    };
    EXPECT_LT(bake.Max(piercing), 0.015);  // Two plain boxes overlap this much in a tumbling impact.
  }

 private:
  std::vector<Sample> samples_ = Samples();
};

std::string NameOf(const testing::TestParamInfo<std::tuple<int, int>>& pair) {
  static const std::vector<Sample> samples = Samples();
  return samples[std::get<0>(pair.param)].name + "On" + samples[std::get<1>(pair.param)].name;
}

auto AnySample() { return testing::Range(0, static_cast<int>(Samples().size())); }
INSTANTIATE_TEST_SUITE_P(, EveryShape, testing::Combine(AnySample(), AnySample()), NameOf);

TEST_P(EveryShape, Lands) {
  Random random(std::get<0>(GetParam()) * 100 + std::get<1>(GetParam()));
  const BodyBuilder falling = Placed(upper().shape, {0.02, 0.01, 1.5}, random.Rotation());
  const BodyBuilder lying = Placed(lower().shape, {0, 0, 0.5}, random.Rotation());
  ExpectImpactWithoutPiercing(WithoutGround({falling, BodyBuilder(lying).Passive()}, 1));
  ExpectImpactWithoutPiercing(OnGround({BodyBuilder(falling).Moving({0, 0, -3}), lying}, 1));

  const auto distorted = [&](const Sample& sample, Vec3 at) {
    const Quaternion rotation = random.Rotation();
    return BodyBuilder(sample.shape, sample.stretches ? Distorted(at, rotation)
                                                      : ComposeMatrix(ToVector(at), rotation, {-1.2, 1.2, 1.2}));
  };
  ExpectImpactWithoutPiercing(
      WithoutGround({distorted(upper(), {0.02, 0.01, 1.7}), distorted(lower(), {0, 0, 0.5}).Passive()}, 1));
}

}  // namespace
}  // namespace tumble::test
