#include "solver/geometry/convex_decomposition.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <random>
#include <set>

#include "solver/geometry/polytope.h"

namespace tumble::test::decomposition {
namespace {

constexpr double kTau = 2 * std::numbers::pi;

using Outline = std::vector<std::array<double, 2>>;
using Cell = std::array<int, 3>;

double Uniform(std::mt19937& random) { return static_cast<double>(random()) / 0x1p31 - 1; }
Vec3 InCube(std::mt19937& random) { return {Uniform(random), Uniform(random), Uniform(random)}; }

void AddTriangle(Mesh& mesh, Vec3 a, Vec3 b, Vec3 c) {
  const auto first = static_cast<std::uint32_t>(mesh.points.size());
  for (const Vec3& point : {a, b, c}) mesh.points.push_back({point.x, point.y, point.z});
  mesh.triangles.push_back({first, first + 1, first + 2});
}

void AddQuad(Mesh& mesh, Vec3 a, Vec3 b, Vec3 c, Vec3 d) {
  AddTriangle(mesh, a, b, c);
  AddTriangle(mesh, a, c, d);
}

Mesh Quads(int rows, int columns, const std::function<Vec3(int, int)>& at) {
  Mesh mesh;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) AddQuad(mesh, at(i, j), at(i + 1, j), at(i + 1, j + 1), at(i, j + 1));
  }
  return mesh;
}

Mesh Mapped(Mesh mesh, const std::function<Vec3(Vec3)>& map) {
  for (Vector& point : mesh.points) {
    const Vec3 moved = map({point[0], point[1], point[2]});
    point = {moved.x, moved.y, moved.z};
  }
  return mesh;
}

Mesh Flipped(Mesh mesh) {
  for (auto& triangle : mesh.triangles) std::swap(triangle[1], triangle[2]);
  return mesh;
}

Mesh Joined(Mesh a, const Mesh& b) {
  const auto first = static_cast<std::uint32_t>(a.points.size());
  a.points.insert(a.points.end(), b.points.begin(), b.points.end());
  for (const auto& [i, j, k] : b.triangles) a.triangles.push_back({first + i, first + j, first + k});
  return a;
}

// Turns the mesh at random, and rounds it as a 32-bit file would.
Mesh Exported(const Mesh& mesh, std::mt19937& random) {
  const Vec3 x = Normalized(InCube(random));
  const Vec3 y = Normalized(Cross(x, InCube(random)));
  Mesh turned = Mapped(mesh, [&](Vec3 p) { return x * p.x + y * p.y + Cross(x, y) * p.z; });
  for (Vector& point : turned.points) {
    for (double& value : point) {
      const volatile auto rounded = static_cast<float>(value);  // The vectoriser of g++ 12 can drop this rounding.
      value = rounded;
    }
  }
  return turned;
}

// Revolves a closed profile of radii and heights.
Mesh Lathe(const Outline& profile, int segments) {
  return Quads(segments, static_cast<int>(profile.size()), [&](int i, int j) {
    const auto [radius, z] = profile[j % profile.size()];
    const double angle = kTau * (i % segments) / segments;
    return Vec3{radius * std::cos(angle), radius * std::sin(angle), z};
  });
}

Mesh Torus(int around, int across) {
  Outline profile;
  for (int i = 0; i < across; ++i) {
    profile.push_back({0.15 + 0.028 * std::cos(kTau * i / across), 0.028 * std::sin(kTau * i / across)});
  }
  return Lathe(profile, around);
}

Outline Arc(double radius, int from, int to, int steps_in_half_turn) {
  Outline arc;
  for (int i = from; i != to + (to > from ? 1 : -1); i += to > from ? 1 : -1) {
    const double angle = kTau / 2 * i / steps_in_half_turn;
    arc.push_back({i % steps_in_half_turn == 0 ? 0 : radius * std::sin(angle), -radius * std::cos(angle)});
  }
  return arc;
}

Mesh Globe(int segments, int rings) { return Lathe(Arc(1, 0, rings, rings), segments); }

Mesh Bowl(int segments, int rings) {
  Outline profile = Arc(1, 0, rings, 2 * rings);
  for (const auto& point : Arc(0.9, rings, 0, 2 * rings)) profile.push_back(point);
  return Lathe(profile, segments);
}

Mesh Rock(int segments, std::mt19937& random) {
  const Vec3 wave = InCube(random) * 1e3;
  return Mapped(Globe(segments, segments / 2), [&](Vec3 p) { return p * (1 + 0.15 * std::sin(Dot(p, wave))); });
}

