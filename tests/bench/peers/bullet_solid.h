// Converts shapes and poses to and from Bullet's types.
#pragma once

#include <BulletCollision/CollisionShapes/btCollisionShape.h>
#include <BulletCollision/CollisionShapes/btTriangleMesh.h>
#include <LinearMath/btTransform.h>

#include <memory>

#include "tests/bench/peers/pose.h"
#include "tests/bench/peers/scene.h"

namespace tumble::bench {

btVector3 ToBullet(const Vector& vector);
btTransform ToBullet(const Pose& pose);
Pose FromBullet(const btTransform& transform);

struct Solid {
  std::unique_ptr<btTriangleMesh> triangles;  // A mesh's shape refers to these without owning them.
  std::unique_ptr<btCollisionShape> shape;
  btVector3 unit_inertia = {0, 0, 0};  // For a mass of 1.
  Pose offset;                         // Bullet's body sits at the centre of mass, on the principal axes.
};

Solid MakeSolid(const Shape& shape);

}  // namespace tumble::bench
