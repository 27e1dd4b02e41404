#include "tests/bench/peers/bullet_solid.h"

#include <BulletCollision/CollisionShapes/btBoxShape.h>
#include <BulletCollision/CollisionShapes/btBvhTriangleMeshShape.h>
#include <BulletCollision/CollisionShapes/btCapsuleShape.h>
#include <BulletCollision/CollisionShapes/btConvexHullShape.h>
#include <BulletCollision/CollisionShapes/btSphereShape.h>
#include <LinearMath/btConvexHullComputer.h>

#include <algorithm>
#include <array>
#include <utility>
#include <variant>
#include <vector>

#include "tests/bench/peers/input_error.h"

namespace tumble::bench {
namespace {

using Triangles = std::vector<std::array<btVector3, 3>>;

Triangles Triangulate(const btConvexHullComputer& hull) {
  Triangles triangles;
  for (int face = 0; face < hull.faces.size(); ++face) {
    const btConvexHullComputer::Edge& first = hull.edges[hull.faces[face]];
    const int apex = first.getSourceVertex();
    for (const auto* edge = first.getNextEdgeOfFace(); edge->getTargetVertex() != apex;
         edge = edge->getNextEdgeOfFace()) {
      triangles.push_back(
          {hull.vertices[apex], hull.vertices[edge->getSourceVertex()], hull.vertices[edge->getTargetVertex()]});
    }
  }
  return triangles;
}

struct MassProperties {
  btScalar volume = 0;
  btVector3 centre = {0, 0, 0};
  btMatrix3x3 unit_inertia = {0, 0, 0, 0, 0, 0, 0, 0, 0};
  btScalar inner_radius = BT_LARGE_FLOAT;
};

// Sums over tetrahedra. Their apex is `vertex` to find the centre of mass, and then that centre to find the inertia.
MassProperties Measure(const Triangles& triangles, const btVector3& vertex) {
  MassProperties mass;
  for (const auto& [a, b, c] : triangles) {
    const btScalar volume = btFabs((a - vertex).triple(b - vertex, c - vertex)) / 6;
    mass.volume += volume;
    mass.centre += volume * (vertex + a + b + c) / 4;
  }
  if (mass.volume <= 0) throw InputError("a flat hull is not supported");
  mass.centre /= mass.volume;
  for (const auto& triangle : triangles) {
    const btVector3 a = triangle[0] - mass.centre;
    const btVector3 b = triangle[1] - mass.centre;
    const btVector3 c = triangle[2] - mass.centre;
    const btScalar six_volumes = btFabs(a.triple(b, c));
    const btScalar weight = six_volumes / (120 * mass.volume);
    mass.inner_radius = std::min(mass.inner_radius, six_volumes / (b - a).cross(c - a).length());
    for (const btVector3& p : {a, b, c, a + b + c}) {
      for (int i = 0; i < 3; ++i) {
        mass.unit_inertia[i] += weight * (p.length2() * btMatrix3x3::getIdentity()[i] - p[i] * p);
      }
    }
  }
  return mass;
}

// Returns the least-squares offset of a vertex that moves all its faces outwards by one unit. Bullet's own way to
// shrink a hull is exact, but it makes about four times as many vertices, which slows collisions in proportion.
btVector3 Outward(const btVector3& vertex, const Triangles& triangles, const btVector3& centre) {
  btMatrix3x3 squares = btMatrix3x3::getIdentity() * 1e-3F;
  btVector3 normals(0, 0, 0);
  for (const auto& [a, b, c] : triangles) {
    if (a != vertex && b != vertex && c != vertex) continue;
    btVector3 normal = (b - a).cross(c - a).normalized();
    if (normal.dot(a - centre) < 0) normal = -normal;
    for (int i = 0; i < 3; ++i) squares[i] += normal[i] * normal;
    normals += normal;
  }
  return squares.inverse() * normals;
}

// By default, Bullet rotates a hull about its origin, gives it its bounding box's inertia, and grows it by a margin.
// This corrects all three.
Solid MakeHull(const std::vector<Vector>& points) {
  btConvexHullComputer hull;
  hull.compute(points[0].data(), sizeof(Vector), points.size(), 0, 0);
  const Triangles triangles = Triangulate(hull);
  MassProperties mass = Measure(triangles, hull.vertices[0]);
  btMatrix3x3 axes;
  mass.unit_inertia.diagonalize(axes, 1e-6F, 50);
  const btTransform principal(axes, mass.centre);

  const btScalar margin = std::min<btScalar>(CONVEX_DISTANCE_MARGIN, 0.1F * mass.inner_radius);
  auto shape = std::make_unique<btConvexHullShape>();
  for (int i = 0; i < hull.vertices.size(); ++i) {
    const btVector3& vertex = hull.vertices[i];
    shape->addPoint(principal.invXform(vertex - margin * Outward(vertex, triangles, mass.centre)), false);
  }
  shape->setMargin(margin);
  shape->recalcLocalAabb();
  const btMatrix3x3& inertia = mass.unit_inertia;
  return {nullptr, std::move(shape), {inertia[0][0], inertia[1][1], inertia[2][2]}, FromBullet(principal)};
}

// Bullet would give a capsule its bounding box's inertia. This sums those of the cylinder and the two caps.
Solid MakeCapsule(const Capsule& capsule) {
  const auto [r, h] = capsule;
  const double cylinder = 3 * h / (3 * h + 2 * r);  // Its share of the mass.
  const double caps = 1 - cylinder;
  const double along = (cylinder / 2 + caps * 2 / 5) * r * r;
  const double across = cylinder * (r * r / 4 + h * h / 3) + caps * (r * r * 2 / 5 + h * h + h * r * 3 / 4);
  Solid solid;
  solid.shape = std::make_unique<btCapsuleShapeZ>(r, 2 * h);
  solid.unit_inertia = ToBullet(Vector{across, across, along});
  return solid;
}

Solid MakeMesh(const Mesh& mesh) {
  Solid solid;
  solid.triangles = std::make_unique<btTriangleMesh>();
  for (const auto& [a, b, c] : mesh.triangles) {
    solid.triangles->addTriangle(ToBullet(mesh.points[a]), ToBullet(mesh.points[b]), ToBullet(mesh.points[c]));
  }
  solid.shape = std::make_unique<btBvhTriangleMeshShape>(solid.triangles.get(), /*useQuantizedAabbCompression=*/true);
  return solid;
}

}  // namespace

btVector3 ToBullet(const Vector& vector) {
  return {static_cast<btScalar>(vector[0]), static_cast<btScalar>(vector[1]), static_cast<btScalar>(vector[2])};
}

btTransform ToBullet(const Pose& pose) {
  const auto [x, y, z, w] = pose.rotation;
  return btTransform(btQuaternion(x, y, z, w), ToBullet(pose.position));
}

Pose FromBullet(const btTransform& transform) {
  const btVector3& p = transform.getOrigin();
  const btQuaternion q = transform.getRotation();
  return {{p.x(), p.y(), p.z()}, Normalized({q.x(), q.y(), q.z(), q.w()})};
}

Solid MakeSolid(const Shape& shape) {
  if (const auto* hull = std::get_if<Hull>(&shape)) return MakeHull(hull->points);
  if (const auto* capsule = std::get_if<Capsule>(&shape)) return MakeCapsule(*capsule);
  if (const auto* mesh = std::get_if<Mesh>(&shape)) return MakeMesh(*mesh);
  Solid solid;
  if (const auto* box = std::get_if<Box>(&shape)) {
    solid.shape = std::make_unique<btBoxShape>(ToBullet(box->half));
  } else {
    solid.shape = std::make_unique<btSphereShape>(std::get<Sphere>(shape).radius);
  }
  solid.shape->calculateLocalInertia(1, solid.unit_inertia);
  return solid;
}

}  // namespace tumble::bench