// Extrudes an outline that can all be seen from the origin. The caps are fans with degenerate triangles.
Mesh Extruded(const Outline& outline, double half) {
  return Quads(3, static_cast<int>(outline.size()), [&](int i, int j) {
    const auto [x, y] = i % 3 == 0 ? std::array{0.0, 0.0} : outline[j % outline.size()];
    return Vec3{x, y, i < 2 ? half : -half};
  });
}

Mesh Fan(const Outline& outline) {
  return Quads(1, static_cast<int>(outline.size()), [&](int i, int j) {
    return Vec3{outline[j % outline.size()][0], outline[j % outline.size()][1], 0} * i;
  });
}

Outline Polar(int count, const std::function<double(int)>& radius) {
  Outline outline;
  for (int i = 0; i < count; ++i) {
    const double r = radius(i);
    outline.push_back({r * std::cos(kTau * i / count), r * std::sin(kTau * i / count)});
  }
  return outline;
}

// An involute spur gear with a module of 1 and a pressure angle of 20°. Each tooth has 12 points.
Mesh SpurGear(int teeth) {
  const double pitch = teeth / 2.0;
  const double base = pitch * std::cos(kTau / 18);
  const auto involute = [&](double r) { return std::tan(std::acos(base / r)) - std::acos(base / r); };
  const auto width = [&](double r) { return (kTau / 4 - 0.04) / teeth + involute(pitch) - involute(r); };
  Outline flank = {{pitch - 1.25, 1.01 * width(base)}};
  for (int i = 0; i <= 4; ++i)
    flank.push_back({base + (pitch + 1 - base) * i / 4, width(base + (pitch + 1 - base) * i / 4)});
  Outline outline;
  for (int i = 0; i < 12 * teeth; ++i) {
    const int tooth = i / 12;
    const auto [r, half_angle] = flank[std::min(i % 12, 11 - i % 12)];
    const double angle = kTau * tooth / teeth + (i % 12 < 6 ? -half_angle : half_angle);
    outline.push_back({r * std::cos(angle), r * std::sin(angle)});
  }
  return Extruded(outline, 1.5);
}

// The surface of the unit cubes, within `size`, for which `filled` holds.
Mesh Voxels(Cell size, const std::function<bool(int, int, int)>& filled) {
  std::set<Cell> cells;
  for (int i = 0; i < size[0] * size[1] * size[2]; ++i) {
    const Cell cell = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
    if (filled(cell[0], cell[1], cell[2])) cells.insert(cell);
  }
  Mesh mesh;
  for (const Cell& cell : cells) {
    for (int face = 0; face < 6; ++face) {
      const int axis = face / 2;
      Cell neighbour = cell;
      neighbour[axis] += 2 * (face % 2) - 1;
      if (cells.contains(neighbour)) continue;
      Vec3 corner = {1.0 * cell[0], 1.0 * cell[1], 1.0 * cell[2]};
      Vec3 u{};
      Vec3 v{};
      corner[axis] += face % 2;
      u[(axis + 2 - face % 2) % 3] = v[(axis + 1 + face % 2) % 3] = 1;
      AddQuad(mesh, corner, corner + u, corner + u + v, corner + v);
    }
  }
  return mesh;
}

Mesh Cuboid(Vec3 low, Vec3 size) {
  return Mapped(Voxels({1, 1, 1}, [](int, int, int) { return true; }), [&](Vec3 p) { return low + Scale(p, size); });
}

Mesh Tiles(int size, const std::function<bool(int, int)>& filled) {
  Mesh mesh;
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) {
      const Vec3 corner = {1.0 * i, 1.0 * j, 0};
      if (filled(i, j)) AddQuad(mesh, corner, corner + Vec3{1, 0, 0}, corner + Vec3{1, 1, 0}, corner + Vec3{0, 1, 0});
    }
  }
  return mesh;
}

// The sum of the triangles' solid angles, in whole spheres (Van Oosterom and Strackee, 1983).
int WindingNumber(const TriangleMesh& mesh, Vec3 point) {
  double sum = 0;
  for (const auto& [i, j, k] : mesh.triangles) {
    const Vec3 a = Normalized(mesh.points[i] - point);
    const Vec3 b = Normalized(mesh.points[j] - point);
    const Vec3 c = Normalized(mesh.points[k] - point);
    sum += std::atan2(Dot(a, Cross(b, c)), 1 + Dot(a, b) + Dot(b, c) + Dot(c, a));
  }
  return static_cast<int>(std::abs(std::round(sum / kTau)));
}

