#pragma once

#include <span>
#include <vector>

#include "solver/geometry/child_shape.h"
#include "solver/geometry/polyhedron.h"

namespace tumble {

// A surface of flat, convex faces. Those of a solid run anticlockwise as seen from outside.
struct PolygonMesh {
  int size() const { return static_cast<int>(ends.size()); }
  std::span<const int> CornersOf(int face) const {
    const int start = face == 0 ? 0 : ends[face - 1];
    return std::span(corners).subspan(start, ends[face] - start);
  }
  void AddFace(std::span<const int> face) {
    corners.insert(corners.end(), face.begin(), face.end());
    ends.push_back(static_cast<int>(corners.size()));
  }

  std::vector<Vec3> PointsOf(int face) const;
  Vec3 AreaOf(int face) const;  // Along the normal.
  Extents ExtentsOf(int face) const;
  BoxTree MakeTree() const;  // Over the faces.
  SurfaceSum Integrate(Vec3 origin) const;

  std::vector<Vec3> points;
  std::vector<int> corners;  // Indices into `points`, one face after another.
  std::vector<int> ends;     // Where each face ends in `corners`.
};

// A round shape gets `sides` facets around, and keeps its volume. A cylinder's first two faces are its caps.
PolygonMesh SurfaceOf(const ChildShape& child, int sides);

// `points` must not be empty.
Extents ExtentsOf(std::span<const Vec3> points);

// The area of a polygon, along its normal.
Vec3 AreaOf(std::span<const Vec3> polygon);

// Keeps the part of a convex polygon that is behind a plane (Sutherland and Hodgman, 1974). Returns whether any is.
bool ClipPolygon(std::vector<Vec3>& polygon, const FacePlane& plane);

// Where a line parallel to one of the axes passes through the surface.
struct Crossing {
  double at;    // The coordinate along that axis.
  int winding;  // 1 if it enters the solid there, and -1 if it leaves.
};

// In ascending order. A line exactly through an edge finds neither face, so give it an arbitrary position.
std::vector<Crossing> FindCrossings(const PolygonMesh& mesh, const BoxTree& tree, int axis, Vec3 through);

// How many times the surface encloses a point. That is 1 inside a proper solid, and 0 outside.
int WindingNumber(const PolygonMesh& mesh, const BoxTree& tree, Vec3 point);

}  // namespace tumble
