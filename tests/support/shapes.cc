#include "tests/support/shapes.h"

#include <numbers>
#include <utility>

#include "solver/geometry/placement.h"

namespace tumble::test {
namespace {

// The cosine and sine of step / steps of a turn. It sums their Taylor series, since the C library's bits vary.
std::array<double, 2> OnCircle(int step, int steps) {
  const double angle = 2 * std::numbers::pi * (step % steps) / steps;
  std::array<double, 2> sums{};
  double term = 1;
  for (int n = 0; n < 50; term *= angle / ++n) sums[n % 2] += n % 4 < 2 ? term : -term;
  return sums;
}

void AddQuad(const std::array<std::size_t, 4>& corners, Mesh& mesh) {
  const auto at = [&](int i) { return static_cast<std::uint32_t>(corners[i]); };
  mesh.triangles.insert(mesh.triangles.end(), {{at(0), at(1), at(2)}, {at(0), at(2), at(3)}});
}

void Append(const Mesh& part, const Matrix& placement, Mesh& whole) {
  const auto first = static_cast<std::uint32_t>(whole.points.size());
  for (const Vector& point : part.points)
    whole.points.push_back(ToVector(Origin(placement) + Linear(placement) * ToVec3(point)));
  for (const auto& [a, b, c] : part.triangles) whole.triangles.push_back({first + a, first + b, first + c});
}

Mesh RoundMesh(double radius, double half_height) {
  std::vector<std::array<double, 2>> profile;
  for (int step = 0; step <= 4; ++step) {
    const auto [cosine, sine] = OnCircle(step, 8);
    if (step <= 2) profile.push_back({radius * sine, -half_height - radius * cosine});
    if (step >= 2) profile.push_back({radius * sine, half_height - radius * cosine});
  }
  return Lathe(profile, 8);
}

Mesh CylinderMesh(double radius, double half_height) {
  return Lathe({{0, -half_height}, {radius, -half_height}, {radius, half_height}, {0, half_height}}, 8);
}

Mesh TableMesh() {
  Mesh mesh;
  for (const Part& part : Table().parts) {
    const auto* leg = std::get_if<Cylinder>(&part.shape);
    Append(
        leg != nullptr ? CylinderMesh(leg->radius, leg->half_height) : BoxMesh(ToVec3(std::get<Box>(part.shape).half)),
        part.matrix, mesh);
  }
  return mesh;
}

Mesh Gem() { return Lathe({{0, -0.25}, {0.3, 0.05}, {0.15, 0.2}, {0, 0.2}}, 5); }

}  // namespace

Mesh Lathe(const std::vector<std::array<double, 2>>& profile, int sides) {
  Mesh mesh;
  for (const auto& [radius, height] : profile) {
    const std::size_t ring = mesh.points.size();
    for (int side = 0; side < sides; ++side) {
      const auto [cosine, sine] = OnCircle(side, sides);
      mesh.points.push_back({radius * cosine, radius * sine, height});
      const std::size_t next = (side + 1) % sides;
      if (ring > 0) AddQuad({ring - sides + side, ring - sides + next, ring + next, ring + side}, mesh);
    }
  }
  return mesh;
}

Mesh Bowl(double radius) {
  Mesh mesh;
  Append(Lathe({{0, 0}, {0.4, 0}, {1, 0.6}, {0.88, 0.6}, {0.36, 0.08}, {0, 0.08}}, 8),
         ComposeMatrix({}, kUpright, {radius, radius, radius}), mesh);
  return mesh;
}

Mesh OpenBowl(double radius) { return Lathe({{0, 0}, {0.4 * radius, 0}, {radius, 0.6 * radius}}, 8); }

Mesh Ring(double radius, double tube_radius) {
  std::vector<std::array<double, 2>> profile;
  for (int step = 0; step <= 4; ++step) {
    const auto [cosine, sine] = OnCircle(step, 4);
    profile.push_back({radius + tube_radius * cosine, tube_radius * sine});
  }
  return Lathe(profile, 8);
}

Mesh InsideOut(Mesh mesh) {
  for (auto& triangle : mesh.triangles) std::swap(triangle[0], triangle[1]);
  return mesh;
}

void AddMeshKey(double time, const std::function<Vec3(Vec3 point)>& moved, Mesh& mesh) {
  MeshKey& key = mesh.keys.emplace_back(MeshKey{time});
  for (const Vector& point : mesh.points) key.points.push_back(ToVector(moved(ToVec3(point))));
}

Mesh BoxMesh(Vec3 half) {
  Mesh mesh = {BoxCorners(half)};
  for (const auto& face : std::vector<std::array<std::size_t, 4>>{
           {0, 1, 3, 2}, {4, 6, 7, 5}, {0, 4, 5, 1}, {2, 3, 7, 6}, {0, 2, 6, 4}, {1, 5, 7, 3}}) {
    AddQuad(face, mesh);
  }
  return mesh;
}

Mesh Terrain(int cells, double half, const std::function<double(double, double)>& height) {
  Mesh mesh;
  for (int i = 0; i <= cells; ++i) {
    for (int j = 0; j <= cells; ++j) {
      const double x = half * (2.0 * i / cells - 1);
      const double y = half * (2.0 * j / cells - 1);
      const std::size_t here = mesh.points.size();
      mesh.points.push_back({x, y, height(x, y)});
      if (i > 0 && j > 0) AddQuad({here - cells - 2, here - 1, here, here - cells - 1}, mesh);
    }
  }
  return mesh;
}

Mesh FlatMesh(int cells, double half) {
  return Terrain(cells, half, [](double, double) { return 0; });
}

std::vector<Vector> BoxCorners(Vec3 half) {
  std::vector<Vector> corners;
  for (const double x : {-half.x, half.x}) {
    for (const double y : {-half.y, half.y}) corners.insert(corners.end(), {{x, y, -half.z}, {x, y, half.z}});
  }
  return corners;
}

Hull Rock(double half, Random& random) {
  Hull rock;
  for (int i = 0; i < 14; ++i) rock.points.push_back(ToVector(random.InCube(half)));
  return rock;
}

Compound Table() {
  Compound table = {{{Box{{0.35, 0.3, 0.04}}, ComposeMatrix({0, 0, 0.2})}}};
  for (const double x : {-0.28, 0.28}) {
    for (const double y : {-0.22, 0.22}) table.parts.push_back({Cylinder{0.04, 0.2}, ComposeMatrix({x, y, 0})});
  }
  return table;
}

BodyBuilder Placed(const Shape& shape, Vec3 position, const Quaternion& rotation) {
  return {shape, ComposeMatrix(ToVector(position), rotation)};
}

Matrix Distorted(Vec3 position, const Quaternion& rotation) {
  Matrix matrix = ComposeMatrix(ToVector(position), rotation, {-1.3, 0.8, 1.1});
  for (int row = 0; row < 3; ++row) matrix[8 + row] += 0.3 * matrix[row] - 0.2 * matrix[4 + row];
  return matrix;
}

std::vector<Sample> Samples() {
  const Mesh polygon = Lathe({{0, 0}, {0.35, 0}}, 5);
  return {{"Box", Box{{0.3, 0.25, 0.2}}, BoxMesh({0.3, 0.25, 0.2}), false},
          {"Sphere", Sphere{0.25}, RoundMesh(0.25, 0), false},
          {"Bounds", Bounds{{-0.2, -0.2, -0.2}, {0.2, 0.2, 0.2}}, BoxMesh({0.2, 0.2, 0.2}), false},
          {"Capsule", Capsule{0.15, 0.25}, RoundMesh(0.15, 0.25), false},
          {"Cylinder", Cylinder{0.25, 0.2}, CylinderMesh(0.25, 0.2), true},
          {"Hull", Hull{Gem().points}, Gem(), true},
          {"Bowl", Bowl(0.4), Bowl(0.4), true},
          {"OpenBowl", OpenBowl(0.4), OpenBowl(0.4), true},
          {"Polygon", PointMasses{polygon.points, std::vector(polygon.points.size(), 0.1)}, polygon, true},
          {"Table", Table(), TableMesh(), true},
          {"Ref", Ref{"gem"}, Gem(), true}};
}

Scene WithSampleRefs(Scene scene) {
  scene.shapes["gem"] = Hull{Gem().points};
  return scene;
}

}  // namespace tumble::test