// How far a point is outside a hull, in its normalised space. A flat hull is extruded without end.
double HeightAbove(const Polytope& hull, Vec3 point) {
  Vec3 local{};
  for (int i = 0; i < hull.rank; ++i)
    local[i] = Dot(point - hull.origin, hull.linear[i]) / LengthSquared(hull.linear[i]);
  double height = -1;
  for (int face = 0; face < std::ssize(hull.normals); ++face) {
    height = std::max(height, Dot(local - hull.corners[hull.Farthest(hull.normals[face])], hull.normals[face]));
  }
  return height;
}

// Checks the pieces' total volume or area, and that each of many points is in as many pieces as shells.
void ExpectExact(const TriangleMesh& mesh, const std::vector<std::vector<Vec3>>& pieces, int layers = 1) {
  std::vector<Polytope> hulls;
  double measure = 0;
  for (const std::vector<Vec3>& corners : pieces) {
    const Polytope& hull = hulls.emplace_back(MakePolytope(corners));
    EXPECT_EQ(hull.rank, mesh.closed ? 3 : 2);
    measure += hull.distribution.mass * Length(hull.linear[0]) * Length(hull.linear[1]) *
               (mesh.closed ? Length(hull.linear[2]) : 0.5);
  }
  SurfaceSum sum;
  for (const auto& [a, b, c] : mesh.triangles) sum.Add(mesh.points[a], mesh.points[b], mesh.points[c]);
  const double expected = mesh.closed ? mesh.distribution.mass : sum.shell.measure / layers;
  EXPECT_NEAR(measure, expected, 2e-5 * (mesh.closed ? sum.shell.measure * Length(mesh.half) : expected));

  std::mt19937 random(1);
  for (int i = 0; i < 100; ++i) {
    const auto& [a, b, c] = mesh.triangles[random() % mesh.triangles.size()];
    Vec3 point = (mesh.points[a] + mesh.points[b] + mesh.points[c]) / 3;
    if (mesh.closed) point += InCube(random) * (mesh.thickness / 2);
    const auto within = [&](double margin) {
      return std::ranges::count_if(hulls, [&](const Polytope& hull) { return HeightAbove(hull, point) < margin; });
    };
    const int shells = mesh.closed ? WindingNumber(mesh, point) : 1;
    EXPECT_LE(within(-1e-3), shells);
    EXPECT_GE(within(1e-3), shells);
  }
}

