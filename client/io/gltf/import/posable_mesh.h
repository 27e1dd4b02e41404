#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <vector>

#include "client/io/gltf/scene_graph.h"
#include "tumble/shape.h"

namespace tumble::client {

// The values that place the points of a PosableMesh at one time.
struct MeshPose {
  std::vector<Affine> joints;   // One for each of PosableMesh::joints.
  std::vector<double> weights;  // One for each of PosableMesh::morphs.
};

// Triangles whose points follow a scene graph's animation, in the space of the node `root`. A point is first shifted by
// its morph targets, and then placed by a blend of its joints. A point without a skin has its own node as its one
// joint.
struct PosableMesh {
  struct Joint {
    int node;
    bool skins = false;  // A skin's joint may be anywhere in the scene. Any other is `root` or a descendant of it.
    Affine inverse_bind;
  };

  struct Influence {
    int joint;
    double weight;
    auto operator<=>(const Influence&) const = default;
  };

  struct Shift {
    int morph;
    Vector offset;
    auto operator<=>(const Shift&) const = default;
  };

  struct Point {
    Vec3 In(const MeshPose& pose) const;

    Vector position;
    std::vector<Influence> influences;  // Their weights add up to 1.
    std::vector<Shift> shifts;
    auto operator<=>(const Point&) const = default;
  };

  // The time in seconds after which PoseAt() no longer changes, or 0 if it never does.
  double MovesUntil(const GltfSceneGraph& graph) const;

  MeshPose PoseAt(const GltfSceneGraph& graph, double time) const;
  std::vector<Vector> PointsIn(const MeshPose& pose) const;
  Mesh AtStart(const GltfSceneGraph& graph) const { return {PointsIn(PoseAt(graph, 0)), triangles}; }

  // Merges the points that are together in every pose, and drops those of no triangle. Exporters repeat a point for
  // each of its normals and texture coordinates, which would multiply the size of every key.
  void Weld();

  int root = kNoNode;
  std::vector<Joint> joints;
  std::vector<const Curve*> morphs;  // The curve of each weight that changes. The scene graph owns them.
  std::vector<Point> points;
  std::vector<std::array<std::uint32_t, 3>> triangles;
};

}  // namespace tumble::client