// Tries the mesh as it is, inside out, and exported in several orientations.
void ExpectPieces(const char* name, const Mesh& source, int fewest, int most, int layers = 1) {
  std::mt19937 random(7);
  for (int i = 0; i < (source.triangles.size() > 10'000 ? 3 : 6); ++i) {
    SCOPED_TRACE(testing::Message() << name << ", variant " << i);
    const TriangleMesh mesh = MakeTriangleMesh(i == 0 ? source : i == 1 ? Flipped(source) : Exported(source, random));
    const std::vector<std::vector<Vec3>> pieces = DecomposeIntoConvex(mesh);
    EXPECT_GE(std::ssize(pieces), fewest);
    EXPECT_LE(std::ssize(pieces), most);
    if (!pieces.empty() && mesh.triangles.size() < 10'000) ExpectExact(mesh, pieces, layers);
  }
}

std::multiset<std::size_t> CornerCounts(const Mesh& source) {
  std::mt19937 random(3);
  std::multiset<std::size_t> counts;
  for (const auto& piece : DecomposeIntoConvex(MakeTriangleMesh(Exported(source, random)))) counts.insert(piece.size());
  return counts;
}

TEST(ConvexDecomposition, AConvexMeshIsOnePiece) {
  const Mesh gridded = Voxels({30, 30, 30}, [](int, int, int) { return true; });
  ExpectPieces("cube", Cuboid({}, {1, 2, 3}), 1, 1);
  ExpectPieces("gridded cube", gridded, 1, 1);
  ExpectPieces("globe", Globe(16, 8), 1, 1);
  ExpectPieces("fine globe", Globe(224, 112), 1, 1);
  ExpectPieces("fine cylinder", Extruded(Polar(3000, [](int) { return 1; }), 1), 1, 1);
  EXPECT_EQ(CornerCounts(gridded), std::multiset<std::size_t>{8});
}

TEST(ConvexDecomposition, ARingHasOnePieceForEachSegment) {
  ExpectPieces("torus 16x8", Torus(16, 8), 16, 16);
  ExpectPieces("torus 48x12", Torus(48, 12), 48, 48);
  ExpectPieces("torus 15x7", Torus(15, 7), 15, 15);
  ExpectPieces("torus 5x3", Torus(5, 3), 5, 5);
  ExpectPieces("torus 96x24", Torus(96, 24), 96, 96);
  ExpectPieces("tube", Lathe({{1, 0}, {1, 3}, {0.9, 3}, {0.9, 0}}, 24), 24, 24);
  const auto stretch = [](Vec3 p) { return p + Vec3{p.x > 0 ? 0.1 : -0.1, 0, 0}; };
  ExpectPieces("chain link", Mapped(Torus(18, 8), stretch), 18, 18);
}

TEST(ConvexDecomposition, AGearIsAHubAndWholeTeeth) {
  ExpectPieces("gear 18", SpurGear(18), 19, 19);
  ExpectPieces("gear 36", SpurGear(36), 37, 37);
  ExpectPieces("thin gear", Mapped(SpurGear(18), [](Vec3 p) { return Scale(p, {1, 1, 0.01}); }), 19, 19);
  EXPECT_EQ(CornerCounts(SpurGear(18)).count(24), 18);
}

TEST(ConvexDecomposition, FurnitureFallsIntoItsBoards) {
  const Mesh bracket = Voxels({4, 4, 2}, [](int x, int y, int) { return x == 0 || y == 0; });
  ExpectPieces("L", bracket, 2, 2);
  EXPECT_EQ(CornerCounts(bracket), (std::multiset<std::size_t>{8, 8}));
  ExpectPieces("U", Voxels({4, 4, 2}, [](int x, int y, int) { return x % 3 == 0 || y == 0; }), 3, 3);
  ExpectPieces("stairs", Voxels({8, 3, 8}, [](int x, int, int z) { return z <= x; }), 8, 8);
  const auto table = [](int x, int y, int z) { return z == 4 || (x % 5 == 1 && y % 3 == 1); };
  ExpectPieces("table", Voxels({8, 6, 5}, table), 5, 5);
  ExpectPieces("crate", Voxels({5, 5, 4}, [](int x, int y, int z) { return x % 4 == 0 || y % 4 == 0 || z == 0; }), 5,
               5);
}

TEST(ConvexDecomposition, AVesselHasOnePieceForEachFaceOfItsInside) {
  const Outline cup = {{0, 0}, {1, 0}, {1.2, 2}, {1.1, 2}, {0.9, 0.1}, {0, 0.1}};
  ExpectPieces("cup 24", Lathe(cup, 24), 25, 25);
  ExpectPieces("cup 15", Lathe(cup, 15), 16, 16);
  ExpectPieces("bowl 16x5", Bowl(16, 5), 80, 81);
  ExpectPieces("bowl 15x4", Bowl(15, 4), 60, 61);
  ExpectPieces("bowl 24x6", Bowl(24, 6), 144, 145);
}

TEST(ConvexDecomposition, ShellsAreDecomposedOnTheirOwn) {
  const Mesh cube = Cuboid({}, {1, 1, 1});
  const Mesh hollow = Joined(cube, Flipped(Cuboid({0.1, 0.1, 0.1}, {0.8, 0.8, 0.8})));
  ExpectPieces("hollow box", hollow, 6, 6);
  ExpectPieces("rattle", Joined(hollow, Cuboid({0.4, 0.4, 0.4}, {0.2, 0.2, 0.2})), 7, 7);
  ExpectPieces("apart", Joined(Torus(12, 6), Cuboid({1, 0, 0}, {0.2, 0.2, 0.2})), 13, 13);
  ExpectPieces("pushed together", Joined(Torus(12, 6), cube), 13, 13);
  ExpectPieces("sharing an edge", Joined(cube, Cuboid({1, 1, 0}, {1, 1, 1})), 2, 2);
  ExpectPieces("sharing a face", Joined(cube, Cuboid({1, 0, 0}, {1, 1, 1})), 1, 2);
}

TEST(ConvexDecomposition, ATriangleWithNoAreaMayCloseAMesh) {
  Mesh mesh;
  const Vec3 x = {2, 0, 0};
  const Vec3 y = {0, 2, 0};
  const Vec3 z = {0, 0, 2};
  AddTriangle(mesh, {}, y, x);
  AddTriangle(mesh, {}, x, z);
  AddTriangle(mesh, {}, z, y);
  AddQuad(mesh, (x + y) / 2, y, z, x);
  AddTriangle(mesh, x, y, (x + y) / 2);
  ExpectPieces("tetrahedron", mesh, 1, 1);
}

TEST(ConvexDecomposition, AFlatMeshGivesPolygons) {
  const auto all = [](int, int) { return true; };
  const Mesh corner = Tiles(10, [](int x, int y) { return x < 3 || y < 4; });
  ExpectPieces("quad", Tiles(1, all), 1, 1);
  ExpectPieces("fine sheet", Tiles(200, all), 1, 1);
  EXPECT_EQ(CornerCounts(Tiles(50, all)), std::multiset<std::size_t>{4});
  ExpectPieces("flat L", corner, 2, 2);
  ExpectPieces("double-sided L", Joined(corner, Flipped(corner)), 2, 2, 2);
  const Mesh other_diagonals = Mapped(Tiles(4, all), [](Vec3 p) { return Vec3{4 - p.x, p.y, 0}; });
  EXPECT_EQ(CornerCounts(Joined(Tiles(4, all), other_diagonals)), std::multiset<std::size_t>{4});
  EXPECT_EQ(CornerCounts(Joined(Tiles(4, all), Flipped(Tiles(2, all)))), std::multiset<std::size_t>{4});
  ExpectPieces("frame", Tiles(5, [](int x, int y) { return x % 4 == 0 || y % 4 == 0; }), 4, 4);
  ExpectPieces("star", Fan(Polar(10, [](int i) { return i % 2 == 0 ? 1 : 0.4; })), 3, 4);
  ExpectPieces("leaf", Fan(Polar(40, [](int i) { return 0.5 + std::abs(std::sin(kTau * i / 16)); })), 3, 8);
}

TEST(ConvexDecomposition, TurnsDownWhatWouldNotPay) {
  std::mt19937 random(5);
  ExpectPieces("small rock", Rock(18, random), 0, 0);
  ExpectPieces("large rock", Rock(200, random), 0, 0);
  ExpectPieces("torus 300x6", Torus(300, 6), 0, 0);
  ExpectPieces("terrain", Quads(50, 50, [](int i, int j) { return Vec3{1.0 * i, 1.0 * j, std::sin(i * j)}; }), 0, 0);
  const auto thread = [](int i, int j) {
    const double radius = i % 42 == 0 ? 0 : 1 + 0.1 * std::sin(kTau * (i / 4.0 + j % 16 / 16.0));
    return Vec3{radius * std::cos(kTau * (j % 16) / 16), radius * std::sin(kTau * (j % 16) / 16),
                std::clamp(i, 1, 41) * 0.1};
  };
  ExpectPieces("screw", Quads(42, 16, thread), 0, 0);
  ExpectPieces("one shell inside out", Joined(Cuboid({}, {4, 4, 4}), Flipped(Cuboid({4.5, 2, 2}, {1, 1, 1}))), 0, 0);
}

// Each edge of this dent is flat to within the tolerance, but the whole of it is not.
TEST(ConvexDecomposition, AGradualDentIsNotFilledIn) {
  const auto dent = [](Vec3 p) { return p - Vec3{0, 0, p.z * 1e-6 * p.x * (40 - p.x) * p.y * (40 - p.y) / 8}; };
  ExpectPieces("dent", Mapped(Voxels({40, 40, 4}, [](int, int, int) { return true; }), dent), 0, 0);
}

TEST(ConvexDecomposition, RandomMeshesAreExactOrTurnedDown) {
  std::mt19937 random(11);
  std::array<int, 4> decomposed{};
  for (int i = 0; i < 200; ++i) {
    SCOPED_TRACE(i);
    const Outline jagged = Polar(5 + i % 23, [&](int) { return 1 + 0.6 * Uniform(random); });
    const Mesh source = i % 4 == 0   ? Voxels({4, 4, 3}, [&](int, int, int) { return random() % 3 != 0; })
                        : i % 4 == 1 ? Tiles(8, [&](int, int) { return random() % 3 != 0; })
                        : i % 4 == 2 ? Extruded(jagged, 0.3)
                                     : Fan(jagged);
    const TriangleMesh mesh = MakeTriangleMesh(Exported(source, random));
    const std::vector<std::vector<Vec3>> pieces = DecomposeIntoConvex(mesh);
    if (pieces.empty()) continue;
    ++decomposed[i % 4];
    ExpectExact(mesh, pieces);
  }
  for (const int count : decomposed) EXPECT_GE(count, 45);
}

}  // namespace
}  // namespace tumble::test::decomposition
